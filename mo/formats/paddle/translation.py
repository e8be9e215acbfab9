"""Registers the translations of Paddle's operators, and runs them over a block."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, get_type_hints

from mo.errors import ModelError, UsageError
from mo.formats.paddle.arguments import Argument, Reader, is_optional, reader_for
from mo.formats.paddle.program import Block, Format, Operation
from mo.formats.paddle.scope import Scope
from mo.formats.translating import Translations, translating
from mo.ir import Info, Value
from mo.symbolic import unknown_size

_Function = TypeVar("_Function", bound=Callable[..., Any])
_REQUIRED = inspect.Parameter.empty


@dataclass(frozen=True)
class _Parameter:
    name: str
    sources: list[str]  # slots and attributes, the strongest first
    read: Reader
    default: Any

    def argument(self, build: Scope, operation: Operation) -> Any:
        for source in self.sources:
            tensors = [build.read(name) for name in operation.inputs.get(source, [])]
            attribute = operation.attributes.get(source)
            if tensors or attribute not in (None, ""):
                try:
                    return self.read(build, Argument(tensors, attribute))
                except ModelError as error:
                    raise ModelError(f"{self.name}: {error}") from error
        if self.default is _REQUIRED:
            raise ModelError(f"its {self.name} is missing")
        return self.default


@dataclass(frozen=True)
class Translation:
    function: Callable[..., Any]
    operands: list[str]
    results: list[str]
    aliases: Mapping[str, str]

    @cached_property
    def parameters(self) -> list[_Parameter]:
        hints = get_type_hints(self.function, include_extras=True)
        _, *formals = inspect.signature(self.function).parameters.values()
        found = []
        for position, formal in enumerate(formals):
            if position < len(self.operands):
                sources = [str(position), *self.operands[position].split("|")]
            else:
                sources = [*self.aliases.get(formal.name, "").split("|"), formal.name]
            hint = hints.get(formal.name)
            if not (reader := reader_for(hint)):
                raise UsageError(
                    f"{self.function.__name__} must annotate its parameter {formal.name} with a known type"
                )
            default = None if formal.default is _REQUIRED and is_optional(hint) else formal.default
            found.append(_Parameter(formal.name, sources, reader, default))
        return found

    def apply(self, build: Scope, operation: Operation) -> None:
        arguments = {each.name: each.argument(build, operation) for each in self.parameters}
        returned = self.function(build, **arguments)
        slots = returned if isinstance(returned, tuple) else (returned,)
        for position, (slot, values) in enumerate(zip(self.results, slots, strict=False)):
            if names := operation.outputs.get(slot) or operation.outputs.get(str(position)):
                for name, value in zip(names, values if isinstance(values, list) else [values], strict=True):
                    assign(build, name, value)


TRANSLATIONS = {each: Translations[Translation]("mo.formats.paddle.operators") for each in Format}


def translates(
    names: str, signature: str = "X -> Out", *, legacy: str | None = None, **aliases: str
) -> Callable[[_Function], _Function]:
    """Register `function(build, *operands, **attributes)` for the PIR operators `names`, split at spaces.

    `legacy` names them in ProgramDesc, where that differs; "" means that a format has no such operator.
    `signature` lists operands and results in PIR's order, by their ProgramDesc slots. An operand with several
    sources, slots or attributes, lists the strongest first: `ShapeTensor|shape`. Every further parameter is the
    attribute of its own name, or of those in `aliases`. The function returns a value, a list for a slot with
    several, or a tuple with an entry for each slot.
    """
    operands, results = map(str.split, signature.split("->"))

    def register(function: _Function) -> _Function:
        translation = Translation(function, operands, results, aliases)
        for format_, spelling in ((Format.PIR, names), (Format.LEGACY, names if legacy is None else legacy)):
            for name in spelling.split():
                TRANSLATIONS[format_].add(name, translation, function.__module__)
        return function

    return register


def translate_block(build: Scope, block: Block) -> list[Value]:
    known = TRANSLATIONS[build.program.format].all()
    for operation in block.operations:
        build.operation = operation
        with translating(_describe(operation)):
            known[operation.type].apply(build, operation)
    return [build.read(name) for name in block.results]


def assign(build: Scope, name: str, value: Value) -> None:
    if (declared := build.program.declared.get(name)) and type(value.info) is Info:
        if value.info.shape is None:  # later translations need a rank, and Paddle always has one
            value.info = Info(value.dtype or declared.dtype, [unknown_size() for _ in declared.shape])
        elif value.shape == () and declared.shape == (1,):  # how Paddle gave a scalar before 2.5
            value = build.flat(value)
    build.variables[name] = value
    build.label(value, f"{build.operation.type}_{name[1:]}" if name.startswith("%") else name)  # PIR has only numbers


def _describe(operation: Operation) -> str:
    return f"Paddle's {operation.type}" + "".join(f" that makes {name}" for name in operation.writes()[:1])
