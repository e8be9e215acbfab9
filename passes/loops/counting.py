"""A loop that counts for itself, as TensorFlow's all do, becomes one with a limit."""

from __future__ import annotations

from functools import reduce

from mo.ir import Graph, Node, Value, Values, dtypes
from mo.ops.formula import Formula
from mo.passes.loops.parts import Carried, carried_by, rebuild
from mo.rewriting.rule import Rewrite, rule
from mo.symbolic import Dim, surely_at_least

_MOST_TESTS = 4  # TensorFlow joins two: its own limit and the user's
_DEEPEST_LIMIT = 3  # nodes between a limit in the body and the values outside


@rule("Loop", exact=True)
def counted_loop(node: Node, build: Rewrite) -> Values:
    """loop(i = 0; i < n; i = i + 1) = a loop of n trips, with the number of the trip for i"""
    first, body = node.input(1), node["body"]
    counters = [each for each in carried_by(node) if _counts(each)]
    if node.input(0) or first is None or not counters or body.inputs[0].value.info.shape != ():
        return None
    limits = _limits(body.outputs[0], [each.after for each in counters])
    first_limits = _limits(first, [build.constant(0, dtype) for dtype in dtypes.INDICES])
    if not limits or first_limits is None or _doubtful(limits) != _doubtful(first_limits):
        return None
    outside = [_hoisted(limit, body, build, _DEEPEST_LIMIT) for limit in limits.values()]
    # Something must be left to give, and a result that is still read keeps its counter.
    dropped = [each for each in counters if not each.result.uses]
    if None not in outside and 0 < len(dropped) < len(node.outputs):
        limit = reduce(build.Min, (build.Cast(each, to=dtypes.INT64) for each in outside))
        rebuild(node, build, dropped, limit=limit)
    return None


def _counts(carried: Carried) -> bool:
    step = carried.after.made_by("Add")
    if step is None or carried.initial.ints != [0] or not carried.initial.info.shape == carried.after.info.shape == ():
        return False
    return any(old is carried.before and one.ints == [1] for old, one in step.both_orders())


def _limits(condition: Value, counts: list[Value]) -> dict[Dim, Value] | None:
    """If the condition is just that one of the `counts` is below each of some limits, those, by their values."""
    limits: dict[Dim, Value] = {}
    tests = [condition]
    for _ in range(2 * _MOST_TESTS):
        if not tests:
            return limits
        if both := (test := tests.pop()).made_by("And"):
            tests += both.inputs
        elif (less := test.made_by("Less")) and less.inputs[0] in counts and (dims := less.inputs[1].dims):
            limits[dims[0]] = less.inputs[1]
        elif test.scalar is not True:
            return None
        if test.info.shape != ():
            return None
    return None


def _doubtful(limits: dict[Dim, Value]) -> set[Dim]:
    """Those that may forbid the first trip."""
    return {limit for limit in limits if not surely_at_least(limit, 1)}


def _hoisted(value: Value, body: Graph, build: Rewrite, depth: int) -> Value | None:
    """The same value outside the body, if it is the same on every trip and computing it cannot fail."""
    if value.graph is not body:
        return value
    node = value.made_by("Cast", "Min", "Max", Formula.kind)
    operands = [_hoisted(each, body, build, depth - 1) for each in node.inputs] if node and depth else [None]
    return build.like(node, operands).output if node and None not in operands else None
