"""Functions of several tensors, element by element."""

from collections.abc import Callable
from functools import reduce

from mo.formats.tf_common.arguments import as_tensor
from mo.formats.tf_common.scope import Complex, Held, Scope
from mo.formats.tf_common.translation import translates
from mo.ir import Value, dtypes

_Formula = Callable[[Scope, Value, Value], Value]


def _binary(names: str, formula: str | _Formula) -> None:
    """`formula` is an ONNX operator's name, or a function that builds the result."""

    @translates(names)
    def translate(build: Scope, x: Value, y: Value) -> Value:
        return build.node(formula, [x, y]).output if isinstance(formula, str) else formula(build, x, y)


def _floor_divide(build: Scope, x: Value, y: Value) -> Value:
    """TensorFlow rounds the quotient of floats down, where Python goes by their remainder."""
    return build.Floor(build.Div(x, y)) if x.dtype in dtypes.FLOATS else build.floor_divide(x, y)


def _truncating_remainder(build: Scope, x: Value, y: Value) -> Value:
    if x.dtype in dtypes.FLOATS:
        return build.Mod(x, y, fmod=1)
    return build.Sub(x, build.Mul(build.Div(x, y), y))  # onnxruntime's fmod loses the digits of large integers


def _squared_difference(build: Scope, x: Value, y: Value) -> Value:
    difference = build.Sub(x, y)
    return build.Mul(difference, difference)


def _unless_zero(build: Scope, tested: Value, result: Value) -> Value:
    return build.Where(build.Equal(tested, 0), 0, result)


def _bitwise(kind: str) -> _Formula:
    return lambda build, x, y: build.bitwise(kind, x, y)


def _power_of_two(build: Scope, exponent: Value) -> Value:
    """TensorFlow shifts by no less than nothing, and by less than the type's width."""
    bits = dtypes.bits(exponent.dtype)
    powers = build.cast(build.constant([1 << k for k in range(min(bits, 63))] + [-(1 << 63)]), exponent.dtype)
    return build.Gather(powers, build.Clip(build.cast(exponent, dtypes.INT64), 0, bits - 1))


def _shift_right(build: Scope, x: Value, count: Value) -> Value:
    """The last bit of a signed type is the sign, so one shift less gives nearly the same."""
    if x.dtype in dtypes.UNSIGNED:
        return build.Div(x, _power_of_two(build, count))
    most = dtypes.bits(x.dtype) - 2
    shifted = _floor_divide(build, x, _power_of_two(build, build.Min(count, most)))
    return build.select(build.Greater(count, most), build.Neg(build.cast(build.Less(x, 0), x.dtype)), shifted)


_binary("Div RealDiv DIV", "Div")
_binary("Pow POW", "Pow")
_binary("Maximum MAXIMUM", "Max")
_binary("Minimum MINIMUM", "Min")
_binary("FloorDiv FLOOR_DIV", _floor_divide)
_binary("FloorMod FLOOR_MOD", "Mod")
_binary("TruncateDiv", lambda build, x, y: build.truncate(build.Div(x, y)))
_binary("TruncateMod Mod", _truncating_remainder)
_binary("SquaredDifference SQUARED_DIFFERENCE", _squared_difference)
_binary("DivNoNan", lambda build, x, y: _unless_zero(build, y, build.Div(x, y)))
_binary("MulNoNan", lambda build, x, y: _unless_zero(build, y, build.Mul(x, y)))
_binary("Xdivy", lambda build, x, y: _unless_zero(build, x, build.Div(x, y)))
_binary("Xlogy", lambda build, x, y: _unless_zero(build, x, build.Mul(x, build.Log(y))))
_binary("Xlog1py", lambda build, x, y: _unless_zero(build, x, build.Mul(x, build.Log1p(y))))
_binary("Atan2 ATAN2", Scope.atan2)
_binary("Equal EQUAL", "Equal")
_binary("NotEqual NOT_EQUAL", lambda build, x, y: build.Not(build.Equal(x, y)))
_binary("Less LESS", "Less")
_binary("LessEqual LESS_EQUAL", "LessOrEqual")
_binary("Greater GREATER", "Greater")
_binary("GreaterEqual GREATER_EQUAL", "GreaterOrEqual")
_binary("LogicalAnd LOGICAL_AND", "And")
_binary("LogicalOr LOGICAL_OR", "Or")
_binary("BitwiseAnd", _bitwise("And"))
_binary("BitwiseOr", _bitwise("Or"))
_binary("BitwiseXor BITWISE_XOR", _bitwise("Xor"))
_binary("LeftShift", lambda build, x, count: build.Mul(x, _power_of_two(build, count)))
_binary("RightShift RIGHT_SHIFT", _shift_right)


def _sum(names: str, kind: str) -> None:
    @translates(names)
    def translate(build: Scope, x: Held, y: Held) -> Held:
        if isinstance(x, Complex) and isinstance(y, Complex):
            return Complex(*(build.node(kind, pair).output for pair in ((x.real, y.real), (x.imaginary, y.imaginary))))
        return build.node(kind, [as_tensor(build, x), as_tensor(build, y)]).output


_sum("Add AddV2 ADD", "Add")
_sum("Sub SUB", "Sub")


@translates("Mul MUL")
def multiply(build: Scope, x: Held, y: Held) -> Held:
    if isinstance(x, Complex) and isinstance(y, Complex):
        real = build.Sub(build.Mul(x.real, y.real), build.Mul(x.imaginary, y.imaginary))
        return Complex(real, build.Add(build.Mul(x.real, y.imaginary), build.Mul(x.imaginary, y.real)))
    return build.Mul(as_tensor(build, x), as_tensor(build, y))


@translates("AddN ADD_N AccumulateNV2")
def total(build: Scope, first: Value, *others: Value) -> Value:
    return reduce(build.Add, others, first)


@translates("BiasAdd BiasAddV1")
def add_bias(build: Scope, x: Value, bias: Value, *, data_format: str = "NHWC") -> Value:
    return build.Add(x, bias if data_format.endswith("C") else build.trailing(bias, x.rank - 2))


@translates("ClipByValue")
def clip(build: Scope, x: Value, low: Value, high: Value) -> Value:
    return build.Max(build.Min(x, high), low)


@translates("SelectV2 SELECT_V2")
def select(build: Scope, condition: Value, x: Value, y: Value) -> Value:
    return build.select(condition, x, y)


@translates("Select SELECT")
def select_rows(build: Scope, condition: Value, x: Value, y: Value) -> Value:
    """A vector of conditions goes with the first axis."""
    return build.select(build.trailing(condition, x.rank - 1) if condition.rank == 1 else condition, x, y)
