"""Chains of arithmetic, of bounds and of logic that come to fewer nodes."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mo.ir import SMALL, Array, Node, Tensor, Value, Values, dtypes
from mo.passes.common.rounding import is_cut_to_steps
from mo.rewriting.rule import Rewrite, Stage, rule

_LARGEST_CONSTANT = 16 * SMALL
_OPPOSITE = {"Less": "GreaterOrEqual", "LessOrEqual": "Greater", "Greater": "LessOrEqual", "GreaterOrEqual": "Less"}


def _with_constant(node: Node | None) -> tuple[Value, Array] | None:
    """`x` and `c`, where an Add or Sub is x + c, or a Mul or Div is x * c."""
    if node is None:
        return None
    for x, other in (node.inputs, node.inputs[::-1]) if node.op.commutative else (node.inputs,):
        if other.graph is None and other.const and other.const.size <= _LARGEST_CONSTANT and x.const is None:
            invertible = x.dtype in dtypes.FLOATS or (x.dtype in dtypes.SIGNED and node.kind != "Div")
            if invertible and not is_cut_to_steps(node.output):
                return x, other.const.derived(_as_term_or_factor, node.kind)
    return None


@np.errstate(all="ignore")
def _as_term_or_factor(constant: Tensor, kind: str) -> Array:
    c = constant.array().astype(np.float64) if constant.dtype in dtypes.FLOATS else constant.array()
    return -c if kind == "Sub" else 1 / c if kind == "Div" else c


def _merged(build: Rewrite, dtype: int, a: Array, b: Array, combine: Callable[[Any, Any], Any]) -> Value | None:
    """The constant a + b or a * b, unless rounding it to `dtype` would lose what either contributes."""
    if math.prod(np.broadcast_shapes(a.shape, b.shape)) > max(a.size, b.size):
        return None
    with np.errstate(all="ignore"):
        exact = combine(a, b)
        stored = np.asarray(exact, dtypes.to_numpy(dtype))
        if dtype in dtypes.FLOATS:
            error = np.abs(stored.astype(np.float64) - exact)
            precision = 1e-3 if dtypes.bits(dtype) == 16 else 1e-6
            if combine is np.multiply:
                faithful = error <= precision * np.abs(exact)
            else:  # a tiny epsilon must survive, and a huge number may be added just to round
                smaller, larger = np.minimum(np.abs(a), np.abs(b)), np.maximum(np.abs(a), np.abs(b))
                faithful = (error <= 1e3 * precision * smaller) & (larger <= np.maximum(16, 16 * np.abs(exact)))
            if not (faithful & np.isfinite(exact)).all():
                return None
    return build.constant(stored)


@rule("Add", "Sub", stage=Stage.WEIGHTS)
def merge_additions(node: Node, build: Rewrite) -> Values:
    """(x + a) + b = x + (a + b)"""
    if (outer := _with_constant(node)) and (inner := _with_constant(outer[0].made_only_for("Add", "Sub"))):
        total = _merged(build, node.output.dtype, inner[1], outer[1], np.add)
        return total and build.Add(inner[0], total)
    return None


@rule("Mul", "Div", stage=Stage.WEIGHTS)
def merge_multiplications(node: Node, build: Rewrite) -> Values:
    """(x * a) * b = x * (a * b), and -x * b = x * -b"""
    if not (outer := _with_constant(node)):
        return None
    negation = outer[0].made_only_for("Neg")
    inner = _with_constant(outer[0].made_only_for("Mul", "Div"))
    if inner := (negation.inputs[0], np.array(-1, outer[1].dtype)) if negation else inner:
        factor = _merged(build, node.output.dtype, inner[1], outer[1], np.multiply)
        return factor and build.Mul(inner[0], factor)
    return None


@rule("Add", "Sub", "Mul", "Div", stage=Stage.WEIGHTS)
def merge_affine_maps(node: Node, build: Rewrite) -> Values:
    """(x * a + b) * c = x * ac + bc, and (x + a) * b + c = x * b + (ab + c)"""
    ends, middle = (("Add", "Sub"), ("Mul", "Div"))[:: 1 if node.kind in ("Add", "Sub") else -1]
    third = _with_constant(node)
    second = third and _with_constant(third[0].made_only_for(*middle))
    first = second and _with_constant(second[0].made_only_for(*ends))
    if not (first and second and third):
        return None
    dtype, (x, a), b, c = node.output.dtype, first, second[1], third[1]
    if node.kind in ("Mul", "Div"):
        scale, shift = _merged(build, dtype, a, c, np.multiply), _merged(build, dtype, b, c, np.multiply)
    else:
        scale = _merged(build, dtype, b, np.ones((), b.dtype), np.multiply)
        shift = _merged(build, dtype, a * b, c, np.add) if np.broadcast(a, b).size <= max(a.size, b.size) else None
        if dtype in dtypes.FLOATS and np.abs(a).max(initial=0) > 1024:
            return None  # x - a may be far more exact than x * b - a * b
    return scale and shift and build.Add(build.Mul(x, scale), shift)


@rule("Add", "Sub")
def negated_operand(node: Node, build: Rewrite) -> Values:
    """x + -y = x - y, and x - -y = x + y"""
    for x, other in (node.inputs, node.inputs[::-1]) if node.kind == "Add" else (node.inputs,):
        if negation := other.made_only_for("Neg"):
            return build.node("Sub" if node.kind == "Add" else "Add", [x, negation.inputs[0]]).outputs
    return None


@rule("Mul", stage=Stage.WEIGHTS)
def times_reciprocal(node: Node, build: Rewrite) -> Values:
    """x * (1 / y) = x / y"""
    for x, other in (node.inputs, node.inputs[::-1]):
        if (
            (inverse := other.made_only_for("Reciprocal", "Div"))
            and x is not other
            and not is_cut_to_steps(node.output)
        ):
            one = inverse.inputs[0]
            if inverse.kind == "Reciprocal" or (one.dtype in dtypes.FLOATS and one.shape == () and one.scalar == 1):
                return build.Div(x, inverse.inputs[-1])
    return None


def _as_clip(node: Node | None) -> tuple[Value, float, float] | None:
    """`x`, `low` and `high`, where a node on floats is min(max(x, low), high)."""
    if node is None or node.output.dtype not in (dtypes.FLOAT, dtypes.FLOAT16, dtypes.DOUBLE):
        return None
    x = node.inputs[0]
    if node.kind == "Relu":
        return x, 0, math.inf
    if node.kind == "Clip":  # a bound left out is the largest finite number
        largest = float(np.finfo(dtypes.to_numpy(x.dtype)).max)
        low, high = (bound.scalar if (bound := node.input(at)) else sign * largest for at, sign in ((1, -1), (2, 1)))
        return (x, low, high) if low is not None and high is not None and low <= high else None
    for x, bound in (node.inputs, node.inputs[::-1]) if len(node.inputs) == 2 else ():
        if bound.const and bound.const.size == 1 and bound.rank <= x.rank and math.isfinite(bound.scalar or 0):
            return (x, bound.scalar, math.inf) if node.kind == "Max" else (x, -math.inf, bound.scalar)
    return None


@rule("Clip", "Relu", "Max", "Min")
def merge_clips(node: Node, build: Rewrite) -> Values:
    """clip(clip(x, a, b), c, d) = clip(x, clip(a, c, d), clip(b, c, d)), with Relu, Max and Min as clips."""
    outer = _as_clip(node)
    inner = outer and _as_clip(outer[0].made_only_for("Clip", "Relu", "Max", "Min"))
    if not (outer and inner):
        return None
    x, (low, high) = inner[0], (min(max(bound, outer[1]), outer[2]) for bound in inner[1:])
    if (low, high) == (0, math.inf):
        return build.Relu(x)
    return build.Clip(x, build.constant(low, x.dtype), build.constant(high, x.dtype))


@rule("Not")
def negated_comparison(node: Node, build: Rewrite) -> Values:
    """not(a < b) = a >= b, for integers, which are never NaN."""
    inner = node.inputs[0].made_only_for(*_OPPOSITE)
    if inner and inner.inputs[0].dtype in dtypes.INDICES:
        return build.node(_OPPOSITE[inner.kind], inner.inputs).outputs
    return None


@rule("Where")
def negated_condition(node: Node, build: Rewrite) -> Values:
    """where(not(c), a, b) = where(c, b, a)"""
    condition, then, otherwise = node.inputs
    negation = condition.made_by("Not")
    return build.Where(negation.inputs[0], otherwise, then) if negation else None


@rule("Where")
def nested_where(node: Node, build: Rewrite) -> Values:
    """where(c, where(c, a, b), d) = where(c, a, d), and likewise in the other branch."""
    for branch in (1, 2):
        inner = node.inputs[branch].made_by("Where")
        if inner and inner.inputs[0] is node.inputs[0]:
            operands = [inner.inputs[branch] if at == branch else value for at, value in enumerate(node.inputs)]
            result = build.Where(*operands)
            return result if result.shape == node.output.shape else None
    return None
