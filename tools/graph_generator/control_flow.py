"""If, Loop and local functions, whose bodies are grown like any other part and then moved inside."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import helper

from graph_generator.arithmetic import condition
from graph_generator.draft import Draft, Tensor, move, names_read
from graph_generator.shapes import computed


def taken_apart(g: Draft, build: Callable[[], list[Tensor]]) -> tuple[list[onnx.NodeProto], list[Tensor]]:
    """The nodes that `build` adds for its results, moved out of the draft, and those results."""
    g.evaluate()
    first, pool = len(g.nodes), list(g.pool)
    try:
        ends = build()
        g.evaluate()
        nodes = g.nodes[first:]
        needed = {end.name for end in ends}
        for node in reversed(nodes):
            needed.update(names_read([node]) if needed.intersection(node.output) else ())
        return [node for node in nodes if needed.intersection(node.output)], ends
    finally:
        g.pool, g.nodes = pool, g.nodes[:first]


def grown_apart(g: Draft, start: Tensor) -> tuple[list[onnx.NodeProto], Tensor]:
    """Nodes that continue from `start` and may read any other value, and their result."""

    def build() -> list[Tensor]:
        g.pool.append(start)
        g.grow(g.choose(1, 1, 2))
        return [g.Identity(g.pool[-1])]

    nodes, [end] = taken_apart(g, build)
    return nodes, end


@move(1.5)
def branches(g: Draft) -> Any:
    x = g.pick()
    way = g.choose("constant", "size", "size", "data")
    if way == "constant":
        test = g.constant(g.chance(0.5))
    else:
        test = condition(g, computed(g, x, g.axis(x.rank)) if way == "size" else g.ReduceSum(x, keepdims=0))
    (then_nodes, then), (else_nodes, otherwise) = grown_apart(g, x), grown_apart(g, x)
    g.require(then.rank == otherwise.rank)
    return g.If(
        test,
        then_branch=helper.make_graph(then_nodes, "then", [], [g.declaration(then.name, None)]),
        else_branch=helper.make_graph(else_nodes, "else", [], [g.declaration(otherwise.name, None)]),
    )


@move()
def loops(g: Draft) -> Any:
    x = g.pick()
    trips = g.constant(np.int64(g.choose(0, 1, 2, 3))) if g.chance(0.6) else g.Gather(g.Shape(x), np.int64(0))
    state = g.tensor("s", x.values)
    turn, going, still = (g.tensor("s", [np.array(value)] * 2) for value in (np.int64(0), True, True))
    nodes, end = grown_apart(g, state)
    g.require(end.rank == x.rank)
    bounded, scanned = (g.tensor("s", end.values) for _ in range(2))
    nodes += [
        helper.make_node("Tanh", [end.name], [bounded.name]),
        helper.make_node("Neg", [end.name], [scanned.name]),
        helper.make_node("Identity", [going.name], [still.name]),
    ]
    scans = [scanned] * (end.sizes == x.sizes and g.chance(0.4))
    inputs = [g.declaration(turn.name, []), g.declaration(going.name, []), g.declaration(state.name, None)]
    outputs = [g.declaration(still.name, []), *(g.declaration(tensor.name, None) for tensor in (bounded, *scans))]
    return g.Loop(
        trips, np.bool_(True), x, body=helper.make_graph(nodes, "body", inputs, outputs), outputs=1 + len(scans)
    )


@move(0.7)
def functions(g: Draft) -> Any:
    nodes, end = grown_apart(g, g.pick())
    read, imports = names_read(nodes), [helper.make_opsetid("", g.opset), helper.make_opsetid("local", 1)]
    g.functions.append(helper.make_function("local", name := f"f_{end.name}", read, [end.name], nodes, imports))
    return g.node(name, [g.tensors[operand] for operand in read], domain="local")
