"""Gives a translation each argument in the form that its annotation asks for."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from types import NoneType
from typing import Annotated, Any, NamedTuple, TypeAlias, get_args, get_type_hints

from mo.errors import ModelError
from mo.formats.tf_common.scope import Complex, Held, Scope
from mo.formats.translating import constant_numbers
from mo.ir import Value

_Reader: TypeAlias = Callable[[Scope, Any], Any]


def as_tensor(build: Scope, given: Any) -> Value:
    if isinstance(given, Complex):
        raise ModelError("complex numbers are not supported here")
    if not isinstance(given, Value):
        raise ModelError("must be a tensor")
    return given


def _complex(build: Scope, given: Any) -> Complex:
    if not isinstance(given, Complex):
        raise ModelError("must be complex")
    return given


def _numbers(kind: type, build: Scope, given: Any) -> list[Any]:
    if isinstance(given, Value):
        given = constant_numbers(given)
    numbers = given if isinstance(given, list) else [given]
    if not all(isinstance(number, int | float if kind is float else int) for number in numbers):
        raise ModelError("must hold numbers" if kind is float else "must hold integers")
    return numbers


def _number(kind: type, build: Scope, given: Any) -> Any:
    if len(numbers := _numbers(kind, build, given)) != 1:
        raise ModelError("must be one number")
    return kind(numbers[0])


def _text(build: Scope, given: Any) -> str:
    if not isinstance(given, str):
        raise ModelError("must be text")
    return given


def _vector(build: Scope, given: Any) -> Value:
    return build.vector(*[given] if isinstance(given, Value) else _numbers(int, build, given))


def _scalar(build: Scope, given: Any) -> Value:
    return build.scalar(build.constant(given) if isinstance(given, int | float) else as_tensor(build, given))


Vector: TypeAlias = Annotated[Value, "int64 with one axis, constant or not"]
Scalar: TypeAlias = Annotated[Value, "no axes, constant or not"]

_READERS: dict[Any, _Reader] = {
    Value: as_tensor,
    Vector: _vector,
    Scalar: _scalar,
    Complex: _complex,
    str: _text,
    **{kind: partial(_number, kind) for kind in (bool, int, float)},
    list[int]: partial(_numbers, int),
    list[float]: partial(_numbers, float),
    Held: lambda _, given: given,
    object: lambda _, given: given,
}


class _Parameter(NamedTuple):
    formal: inspect.Parameter
    read: _Reader
    optional: bool

    def argument(self, build: Scope, given: Any) -> Any:
        name, default = self.formal.name, self.formal.default
        if given is None:
            if default is self.formal.empty and not self.optional:
                raise ModelError(f"its {name} is missing")
            return None if default is self.formal.empty else default
        try:
            return self.read(build, given)
        except ModelError as error:
            raise ModelError(f"{name}: {error}") from error


@cache
def _parameters(function: Callable[..., Any]) -> list[_Parameter]:
    hints = get_type_hints(function, include_extras=True)
    readers = _READERS | {hint | None: read for hint, read in _READERS.items()}
    _, *formals = inspect.signature(function).parameters.values()
    return [_Parameter(each, readers[hints[each.name]], NoneType in get_args(hints[each.name])) for each in formals]


def call(
    function: Callable[..., Any], build: Scope, operands: Sequence[Held | None], attributes: Mapping[str, Any]
) -> Any:
    """A parameter takes the operand at its position, or else the attribute of its name."""
    positional, named = [], {}
    for at, parameter in enumerate(_parameters(function)):
        name, kind = parameter.formal.name, parameter.formal.kind
        if kind is inspect.Parameter.VAR_POSITIONAL:
            positional += [parameter.argument(build, operand) for operand in operands[at:]]
        elif kind is inspect.Parameter.KEYWORD_ONLY:
            named[name] = parameter.argument(build, attributes.get(name))
        else:
            operand = operands[at] if at < len(operands) else None
            positional.append(parameter.argument(build, operand or attributes.get(name)))
    return function(build, *positional, **named)
