"""Integer tensors whose elements are an affine function of their own position, as Range and arithmetic make them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mo.ir import Array, Node, Shape, Value, dtypes
from mo.ir.inference import is_size_arithmetic
from mo.ops.movement import permutation
from mo.ops.reshape import Reshaping
from mo.ops.slice import Slice
from mo.symbolic import Dim, surely_at_least, surely_equal

_DEEPEST = 8  # nodes looked back through; each may double the work
_LARGEST_CONSTANT = 1 << 16  # elements that are read each time a rule asks


class Ramp(NamedTuple):
    """The element at an index is offset + sum(steps * index). An axis of size 1 has step 0."""

    offset: Dim
    steps: Shape
    shape: Shape

    @property
    def sloped_axes(self) -> list[int]:
        return [axis for axis, step in enumerate(self.steps) if step != 0]

    def scaled(self, factor: Dim) -> Ramp:
        return Ramp(self.offset * factor, tuple(step * factor for step in self.steps), self.shape)

    def plus(self, other: Ramp) -> Ramp:
        return Ramp(self.offset + other.offset, tuple(map(sum, zip(self.steps, other.steps, strict=True))), self.shape)

    def broadcast_to(self, shape: Shape) -> Ramp | None:
        """None where a sloped axis may be 1 and repeat."""
        extra = len(shape) - len(self.shape)
        if all(surely_equal(self.shape[axis], shape[extra + axis]) for axis in self.sloped_axes):
            return Ramp(self.offset, (0,) * extra + self.steps, shape)
        return None

    def is_at_least(self, bound: int) -> bool:
        """Whether every element provably is."""
        lowest = self.offset
        for step, size in zip(self.steps, self.shape, strict=True):
            if not surely_at_least(step, 0):
                if not surely_at_least(0, step):
                    return False
                lowest += step * (size - 1)
        return surely_at_least(lowest, bound)


def ramp_of(value: Value, depth: int = _DEEPEST) -> Ramp | None:
    if value.dtype not in dtypes.INDICES or value.info.shape is None:
        return None
    if value.const is not None:
        ramp = _constant_ramp(value)
    elif (dims := value.dims) and len(set(dims)) == 1:
        ramp = Ramp(dims[0], (0,) * value.rank, value.shape)
    else:
        ramp = _computed_ramp(value.producer, depth - 1) if value.producer and depth else None
    if ramp is None or not all(map(_cannot_overflow, (ramp.offset, *ramp.steps))):
        return None
    steps = tuple(0 if size == 1 else step for step, size in zip(ramp.steps, value.shape, strict=True))
    return Ramp(ramp.offset, steps, value.shape)


def _cannot_overflow(dim: Dim) -> bool:
    return abs(dim) < 1 << 30 if isinstance(dim, int) else is_size_arithmetic(dim)


def _constant_ramp(value: Value) -> Ramp | None:
    array = value.array if value.const and 0 < value.const.size <= _LARGEST_CONSTANT else None
    if array is None:
        return None
    offset = int(array.flat[0])
    steps = [int(np.moveaxis(array, axis, -1).flat[min(size - 1, 1)]) - offset for axis, size in enumerate(array.shape)]
    if max(map(abs, (offset, *steps))) >= 1 << 30:
        return None
    grids: tuple[Array, ...] = np.indices(array.shape, sparse=True)
    rebuilt = offset + sum(step * grid for step, grid in zip(steps, grids, strict=True))
    return Ramp(offset, tuple(steps), value.shape) if (array == rebuilt).all() else None


def broadcast_operands(node: Node, depth: int = _DEEPEST) -> tuple[Ramp, Ramp] | None:
    """Both operands of a binary operator as ramps in its output's shape."""
    ramps = []
    for operand in node.inputs:
        ramp = ramp_of(operand, depth)
        if not (ramp := ramp and ramp.broadcast_to(node.output.shape)):
            return None
        ramps.append(ramp)
    return ramps[0], ramps[1]


def _computed_ramp(node: Node, depth: int) -> Ramp | None:
    shape = node.output.shape
    if node.kind == "Range":
        start, step = node.inputs[0].dims, node.inputs[2].dims
        return Ramp(start[0], (step[0],), shape) if start and step else None
    if node.kind in ("Add", "Sub", "Mul"):
        if (operands := broadcast_operands(node, depth)) is None:
            return None
        left, right = operands
        if node.kind != "Mul":
            return left.plus(right if node.kind == "Add" else right.scaled(-1))
        if left.sloped_axes and right.sloped_axes:
            return None
        return left.scaled(right.offset) if left.sloped_axes else right.scaled(left.offset)
    unary = node.kind in ("Neg", "Cast", "Expand", "Transpose", "Slice") or isinstance(node.op, Reshaping)
    if not unary or (ramp := ramp_of(node.inputs[0], depth)) is None:
        return None
    if node.kind == "Transpose":
        return Ramp(ramp.offset, tuple(ramp.steps[axis] for axis in permutation(node)), shape)
    if isinstance(node.op, Slice):
        spans = node.op.spans(node)
        if spans is None:
            return None
        offset = ramp.offset + sum(span.start * ramp.steps[axis] for axis, span in spans.items())
        steps = tuple(step * spans[axis].step if axis in spans else step for axis, step in enumerate(ramp.steps))
        return Ramp(offset, steps, shape)
    if isinstance(node.op, Reshaping):
        kept = [(size, step) for size, step in zip(ramp.shape, ramp.steps, strict=True) if size != 1]
        if [size for size, _ in kept] != [size for size in shape if size != 1]:
            return None
        remaining = (step for _, step in kept)
        return Ramp(ramp.offset, tuple(0 if size == 1 else next(remaining) for size in shape), shape)
    return ramp.scaled(-1) if node.kind == "Neg" else ramp.broadcast_to(shape)
