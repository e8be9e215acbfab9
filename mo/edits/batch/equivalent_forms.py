"""Other ways to say what a node does, which leave a batch an axis to lie along."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from mo.ir import Builder, Node, Values
from mo.ir.builder import Operand
from mo.symbolic import surely_equal

Rephrasing: TypeAlias = Callable[[Node, Builder], Values]


def without_idle_axes(node: Node, build: Builder) -> Values:
    """A Slice without the axes that it takes whole."""
    if node.kind != "Slice" or (declared := node.op.axes(node)) is None:
        return None
    x, axes = node.inputs[0], declared.named(node)
    steps = given.ints if (given := node.input(4)) else [1] * len(axes or ())
    if axes is None or steps is None:
        return None
    kept = [
        at for at, axis in enumerate(axes) if steps[at] < 0 or not surely_equal(x.shape[axis], node.output.shape[axis])
    ]
    if len(kept) == len(axes):
        return None
    starts, ends = (build.Gather(bounds, kept) for bounds in node.inputs[1:3])
    others = (build.constant([numbers[at] for at in kept], starts.dtype) for numbers in (axes, steps))
    return build.Slice(x, starts, ends, *others) if kept else x


def with_leading_axis(node: Node, build: Builder) -> Values:
    """The node between an Unsqueeze and a Squeeze of axis 0."""
    inputs: list[Operand] = list(node.inputs)
    attrs = {}
    if node.kind == "MatMul" and min(value.rank for value in node.inputs) > 1:
        data: tuple[int, ...] = (0, 1)
        added = [list(range(node.output.rank + 1 - value.rank)) for value in node.inputs]
    elif (axes := node.op.axes(node)) and axes.names is not None and (named := axes.named(node)):
        data, added = axes.data, [[0]] * len(node.inputs)
        shifted = [axis + 1 for axis in named]
        if isinstance(axes.names, str):
            attrs[axes.names] = shifted[0] if isinstance(node[axes.names], int) else shifted
        else:
            given = node.input(axes.names)
            inputs += [None] * (axes.names + 1 - len(inputs))
            inputs[axes.names] = build.constant(
                shifted[0] if given and not given.rank else shifted, (given or node.inputs[1]).dtype
            )
    else:
        return None
    for at in data:
        inputs[at] = build.Unsqueeze(node.inputs[at], added[at])
    return [build.Squeeze(value, [0]) for value in build.like(node, inputs, **attrs).outputs]


def with_flat_indices(node: Node, build: Builder) -> Values:
    """GatherND or ScatterND at constant indices, along the second axis of [1, the indexed axes, the others]."""
    if node.kind not in ("GatherND", "ScatterND") or node.attrs.get("batch_dims"):
        return None
    data, indices = node.inputs[0], node.inputs[1].array
    if indices is None or (shape := data.static_shape) is None:
        return None
    indexed, others = shape[: indices.shape[-1]], math.prod(shape[indices.shape[-1] :])
    flat = np.ravel_multi_index(tuple(indices.reshape(-1, len(indexed)).T), indexed, mode="wrap")
    rows = build.Reshape(data, [1, math.prod(indexed), others])
    if node.kind == "GatherND":
        result = build.Gather(rows, flat, axis=1)
    else:
        updates = build.Reshape(node.inputs[2], [1, flat.size, others])
        places = build.Expand(flat.reshape(1, -1, 1), [1, 1, others])
        result = build.ScatterElements(rows, places, updates, axis=1, **node.attrs)
    return build.Reshape(result, np.array(node.output.shape, np.int64))
