"""Python's lists and assignments to slices, as PyTorch exports them."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx import helper

from graph_generator.draft import Draft, move
from graph_generator.shapes import size_of


@move(1.5)
def lists(g: Draft) -> Any:
    x = g.pick()
    axis, way = g.axis(x.rank), g.choose("construct", "append", "split")
    if way == "split":
        lengths = g.choose([], [np.int64(2)], [[1, (x.shape[axis] or 3) - 1]])
        items = g.SplitToSequence(x, *lengths, axis=axis, keepdims=g.choose(0, 1))
    elif way == "construct":
        items = g.SequenceConstruct(x, g.partner(x))
    else:
        items = g.SequenceInsert(g.SequenceEmpty(dtype=helper.np_dtype_to_tensor_dtype(x.dtype)), x)
    for _ in range(0 if way == "split" else g.choose(0, 1, 2)):
        items = g.SequenceInsert(items, g.Neg(x), *g.choose([], [np.int64(0)], [np.int64(-1)]))
    if g.chance(0.2):
        items = g.SequenceErase(items, *g.choose([], [np.int64(0)]))
    if g.chance(0.5):
        return g.SequenceAt(items, np.int64(g.choose(0, 1, -1)))
    return g.ConcatFromSequence(items, axis=axis, new_axis=g.choose(0, 1))


@move()
def slice_assignments(g: Draft) -> Any:
    """x[:, a:b] = u"""
    x = g.pick((2, 3), static=[1])
    start = g.rng.randrange(x.shape[1])
    stop = g.rng.randint(start + 1, x.shape[1])
    update = g.Tanh(g.Slice(x, [start], [stop], [1]))
    rows = g.Unsqueeze(g.Range(np.int64(0), g.Squeeze(size_of(g, x, 0), [0]), np.int64(1)), [1])
    columns = g.constant(np.arange(start, stop)[:: g.mostly(1, -1)].copy())
    shape = g.Shape(g.Add(rows, columns))
    return g.ScatterND(
        x, g.Concat(*(g.Unsqueeze(g.Expand(part, shape), [-1]) for part in (rows, columns)), axis=-1), update
    )
