"""Arithmetic, comparisons and logic."""

import math
from collections.abc import Callable

import numpy as np

from mo.formats.openvino.reading.elements import whole_number
from mo.formats.openvino.reading.layers.quantization import dequantized, retyped
from mo.formats.openvino.reading.scope import LAYERS, DType, Scope
from mo.ir import Value, dtypes
from mo.symbolic import surely_at_least

_Formula = Callable[..., Value]


def _unary(name: str, formula: str | _Formula) -> None:
    """`formula` is an ONNX operator's name, or a function that builds the result."""

    @LAYERS.of(name)
    def translate(build: Scope, x: Value) -> Value:
        return build.node(formula, [x]).output if isinstance(formula, str) else formula(build, x)


def _binary(name: str, formula: str | _Formula) -> None:
    @LAYERS.of(name)
    def translate(build: Scope, x: Value, y: Value, *, auto_broadcast: str = "numpy") -> Value:
        y = _aligned(build, x, y, auto_broadcast)
        return build.node(formula, [x, y]).output if isinstance(formula, str) else formula(build, x, y)


def _aligned(build: Scope, x: Value, y: Value, auto_broadcast: str) -> Value:
    """`y` as numpy would broadcast it. As in Paddle, it may start at any axis of `x`."""
    if not {"numpy": False, "none": False, "explicit": False, "pdpd": True}[auto_broadcast]:
        return y
    axis = whole_number(build.layer.attributes.get("auto_broadcast.auto_broadcast_axis", "-1"), least=-1)
    return y if axis == -1 else build.trailing(y, x.rank - y.rank - axis)


def _widened(kind: str) -> _Formula:
    """onnxruntime has some operators only for the wider integers."""

    def formula(build: Scope, x: Value, y: Value) -> Value:
        return build.cast(build.node(kind, [build.widened(x), build.widened(y)]).output, x.dtype)

    return formula


def _bitwise(kind: str) -> _Formula:
    return lambda build, *operands: build.bitwise(kind, *operands)


def _shift(direction: str) -> _Formula:
    def formula(build: Scope, x: Value, count: Value) -> Value:
        if x.dtype in dtypes.UNSIGNED:
            return build.BitShift(x, count, direction=direction)
        factor = build.cast(build.BitShift(np.uint64(1), build.cast(count, dtypes.UINT64), direction="LEFT"), x.dtype)
        return build.Mul(x, factor) if direction == "LEFT" else build.floor_divide(x, factor)

    return formula


def _relu(build: Scope, x: Value) -> Value:
    return build.Relu(x) if x.dtype in dtypes.FLOATS else _widened("Max")(build, x, build.constant(0, x.dtype))


def _squared_difference(build: Scope, x: Value, y: Value) -> Value:
    return build.Mul(difference := build.Sub(x, y), difference)


for _kind in "Abs Acos Acosh Asin Asinh Atan Atanh Cos Cosh Erf Exp Log Sign Sin Sinh Sqrt Tan".split():  # noqa: SIM905
    _unary(_kind, _kind)
for _kind in ("Sigmoid", "Tanh", "Mish", "IsNaN"):
    _unary(_kind, _kind)
_unary("ReLU", _relu)
_unary("SoftPlus", "Softplus")
_unary("SoftSign", "Softsign")
_unary("HSwish", "HardSwish")
_unary("Negative", "Neg")
_unary("LogicalNot", "Not")
_unary("BitwiseNot", _bitwise("Not"))
_unary("Identity", lambda build, x: x)
_unary("HSigmoid", lambda build, x: build.HardSigmoid(x, alpha=1 / 6, beta=0.5))
_unary("Floor", lambda build, x: build.Floor(x) if x.dtype in dtypes.FLOATS else x)
_unary("Ceiling", lambda build, x: build.Ceil(x) if x.dtype in dtypes.FLOATS else x)
_unary("IsFinite", lambda build, x: build.Less(build.Abs(x), math.inf))

for _kind in ("Add", "Equal", "Greater", "Less"):
    _binary(_kind, _kind)
for _kind in ("And", "Or", "Xor"):
    _binary(f"Logical{_kind}", _kind)
    _binary(f"Bitwise{_kind}", _bitwise(_kind))
_binary("Subtract", "Sub")
_binary("Maximum", _widened("Max"))
_binary("Minimum", _widened("Min"))
_binary("Power", _widened("Pow"))
_binary("GreaterEqual", "GreaterOrEqual")
_binary("LessEqual", "LessOrEqual")
_binary("BitwiseLeftShift", _shift("LEFT"))
_binary("BitwiseRightShift", _shift("RIGHT"))
_binary("SquaredDifference", _squared_difference)
_binary("Multiply", lambda build, x, y: dequantized(build, x, y) or build.Mul(x, y))
_binary("NotEqual", lambda build, x, y: build.Not(build.Equal(x, y)))
_binary("Mod", lambda build, x, y: build.Mod(x, y, fmod=1))
_binary("FloorMod", Scope.remainder)


@LAYERS.of("Divide")
def divide(build: Scope, x: Value, y: Value, *, auto_broadcast: str = "numpy", m_pythondiv: bool = True) -> Value:
    y = _aligned(build, x, y, auto_broadcast)
    are_sizes = all(each.dims and all(surely_at_least(dim, 0) for dim in each.dims) for each in (x, y))
    return build.floor_divide(x, y) if m_pythondiv and x.dtype in dtypes.SIGNED and not are_sizes else build.Div(x, y)


@LAYERS.of("Select")
def select(build: Scope, condition: Value, x: Value, y: Value, *, auto_broadcast: str = "numpy") -> Value:
    return build.select(_aligned(build, y, condition, auto_broadcast), _aligned(build, y, x, auto_broadcast), y)


@LAYERS.of("Convert")
def convert(build: Scope, x: Value, *, destination_type: DType) -> Value:
    dtype = build.stored_type(destination_type)
    return retyped(x, dtype) or build.cast(x, dtype)


@LAYERS.of("ConvertLike")
def convert_like(build: Scope, x: Value, like: Value) -> Value:
    return build.cast(x, like.dtype)


@LAYERS.of("Round")
def nearest(build: Scope, x: Value, *, mode: str = "half_to_even") -> Value:
    if x.dtype not in dtypes.FLOATS:
        return x
    return {"half_to_even": build.Round, "half_away_from_zero": build.round_half_away}[mode](x)


@LAYERS.of("Clamp")
def clamp(build: Scope, x: Value, *, min: float, max: float) -> Value:
    if x.dtype in dtypes.INTEGERS:
        low, high = (sorted([bound, *dtypes.integer_range(x.dtype)])[1] for bound in (min, max))
        wide = build.widened(x) if dtypes.bits(x.dtype) == 16 else x
        return build.cast(build.Clip(wide, math.ceil(low), math.floor(high)), x.dtype)
    with np.errstate(over="ignore"):  # an open end may be a number beyond the type's range
        return build.Clip(x, min, max)


@LAYERS.of("IsInf")
def is_infinite(build: Scope, x: Value, *, detect_negative: bool = True, detect_positive: bool = True) -> Value:
    return build.IsInf(x, detect_negative=detect_negative, detect_positive=detect_positive)


@LAYERS.of("RandomUniform")
def uniform(build: Scope, shape: Value, low: Value, high: Value, *, output_type: DType) -> Value:
    dtype, fractions = (
        build.stored_type(output_type),
        build.RandomUniformLike(build.ConstantOfShape(build.vector(shape))),
    )
    low, high = (build.scalar(build.cast(bound, dtype)) for bound in (low, high))
    return build.Add(build.cast(build.Mul(fractions, build.cast(build.Sub(high, low), dtypes.FLOAT)), dtype), low)
