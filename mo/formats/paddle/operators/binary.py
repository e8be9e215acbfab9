"""Functions of several tensors, element by element."""

from collections.abc import Callable
from functools import reduce

from mo.errors import ModelError
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.ir import Value, dtypes

_Formula = Callable[[Scope, Value, Value], Value]


def _binary(name: str, formula: str | _Formula, legacy: str | None = None, operands: str = "X Y") -> None:
    """`formula` is an ONNX operator's name, or a function that builds the result."""

    @translates(name, f"{operands} -> Out", legacy=legacy)
    def translate(build: Scope, x: Value, y: Value, *, axis: int = -1) -> Value:
        if axis != -1:  # the operand of lower rank starts at this axis of the other
            if not 0 <= axis <= max(x.rank, y.rank):
                raise ModelError(f"axis {axis} is out of range")
            x, y = build.trailing(x, y.rank - x.rank - axis), build.trailing(y, x.rank - y.rank - axis)
        x, y = build.in_common_type(x, y)
        return build.node(formula, [x, y]).output if isinstance(formula, str) else formula(build, x, y)


def _ignoring_nan(kind: str) -> _Formula:
    def formula(build: Scope, x: Value, y: Value) -> Value:
        if x.dtype in dtypes.FLOATS:
            x, y = build.Where(build.IsNaN(x), y, x), build.Where(build.IsNaN(y), x, y)
        return build.node(kind, [x, y]).output

    return formula


def _logical(kind: str) -> _Formula:
    return lambda build, x, y: build.node(kind, [build.cast(x, dtypes.BOOL), build.cast(y, dtypes.BOOL)]).output


def _or_logical(kind: str, logical: str) -> _Formula:
    return lambda build, x, y: build.node(logical if x.dtype == dtypes.BOOL else kind, [x, y]).output


def _bitwise(kind: str) -> _Formula:
    return lambda build, x, y: build.bitwise(kind, x, y)


def _copy_sign(build: Scope, x: Value, y: Value) -> Value:
    return build.Where(build.has_sign_bit(y), build.Neg(build.Abs(x)), build.Abs(x))


def _heaviside(build: Scope, x: Value, y: Value) -> Value:
    return build.Where(build.Equal(x, 0), y, build.cast(build.Greater(x, 0), x.dtype))


_binary("add", _or_logical("Add", "Or"), "elementwise_add")
_binary("subtract", "Sub", "elementwise_sub")
_binary("multiply", _or_logical("Mul", "And"), "elementwise_mul")
_binary("divide", "Div", "elementwise_div")
_binary("elementwise_pow", "Pow")
_binary("maximum", "Max", "elementwise_max")
_binary("minimum", "Min", "elementwise_min")
_binary("fmax", _ignoring_nan("Max"), "elementwise_fmax")
_binary("fmin", _ignoring_nan("Min"), "elementwise_fmin")
_binary("remainder", Scope.remainder, "elementwise_mod")
_binary("floor_divide", Scope.floor_divide, "elementwise_floordiv")
_binary("heaviside", _heaviside, "elementwise_heaviside")
_binary("copysign", _copy_sign, legacy="")
_binary("atan2", Scope.atan2, operands="X1 X2")
_binary("equal", "Equal")
_binary("not_equal", lambda build, x, y: build.Not(build.Equal(x, y)))
_binary("less_than", "Less")
_binary("less_equal", "LessOrEqual")
_binary("greater_than", "Greater")
_binary("greater_equal", "GreaterOrEqual")
for _kind in ("And", "Or", "Xor"):
    _binary(f"logical_{_kind.lower()}", _logical(_kind))
    _binary(f"bitwise_{_kind.lower()}", _bitwise(_kind))


@translates("add_n", legacy="sum")
def add_all(build: Scope, terms: list[Value]) -> Value:
    return reduce(build.Add, terms)


@translates("where", "Condition X Y -> Out")
def where(build: Scope, condition: Value, x: Value, y: Value) -> Value:
    return build.select(condition, x, y)


@translates("masked_fill", "x mask value -> out")
def masked_fill(build: Scope, x: Value, mask: Value, value: Value) -> Value:
    return where(build, mask, build.cast(value, x.dtype), x)


@translates("lerp", "X Y Weight -> Out")
def interpolate_between(build: Scope, x: Value, y: Value, weight: Value) -> Value:
    return build.Add(x, build.Mul(weight, build.Sub(y, x)))


@translates("isclose", "Input Other Rtol|rtol Atol|atol -> Out")
def is_close(build: Scope, x: Value, y: Value, rtol: float, atol: float, *, equal_nan: bool = False) -> Value:
    gap = build.Abs(build.Sub(x, y))
    close = build.Or(build.Equal(x, y), build.LessOrEqual(gap, build.Add(build.Mul(build.Abs(y), rtol), atol)))
    return build.Or(close, build.And(build.IsNaN(x), build.IsNaN(y))) if equal_nan else close
