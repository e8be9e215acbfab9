"""One graph's plan, for any of the precisions. It can be applied to copies, with different layers excepted."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from mo.execution.arrays import Arrays
from mo.ir import Builder, Graph, Node, Value, dtypes
from mo.precision.calibration import Calibration
from mo.precision.float16 import LARGEST_SEEN, half_nodes, halve_interface, rounding_plan, to_float16
from mo.precision.integers import integer_plan
from mo.precision.layers import Plan, apply, named_nodes
from mo.precision.options import FeedSource, PrecisionOptions
from mo.precision.runner import Runner


class Exceptions(NamedTuple):
    """The layers that get more precision than the rest."""

    in_float: Sequence[Node] = ()
    in_int8: Sequence[Node] = ()


class Scheme:
    def __init__(self, graph: Graph, request: PrecisionOptions, progress: Callable[[str], None]) -> None:
        self.graph, self.request, self._progress = graph, request, progress
        self.named = named_nodes(graph, request.keep)
        self.plan: Plan = {}
        self._seen_wide: set[Value] = set()

    def make_plan(self, runner: Runner | None, calibration: list[FeedSource], samples: list[Arrays]) -> None:
        graph = self.graph
        if self.request.mode == "fp16":
            if runner and (feeds := [*calibration, *samples]):
                self._seen_wide = _seen_wide(graph, runner, feeds)
            self.plan = rounding_plan(half_nodes(graph, self.named, self._seen_wide))
        else:
            calibrator = partial(Calibration, graph, calibration, runner) if runner and calibration else None
            self.plan = integer_plan(graph, self.request, self.named, calibrator, self._progress)

    @cached_property
    def _int8_plan(self) -> Plan:
        return integer_plan(self.graph, replace(self.request, mode="int8"), self.named, None, self._progress)

    def lower(self, graph: Graph, nodes: Mapping[Node, Node], exceptions: Exceptions) -> None:
        """Lower the graph or a copy of it, in which `nodes` finds each node."""
        kept = self.named.union(exceptions.in_float)
        if self.request.mode == "fp16":
            chosen = half_nodes(self.graph, kept, self._seen_wide)
            to_float16(graph, {nodes[node]: inputs for node, inputs in chosen.items()}, {nodes[node] for node in kept})
            if self.request.half_interface:
                halve_interface(graph)
        else:
            plan = self.plan | {node: self._int8_plan[node] for node in exceptions.in_int8}
            apply({node: replacement for node, replacement in plan.items() if node not in kept}, nodes, graph)


def _seen_wide(graph: Graph, runner: Runner, feeds: Sequence[FeedSource]) -> set[Value]:
    """The values that come near float16's limit on these inputs."""

    def peak(build: Builder, x: Value) -> Value:
        return build.ReduceMax(build.Concat(build.Reshape(build.Abs(x), [-1]), [0.0], axis=0))

    values = [entry.value for entry in graph.inputs] + [value for node in graph.walk() for value in node.outputs]
    floats = [value for value in values if value.dtype == dtypes.FLOAT and value.uses]
    seen = runner.observe(graph, feeds, floats, peak, "measuring ranges")
    return {value for value, peaks in seen if ((peaks > LARGEST_SEEN) & np.isfinite(peaks)).any()}
