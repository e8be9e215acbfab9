"""A graph as flat lists, for pickle, whose recursion would follow the longest path through the nodes."""

from __future__ import annotations

from collections import defaultdict
from itertools import count
from typing import Any, NamedTuple

from mo.ir.graph import Graph
from mo.ir.inference import infer_graph
from mo.ir.info import Info
from mo.ir.node import ABSENT, Value
from mo.ir.op import find_op


class _FlatGraph(NamedTuple):
    """Values go by their numbers."""

    header: Any
    inputs: list[tuple[Any, ...]]
    nodes: list[tuple[Any, ...]]
    outputs: list[tuple[Any, ...]]


def reduced(graph: Graph) -> tuple[Any, ...]:
    """What is known of the values is left out, and inferred again."""
    numbers: dict[Value, int] = defaultdict(count(1).__next__, {ABSENT: 0})
    constants = [(numbers[value], value.const, value.name) for value in graph.constants()]
    return _restored, (graph.model.copy(), constants, _flattened(graph, numbers))


def _flattened(graph: Graph, numbers: dict[Value, int]) -> _FlatGraph:
    nodes = [
        (
            (node.kind, node.op.domain),
            [numbers[value] for value in node.inputs],
            {name: _flattened(held, numbers) if isinstance(held, Graph) else held for name, held in node.attrs.items()},
            [(numbers[value], value.name, value.dtype) for value in node.outputs],
            (node.name, node.opset, node.extras),
        )
        for node in graph.sorted_nodes()
    ]
    inputs = [(numbers[entry.value], entry.declared, entry.default) for entry in graph.inputs]
    outputs = [(numbers[value], end) for value, end in zip(graph.outputs, graph.declared_outputs, strict=True)]
    return _FlatGraph(graph.header, inputs, nodes, outputs)


def _restored(model: Any, constants: list[tuple[Any, ...]], flat: _FlatGraph) -> Graph:
    graph = Graph()
    graph.model = model
    values = {0: ABSENT, **{number: graph.constant(tensor, name=name) for number, tensor, name in constants}}
    infer_graph(_filled(graph, flat, values))
    return graph


def _filled(graph: Graph, flat: _FlatGraph, values: dict[int, Value]) -> Graph:
    graph.header = flat.header
    for number, declared, default in flat.inputs:
        values[number] = graph.declare_input(declared, default)
    for operator, inputs, held, outputs, details in flat.nodes:
        attrs = {
            k: _filled(Graph(parent=graph), v, values) if isinstance(v, _FlatGraph) else v for k, v in held.items()
        }
        node = graph.add(find_op(*operator), [values[at] for at in inputs], attrs, [name for _, name, _ in outputs])
        node.name, node.opset, node.extras = details
        for value, (number, _, dtype) in zip(node.outputs, outputs, strict=True):
            values[number], value.info = value, Info(dtype)  # nothing else tells what an unknown operator gives
    for number, declared in flat.outputs:
        graph.add_output(values[number], declared)
    return graph
