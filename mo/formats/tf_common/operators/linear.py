"""Matrix products, and the diagonals of matrices."""

import re

from mo.errors import ModelError
from mo.formats.tf_common.arguments import Scalar
from mo.formats.tf_common.scope import Scope
from mo.formats.tf_common.translation import translates
from mo.ir import Value, dtypes

# A dense layer, in which the last axes of one operand meet the first of the other.
_DENSE = re.compile(r"(?P<kept>[.\w]{0,9}?)(?P<summed>\w{1,9}),(?P=summed)(?P<new>\w{1,9})->(?P=kept)(?P=new)")


@translates("BatchMatMul BatchMatMulV2 BatchMatMulV3 BATCH_MATMUL")
def product(build: Scope, x: Value, y: Value, *, adj_x: bool = False, adj_y: bool = False, Tout: int = 0) -> Value:
    x, y = (build.cast(each, Tout or each.dtype) for each in (x, y))
    return build.MatMul(build.move_axis(x, -1, -2) if adj_x else x, build.move_axis(y, -1, -2) if adj_y else y)


@translates("MatMul")
def matrix_product(build: Scope, x: Value, y: Value, *, transpose_a: bool = False, transpose_b: bool = False) -> Value:
    build.assume_rank(x, 2)
    return product(build, x, y, adj_x=transpose_a, adj_y=transpose_b)


@translates("FULLY_CONNECTED")
def dense(
    build: Scope, x: Value, weights: Value, bias: Value | None, *, keep_num_dims: bool, weights_format: int
) -> Value:
    if weights_format:
        raise ModelError("shuffled weights are not supported")
    if not keep_num_dims:
        x = build.reshape(x, -1, build.size(weights, 1))
    if x.rank == 2:
        return build.Gemm(x, weights, bias, transB=1)
    y = build.MatMul(x, build.transposed(weights, 1, 0))
    return build.Add(y, bias) if bias else y


@translates("Einsum")
def einsum(build: Scope, *operands: Value, equation: str) -> Value:
    """As matrix products where it can be: Keras writes its dense layers and attention so, and those fuse."""
    terms = _DENSE.fullmatch(equation)
    if terms and all(equation.count(letter) == 2 for letter in equation if letter.isalpha()):
        (x, weights), count = operands, len(terms["summed"])
        if x.rank >= count and x.shape[-count:] == weights.shape[:count]:  # else a size of 1 may broadcast
            matrix = build.merge_axes(build.merge_axes(weights, count, weights.rank), 0, count)
            y = build.MatMul(build.merge_axes(x, x.rank - count, x.rank), matrix)
            return build.reshape(y, build.sizes(y, 0, -1), build.sizes(weights, count))
    node = build.node("Einsum", operands, {"equation": equation})
    lowered = node.op.lower(node, build) if node.output.info.shape is not None else None
    return lowered if isinstance(lowered, Value) else node.output


def _offsets(build: Scope, x: Value) -> Value:
    """For each place of the last two axes, how far it lies to the right of the diagonal."""
    return build.Sub(build.positions(x, -1), build.trailing(build.positions(x, -2), 1))


@translates("MatrixBandPart")
def band(build: Scope, x: Value, lower: Scalar, upper: Scalar) -> Value:
    """A negative width keeps that whole side."""
    offsets, everything = _offsets(build, x), build.Add(build.size(x, -1), build.size(x, -2))
    below, above = (
        build.Where(build.Less(width, 0), everything, build.cast(width, dtypes.INT64)) for width in (lower, upper)
    )
    inside = build.And(build.GreaterOrEqual(offsets, build.Neg(below)), build.LessOrEqual(offsets, above))
    return build.select(inside, x, build.constant(0, x.dtype))


def _require_main_diagonal(k: list[int] | None) -> None:
    if any(k or ()):
        raise ModelError("only the main diagonal is supported")


@translates("MatrixDiag MatrixDiagV2 MatrixDiagV3 MATRIX_DIAG")
def diagonal_matrix(
    build: Scope, x: Value, k: list[int] | None, rows: int = -1, columns: int = -1, fill: Scalar | None = None
) -> Value:
    _require_main_diagonal(k)
    places = build.positions(x, -1)
    on_diagonal = build.Equal(places, build.trailing(places, 1))
    y = build.select(on_diagonal, build.trailing(x, 1), fill or build.constant(0, x.dtype))
    for axis, size in enumerate((rows, columns), x.rank - 1):
        if size != -1:
            y = build.pad_axis(y, axis, build.Sub(size, build.size(x, -1)), fill)
    return y


@translates("MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3")
def diagonal(build: Scope, x: Value, k: list[int] | None) -> Value:
    _require_main_diagonal(k)
    rows, columns = build.size(x, -2), build.size(x, -1)
    places = build.Mul(build.Range(0, build.Min(rows, columns), 1), build.Add(columns, 1))
    return build.Gather(build.reshape(x, build.sizes(x, 0, -2), build.Mul(rows, columns)), places, axis=-1)


@translates("MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3 MATRIX_SET_DIAG")
def set_diagonal(build: Scope, x: Value, values: Value, k: list[int] | None) -> Value:
    _require_main_diagonal(k)
    values = build.pad_axis(values, values.rank - 1, build.Sub(build.size(x, -2), build.size(values, -1)))
    return build.select(build.Equal(_offsets(build, x), 0), build.trailing(values, 1), x)
