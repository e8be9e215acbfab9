"""Where a rewrite that is right for real numbers and roomy tensors goes wrong: counters, roundings and empty sizes."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx import TensorProto, helper

from graph_generator.arithmetic import cast
from graph_generator.control_flow import taken_apart
from graph_generator.draft import Draft, Tensor, move
from graph_generator.shapes import size_of

_INEXACT = (3.0, 7.0, 41.0, 49.0, 255.0, 0.1, 0.7, 1.1)  # x / k * k is not always x


@move(1.5)
def loop_counters(g: Draft) -> Any:
    x = g.pick()
    trips = g.constant(np.int64(g.choose(0, 1, 3))) if g.chance(0.4) else g.Gather(g.Shape(x), np.int64(0))
    turn, going = (g.tensor("s", [np.array(value)] * 2) for value in (np.int64(0), True))
    state, last = g.tensor("s", x.values), g.tensor("s", turn.values)

    def copied(value: Tensor) -> Any:
        same = (g.Identity, lambda i: g.Add(i, 0), lambda i: g.Mul(i, 1), lambda i: g.Cast(i, to=TensorProto.INT64))
        return g.choose(*same, lambda i: g.Add(i, 1), lambda i: g.Squeeze(g.Unsqueeze(i, [0]), [0]))(value)

    def body() -> list[Tensor]:
        step = g.choose(lambda: cast(g, turn, x.dtype), lambda: g.Gather(x, turn, axis=0), lambda: state)()
        again = g.Less(turn, g.choose(0, 1, 5)) if g.chance(0.25) else g.Identity(going)
        scans = g.choose([turn], [last], [turn, turn], [])
        return [again, g.Add(state, step), copied(g.choose(turn, turn, last)), *map(copied, scans), g.Identity(state)]

    nodes, ends = taken_apart(g, body)
    inputs = [g.declaration(tensor.name, None if tensor is state else []) for tensor in (turn, going, state, last)]
    outputs = [g.declaration(end.name, [None] * end.rank) for end in ends]
    graph = helper.make_graph(nodes, "body", inputs, outputs)
    return g.Loop(trips, g.choose(np.bool_(True), None), x, np.int64(-1), body=graph, outputs=len(ends) - 1)


def rescaled(g: Draft, x: Tensor) -> Any:
    """By steps that cancel or merge, but for their rounding."""
    k, other = g.choose(*_INEXACT), g.choose(*_INEXACT)
    return g.choose(
        lambda: g.Mul(g.Div(x, k), k),
        lambda: g.Div(g.Mul(x, k), k),
        lambda: g.Mul(g.Mul(x, 1 / k), k),
        lambda: g.Sub(g.Add(x, k), k),
        lambda: g.Mul(g.Mul(x, k), other),
        lambda: g.Mul(g.Add(g.Div(x, k), other), k),
        lambda: g.Mul(x, g.Mul(g.Reciprocal(g.Add(g.Abs(x), 1.0)), g.Add(g.Abs(x), 1.0))),
    )()


def rounded(g: Draft, x: Tensor) -> Any:
    """After a few steps that a short look ahead might not see through. Nothing excuses a difference in it."""
    for _ in range(g.choose(0, 0, 1, 2, 5)):
        x = g.choose(g.Relu, g.Neg, g.Abs, g.Transpose, g.Flatten, g.Identity, lambda y: g.Clip(y, -900.0, 900.0))(x)
    g.exact.append(end := g.choose(g.Floor, g.Ceil, lambda y: g.Cast(y, to=TensorProto.INT32))(x))
    return end


@move(2)
def rounded_whole_numbers(g: Draft) -> Any:
    g.require(g.float_type is not np.float16)  # onnxruntime rounds to it only now and then
    digits = g.new_input([g.choose(*"NMK"), 8], np.int32)
    whole = g.Add(digits, g.arrays.integers(0, 250, 8).astype(np.int32))
    return rounded(g, rescaled(g, cast(g, whole, g.float_type)))


@move()
def rounded_sizes(g: Draft) -> Any:
    """As a detector scales an image to a given side."""
    x = g.pick()
    size, side = (cast(g, size_of(g, x, g.axis(x.rank)), np.float32) for _ in range(2))
    side, wanted = g.Add(side, g.choose(1.0, 38.0, 46.0)), g.choose(1.0, 800.0, 1333.0)
    scale = g.Mul(g.Reciprocal(side), wanted) if g.chance(0.6) else g.Div(wanted, side)
    return rounded(g, g.Mul(g.choose(size, side), scale) if g.chance(0.6) else rescaled(g, size))


@move(1.5)
def empty_parts(g: Draft) -> Any:
    """A tensor that is empty at every size, which later moves may pick up too."""
    x = g.pick(kinds="fi")
    axis, g.allows_empty = g.axis(x.rank), True
    start = g.choose(0, 1, -1, 99)
    empty = g.choose(
        lambda: g.Slice(x, [start], [g.choose(start, 0)], [axis]),
        lambda: g.Slice(x, size_of(g, x, axis), [2**63 - 1], [axis]),
        lambda: g.Gather(x, np.zeros(0, np.int64), axis=axis),
        lambda: g.Tile(x, [int(at != axis % x.rank) for at in range(x.rank)]),
    )()
    return g.choose(
        lambda: empty,
        lambda: g.Concat(*g.choose((empty, x), (x, empty), (empty, x, empty)), axis=axis),
        lambda: g.Add(x, g.ReduceSum(empty, [axis])),
        lambda: [empty, g.Shape(empty)],
    )()
