"""Finds how much each layer adds to the error, by running the model with that layer alone lowered."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mo.execution.arrays import Arrays
from mo.ir import Builder, Graph, Node, Tensor, Value, dtypes
from mo.precision.layers import Plan, Replacement, SharingBuilder, copied
from mo.precision.measuring import output_losses
from mo.precision.runner import Runner

_SWITCHES = "mo:lowered"


class Harm(NamedTuple):
    layers: list[Node]
    error: float


def ranked(graph: Graph, plan: Plan, feeds: Sequence[Arrays], runner: Runner, most_runs: int) -> list[Harm]:
    """The most harmful first. If there are more layers than runs, neighbours are tried together."""
    if not plan:
        return []
    layers, harms = list(plan), []
    groups = np.array_split(np.arange(len(layers)), min(most_runs, len(layers)))
    with runner.loaded(_switchable(graph, plan)) as model:

        def run(lowered: Sequence[int]) -> list[Arrays]:
            switches = {_SWITCHES: np.isin(np.arange(len(layers)), lowered)}
            return [runner.runtime.run(model, feed | switches) for feed in feeds]

        wanted = run([])
        for done, group in enumerate(groups):
            runner.progress(f"ranking layers, {done + 1} of {len(groups)}")
            error = max(output.error for output in output_losses(wanted, run(group.tolist())))
            harms.append(Harm([layers[at] for at in group], error))
    return sorted(harms, key=lambda harm: -harm.error)


def _switchable(graph: Graph, plan: Plan) -> Graph:
    """One model for all the runs: a further input says which layers are lowered."""
    copy, nodes = copied(graph)
    switches = copy.add_input(_SWITCHES, dtypes.BOOL, [len(plan)])
    constants: dict[Tensor, Value] = {}
    for at, (layer, replacement) in enumerate(plan.items()):
        node = nodes[layer]
        _add_switch(node, replacement, Builder(node.graph).Gather(switches, at), constants)
    return copy


def _add_switch(node: Node, replacement: Replacement, switch: Value, constants: dict[Tensor, Value]) -> None:
    scope = node.graph
    lowered, exact = Graph(parent=scope), Graph(parent=scope)
    changes = replacement(node, SharingBuilder(lowered, constants))
    readers = [list(old.uses) for old in changes]
    for old, new in changes.items():
        lowered.add_output(new, "lowered")
        exact.add_output(Builder(exact).Identity(old), "exact")
    choice = scope.add("If", [switch], {"then_branch": lowered, "else_branch": exact}, len(changes))
    for old, chosen, uses in zip(changes, choice.outputs, readers, strict=True):
        chosen.info = old.info
        for reader, position in uses:
            scope.set_input(reader, position, chosen)
