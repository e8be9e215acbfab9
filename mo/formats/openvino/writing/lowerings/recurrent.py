"""A recurrent layer over sequences of different lengths, as layers that run forwards over whole ones."""

from __future__ import annotations

import numpy as np

from mo.formats.openvino.writing.tables import lowering
from mo.ir import Builder, Node, Value, Values, dtypes

_SATURATING = 1e30  # added to a gate, it makes the sigmoid exactly 0 or 1
_WEIGHTS, _LENGTHS = 1, 4


@lowering("RNN GRU LSTM")
def without_lengths(node: Node, build: Builder) -> Values:
    if node.input(_LENGTHS) is None or node["layout"] or node.input(7) or "activations" in node.attrs:
        return None
    if any(cell.uses for cell in node.outputs[2:]) and "clip" in node.attrs:
        return None
    ways = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}[node["direction"]]
    passes = [_one_way(node, build, at, backwards) for at, backwards in enumerate(ways)]
    every, *last = zip(*passes, strict=True)
    return [build.Concat(*every, axis=1), *(build.Concat(*ends, axis=0) for ends in last)]


def _one_way(node: Node, build: Builder, direction: int, backwards: bool) -> list[Value]:
    x, lengths = node.inputs[0], build.Cast(node.inputs[_LENGTHS], to=dtypes.INT64)
    own = [None if at == _LENGTHS or not node.input(at) else value for at, value in enumerate(node.inputs)]
    own[1:] = [value and build.Gather(value, [direction]) for value in own[1:]]
    steps = build.Unsqueeze(build.Range(0, build.Gather(build.Shape(x), 0), 1), [1])
    inside = build.Unsqueeze(build.Less(steps, lengths), [2])  # [time, batch, 1]
    zero = build.constant(0, x.dtype)
    own[0] = x = build.Where(inside, build.ReverseSequence(x, lengths) if backwards else x, zero)
    if any(cell.uses for cell in node.outputs[2:]):
        own[:2] = _holding_the_cell(build, x, build.Gather(node.inputs[_WEIGHTS], [direction]), inside)
    count = 3 if node.kind == "LSTM" else 2
    every, _, *cell = build.node(node.op, own, {**node.attrs, "direction": "forward"}, count).outputs
    every = build.Where(inside, build.Squeeze(every, [1]), zero)
    is_last = build.Unsqueeze(build.Equal(build.Add(steps, 1), lengths), [2])
    last = build.ReduceSum(build.Where(is_last, every, zero), [0])
    return [build.Unsqueeze(build.ReverseSequence(every, lengths) if backwards else every, [1]), last, *cell]


def _holding_the_cell(build: Builder, x: Value, weights: Value, inside: Value) -> list[Value]:
    """One more feature, which past a sequence's end closes the input gate and opens the forget gate."""
    push = np.array([[-_SATURATING], [0], [_SATURATING], [0]], np.float32)
    column = build.Expand(push, build.Concat([4], build.Div(build.Gather(build.Shape(weights), [1]), 4), axis=0))
    column = build.Cast(build.Reshape(column, [1, -1, 1]), to=x.dtype)
    return [build.Concat(x, build.Cast(build.Not(inside), to=x.dtype), axis=2), build.Concat(weights, column, axis=2)]
