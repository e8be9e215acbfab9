"""Functions of one tensor, element by element."""

from collections.abc import Callable

from onnx import TensorProto

from mo.formats.indexing import edges_before
from mo.formats.tf_common.scope import Complex, Held, Scope
from mo.formats.tf_common.translation import translates
from mo.ir import Value, dtypes

_Formula = Callable[[Scope, Value], Value]


def unary(names: str, formula: str | _Formula) -> None:
    """`formula` is an ONNX operator's name, or a function that builds the result."""

    @translates(names)
    def translate(build: Scope, x: Value) -> Value:
        return build.node(formula, [x]).output if isinstance(formula, str) else formula(build, x)


for _name in ("Abs", "Ceil", "Cos", "Exp", "Floor", "Log", "Neg", "Sign", "Sin", "Sqrt"):
    unary(f"{_name} {_name.upper()}", _name)
for _name in ("Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cosh", "Erf", "Expm1", "Log1p", "Sinh", "Tan"):
    unary(_name, _name)

unary("Reciprocal Inv", "Reciprocal")
unary("LogicalNot LOGICAL_NOT", "Not")
unary("IsNan", "IsNaN")
unary("IsInf", "IsInf")
unary("IsFinite", lambda build, x: build.Less(build.Abs(x), float("inf")))
unary("Round Rint ROUND", lambda build, x: build.Round(x) if x.dtype in dtypes.FLOATS else x)
unary("Rsqrt RSQRT", lambda build, x: build.Reciprocal(build.Sqrt(x)))
unary("Square SQUARE", lambda build, x: build.Mul(x, x))
unary("Erfc", lambda build, x: build.Sub(1, build.Erf(x)))
unary("Invert", lambda build, x: build.bitwise("Not", x))


@translates("Cast CAST")
def cast(build: Scope, x: Held, *, DstT: int) -> Held:
    if DstT != TensorProto.COMPLEX64:
        return build.cast(x.real if isinstance(x, Complex) else x, DstT)
    if isinstance(x, Complex):
        return x
    return Complex(build.cast(x, dtypes.FLOAT), build.fill(build.Shape(x), 0, dtypes.FLOAT))


@translates("Identity StopGradient PreventGradient Snapshot CheckNumerics EnsureShape", moves=True)
@translates("PlaceholderWithDefault Print DeepCopy", moves=True)
def identity(build: Scope, x: Value) -> Value:
    """A node, so that --input and --output find its name."""
    return build.Identity(x)


@translates("IdentityN ReadVariableOp")
def pass_on(build: Scope, *tensors: Held) -> tuple[Held, ...]:
    """A variable's handle is its value."""
    return tensors


@translates("Bucketize BUCKETIZE")
def bucketize(build: Scope, x: Value, *, boundaries: list[float]) -> Value:
    x = build.cast(x, dtypes.DOUBLE) if x.dtype in dtypes.INTEGERS else x
    return edges_before(build, build.constant(boundaries, x.dtype), x, dtypes.INT32, or_equal=True)
