"""Chains of arithmetic, of bounds and of logic that come to fewer nodes."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from mo.ir import Node, Value, Values, dtypes
from mo.passes.common.scalar_arithmetic import Line, close, number, scaled, sources
from mo.rewriting.rule import Rewrite, Stage, rule

_LARGEST_SHIFT = 256  # beside x; adding a huge number and taking it away again is a way to round
_SMALLEST_SHIFT = 1e-3  # beside the other shifts, in whose sum an epsilon would drown
_OPPOSITE = {"Less": "GreaterOrEqual", "LessOrEqual": "Greater", "Greater": "LessOrEqual", "GreaterOrEqual": "Less"}


@rule("Add", "Sub", "Mul", "Div", stage=Stage.WEIGHTS)
def merge_affine_maps(node: Node, build: Rewrite) -> Values:
    """(x * a + b) * c + d = x * ac + (bc + d), for any chain of single numbers that this shortens."""
    lines, dtype = sources(node.output, offsets=True), node.output.dtype
    private = next((line.nodes for line in lines[1:] if not line.value.only_user), len(lines) - 1)
    for x, slope, offset, nodes in lines[private:1:-1]:
        is_shorter = (not close(slope, 1, dtype)) + (offset != 0) < nodes
        chain = filter(None, (line.value.producer for line in lines[:nodes]))
        if is_shorter and _is_faithful(lines[: nodes + 1], dtype) and not any(map(build.target.keeps, chain)):
            product = scaled(build, x, slope)
            return build.Add(product, build.constant(offset, dtype)) if offset else product
    return None


@np.errstate(all="ignore")
def _is_faithful(lines: list[Line], dtype: int) -> bool:
    """Whether the last line's two numbers, rounded to the type, keep what each step contributes."""
    _, slope, offset, _ = lines[-1]
    if not slope or not all(close(float(np.array(n, dtypes.to_numpy(dtype))), n, dtype) for n in (slope, offset)):
        return False
    steps = [abs(inner.offset - outer.offset) for outer, inner in pairwise(lines) if outer.value.made_by("Add", "Sub")]
    if steps and dtypes.bits(dtype) < 32:
        return False
    return all(_SMALLEST_SHIFT * max(steps) <= step <= _LARGEST_SHIFT * abs(slope) for step in steps)


@rule("Add", "Sub", exact=True)
def negated_operand(node: Node, build: Rewrite) -> Values:
    """x + -y = x - y, and x - -y = x + y"""
    for x, other in node.both_orders()[: 1 + node.op.commutative]:
        if negation := other.made_only_for("Neg"):
            return build.node("Sub" if node.kind == "Add" else "Add", [x, negation.inputs[0]]).outputs
    return None


@rule("Mul", stage=Stage.WEIGHTS)
def times_reciprocal(node: Node, build: Rewrite) -> Values:
    """x * (1 / y) = x / y"""
    for x, other in node.both_orders():
        if (inverse := other.made_only_for("Reciprocal", "Div")) and x is not other:
            one = inverse.inputs[0]
            if inverse.kind == "Reciprocal" or (one.dtype in dtypes.FLOATS and one.shape == () and one.scalar == 1):
                return build.Div(x, inverse.inputs[-1])
    return None


def _as_clip(node: Node | None) -> tuple[Value, float, float] | None:
    """`x`, `low` and `high`, where a node on floats is min(max(x, low), high)."""
    if node is None or node.inputs[0].dtype not in (dtypes.FLOAT, dtypes.FLOAT16, dtypes.DOUBLE):
        return None
    x = node.inputs[0]
    if node.kind == "Relu":
        return x, 0, math.inf
    if node.kind == "Clip":  # a bound left out is the largest finite number
        largest = float(np.finfo(dtypes.to_numpy(x.dtype)).max)
        low, high = (bound.scalar if (bound := node.input(at)) else sign * largest for at, sign in ((1, -1), (2, 1)))
        return (x, low, high) if low is not None and high is not None and low <= high else None
    for x, bound in node.both_orders():
        if (limit := number(bound, x)) is not None:
            return (x, limit, math.inf) if node.kind == "Max" else (x, -math.inf, limit)
    return None


@rule("Clip", "Relu", "Max", "Min", exact=True)
def merge_clips(node: Node, build: Rewrite) -> Values:
    """clip(clip(x, a, b), c, d) = clip(x, clip(a, c, d), clip(b, c, d)), with Relu, Max and Min as clips."""
    outer = _as_clip(node)
    inner = outer and _as_clip(outer[0].made_only_for("Clip", "Relu", "Max", "Min"))
    if not (outer and inner):
        return None
    x, (low, high) = inner[0], (min(max(bound, outer[1]), outer[2]) for bound in inner[1:])
    if (low, high) == (0, math.inf):
        return build.Relu(x)
    return build.Clip(x, build.constant(low, node.output.dtype), build.constant(high, node.output.dtype))


@rule("Not", exact=True)
def negated_comparison(node: Node, build: Rewrite) -> Values:
    """not(a < b) = a >= b, for integers, which are never NaN."""
    inner = node.inputs[0].made_only_for(*_OPPOSITE)
    if inner and inner.inputs[0].dtype in dtypes.INDICES:
        return build.node(_OPPOSITE[inner.kind], inner.inputs).outputs
    return None


@rule("Where", exact=True)
def negated_condition(node: Node, build: Rewrite) -> Values:
    """where(not(c), a, b) = where(c, b, a)"""
    condition, then, otherwise = node.inputs
    negation = condition.made_by("Not")
    return build.Where(negation.inputs[0], otherwise, then) if negation else None


@rule("Where", exact=True)
def nested_where(node: Node, build: Rewrite) -> Values:
    """where(c, where(c, a, b), d) = where(c, a, d), and likewise in the other branch."""
    for branch in (1, 2):
        inner = node.inputs[branch].made_by("Where")
        if inner and inner.inputs[0] is node.inputs[0]:
            operands = [inner.inputs[branch] if at == branch else value for at, value in enumerate(node.inputs)]
            result = build.Where(*operands)
            return result if result.shape == node.output.shape else None
    return None
