"""Registers the translations, and runs them over a program."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from onnx import TensorProto

from mo.errors import ModelError
from mo.formats.tf_common.arguments import as_tensor, call
from mo.formats.tf_common.program import Block, Operation, Program, writes_state
from mo.formats.tf_common.scope import Complex, Held, Scope
from mo.formats.translating import Translations, translating
from mo.ir import Graph, Value, dtypes

_COMPLEX = TensorProto.COMPLEX64
_Function = TypeVar("_Function", bound=Callable[..., Any])


class Translation(NamedTuple):
    function: Callable[..., Any]
    moves: bool


TRANSLATIONS: Translations[Translation] = Translations("mo.formats.tf_common.operators")


def translates(names: str, *, moves: bool = False) -> Callable[[_Function], _Function]:
    """Registers `function(build, *operands, **attributes)`, which returns a value or several, for `names`.

    An operator that only `moves` elements serves quantized codes and the parts of complex numbers as they are.
    """

    def register(function: _Function) -> _Function:
        for name in names.split():
            TRANSLATIONS.add(name, Translation(function, moves), function.__module__)
        return function

    return register


class _UnsupportedError(Exception):
    """Raised at the first such operator, since one in a branch that is never taken does no harm."""


def translate(program: Program, graph: Graph) -> Graph:
    """Fills the graph, which is empty. The program is pruned."""
    if untyped := [declared.name for declared in program.inputs if declared.dtype in (dtypes.UNKNOWN, _COMPLEX)]:
        raise ModelError(f"the element type of the input {untyped[0]!r} is not supported")
    main = program.main
    inputs = [graph.add_input(*declared) for declared in program.inputs]
    build = Scope(graph, [*(declared.name for declared in program.inputs), *program.output_names], _run)
    try:
        results = build.run(main, inputs)
    except _UnsupportedError:
        raise ModelError(_refusal(main, graph.model.source_format)) from None
    outputs = []
    for name, result in zip(program.output_names, results, strict=True):
        with translating(f"the output {name!r}"):
            outputs.append(as_tensor(build, result))
    return build.finish(program.output_names, outputs)


def _refusal(main: Block, source_format: str) -> str:
    known = TRANSLATIONS.all()
    missing = {name: count for name, count in sorted(main.census.items()) if name not in known}
    listed = ", ".join(f"{name} ({count})" for name, count in missing.items())
    if writes_state(*missing):
        advice = "The model keeps state between runs, which ONNX cannot: export it with the state as input and output"
    else:
        advice = "If they are at the model's start or end, cut them off with --input or --output"
    return f"unsupported {source_format} operators: {listed}. {advice}"


def _run(build: Scope, block: Block, arguments: Sequence[Held | None]) -> list[Held | None]:
    tensors = {name: value for name, value in zip(block.arguments, arguments, strict=True) if value}

    def read(name: str) -> Held | None:
        if name and name not in tensors:
            raise ModelError(f"{name!r} is read, but nothing computes it")
        return tensors[name] if name else None

    for operation in block.operations:
        if (translation := TRANSLATIONS.get(operation.type)) is None:
            raise _UnsupportedError
        with translating(f"{operation.type} {operation.name!r}"):
            build.operation = operation
            results = _apply(build, translation, list(map(read, operation.inputs)))
            for at, name in operation.outputs.items():
                if at >= len(results) or (result := results[at]) is None:
                    raise ModelError(f"its output {at} is read, which is not supported")
                tensors[name] = result
                if isinstance(result, Value):
                    _describe(build, result, operation, at)
    return list(map(read, block.results))


def _apply(build: Scope, translation: Translation, operands: list[Held | None]) -> list[Any]:
    if translation.moves and any(isinstance(x, Complex) for x in operands):
        real = _apply(build, translation, [x.real if isinstance(x, Complex) else x for x in operands])
        imaginary = _apply(build, translation, [x.imaginary if isinstance(x, Complex) else x for x in operands])
        return list(map(Complex, real, imaginary))
    returned = call(translation.function, build, operands, build.operation.attributes)
    return list(returned) if isinstance(returned, list | tuple) else [returned]


def _describe(build: Scope, value: Value, operation: Operation, at: int) -> None:
    if value.dtype and value.dtype != (declared := operation.types.get(at, value.dtype)):
        raise ModelError(f"an output of {dtypes.name(declared)} is not supported here")
    if value.info.shape is None and at in operation.ranks:
        build.assume_rank(value, operation.ranks[at])
    build.label(value, operation.outputs[at])
