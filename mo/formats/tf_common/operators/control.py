"""Calls, branches and loops."""

from collections.abc import Sequence

from mo.errors import ModelError
from mo.formats.tf_common.arguments import Scalar, as_tensor
from mo.formats.tf_common.program import LOOPS, Block
from mo.formats.tf_common.scope import Held, Scope
from mo.formats.tf_common.translation import translates
from mo.formats.translating import is_fixed
from mo.ir import Graph, Value, dtypes


@translates("PartitionedCall StatefulPartitionedCall STABLEHLO_COMPOSITE")
def call(build: Scope, *operands: Held | None) -> list[Held | None]:
    [block] = build.operation.blocks
    return build.run(block, operands)


def _either(
    build: Scope, condition: Value, blocks: Sequence[Block], operands: Sequence[Held | None]
) -> list[Held | None]:
    """The first block if `condition`, a flag or a number, is true or 0; else the next, as that number counts down."""
    first, *others = blocks
    if not others:
        return build.run(first, operands)
    is_flag = condition.dtype == dtypes.BOOL
    taken, later = (condition, condition) if is_flag else (build.Equal(condition, 0), build.Sub(condition, 1))
    if is_fixed(taken):  # the other side, for training perhaps, may have operators that ONNX lacks
        return build.run(first, operands) if taken.scalar else _either(build, later, others, operands)
    then, otherwise = build.nested(), build.nested()
    sides = [then.run(first, operands), _either(otherwise, later, others, operands)]
    wanted = [at for at, pair in enumerate(zip(*sides, strict=True)) if all(pair)]
    if not wanted:
        return []
    left, right = ([as_tensor(build, side[at]) for at in wanted] for side in sides)
    bodies = {
        "then_branch": then.body([_like(then, *pair) for pair in zip(left, right, strict=True)]),
        "else_branch": otherwise.body([_like(otherwise, *pair) for pair in zip(right, left, strict=True)]),
    }
    outputs = dict(zip(wanted, build.node("If", [taken], bodies, len(wanted)).outputs, strict=True))
    return [outputs.get(at) for at in range(len(sides[0]))]


def _like(build: Scope, x: Value, other: Value) -> Value:
    """`x`, or if it is a blank list, that list with the rank that a write has given the `other`."""
    return build.trailing(x, other.rank - x.rank) if build.is_blank(x) else x


@translates("If StatelessIf IF")
def branch(build: Scope, condition: Value, *operands: Held | None) -> list[Held | None]:
    if condition.dtype != dtypes.BOOL and condition.rank:  # such a tensor is true if it has elements
        condition = build.Size(condition)
    return _either(build, build.scalar(build.cast(condition, dtypes.BOOL)), build.operation.blocks, operands)


@translates("Case StatelessCase")
def case(build: Scope, index: Scalar, *operands: Held | None) -> list[Held | None]:
    """An index out of range takes the last branch."""
    return _either(build, build.cast(index, dtypes.INT32), build.operation.blocks, operands)


@translates(" ".join(LOOPS))
def loop(build: Scope, *operands: Held | None) -> list[Held | None]:
    """What the body gives back unchanged, such as weights, it reads from outside."""
    test, step = build.operation.blocks
    unchanged = step.unchanged()
    carried = {at: as_tensor(build, x) for at, x in enumerate(operands) if x and at not in unchanged}
    body, finals = _body(build, test, step, operands, carried)
    ranked = {at: _like(build, first, finals[at]) for at, first in carried.items()}
    if ranked != carried:
        for node in [body.sink, *body]:
            body.remove(node)
        body, finals = _body(build, test, step, operands, ranked)
    for at, first in ranked.items():
        if first.dtype != finals[at].dtype:
            raise ModelError(f"the loop changes the element type of its operand {at}")
    starts = _goes_on(build, test, _with(operands, ranked))
    ends = build.node("Loop", [None, starts, *ranked.values()], {"body": body}, len(ranked)).outputs
    return _with(operands, dict(zip(ranked, ends, strict=True)))


def _with(operands: Sequence[Held | None], changes: dict[int, Value]) -> list[Held | None]:
    return [changes.get(at, x) for at, x in enumerate(operands)]


def _goes_on(build: Scope, test: Block, operands: Sequence[Held | None]) -> Value:
    return build.scalar(build.cast(as_tensor(build, build.run(test, operands)[0]), dtypes.BOOL))


def _body(
    build: Scope, test: Block, step: Block, operands: Sequence[Held | None], carried: dict[int, Value]
) -> tuple[Graph, dict[int, Value]]:
    """The body, and what it makes of each carried value. Their sizes may change from trip to trip."""
    inner = build.nested()
    inner.graph.add_input("trip", dtypes.INT64, [])
    inner.graph.add_input("condition", dtypes.BOOL, [])
    arguments = {}
    for at, first in carried.items():
        shape = None if first.info.shape is None else [None] * first.rank
        arguments[at] = inner.graph.add_input(f"carried_{at}", first.dtype, shape)
        arguments[at].info = first.info.without_value()  # until it is inferred afresh; a Conv needs its channels
        if build.is_blank(first):
            build.blank_lists.add(arguments[at])
    results = inner.run(step, _with(operands, arguments))
    finals = {at: as_tensor(inner, results[at]) for at in carried}
    return inner.body([_goes_on(inner, test, _with(operands, finals)), *finals.values()]), finals
