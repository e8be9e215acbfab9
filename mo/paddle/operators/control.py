"""Branches, loops and tensor arrays."""

from collections import Counter
from collections.abc import Callable, Sequence

from onnx import TypeProto, helper

from mo import dtypes
from mo.graph import Graph
from mo.info import SequenceInfo
from mo.node import Value
from mo.paddle.program import Block, Format
from mo.paddle.scope import Scope
from mo.paddle.translation import assign, translate_block, translates


def _overwritten(build: Scope, blocks: list[Block]) -> list[str]:
    """The variables that the blocks write and that matter outside them, or in their next run."""
    inside = sum((block.read_counts() for block in blocks), Counter[str]())
    written = dict.fromkeys(name for block in blocks for name in block.writes())
    program = build.program
    return [
        name
        for name in written
        if name in build.variables
        or program.read_counts[name] > inside[name]
        or (name in program.arrays and program.format is Format.LEGACY)
    ]


def _placeholder(build: Scope, like: Value) -> Value:
    """Stands where a variable has no value yet, since ONNX wants one of the right type."""
    if isinstance(like.info, SequenceInfo):
        return build.SequenceEmpty(dtype=like.info.item_dtype)
    return build.fill(build.vector(*[1] * like.rank), 0, like.dtype)


def _finished(build: Scope, outputs: Sequence[Value]) -> Graph:
    for value in outputs:
        build.graph.add_output(value)
    return build.graph


def _choose(
    build: Scope, condition: Value, then: Callable[[Scope], Value], otherwise: Callable[[Scope], Value]
) -> Value:
    first, second = build.nested(), build.nested()
    return build.If(
        condition, then_branch=_finished(first, [then(first)]), else_branch=_finished(second, [otherwise(second)])
    )


@translates("if", "Cond ->", legacy="if conditional_block")
def branch(build: Scope, condition: Value) -> None:
    operation = build.operation
    blocks = [*operation.blocks, Block()][:2]
    changed = _overwritten(build, blocks)
    scopes = [build.nested() for _ in blocks]
    sides = [
        [*translate_block(scope, block), *map(scope.variables.get, changed)]
        for scope, block in zip(scopes, blocks, strict=True)
    ]
    names = operation.writes() + changed
    if not names:
        return
    bodies = []
    for scope, own, others in zip(scopes, sides, reversed(sides), strict=True):
        outputs = []
        for name, value, other in zip(names, own, others, strict=True):
            outputs.append(_agreeing(scope, name, value, other))
        bodies.append(_finished(scope, outputs))
    then, otherwise = bodies
    node = build.node(
        "If", [build.cast(condition, dtypes.BOOL)], {"then_branch": then, "else_branch": otherwise}, len(names)
    )
    for name, value in zip(names, node.outputs, strict=True):
        assign(build, name, value)


def _agreeing(build: Scope, name: str, value: Value | None, other: Value | None) -> Value:
    """A branch's result in the type that the variable is declared with."""
    if value is None:
        return build.read(name) if other is None else _placeholder(build, other)
    declared = build.program.declared.get(name)
    return build.cast(value, declared.dtype) if other and declared and value.dtype != other.dtype else value


@translates("", "X Mask -> Out", legacy="select_input")
def select(build: Scope, choices: list[Value], mask: Value) -> Value:
    *earlier, last = choices
    if not earlier:
        return last
    return _choose(build, build.Equal(mask, len(earlier)), lambda _: last, lambda inner: select(inner, earlier, mask))


@translates("while", "Condition ->")
def loop(build: Scope, condition: Value) -> None:
    operation, body = build.operation, build.nested()
    [block] = operation.blocks
    changed = _overwritten(build, [block])
    initial: list[Value | None] = [build.read(name) for name in operation.reads()[1:]]
    initial += [build.read(name) if name in build.program.arrays else build.variables.get(name) for name in changed]
    body.graph.add_input("iteration", dtypes.INT64, [])
    body.graph.add_input("condition", dtypes.BOOL, [])
    carried = [_carry(body, name, first) for name, first in zip(block.arguments + changed, initial, strict=True)]

    again, *final = *translate_block(body, block), *map(body.read, changed)
    _finished(body, [body.scalar(again), *final])
    starts = []
    for entry, argument, first, last in zip(body.graph.inputs[2:], carried, initial, final, strict=True):
        if first is None or (not argument.uses and _kind(first) != _kind(last)):
            # Paddle starts a variable that the loop defines from any number, of any type.
            first = _placeholder(build, last)
            entry.declared.type.CopyFrom(_type_of(first))
        starts.append(first)
    node = build.node("Loop", [None, build.scalar(condition), *starts], {"body": body.graph}, len(starts))
    for name, value in zip(operation.writes() + changed, node.outputs, strict=True):
        assign(build, name, value)


def _kind(value: Value) -> tuple[int, int | None]:
    return value.dtype, None if value.info.shape is None else value.rank


def _type_of(value: Value) -> TypeProto:
    """Its type without sizes, which a loop may change."""
    if isinstance(value.info, SequenceInfo):
        return helper.make_sequence_type_proto(helper.make_tensor_type_proto(value.info.item_dtype, None))
    return helper.make_tensor_type_proto(value.dtype, [None] * value.rank)


def _carry(body: Scope, name: str, first: Value | None) -> Value:
    argument = body.graph.declare_input(helper.make_value_info(name, _type_of(first or body.constant(0))))
    if first:
        body.variables[name] = argument
    return argument


@translates("create_array", "-> Out", legacy="")
def create_array(build: Scope) -> Value:
    return build.SequenceEmpty(dtype=build.declared().dtype)


@translates("array_length", legacy="lod_array_length")
def array_length(build: Scope, array: Value) -> Value:
    return build.Unsqueeze(build.SequenceLength(array), [0])


@translates("array_read slice_array_dense", "X I|starts -> Out", legacy="read_from_array")
def array_read(build: Scope, array: Value, index: Value) -> Value:
    return build.SequenceAt(array, build.scalar(index))


@translates("array_write", "Array X I -> Out", legacy="write_to_array")
def array_write(build: Scope, array: Value | None, x: Value, index: Value) -> Value:
    items = array or build.read(build.operation.writes()[0])
    if (wrapped := index.made_by("Unsqueeze")) and (length := wrapped.inputs[0].made_by("SequenceLength")):
        if length.inputs[0] is items:
            return build.SequenceInsert(items, x)
    index = build.cast(build.scalar(index), dtypes.INT64)
    is_taken = build.Less(index, build.SequenceLength(items))
    others = _choose(build, is_taken, lambda inner: inner.SequenceErase(items, index), lambda _: items)
    return build.SequenceInsert(others, x, index)


@translates("array_to_tensor", legacy="tensor_array_to_tensor")
def array_to_tensor(build: Scope, array: Value, *, axis: int = 0, use_stack: bool = False) -> Value:
    return build.ConcatFromSequence(array, axis=axis, new_axis=use_stack)
