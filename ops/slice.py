"""Slice, and the arithmetic of slicing that StridedSlice shares."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from mo import symbolic
from mo.errors import ModelError
from mo.ir import Array, Arrays, Axes, Info, Infos, Node, Op, Tensor, checked_axes, dtypes
from mo.ir.tensor import FileTensor
from mo.ops.common import unknown_shape, vector_length
from mo.symbolic import Dim, bounds, maximum, minimum

FAR = (1 << 31) - 1  # a bound at least this large lies beyond any size
TO_END, TO_FRONT = (1 << 63) - 1, -(1 << 63)


class Span(NamedTuple):
    """The elements taken along one axis: `length` of them from `start`, `step` apart."""

    start: Dim
    length: Dim
    step: int


def position(bound: Dim, size: Dim, low: int, high: Dim) -> Dim:
    """A bound counted from the front, and clamped."""
    least, most = bounds(bound)
    if least >= FAR:
        return high
    if most <= -FAR:
        return minimum(low, high)
    from_front, from_back = minimum(bound, high), minimum(maximum(bound + size, low), high)
    return symbolic.select(symbolic.at_least(bound, 0), from_front, from_back)


def span(size: Dim, start: Dim, end: Dim, step: int, *, lowest_start: int = 0) -> Span:
    """Going backwards, ONNX clamps a start before the front to 0, where numpy has `lowest_start` -1."""
    if step == 0:
        raise ModelError("a step is 0")
    if step > 0 and isinstance(start, int) and -FAR < start < 0 and bounds(end)[0] >= FAR:
        first, distance = position(start, size, 0, size), minimum(size, -start)  # names the size only once
    elif step > 0:
        first, last = position(start, size, 0, size), position(end, size, 0, size)
        # A start past the size gives nothing whether it is clamped or not, and is shorter unclamped.
        distance = maximum(last - (start if 0 <= bounds(start)[0] < FAR else first), 0)
    else:
        first, last = position(start, size, lowest_start, size - 1), position(end, size, -1, size - 1)
        distance = maximum(first - last, 0)
    return Span(first, symbolic.ceil_div(distance, abs(step)), step)


def take(array: Array, spans: dict[int, Span]) -> Array:
    index: Any = [slice(None)] * array.ndim
    for axis, (start, length, step) in spans.items():
        stop: Any = start + length * step
        index[axis] = slice(start, stop if stop >= 0 else None, step) if length else slice(0)
    return np.asarray(array[(*index, ...)])


class Slice(Op):
    promoted = {"starts": (1, 10), "ends": (2, 10), "axes": (3, 10)}
    moves = (0,)

    def sliced_axes(self, node: Node) -> list[int] | None:
        given = node.input(3)
        axes = list(range(vector_length(node.inputs[1]))) if given is None else given.ints
        return None if axes is None else checked_axes(axes, node.inputs[0].rank)

    def spans(self, node: Node) -> dict[int, Span] | None:
        """What is taken along each sliced axis, or None if that is not known."""
        axes, given = self.sliced_axes(node), node.input(4)
        if axes is None:
            return None
        starts, ends, steps = node.inputs[1].dims, node.inputs[2].dims, given.ints if given else [1] * len(axes)
        if starts is None or ends is None or steps is None:
            return None
        if not len(axes) == len(starts) == len(ends) == len(steps):
            raise ModelError("starts, ends, axes and steps must have the same length")
        # Going backwards, onnxruntime takes the largest integer to mean "to the front"; the standard takes nothing.
        if any(step < 0 and _may_be_largest(end) for end, step in zip(ends, steps, strict=True)):
            return None
        shape = node.inputs[0].shape
        listed = zip(axes, starts, ends, steps, strict=True)
        return {axis: span(shape[axis], start, end, step) for axis, start, end, step in listed}

    def infer(self, node: Node) -> Infos:
        x, spans = node.inputs[0], self.spans(node)
        if spans is not None:
            return Info(x.dtype, [spans[axis].length if axis in spans else dim for axis, dim in enumerate(x.shape)])
        if (axes := self.sliced_axes(node)) is None:
            return Info(x.dtype, unknown_shape(x.rank))
        return Info(x.dtype, [symbolic.unknown_size() if axis in axes else dim for axis, dim in enumerate(x.shape)])

    def evaluate(self, node: Node, x: Array, *_: Any) -> Arrays:
        return None if (spans := self.spans(node)) is None else take(x, spans)

    def defer(self, node: Node, shape: tuple[int, ...], *inputs: Tensor) -> Tensor | None:
        data, spans = inputs[0], self.spans(node) or {}
        if isinstance(data, FileTensor) and spans.keys() == {0} and spans[0].step == 1 and data.nbytes >= data.size:
            start: Any = spans[0].start
            return data.row_range(start, start + shape[0])
        return None

    def axes(self, node: Node) -> Axes | None:
        starts = node.inputs[1]
        if node.input(3):
            return Axes(names=3)
        return Axes(names=3, spelled={3: np.arange(vector_length(starts), dtype=dtypes.to_numpy(starts.dtype))})


def _may_be_largest(bound: Dim) -> bool:
    if isinstance(bound, int):
        return bound in (FAR, TO_END)
    return bounds(bound)[1] >= FAR and not all(symbol.is_size for symbol in bound.symbols)
