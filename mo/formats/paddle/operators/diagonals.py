"""Diagonals and triangles of matrices."""

import numpy as np

from mo.formats.paddle.arguments import DType
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.ir import Value, checked_axes, dtypes


@translates("tril", legacy="tril_triu")
def triangle(build: Scope, x: Value, *, diagonal: int = 0, lower: bool = True) -> Value:
    return build.Trilu(x, diagonal or None, upper=not lower)


@translates("triu", legacy="")
def upper_triangle(build: Scope, x: Value, *, diagonal: int = 0) -> Value:
    return triangle(build, x, diagonal=diagonal, lower=False)


@translates("diagonal", "Input -> Out")
def diagonal(build: Scope, x: Value, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Value:
    x = build.Transpose(x, perm=_last(x, axis1, axis2))
    row, column, width = max(-offset, 0), max(offset, 0), build.size(x, -1)
    length = build.Min(build.Sub(build.size(x, -2), row), build.Sub(width, column))
    places = build.Add(
        build.Mul(build.Range(0, length, 1), build.Add(width, 1)), build.Add(build.Mul(width, row), column)
    )
    return build.Gather(build.reshape(x, *[0] * (x.rank - 2), -1), places, axis=-1)


@translates("trace", "Input -> Out")
def trace(build: Scope, x: Value, *, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Value:
    return build.ReduceSum(diagonal(build, x, offset=offset, axis1=axis1, axis2=axis2), [-1], keepdims=0)


@translates("diag", legacy="diag_v2")
def diag(build: Scope, x: Value, *, offset: int = 0, padding_value: float = 0) -> Value:
    if x.rank == 2:
        return diagonal(build, x, offset=offset)
    return embed_diagonal(build, build.flat(x), offset=offset, padding_value=padding_value)


@translates("diag_embed", "Input -> Out")
def embed_diagonal(
    build: Scope, x: Value, *, offset: int = 0, dim1: int = -2, dim2: int = -1, padding_value: float = 0
) -> Value:
    others = [0] * (x.rank - 1)
    by_column = build.Pad(x, [*others, max(offset, 0), *others, max(-offset, 0)])
    columns = build.positions(by_column, -1)
    on_diagonal = build.Equal(build.trailing(build.Add(columns, offset), 1), columns)
    y = build.Where(on_diagonal, build.Unsqueeze(by_column, [-2]), padding_value)
    return build.Transpose(y, perm=np.argsort(_last(y, dim1, dim2)).tolist())


def _last(x: Value, *axes: int) -> list[int]:
    """The permutation that moves these axes to the end."""
    moved = checked_axes(axes, x.rank)
    return [axis for axis in range(x.rank) if axis not in moved] + moved


@translates("tril_indices triu_indices", "-> out", rows="row", cols="col")
def triangle_indices(build: Scope, *, rows: int, cols: int, offset: int = 0, dtype: DType) -> Value:
    ones = build.fill(build.vector(rows, cols), 1, dtypes.FLOAT)
    return build.cast(
        build.NonZero(triangle(build, ones, diagonal=offset, lower=build.operation.type == "tril_indices")), dtype
    )
