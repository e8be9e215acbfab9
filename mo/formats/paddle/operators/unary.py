"""Functions of one tensor, element by element."""

import math
from collections.abc import Callable

from mo.formats.paddle.arguments import DType, Scalar
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.ir import Value, dtypes


def _unary(
    name: str, formula: str | Callable[[Scope, Value], Value], legacy: str | None = None, *, real: bool = False
) -> None:
    """`formula` names an ONNX operator, or builds the result. A `real` one gives floats for integers."""

    @translates(name, legacy=legacy)
    def translate(build: Scope, x: Value) -> Value:
        if real and x.dtype not in dtypes.FLOATS:
            x = build.cast(x, dtypes.DOUBLE if build.declared().dtype == dtypes.DOUBLE else dtypes.FLOAT)
        return build.node(formula, [x]).output if isinstance(formula, str) else formula(build, x)


def _log1p(build: Scope, x: Value) -> Value:
    """Near 0, a Padé approximant errs less than rounding 1 + x does."""
    is_near = build.Less(build.Abs(x), 2 * 2 ** (-_FRACTION_BITS[x.dtype] / 4))
    ratio = build.Div(build.Add(x, 6), build.Add(build.Mul(x, 4), 6))
    return build.Where(is_near, build.Mul(x, ratio), build.Log(build.Add(x, 1)))


_FRACTION_BITS = {dtypes.BFLOAT16: 7, dtypes.FLOAT16: 10, dtypes.FLOAT: 23, dtypes.DOUBLE: 52}

for _kind in ("Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cos", "Cosh", "Sin", "Sinh", "Tan", "Tanh"):
    _unary(_kind.lower(), _kind, real=True)
for _kind in ("Erf", "Exp", "Log", "Reciprocal", "Sigmoid", "Sqrt"):
    _unary(_kind.lower(), _kind, real=True)
for _kind in ("Abs", "Mish", "Relu", "Sign", "Softsign"):
    _unary(_kind.lower(), _kind)
_unary("assign conj share_data memcpy memcpy_d2h memcpy_h2d", lambda build, x: x)
_unary("ceil", lambda build, x: build.Ceil(x) if x.dtype in dtypes.FLOATS else x)
_unary("floor", lambda build, x: build.Floor(x) if x.dtype in dtypes.FLOATS else x)
_unary("trunc", Scope.truncate)
_unary("square", lambda build, x: build.Mul(x, x))
_unary("rsqrt", lambda build, x: build.Reciprocal(build.Sqrt(x)), real=True)
_unary("expm1", "Expm1", real=True)
_unary("log1p", _log1p, real=True)
_unary("log2", lambda build, x: build.Div(build.Log(x), math.log(2)), real=True)
_unary("log10", lambda build, x: build.Div(build.Log(x), math.log(10)), real=True)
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
    return build.round_half_away(x)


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
