"""What a conversion did, for the terminal, the report and the caller."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import onnx

from mo.ir import Graph, dtypes
from mo.ir.type_protos import declared_dims, read_type
from mo.verification.verdict import Verdict

if TYPE_CHECKING:
    from mo.precision.loss import Loss


@dataclass(frozen=True)
class Summary:
    operators: Counter[str]  # bodies included, constants not
    bytes: int  # on disk, with external data
    opset: int
    inputs: dict[str, str]  # name to type and shape
    outputs: dict[str, str]

    @staticmethod
    def of(graph: Graph, size: int) -> Summary:
        return Summary(
            Counter(node.kind for scope in graph.scopes() for node in scope if node.kind != "Constant"),
            size,
            graph.model.opset,
            *_interface(graph),
        )

    @staticmethod
    def declared(graph: Graph, size: int) -> Summary:
        """For a graph that is not inferred yet: its outputs are as its file states them."""
        return replace(Summary.of(graph, size), outputs={end.name: _stated(end) for end in graph.declared_outputs})

    def with_interface_of(self, graph: Graph) -> Summary:
        inputs, outputs = _interface(graph)
        return replace(self, inputs=inputs, outputs=outputs)


def _interface(graph: Graph) -> tuple[dict[str, str], dict[str, str]]:
    ends = zip(graph.declared_outputs, graph.outputs, strict=True)
    inputs = {entry.name: str(entry.value.info) for entry in graph.inputs}
    return inputs, {end.name: str(value.info) for end, value in ends}


def _stated(declared: onnx.ValueInfoProto) -> str:
    if (dims := declared_dims(declared.type)) is None:
        return str(read_type(declared.type))
    shape = ", ".join("?" if dim is None else str(dim) for dim in dims)
    return f"{dtypes.name(declared.type.tensor_type.elem_type)}[{shape}]"


@dataclass(frozen=True)
class Timing:
    model: str
    median_seconds: float
    spread_seconds: tuple[float, float]  # the middle half of the runs lies between these
    runs: int
    inputs: dict[str, list[int]]  # their shapes
    operator_seconds: dict[str, float]  # in one run; only if asked for


@dataclass
class Conversion:
    output: Path | None  # None if nothing was written
    before: Summary
    after: Summary
    verdict: Verdict | None = None  # None if verification was off
    fired: Counter[str] = field(default_factory=Counter)  # by rule
    left_unfolded: dict[str, str] = field(default_factory=dict)  # node to reason
    warnings: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    stage_seconds: dict[str, float] = field(default_factory=dict)
    rule_seconds: dict[str, float] = field(default_factory=dict)  # only when profiling
    target: str = "portable"
    assumptions: list[str] = field(default_factory=list)  # about the inputs; the result is right only where they hold
    outside: dict[str, str] = field(default_factory=dict)  # the nodes that break the target's limits, with the reason
    why: dict[str, dict[str, str]] = field(default_factory=dict)  # by rule: where it declined, and the reason
    loss: Loss | None = None  # with `precision`
    origins: Mapping[str, list[str]] = field(default_factory=dict, repr=False)  # each node's, in the source
    timings: list[Timing] = field(default_factory=list)  # the source's and the result's, under --bench
    model: onnx.ModelProto | None = field(default=None, repr=False)  # the result, if nothing was written
