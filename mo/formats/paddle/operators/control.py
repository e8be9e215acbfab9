"""Branches and loops."""

import numpy as np
from onnx import TypeProto, helper

from mo.errors import ModelError
from mo.formats.paddle.program import Block
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import assign, translate_block, translates
from mo.ir import SequenceInfo, Value, dtypes

_UNDEFINED = float(np.float32(1.77113e27))  # what Paddle 2 puts in a variable that Python has not yet assigned


def _standing_for(build: Scope, like: Value, number: Value | None = None) -> Value:
    """A value of the type and rank that ONNX wants, for a variable that holds nothing or only a number."""
    if isinstance(like.info, SequenceInfo):
        return build.SequenceEmpty(dtype=like.info.item_dtype)
    return build.reshape(build.cast(number or build.constant(0), like.dtype), *[1] * like.rank)


@translates("if", "Cond ->", legacy="if conditional_block")
def branch(build: Scope, condition: Value) -> None:
    operation = build.operation
    blocks = [*operation.blocks, Block()][:2]
    written = dict.fromkeys(name for block in blocks for name in block.overwrites())
    # ProgramDesc hands a branch's result over in an outer variable that has no other use.
    handed_over = {name for block in blocks for name in block.results} - build.variables.keys()
    changed = [name for name in written if name not in handed_over]
    scopes = [build.nested() for _ in blocks]
    sides = [
        [*translate_block(scope, block), *(_current(scope, name) for name in changed)]
        for scope, block in zip(scopes, blocks, strict=True)
    ]
    names = operation.writes() + changed
    if not names:
        return
    then, otherwise = (
        scope.body([_agreeing(scope, *each) for each in zip(names, own, others, strict=True)])
        for scope, own, others in zip(scopes, sides, reversed(sides), strict=True)
    )
    node = build.node(
        "If", [build.cast(condition, dtypes.BOOL)], {"then_branch": then, "else_branch": otherwise}, len(names)
    )
    for name, value in zip(names, node.outputs, strict=True):
        assign(build, name, value)


def _current(build: Scope, name: str) -> Value | None:
    return build.read(name) if name in build.program.arrays else build.variables.get(name)


def _agreeing(build: Scope, name: str, value: Value | None, other: Value | None) -> Value:
    """A branch's result in the type that the variable is declared with."""
    if other and (value is None or value.scalar == _UNDEFINED):
        return _standing_for(build, other)
    value = value or build.read(name)
    differs = other and other.scalar != _UNDEFINED and value.dtype != other.dtype
    return _as_declared(build, name, value) if differs else value


def _as_declared(build: Scope, name: str, value: Value) -> Value:
    """A Python number keeps its own type until the variable is next assigned, which ONNX does not allow."""
    declared = build.program.declared.get(name)
    return build.cast(value, declared.dtype) if declared and name not in build.program.arrays else value


@translates("", "X Mask -> Out", legacy="select_input")
def select(build: Scope, choices: list[Value], mask: Value) -> Value:
    *earlier, last = choices
    if not earlier:
        return last
    return build.choose(build.Equal(mask, len(earlier)), lambda _: last, lambda inner: select(inner, earlier, mask))


@translates("while", "Condition ->")
def loop(build: Scope, condition: Value) -> None:
    operation, body = build.operation, build.nested()
    [block] = operation.blocks
    changed = block.overwrites()
    initial: list[Value | None] = [build.read(name) for name in operation.reads()[1:]]
    initial += [(first := _current(build, name)) and _as_declared(build, name, first) for name in changed]
    body.graph.add_input("iteration", dtypes.INT64, [])
    body.graph.add_input("condition", dtypes.BOOL, [])
    carried = [_carry(body, name, first) for name, first in zip(block.arguments + changed, initial, strict=True)]

    again, *final = *translate_block(body, block), *map(body.read, changed)
    body.body([body.scalar(again), *final])
    starts = []
    for entry, argument, first, last in zip(body.graph.inputs[2:], carried, initial, final, strict=True):
        if first is None or (not argument.uses and first.info.shape in ((), (1,)) and _kind(first) != _kind(last)):
            # Paddle starts a variable that the loop defines from a number, whatever it becomes.
            first = _standing_for(build, last, first)
            entry.declared.type.CopyFrom(_type_of(first))
        if last.dtype and first.dtype != last.dtype:
            raise ModelError(f"the loop changes the element type of {argument.name}")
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
