"""Operators that reshape, join, split and repeat."""

from mo.errors import ModelError
from mo.formats.indexing import flipped, rolled, split_with_rest, tiled, without_minus_one
from mo.formats.paddle.arguments import Vector
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.ir import Value, checked_axes, checked_axis, dtypes
from mo.symbolic import surely_different


@translates("reshape", "X ShapeTensor|Shape|shape -> Out", legacy="reshape2 reshape")
def reshape(build: Scope, x: Value, shape: Vector) -> Value:
    return build.Reshape(x, shape)


@translates("flatten", legacy="flatten_contiguous_range")
def flatten(build: Scope, x: Value, *, start_axis: int = 1, stop_axis: int = 1) -> Value:
    if not x.rank:
        return build.flat(x)
    start, stop = checked_axis(start_axis, x.rank), checked_axis(stop_axis, x.rank) + 1
    if stop - start == 1:
        return x
    if (start, stop) in ((1, x.rank), (0, x.rank - 1)):
        return build.Flatten(x, axis=start or stop)
    merged = build.ReduceProd(build.sizes(x, start, stop))
    return build.reshape(x, build.sizes(x, 0, start), merged, build.sizes(x, stop))


@translates("", legacy="flatten2 flatten")
def flatten_to_matrix(build: Scope, x: Value, *, axis: int = 1) -> Value:
    return build.Flatten(x, axis=axis)


@translates("squeeze", "X axes -> Out", legacy="squeeze2 squeeze")
def squeeze(build: Scope, x: Value, axes: list[int]) -> Value:
    """Paddle passes over an axis whose size is not 1, and the file's rank tells whether a dynamic one was."""
    named = sorted({checked_axis(axis, x.rank) for axis in axes}) if axes and x.rank else range(x.rank)
    chosen = [axis for axis in named if not surely_different(x.shape[axis], 1)]
    sure = [axis for axis in chosen if x.shape[axis] == 1]
    if sure != chosen and (not axes or x.rank - len(sure) == len(build.declared().shape)):
        kept = [axis for axis in chosen if axis not in sure]
        build.warn(
            f"squeeze keeps the axes {kept}, whose sizes are not fixed; Paddle drops each that turns out to be 1"
        )
        chosen = sure
    return build.Squeeze(x, chosen) if chosen else x


@translates("unsqueeze", "X AxesTensor|AxesTensorList|axes -> Out", legacy="unsqueeze2 unsqueeze")
def unsqueeze(build: Scope, x: Value, axes: list[int]) -> Value:
    is_new = [False] * x.rank
    for axis in axes:  # each counts in the result of those before it
        is_new.insert(checked_axis(axis, len(is_new) + 1), True)
    return build.Unsqueeze(x, [axis for axis, new in enumerate(is_new) if new]) if axes else x


@translates("transpose", legacy="transpose2 transpose", perm="axis")
def transpose(build: Scope, x: Value, *, perm: list[int]) -> Value:
    return build.Transpose(x, perm=checked_axes(perm, x.rank)) if perm else x


@translates("concat", "X AxisTensor|axis -> Out")
def concat(build: Scope, parts: list[Value], axis: int) -> Value:
    return build.concat(parts, axis)


@translates("stack", "X -> Y")
def stack(build: Scope, parts: list[Value], *, axis: int = 0) -> Value:
    return build.stack(parts, axis)


@translates("split_with_num", "X axis -> Out", legacy="")
def split_evenly(build: Scope, x: Value, axis: int) -> list[Value]:
    count = len(build.operation.writes())
    return build.node("Split", [x], {"axis": axis, "num_outputs": count}, count).outputs


@translates("split", "X SectionsTensorList|sections AxisTensor|axis -> Out")
def split(build: Scope, x: Value, lengths: Vector, axis: int, *, num: int = 0) -> list[Value]:
    if num > 0:
        return split_evenly(build, x, axis)
    return split_with_rest(build, x, lengths, axis, len(build.operation.writes()))


@translates("unbind")
@translates("unstack", "X -> Y")
def unbind(build: Scope, x: Value, *, axis: int = 0) -> list[Value]:
    return build.node("Unbind", [x], {"axis": axis}, len(build.operation.writes())).outputs


@translates("tile", "X RepeatTimes|repeat_times_tensor|repeat_times -> Out")
@translates("", "X ExpandTimes|expand_times_tensor|expand_times -> Out", legacy="expand")
def tile(build: Scope, x: Value, repeats: Vector) -> Value:
    if not isinstance(count := repeats.shape[0], int):
        count = len(build.declared().shape)
    return tiled(build, x, repeats, count)


@translates("expand", "X Shape|expand_shapes_tensor|shape -> Out", legacy="expand_v2")
def expand(build: Scope, x: Value, shape: Vector) -> Value:
    return build.Expand(x, without_minus_one(build, shape, 1))


@translates("expand_as", "X Y|target_tensor -> Out", legacy="expand_as_v2")
def expand_as(build: Scope, x: Value, like: Value | None, *, target_shape: Vector | None) -> Value:
    if shape := build.Shape(like) if like else target_shape:
        return expand(build, x, shape)
    raise ModelError("it has no target shape")


@translates("broadcast_tensors")
def broadcast_together(build: Scope, tensors: list[Value]) -> list[Value]:
    first, *others = tensors
    for other in others:
        first = build.Expand(first, build.Shape(other))
    return [first, *(build.Expand(other, build.Shape(first)) for other in others)]


@translates("flip", legacy="flip reverse", axes="axis")
def flip(build: Scope, x: Value, *, axes: list[int]) -> Value:
    return flipped(build, x, axes)


@translates("roll", "X ShiftsTensor|shifts -> Out", axes="axis")
def roll(build: Scope, x: Value, shifts: Vector, *, axes: list[int]) -> Value:
    if not axes:
        return build.reshape(roll(build, build.flat(x), shifts, axes=[0]), build.Shape(x))
    return rolled(build, x, shifts, axes)


def owners(build: Scope, counts: Value) -> Value:
    """[2, 0, 1] gives [0, 0, 2]: for each item, the group that it is in."""
    counts = build.cast(counts, dtypes.INT64)
    items = build.Range(0, build.ReduceSum(counts, keepdims=0), 1)
    passed = build.GreaterOrEqual(build.trailing(items, 1), build.CumSum(counts, 0))
    return build.ReduceSum(build.cast(passed, dtypes.INT64), [1], keepdims=0)


@translates(
    "repeat_interleave repeat_interleave_with_tensor_index",
    "X RepeatsTensor|Repeats|repeats -> Out",
    legacy="repeat_interleave",
    axis="dim",
)
def repeat_each(build: Scope, x: Value, repeats: Vector, *, axis: int = 0) -> Value:
    if repeats.shape != (1,):
        return build.Gather(x, owners(build, repeats), axis=axis)
    return build.Gather(
        x, build.Div(build.Range(0, build.Mul(build.size(x, axis), build.scalar(repeats)), 1), repeats), axis=axis
    )
