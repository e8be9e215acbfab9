"""Matrix products and their relatives."""

from functools import reduce

from mo.errors import ModelError
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.ir import Value
from mo.symbolic import surely_different


@translates("bmm", "X Y -> Out")
@translates("mv", "X Vec -> Out")
@translates(
    "matmul",
    "X Y -> Out",
    legacy="matmul matmul_v2",
    transpose_x="trans_x|transpose_X",
    transpose_y="trans_y|transpose_Y",
)
def matmul(
    build: Scope, x: Value, y: Value, *, transpose_x: bool = False, transpose_y: bool = False, alpha: float = 1
) -> Value:
    x = build.move_axis(x, -1, -2) if transpose_x and x.rank > 1 else x
    y = build.move_axis(y, -1, -2) if transpose_y and y.rank > 1 else y
    return build.MatMul(x, y) if alpha == 1 else build.Mul(build.MatMul(x, y), alpha)


@translates("", "X Y -> Out", legacy="mul")
def flattening_matmul(build: Scope, x: Value, y: Value, *, x_num_col_dims: int = 1, y_num_col_dims: int = 1) -> Value:
    product = build.MatMul(build.Flatten(x, axis=x_num_col_dims), build.Flatten(y, axis=y_num_col_dims))
    return build.reshape(product, build.sizes(x, 0, x_num_col_dims), build.sizes(y, y_num_col_dims))


@translates("addmm baddbmm", "Input X Y -> Out", legacy="addmm", alpha="Alpha", beta="Beta")
def matmul_and_add(build: Scope, term: Value, x: Value, y: Value, *, alpha: float = 1, beta: float = 1) -> Value:
    return build.Add(matmul(build, x, y, alpha=alpha), build.Mul(term, beta))


@translates("dot", "X Y -> Out")
def dot(build: Scope, x: Value, y: Value) -> Value:
    return build.MatMul(x, y) if x.rank == 1 else build.ReduceSum(build.Mul(x, y), [-1], keepdims=0)


@translates("einsum", "Operands -> Out")
def einsum(build: Scope, operands: list[Value], *, equation: str) -> Value:
    """ONNX wants every ellipsis to stand for equally many axes."""
    terms = equation.replace(" ", "").partition("->")[0].split(",")
    spans = {
        at: x.rank - len(term) + 3 for at, (x, term) in enumerate(zip(operands, terms, strict=True)) if "..." in term
    }
    for at, span in spans.items():
        if missing := max(spans.values()) - span:
            start = terms[at].index("...")
            operands[at] = build.Unsqueeze(operands[at], list(range(start, start + missing)))
    return build.Einsum(*operands, equation=equation)


@translates("bilinear", "X Y Weight Bias -> Out", legacy="bilinear_tensor_product")
def bilinear(build: Scope, x: Value, y: Value, weight: Value, bias: Value | None) -> Value:
    product = build.Einsum(x, weight, y, equation="bi,oij,bj->bo")
    return build.Add(product, bias) if bias else product


@translates("kron", "X Y -> Out")
def kronecker(build: Scope, x: Value, y: Value) -> Value:
    rank = max(x.rank, y.rank)
    x, y = (build.Unsqueeze(each, list(range(rank - each.rank))) if each.rank < rank else each for each in (x, y))
    product = build.Mul(
        build.Unsqueeze(x, list(range(1, 2 * rank, 2))), build.Unsqueeze(y, list(range(0, 2 * rank, 2)))
    )
    return build.reshape(product, build.Mul(build.Shape(x), build.Shape(y)))


@translates("cross", "X Y -> Out", axis="dim")
def cross(build: Scope, x: Value, y: Value, *, axis: int = 9) -> Value:
    if axis == 9:  # Paddle's way to say "the first axis of size 3"
        axis = x.shape.index(3)
        if not all(surely_different(size, 3) for size in x.shape[:axis]):
            build.warn(
                f"cross names no axis, and is taken along axis {axis}; Paddle takes an earlier one if its size is 3"
            )

    def turned(vectors: Value) -> Value:
        return build.Gather(vectors, [1, 2, 0], axis=axis)

    return turned(build.Sub(build.Mul(x, turned(y)), build.Mul(turned(x), y)))


@translates("det", "Input -> Out", legacy="determinant")
def determinant(build: Scope, x: Value) -> Value:
    return build.Det(x)


@translates("multi_dot")
def chained_matmul(build: Scope, factors: list[Value]) -> Value:
    return reduce(build.MatMul, factors)


@translates("matrix_power")
def matrix_power(build: Scope, x: Value, *, n: int) -> Value:
    if n < 1:
        raise ModelError("only positive powers are supported")
    if n == 1:
        return x
    even = matrix_power(build, build.MatMul(x, x), n=n // 2)
    return build.MatMul(even, x) if n % 2 else even
