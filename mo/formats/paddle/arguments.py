"""Gives a translation each argument in the form that its annotation asks for.

Paddle stores the same argument as an attribute, a tensor or a list of tensors, by format and by how it was called.
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, TypeAlias, Union, get_args, get_origin

import numpy as np

from mo.errors import ModelError
from mo.formats.paddle.program import element_type
from mo.formats.paddle.scope import Scope
from mo.formats.translating import constant_numbers
from mo.ir import Value


@dataclass(frozen=True)
class Argument:
    """Either the tensors in a slot, or an attribute's value."""

    tensors: list[Value]
    attribute: Any = None


Reader: TypeAlias = Callable[[Scope, Argument], Any]


def _tensors(build: Scope, argument: Argument) -> list[Value]:
    if not argument.tensors:
        raise ModelError("must be a tensor")
    return argument.tensors


def _tensor(build: Scope, argument: Argument) -> Value:
    if len(argument.tensors) != 1:
        raise ModelError("must be one tensor")
    return argument.tensors[0]


def _numbers(argument: Argument) -> list[Any]:
    if not argument.tensors:
        stored = argument.attribute
        items = stored if isinstance(stored, list) else [stored]
        return [_parse(item) if isinstance(item, str) else item for item in items]
    return [number for tensor in argument.tensors for number in constant_numbers(tensor)]


def _parse(text: str) -> float:
    """ProgramDesc keeps some numbers as text, to lose no digit."""
    return int(text) if text.lstrip("-").isdigit() else float(text)


def _list_of(kind: type) -> Reader:
    def read(build: Scope, argument: Argument) -> list[Any]:
        numbers = _numbers(argument)
        if not all(isinstance(number, int | float) for number in numbers):
            raise ModelError("must hold numbers")
        if any(not -(2**63) <= number < 2**63 and (kind is int or isinstance(number, int)) for number in numbers):
            raise ModelError("is too large")
        # A float parameter keeps an integer as it is, since it may have more digits than a float.
        return numbers if kind is float else [kind(number) for number in numbers]

    return read


def _one(kind: type) -> Reader:
    def read(build: Scope, argument: Argument) -> Any:
        if len(numbers := _list_of(kind)(build, argument)) != 1:
            raise ModelError("must be one number")
        return numbers[0]

    return read


def _text(build: Scope, argument: Argument) -> str:
    if not isinstance(argument.attribute, str):
        raise ModelError("must be text")
    return argument.attribute


def _vector(build: Scope, argument: Argument) -> Value:
    return build.vector(*argument.tensors or _list_of(int)(build, argument))


def _scalar(build: Scope, argument: Argument) -> Value:
    if argument.tensors and (tensor := _tensor(build, argument)).graph is not None:
        return build.scalar(tensor)
    return build.constant(np.asarray(_one(float)(build, argument)))


Vector: TypeAlias = Annotated[Value, _vector]  # int64 with one axis, constant or not
Scalar: TypeAlias = Annotated[Value, _scalar]  # any type and no axes, constant or not
DType: TypeAlias = Annotated[int, lambda _, argument: element_type(argument.attribute)]

_READERS: dict[Any, Reader] = {
    Value: _tensor,
    list[Value]: _tensors,
    str: _text,
    **{kind: _one(kind) for kind in (bool, int, float)},
    list[int]: _list_of(int),
    list[float]: _list_of(float),
}


def reader_for(annotation: Any) -> Reader | None:
    if get_origin(annotation) in (Union, UnionType):
        annotation = get_args(annotation)[0]
    return annotation.__metadata__[0] if get_origin(annotation) is Annotated else _READERS.get(annotation)


def is_optional(annotation: Any) -> bool:
    return NoneType in get_args(annotation)
