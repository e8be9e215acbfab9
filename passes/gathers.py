"""Recovers GatherElements where a model spells it out with position arithmetic."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from mo.ir import Array, Node, Value, Values, dtypes
from mo.ops.reshape import Reshaping
from mo.passes.common.formulas import reshape
from mo.rewriting.rule import Rewrite, rule
from mo.symbolic import Dim, surely_at_least, surely_equal, surely_nonzero

_MOST_POSITIONS = 1 << 24  # in a constant that is read to prove a rewrite


@rule("Gather", exact=True)
def flat_gather_to_elements(node: Node, build: Rewrite) -> Values:
    """flatten(x)[i * plane + own position in the plane] = gather_elements(x, i, axis=0)

    Only axis 0 will do: along another, an index past the end still reads an element, of the next row.
    """
    flat, index = node.inputs
    if flat.rank != 1 or not (arithmetic := _scaled_and_shifted(index)):
        return None
    picks, plane, positions = arithmetic
    x = _unreshaped(flat)
    if not (sizes := _fixed(x.shape)) or plane < 2 or math.prod(sizes) % plane:
        return None
    inner = next((sizes[at:] for at in range(len(sizes)) if math.prod(sizes[at:]) == plane), [plane])
    if positions.min() < 0 or positions.max() >= plane:
        return None
    shape = _grid_shape([None, *np.unravel_index(positions, inner)])
    viewed = reshape(build, x, [math.prod(sizes) // plane, *inner])
    return _gather_elements(build, viewed, picks, shape, 0, node.output) if shape and viewed else None


@rule("GatherND", exact=True)
def gather_nd_to_elements(node: Node, build: Rewrite) -> Values:
    """gather_nd(x, concat(own positions, i)) = gather_elements(x, i)"""
    x, tuples = node.inputs
    joined = _unreshaped(tuples).made_by("Concat")
    if node["batch_dims"] or not joined or joined["axis"] not in (-1, joined.output.rank - 1):
        return None
    if not tuples.shape[-1] == joined.output.shape[-1] == x.rank > 1:
        return None
    if found := _beside_constants(joined.inputs) or _beside_ranges(joined.inputs, x):
        picks, shape, axis = found
        return _gather_elements(build, x, picks, shape, axis, node.output)
    return None


def _gather_elements(
    build: Rewrite, x: Value, picks: Value, shape: Sequence[Dim], axis: int, like: Value
) -> Value | None:
    index = reshape(build, _unreshaped(picks), shape)
    return index and reshape(build, build.GatherElements(x, index, axis=axis), like.shape)


def _unreshaped(value: Value) -> Value:
    while value.producer and isinstance(value.producer.op, Reshaping):
        value = value.producer.inputs[0]
    return value


def _fixed(shape: Sequence[Dim]) -> list[int] | None:
    """The sizes, if they are all constants above 0."""
    sizes = [size for size in shape if isinstance(size, int) and size > 0]
    return sizes if len(sizes) == len(shape) else None


def _scaled_and_shifted(index: Value) -> tuple[Value, int, Array] | None:
    """`picks`, `factor` and `shifts` such that flatten(index) = flatten(picks) * factor + shifts."""
    sizes = _fixed(index.shape)
    if not sizes or (count := math.prod(sizes)) > _MOST_POSITIONS:
        return None
    factor, shifts = 1, np.zeros((), np.int64)
    while node := (index := _unreshaped(index)).made_by("Add", "Mul", "Cast"):
        operand, *constants = sorted(node.inputs, key=lambda value: value.const is not None)
        if operand.dtype not in (dtypes.INT32, index.dtype) or math.prod(_fixed(operand.shape) or [0]) != count:
            break
        if node.kind == "Mul":
            if constants[0].scalar is None:
                break
            factor *= constants[0].scalar
        elif node.kind == "Add":
            if (term := constants[0].array) is None or abs(factor) >= 1 << 31:
                break
            shifts = shifts + factor * np.broadcast_to(term, _fixed(index.shape) or ()).astype(np.int64).ravel()
        index = operand
    return None if factor == 1 else (index, factor, np.broadcast_to(shifts, count))


def _grid_shape(coordinates: Sequence[Array | None]) -> list[int] | None:
    """The shape in which these flat coordinates are each element's own. One axis, None, is left open."""
    count = next(column.size for column in coordinates if column is not None)
    shape = [1 if column is None else max(int(column.max()), 0) + 1 for column in coordinates]
    if count % math.prod(shape):
        return None
    shape = [
        count // math.prod(shape) if column is None else size for column, size in zip(coordinates, shape, strict=True)
    ]
    pairs = zip(coordinates, np.indices(shape, sparse=True), strict=True)
    return shape if all(column is None or (column.reshape(shape) == own).all() for column, own in pairs) else None


def _beside_constants(parts: list[Value]) -> tuple[Value, Sequence[Dim], int] | None:
    """The one computed coordinate, the shape in which the others are own positions, and its axis."""
    computed = [part for part in parts if part.const is None]
    if len(computed) != 1 or computed[0].shape[-1] != 1:
        return None
    if not 0 < math.prod(_fixed(computed[0].shape) or [0]) <= _MOST_POSITIONS:
        return None
    coordinates: list[Array | None] = []
    for part in parts:
        if part.const is None:
            axis = len(coordinates)
            coordinates.append(None)
        elif (array := part.array) is None:
            return None
        elif array.size:
            coordinates += list(array.reshape(-1, array.shape[-1]).T)
    shape = _grid_shape(coordinates)
    return (computed[0], shape, axis) if shape else None


def _beside_ranges(parts: list[Value], x: Value) -> tuple[Value, Sequence[Dim], int] | None:
    """As `_beside_constants`, for sizes that are not fixed."""
    shape = parts[0].shape[:-1]
    if len(parts) != x.rank or len(shape) != x.rank or any(part.shape[-1] != 1 for part in parts):
        return None
    others = [axis for axis, part in enumerate(parts) if not _counts_along(part, axis)]
    if len(others) != 1:
        return None
    # GatherND never looks at the coordinates of an empty result, but GatherElements compares the shapes.
    fits = all(surely_at_least(x.shape[axis], size) for axis, size in enumerate(shape) if axis != others[0])
    return (parts[others[0]], shape, others[0]) if fits or all(map(surely_nonzero, shape)) else None


def _counts_along(value: Value, axis: int) -> bool:
    """Whether each element is its own position along the axis."""
    spread = value.made_by("Expand", "Tile")
    line = spread.inputs[0] if spread else value
    shape = (1,) * (value.rank - line.rank) + line.shape
    if not surely_equal(shape[axis], value.shape[axis]) or any(size != 1 for size in shape[:axis] + shape[axis + 1 :]):
        return False
    if (numbers := line.ints) is not None:
        return numbers == list(range(len(numbers)))
    counter = _unreshaped(line).made_by("Range")
    return counter is not None and counter.inputs[0].scalar == 0 and counter.inputs[2].scalar == 1
