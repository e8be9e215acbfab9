"""What must hold of every graph, recomputed from the nodes' inputs alone."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from mo.errors import ModelError
from mo.ir.node import ABSENT, Value
from mo.ir.operand_types import check_operand_types

if TYPE_CHECKING:
    from mo.ir.graph import Graph


def check(graph: Graph) -> None:
    inputs = {entry.value for entry in graph.inputs}
    nodes = graph.sorted_nodes()  # refuses a cycle
    for node in (*nodes, graph.sink):
        _require(node.alive and node.graph is graph, f"{node} was removed, or belongs to another graph")
        for position, value in enumerate(node.inputs):
            if value is not ABSENT:
                _require((node, position) in value.uses, f"{node} is not among the uses of {value}")
                _require(graph.sees(value), f"{node} reads {value} from another scope")
                is_made = value.producer.alive if value.producer else value.graph is not graph or value in inputs
                _require(is_made, f"{node} reads {value}, which nothing makes any more")
    for value in (*inputs, *(value for node in nodes for value in node.outputs)):
        _require(all(node.alive and node.inputs[at] is value for node, at in value.uses), f"{value} has a stale use")
    reads = [(value, node) for node in (*nodes, graph.sink) for value in node.dependencies()]
    edges = {(value.producer, node) for value, node in reads if value.producer in graph and node is not graph.sink}
    _require(edges == set(graph.edges), "the edges are not those that the inputs make")
    captures: Counter[Value] = Counter(value for value, _ in reads if value.graph not in (graph, None))
    _require(captures == graph.captures, "the captures are not the outer values that are read")
    for node in nodes:
        if not graph.cannot_run:
            check_operand_types(node)
        for body in node.bodies:
            check(body)


def require_distinct_ends(graph: Graph) -> None:
    """One name may be both an input's and an output's, but only for one value."""
    named: dict[str, Value] = {}
    inputs = [(entry.declared, entry.value) for entry in graph.inputs]
    for declared, value in (*inputs, *zip(graph.declared_outputs, graph.outputs, strict=True)):
        if named.setdefault(declared.name, value) is not value:
            raise ModelError(f"{declared.name!r} names two different inputs or outputs")


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ModelError(f"the graph is inconsistent: {otherwise}")
