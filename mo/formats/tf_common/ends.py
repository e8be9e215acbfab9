"""Narrows a program to what --input and --output ask for, as far as that must happen before it is translated.

What they cut off may have no translation, an input may get its rank only from the user, and a frozen one may decide a
branch. The edits then find these ends in place, and do the rest.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mo.errors import UsageError
from mo.flags.request import InputSpec, Request
from mo.formats.tf_common.program import Block, Declared, Operation, Program
from mo.formats.tf_common.translation import TRANSLATIONS
from mo.ir import ArrayTensor, dtypes


def narrowed(program: Program, request: Request, *, keeps_unused: bool = True) -> Program:
    """`keeps_unused` is for the inputs that even the model's own outputs do not need."""
    named = {name: spec for name, spec in request.inputs.items() if isinstance(name, str)}
    needed = _needed_inputs(program)
    program = _with_inputs(_with_outputs(program, request.outputs), named)
    kept = _needed_inputs(program) | named.keys()
    if keeps_unused:
        kept |= {declared.name for declared in program.inputs} - needed
    pairs = [pair for pair in zip(program.main.arguments, program.inputs, strict=True) if pair[1].name in kept]
    arguments, inputs, frozen = [], [], []
    for at, (tensor, declared) in enumerate(pairs):
        spec = named.get(declared.name) or request.inputs.get(at, InputSpec())
        if spec.shape is not None and len(spec.shape) != len(declared.shape or ()) and not declared.shape:
            declared = declared._replace(shape=[None] * len(spec.shape))  # old graphs write [] for "not known"
        if decides := declared.dtype == dtypes.BOOL and spec.value is not None and spec.value.size == 1:
            flag = ArrayTensor(np.reshape(spec.value, [1] * len(declared.shape or ())), dtypes.BOOL)
            frozen.append(Operation("Const", tensor, [], {0: tensor}, {"value": flag}))
        arguments.append("" if decides else tensor)
        inputs.append(declared)
    whole = Block(arguments, [*frozen, *program.main.operations], program.main.results)
    return Program(whole.pruned(range(len(whole.results))), inputs, program.output_names)


def _needed_inputs(program: Program) -> set[str]:
    arguments = program.main.pruned(range(len(program.output_names))).arguments
    return {declared.name for declared, tensor in zip(program.inputs, arguments, strict=True) if tensor}


def _producers(block: Block) -> dict[str, tuple[Operation, int]]:
    """By each spelling of a tensor's name."""
    made = {name: (operation, at) for operation in block.operations for at, name in operation.outputs.items()}
    return {f"{name}:0": place for name, place in made.items()} | made


def _with_outputs(program: Program, names: list[str]) -> Program:
    """Unchanged if a name is not at the top level: the edits will look for it inside the calls."""
    main = program.main
    tensors = {name: operation.outputs[at] for name, (operation, at) in _producers(main).items()}
    tensors.update(zip(program.output_names, main.results, strict=True))
    if not names or not tensors.keys() >= set(names):
        return program
    names = list(dict.fromkeys(names))
    return Program(Block(main.arguments, main.operations, [tensors[name] for name in names]), program.inputs, names)


def _with_inputs(program: Program, specs: Mapping[str, InputSpec]) -> Program:
    main, inputs, producers = program.main, list(program.inputs), _producers(program.main)
    cuts: list[str] = []
    for name in (name for name in specs if name in producers and name not in (each.name for each in inputs)):
        operation, at = producers[name]
        before = Block(main.arguments, main.operations, [operation.outputs[at]]).pruned([0])
        if operation.type == "PlaceholderWithDefault" or before.census.keys() - TRANSLATIONS.all().keys():
            cuts.append(operation.outputs[at])
            inputs.append(_cut(name, specs[name], operation, at))
    operations = [
        replace(operation, outputs={at: name for at, name in operation.outputs.items() if name not in cuts})
        for operation in main.operations
    ]
    return Program(Block([*main.arguments, *cuts], operations, main.results), inputs, program.output_names)


def placeholder(operation: Operation) -> Declared:
    dtype, shape = operation.attributes.get("dtype"), operation.attributes.get("shape")
    is_shape = isinstance(shape, list) and all(size is None or type(size) is int for size in shape)
    return Declared(operation.name, dtype if type(dtype) is int else dtypes.UNKNOWN, shape if is_shape else None)


def _cut(name: str, spec: InputSpec, operation: Operation, at: int) -> Declared:
    if operation.type == "PlaceholderWithDefault":
        return placeholder(operation)._replace(name=name)
    shape = spec.shape if spec.value is None or spec.shape is not None else spec.value.shape
    if shape is None:
        raise UsageError(f"--input: the shape of {name!r} cannot be inferred: give it, as in '{name}[1,?,?,3]{{f32}}'")
    return Declared(name, operation.types.get(at) or spec.dtype or dtypes.FLOAT, [None] * len(shape))
