"""What several families of operators need."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import zip_longest

import numpy as np

from mo.errors import ModelError
from mo.ir import Array, Builder, Shape, UnknownRankError, Value, dtypes
from mo.symbolic import Dim, product, require_at_least, require_broadcast, resolve, surely_equal, unknown_size

_MOST_AXES = 64  # numpy's limit


def broadcast_shapes(shapes: Iterable[Shape]) -> Shape:
    def pair(left: Shape, right: Shape) -> Shape:
        if left == right or not right:
            return left
        return tuple(require_broadcast(*dims) for dims in zip_longest(left[::-1], right[::-1], fillvalue=1))[::-1]

    return reduce(pair, shapes)


def unknown_shape(rank: int) -> list[Dim]:
    return [unknown_size() for _ in range(rank)]


def vector_length(vector: Value) -> int:
    """How many numbers an operand such as `shape` or `axes` holds, where that decides a rank."""
    length = product(vector.shape)
    if not isinstance(length, int):
        raise UnknownRankError
    if length > _MOST_AXES:
        raise ModelError(f"a tensor cannot have {length} axes")
    return length


def sizes(vector: Value, what: str) -> list[Dim]:
    """The sizes that an operand lists, each opaque if nothing is known of it."""
    length = vector_length(vector)
    dims = vector.dims
    if dims is None:
        return unknown_shape(length)
    for dim in dims:
        require_at_least(dim, 0, what)
    return [resolve(dim) for dim in dims]


def require_rank(value: Value, least: int, what: str = "the input") -> Shape:
    if value.rank < least:
        raise ModelError(f"{what} must have rank {least} or more")
    return value.shape


def require_indices(value: Value, what: str) -> None:
    if value.dtype and value.dtype not in dtypes.INDICES:
        raise ModelError(f"{what} must be int32 or int64, not {dtypes.name(value.dtype)}")


def same_shape(left: Sequence[Dim], right: Sequence[Dim]) -> bool:
    return len(left) == len(right) and all(map(surely_equal, left, right))


def replaced(shape: Shape, axis: int, *dims: Dim) -> Shape:
    return (*shape[:axis], *dims, *shape[axis + 1 :])


def widened(array: Array) -> Array:
    """Half-precision floats as float32, in which runtimes compute them too."""
    return array.astype(np.float32) if dtypes.of(array.dtype) in (dtypes.FLOAT16, dtypes.BFLOAT16) else array


def times(build: Builder, x: Value, factor: float) -> Value:
    return x if factor == 1 else build.Mul(x, build.constant(factor, x.dtype))
