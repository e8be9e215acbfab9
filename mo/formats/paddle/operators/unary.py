"""Functions of one tensor, element by element."""

import math
from collections.abc import Callable

from mo.formats.paddle.arguments import DType, Scalar
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.ir import Value, dtypes


def _unary(name: str, formula: str | Callable[[Scope, Value], Value], legacy: str | None = None) -> None:
    """`formula` is an ONNX operator's name, or a function that builds the result."""

    @translates(name, legacy=legacy)
    def translate(build: Scope, x: Value) -> Value:
        return build.node(formula, [x]).output if isinstance(formula, str) else formula(build, x)


for _kind in [
    "Abs",
    "Acos",
    "Acosh",
    "Asin",
    "Asinh",
    "Atan",
    "Atanh",
    "Cos",
    "Cosh",
    "Erf",
    "Exp",
    "Log",
    "Reciprocal",
    "Sign",
    "Sin",
    "Sinh",
    "Sqrt",
    "Tan",
]:
    _unary(_kind.lower(), _kind)
for _kind in ["Mish", "Relu", "Sigmoid", "Softsign", "Tanh"]:
    _unary(_kind.lower(), _kind)


def truncate(build: Scope, x: Value) -> Value:
    return build.Mul(build.Sign(x), build.Floor(build.Abs(x))) if x.dtype in dtypes.FLOATS else x


_unary("assign conj share_data memcpy memcpy_d2h memcpy_h2d", lambda build, x: x)
_unary("ceil", lambda build, x: build.Ceil(x) if x.dtype in dtypes.FLOATS else x)
_unary("floor", lambda build, x: build.Floor(x) if x.dtype in dtypes.FLOATS else x)
_unary("trunc", truncate)
_unary("square", lambda build, x: build.Mul(x, x))
_unary("rsqrt", lambda build, x: build.Reciprocal(build.Sqrt(x)))
_unary("expm1", lambda build, x: build.Sub(build.Exp(x), 1))
_unary("log1p", lambda build, x: build.Log(build.Add(x, 1)))
_unary("log2", lambda build, x: build.Div(build.Log(x), math.log(2)))
_unary("log10", lambda build, x: build.Div(build.Log(x), math.log(10)))
_unary("isnan", lambda build, x: build.IsNaN(_as_float(build, x)), legacy="isnan_v2")
_unary("isinf", lambda build, x: build.IsInf(_as_float(build, x)), legacy="isinf_v2")
_unary("isfinite", lambda build, x: build.Less(build.Abs(_as_float(build, x)), math.inf), legacy="isfinite_v2")
_unary("logical_not", lambda build, x: build.Not(build.cast(x, dtypes.BOOL)))
_unary("bitwise_not", lambda build, x: build.Not(x) if x.dtype == dtypes.BOOL else build.Sub(_all_bits(x), x))
_unary("logsigmoid", lambda build, x: build.Neg(build.Softplus(build.Neg(x))))
_unary("silu swish", lambda build, x: build.Mul(x, build.Sigmoid(x)), legacy="silu")
_unary("tanh_shrink", lambda build, x: build.Sub(x, build.Tanh(x)))


def _as_float(build: Scope, x: Value) -> Value:
    return x if x.dtype == dtypes.DOUBLE else build.cast(x, dtypes.FLOAT)


def _all_bits(x: Value) -> int:
    return -1 if x.dtype in dtypes.SIGNED else dtypes.integer_range(x.dtype)[1]


@translates("cast", dtype="out_dtype")
def cast(build: Scope, x: Value, *, dtype: DType) -> Value:
    return build.cast(x, dtype)


@translates("round")
def nearest(build: Scope, x: Value, *, decimals: int = 0) -> Value:
    if x.dtype not in dtypes.FLOATS:
        return x
    if decimals:
        return build.Div(nearest(build, build.Mul(x, 10.0**decimals)), 10.0**decimals)
    if build.program.release >= (3, 1):  # halves go to the even side; before, away from zero
        return build.Round(x)
    whole = truncate(build, x)
    is_far = build.GreaterOrEqual(build.Abs(build.Sub(x, whole)), 0.5)
    return build.Where(is_far, build.Add(whole, build.Sign(x)), whole)


@translates("scale", "X ScaleTensor|scale -> Out")
def scale(build: Scope, x: Value, factor: Scalar, *, bias: float = 0, bias_after_scale: bool = True) -> Value:
    if bias and not bias_after_scale:
        x = build.Add(x, bias)
    if factor.graph is not None or factor.scalar != 1:
        x = build.Mul(x, build.cast(factor, x.dtype))
    return build.Add(x, bias) if bias and bias_after_scale else x


@translates("increment", step="value")
def increment(build: Scope, x: Value, *, step: float = 1) -> Value:
    return build.Add(x, step)


@translates("pow", "X FactorTensor|factor|y -> Out")
def power(build: Scope, x: Value, exponent: Scalar) -> Value:
    return build.Pow(x, build.cast(exponent, x.dtype))


@translates("clip", "X Min|min Max|max -> Out")
def clip(build: Scope, x: Value, low: Scalar, high: Scalar) -> Value:
    def bound(limit: Value) -> Value:
        if x.dtype in dtypes.INTEGERS and limit.graph is None:  # an open end is a float beyond the type's range
            least, most = dtypes.integer_range(x.dtype)
            return build.constant(int(min(max(limit.scalar, least), most)), x.dtype)
        return build.cast(limit, x.dtype)

    return build.Clip(x, bound(low), bound(high))


@translates("logit")
def logit(build: Scope, x: Value, *, eps: float = 0) -> Value:
    x = build.Clip(x, eps, 1 - eps) if eps else x
    return build.Log(build.Div(x, build.Sub(1, x)))


@translates("stanh")
def scaled_tanh(build: Scope, x: Value, *, scale_a: float = 0.67, scale_b: float = 1.7159) -> Value:
    return build.Mul(build.Tanh(build.Mul(x, scale_a)), scale_b)
