"""Operators that reshape, join, split and repeat."""

from mo.errors import ModelError
from mo.formats.indexing import split_with_rest
from mo.formats.tf_common.arguments import Vector
from mo.formats.tf_common.scope import Scope
from mo.formats.tf_common.translation import translates
from mo.ir import Value, dtypes

_MOST_PARTS = 1 << 16


@translates("Reshape RESHAPE", moves=True)
def reshape(build: Scope, x: Value, shape: Vector) -> Value:
    """0 is a size. ONNX forbids saying so beside a -1, which no valid shape with a 0 has."""
    has_no_zero = shape.dims is not None and (-1 in shape.dims or all(isinstance(n, int) and n for n in shape.dims))
    return build.Reshape(x, shape, allowzero=None if has_no_zero else 1)


@translates("ExpandDims EXPAND_DIMS", moves=True)
def expand_dims(build: Scope, x: Value, axis: int) -> Value:
    return build.Unsqueeze(x, [axis])


@translates("Squeeze SQUEEZE", moves=True)
def squeeze(build: Scope, x: Value, *, squeeze_dims: list[int] | None) -> Value:
    return build.Squeeze(x, squeeze_dims or None)


@translates("Transpose TRANSPOSE", moves=True)
def transpose(build: Scope, x: Value, perm: list[int]) -> Value:
    return build.transposed(x, *(axis + len(perm) if axis < 0 else axis for axis in perm)) if perm else x


@translates("BroadcastTo BROADCAST_TO", moves=True)
def broadcast_to(build: Scope, x: Value, shape: Vector) -> Value:
    return build.Expand(x, shape)


@translates("Tile TILE", moves=True)
def tile(build: Scope, x: Value, multiples: Vector) -> Value:
    return build.Tile(x, multiples)


@translates("CONCATENATION", moves=True)
def concatenate(build: Scope, first: Value, *others: Value, axis: int) -> Value:
    return build.concat([first, *others], axis)


@translates("Concat", moves=True)
def concatenate_axis_first(build: Scope, axis: int, *parts: Value) -> Value:
    return build.concat(parts, axis)


@translates("ConcatV2", moves=True)
def concatenate_axis_last(build: Scope, *operands: Value) -> Value:
    *parts, axis = operands
    if not axis.ints:
        raise ModelError("its axis must be a constant")
    return build.concat(parts, axis.ints[0])


@translates("Pack PACK", moves=True)
def pack(build: Scope, first: Value, *others: Value, axis: int = 0) -> Value:
    return build.stack([first, *others], axis)


def _counted(parts: int) -> int:
    if not 0 < parts <= _MOST_PARTS:
        raise ModelError(f"it cannot make {parts} parts")
    return parts


@translates("Unpack UNPACK", moves=True)
def unpack(build: Scope, x: Value, *, num: int, axis: int = 0) -> list[Value]:
    return build.node("Unbind", [x], {"axis": axis}, _counted(num)).outputs


@translates("Split SPLIT", moves=True)
def split(build: Scope, axis: int, x: Value, *, num_split: int) -> list[Value]:
    return build.node("Split", [x], {"axis": axis}, _counted(num_split)).outputs


@translates("SplitV SPLIT_V", moves=True)
def split_unevenly(build: Scope, x: Value, lengths: Vector, axis: int, *, num_split: int) -> list[Value]:
    return split_with_rest(build, x, lengths, axis, _counted(num_split))


@translates("InvertPermutation")
def invert_permutation(build: Scope, x: Value) -> Value:
    return build.ScatterElements(x, build.cast(x, dtypes.INT64), build.cast(build.positions(x, 0), x.dtype))
