"""The facts that `mo infer` and `mo inspect` print about an inferred graph."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from mo.ir import Graph, Info, Node, UnknownRankError, dtypes
from mo.ir.schemas import signature
from mo.symbolic import Dim
from mo.symbolic.text import Printer

_NOT_PARAMETERS = (dtypes.INT64, dtypes.BOOL, dtypes.STRING)  # shapes, indices, masks and labels


@dataclass(frozen=True)
class TensorFacts:
    name: str
    origin: str  # "input", or the operator that makes it
    type: str
    shape: list[int | str] | None  # None for an unknown rank, and for what is no tensor
    depth: int  # of the body that it is in


@dataclass(frozen=True)
class Inspection:
    inputs: list[TensorFacts]
    outputs: list[TensorFacts]
    producer: str
    opsets: dict[str, int]
    operators: dict[str, int]
    parameters: int
    bytes: int
    multiply_accumulates: int | str
    uncounted: list[str]  # operators whose cost is not known


def _dimension(dim: Dim, printer: Printer) -> int | str:
    return dim if isinstance(dim, int) else printer.text(dim)


def _facts(name: str, origin: str, info: Info, printer: Printer, depth: int = 0) -> TensorFacts:
    kind = dtypes.name(info.dtype) if type(info) is Info else str(info)
    shape = None if info.shape is None else [_dimension(dim, printer) for dim in info.shape]
    return TensorFacts(name, origin, kind, shape, depth)


def tensors_of(graph: Graph) -> list[TensorFacts]:
    """The inputs and every node's outputs, in order, with those of a body after its node's."""
    printer = Printer(graph.model.sizes)

    def within(scope: Graph, depth: int) -> Iterator[TensorFacts]:
        ends = {value: end.name for value, end in zip(scope.outputs, scope.declared_outputs, strict=True)}
        for entry in scope.inputs:
            yield _facts(entry.name, "input", entry.value.info, printer, depth)
        for node in scope.sorted_nodes():
            for value in node.outputs:
                if value.name:
                    yield _facts(ends.get(value, value.name), node.kind, value.info, printer, depth)
            for body in node.bodies:
                yield from within(body, depth + 1)

    return list(within(graph, 0))


def _cost(node: Node) -> Dim | None:
    """None where it depends on a trip count, a branch, an unknown operator or an unknown rank."""
    try:
        cost: Dim = node.op.multiply_accumulates(node)
    except UnknownRankError:
        return None
    foreign = node.op.domain and not cost and signature(node.op.domain, node.op.name, node.opset) is None
    return None if foreign or any(_cost(inner) != 0 for body in node.bodies for inner in body) else cost


def inspect(graph: Graph) -> Inspection:
    model, printer = graph.model, Printer(graph.model.sizes)
    costs = {node: _cost(node) for node in graph}
    weights = [value.const for value in graph.constants()] + [entry.default for entry in graph.inputs]
    return Inspection(
        inputs=[_facts(entry.name, "input", entry.value.info, printer) for entry in graph.inputs],
        outputs=[
            _facts(end.name, "output", value.info, printer)
            for end, value in zip(graph.declared_outputs, graph.outputs, strict=True)
        ],
        producer=f"{model.header.producer_name} {model.header.producer_version}".strip(),
        opsets={domain or "ai.onnx": version for domain, version in model.opsets.items()},
        operators=dict(Counter(node.kind for node in graph.walk()).most_common()),
        parameters=sum(tensor.size for tensor in weights if tensor and tensor.dtype not in _NOT_PARAMETERS),
        bytes=sum(path.stat().st_size for path in model.files),
        multiply_accumulates=_dimension(sum(cost for cost in costs.values() if cost is not None), printer),
        uncounted=sorted({node.kind for node, cost in costs.items() if cost is None}),
    )
