"""Slices and crops, and writing into a slice."""

import numpy as np

from mo.formats.indexing import numbered, written
from mo.formats.paddle.arguments import Vector
from mo.formats.paddle.operators.creation import listed_numbers
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.formats.translating import END
from mo.ir import SequenceInfo, Value, checked_axes
from mo.symbolic import surely_at_least

_BOUNDS = "StartsTensor|StartsTensorList|starts EndsTensor|EndsTensorList|ends"
_STEPS = "StridesTensor|StridesTensorList|StepsTensorList|strides|steps"


@translates("crop", "X Shape|ShapeTensor|shape Offsets|OffsetsTensor|offsets -> Out", legacy="crop_tensor")
def crop(build: Scope, x: Value, shape: Vector, offsets: Vector) -> Value:
    return build.Crop(x, shape, None if offsets.shape == (0,) else offsets)


@translates("slice", f"Input {_BOUNDS} -> Out", dropped="decrease_axis")
def plain_slice(
    build: Scope, x: Value, starts: Vector, ends: Vector, *, axes: list[int], dropped: list[int] | None
) -> Value:
    if isinstance(x.info, SequenceInfo) and dropped:
        return build.SequenceAt(x, build.scalar(starts))
    return strided_slice(build, x, starts, ends, build.vector(*[1] * len(axes)), axes=axes, dropped=dropped)


@translates("strided_slice", f"Input {_BOUNDS} {_STEPS} -> Out", dropped="decrease_axis")
def strided_slice(
    build: Scope, x: Value, starts: Vector, ends: Vector, steps: Vector, *, axes: list[int], dropped: list[int] | None
) -> Value:
    axes, dropped = checked_axes(axes, x.rank), checked_axes(dropped or [], x.rank)
    if len(axes) == 1 and dropped == axes:
        return build.Gather(x, build.scalar(starts), axis=axes[0])
    if dropped:  # such an axis takes the one element at its start, even if that is -1 and the end is 0
        is_index = build.constant([axis in dropped for axis in axes])
        after = build.Where(build.Equal(starts, -1), END, build.Add(starts, 1))
        ends, steps = build.Where(is_index, after, ends), build.Where(is_index, 1, steps)
    x = _sliced(build, x, starts, ends, steps, axes) if axes else x
    return build.Squeeze(x, dropped) if dropped else x


def _sliced(build: Scope, x: Value, starts: Value, ends: Value, steps: Value, axes: list[int]) -> Value:
    """Paddle 3 slices as numpy does. Going backwards, Paddle 2 stops both bounds at index 0, but takes an end of
    -1 to lie before it.
    """
    backwards = [at for at in range(len(axes)) if not _is_at_least(steps, at, 0)]
    if build.program.release >= (3, 0) or not backwards:
        return build.StridedSlice(x, starts, ends, steps, axes=axes)
    front = build.Neg(build.Gather(build.Shape(x), axes))
    stopped = ends if all(_is_at_least(ends, at, -1) for at in backwards) else build.Max(ends, front)
    ends = build.Where(build.And(build.Less(steps, 0), build.Equal(ends, -1)), -END, stopped)
    if all(_is_at_least(starts, at, -1) for at in backwards):
        return build.StridedSlice(x, starts, ends, steps, axes=axes)
    return build.Slice(x, starts, ends, axes, steps)  # which stops a start at index 0 by itself


def _is_at_least(vector: Value, at: int, least: int) -> bool:
    return (dims := vector.dims) is not None and surely_at_least(dims[at], least)


@translates("set_value_with_tensor", f"Input ValueTensor {_BOUNDS} {_STEPS} -> Out", legacy="set_value")
def store(
    build: Scope,
    x: Value,
    value: Value | None,
    starts: Vector,
    ends: Vector,
    steps: Vector,
    *,
    axes: list[int],
    decrease_axes: list[int] | None,
    none_axes: list[int] | None,
    shape: list[int] | None,
) -> Value:
    """Slices a tensor of the elements' positions, which tells where each new element goes."""
    value = value or build.constant(np.reshape(listed_numbers(build), shape or []))
    value = build.cast(value, x.dtype)
    if not axes and not none_axes:
        return build.reshape(build.Expand(value, build.Shape(x)), build.Shape(x))
    places = strided_slice(build, numbered(build, x), starts, ends, steps, axes=axes, dropped=decrease_axes)
    if none_axes:
        before = [sum(axis < new - count for axis in decrease_axes or []) for count, new in enumerate(none_axes)]
        places = build.Unsqueeze(places, [new - gone for new, gone in zip(none_axes, before, strict=True)])
    return written(build, x, places, value)


@translates("set_value", f"Input {_BOUNDS} {_STEPS} -> Out", legacy="")
def store_numbers(
    build: Scope,
    x: Value,
    starts: Vector,
    ends: Vector,
    steps: Vector,
    *,
    axes: list[int],
    decrease_axes: list[int],
    none_axes: list[int],
    shape: list[int],
) -> Value:
    return store(
        build, x, None, starts, ends, steps, axes=axes, decrease_axes=decrease_axes, none_axes=none_axes, shape=shape
    )
