"""What is added to attention scores, and how to say it so that the Attention operator treats it alike.

Softmax gives NaN for a row of minus infinity, and equal weights for a row of the lowest finite number.
Attention gives zeros for the first, and onnxruntime's for the second too.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from mo import dtypes
from mo.info import Shape
from mo.node import Node, Value
from mo.ops.attention import lowest_finite
from mo.ops.common import widened
from mo.passes.fusions.algebra import both_orders
from mo.passes.shapes.formulas import formula
from mo.passes.shapes.reshapes import RESHAPES
from mo.rule import Rewrite
from mo.symbolic import Dim, surely_equal

_MOVING = (*RESHAPES, "Transpose", "Expand", "Tile", "Slice", "Split", "Gather", "GatherElements", "GatherND")
_DEEPEST = 12
_LARGEST_CONSTANT = 1 << 22
HUGE = 1e30  # adding a score to this changes nothing


class Extent(NamedTuple):
    """Bounds on a tensor's finite elements, were nothing to overflow, and whether it may hold minus infinity.

    A tensor that may hold NaN or plus infinity has no Extent.
    """

    low: float
    high: float
    infinite: bool = False


def _constant_extent(value: Value) -> Extent | None:
    array = value.array if value.const and value.const.size <= _LARGEST_CONSTANT else None
    if array is None or not (array < np.inf).all():
        return None
    finite = widened(array)[array > -np.inf]
    return Extent(float(finite.min(initial=0)), float(finite.max(initial=0)), finite.size < array.size)


def extent(value: Value, depth: int = _DEEPEST) -> Extent | None:
    if value.const is not None:
        return _constant_extent(value)
    if value.dtype in dtypes.INTEGERS or value.dtype == dtypes.BOOL:
        return Extent(*dtypes.integer_range(value.dtype))
    node = value.made_by(*_MOVING, "Cast", "ConstantOfShape", "Trilu", "Where", "Concat", "Add", "Sub", "Mul", "Div")
    if node is None or not depth:
        return None
    if node.kind == "ConstantOfShape":
        fill = node["value"].array().item()
        return (
            Extent(0, 0, True) if fill == -math.inf else Extent(min(fill, 0), max(fill, 0)) if fill < math.inf else None
        )
    operands = {"Where": node.inputs[1:]}.get(node.kind, node.inputs)
    extents = []
    for operand in operands[:1] if node.kind in (*_MOVING, "Trilu") else operands:
        if (found := extent(operand, depth - len(operands) if node.kind not in _MOVING else depth - 1)) is None:
            return None
        extents.append(found)
    return _combined(node, extents)


def _combined(node: Node, extents: list[Extent]) -> Extent | None:
    """Every Extent includes 0, which Trilu relies on."""
    lows, highs, flags = zip(*extents, strict=True)
    left, right = extents[0], extents[-1]
    match node.kind:
        case "Add":
            return Extent(sum(lows), sum(highs), any(flags))
        case "Sub":
            return None if right.infinite else Extent(left.low - right.high, left.high - right.low, left.infinite)
        case "Mul":
            corners = [a * b for a in left[:2] for b in right[:2]]
            return None if any(flags) else Extent(min(corners), max(corners))
        case "Div":
            divisor = node.inputs[1].scalar
            return (
                Extent(left.low / divisor, left.high / divisor, left.infinite)
                if divisor and divisor > 0 and not right.infinite
                else None
            )
        case "Cast" if node.inputs[0].dtype in dtypes.FLOATS and left.low < lowest_finite(node.output.dtype):
            return left._replace(infinite=True)
    return Extent(min(lows), max(highs), any(flags))


def _ramp(value: Value, axis: int, length: Dim) -> bool:
    """Whether the value counts 0, 1, ... along this axis from the back, and has no other size but 1."""
    shape = value.shape
    if len(shape) < -axis or not surely_equal(shape[axis], length):
        return False
    if any(size != 1 for at, size in enumerate(shape, -len(shape)) if at != axis):
        return False
    while reshaping := value.made_by(*RESHAPES):
        value = reshaping.inputs[0]
    counter = value.made_by("Range")
    return counter is not None and counter.inputs[0].scalar == 0 and counter.inputs[2].scalar == 1


def _is_causal(condition: Value, keeps: bool, queries: Dim, keys: Dim) -> bool:
    """Whether the condition equals `keeps` just where a key's position is at most the query's."""
    if condition.shape[-2:] != (queries, keys):
        return False
    if (const := condition.const) is not None:
        array = condition.array if const.size <= _LARGEST_CONSTANT else None
        return array is not None and bool(
            (array.astype(bool) == (np.tri(*const.shape[-2:], dtype=bool) == keeps)).all()
        )
    node = condition.producer
    match node and node.kind:
        case "Not" if node:
            return _is_causal(node.inputs[0], not keeps, queries, keys)
        case "Cast" if node and condition.dtype == dtypes.BOOL:
            return _is_causal(node.inputs[0], keeps, queries, keys)
        case "Unsqueeze" | "Expand" if node:
            return _is_causal(node.inputs[0], keeps, queries, keys)
        case "Trilu" if node:
            filled, offset = node.inputs[0].made_by("ConstantOfShape"), node.input(1)
            diagonal = (node.attrs.get("upper", 1), offset.scalar if offset else 0)
            return bool(filled and filled["value"].array().item()) and diagonal == ((0, 0) if keeps else (1, 1))
        case "LessOrEqual" | "GreaterOrEqual" | "Less" | "Greater" if node:
            for key, query in both_orders(node):
                key_is_less = node.kind.startswith("Less") == (key is node.inputs[0])
                if (
                    node.kind.endswith("Equal") == key_is_less == keeps
                    and _ramp(key, -1, keys)
                    and _ramp(query, -2, queries)
                ):
                    return True
    return False


def _choice(term: Value) -> tuple[Value, bool, float] | None:
    """For where(c, 0, fill) or where(c, fill, 0): c, its value where the result is 0, and the fill."""
    node = term.made_by("Where")
    if node is None or node.inputs[0].shape != term.shape:
        return None
    then, otherwise = node.inputs[1].scalar, node.inputs[2].scalar
    if None in (then, otherwise) or (then == 0) == (otherwise == 0):
        return None
    return node.inputs[0], then == 0, then + otherwise


def is_causal(term: Value, queries: Dim, keys: Dim) -> bool:
    """Whether the term rules out each query's later keys, and does nothing else."""
    if (const := term.const) is not None and const.shape[-2:] == (queries, keys) and const.size <= _LARGEST_CONSTANT:
        array = term.array
        return array is not None and bool(np.where(np.tri(*const.shape[-2:]), array == 0, widened(array) < -HUGE).all())
    choice = _choice(term)
    return choice is not None and choice[2] < -HUGE and _is_causal(*choice[:2], queries, keys)


def _above_lowest(build: Rewrite, mask: Value) -> Value:
    """The mask, smaller in size by one unit of precision at most."""
    shrink = 1 - float(np.finfo(dtypes.to_numpy(mask.dtype)).epsneg)

    def shrunk(value: Value) -> Value:
        return value if value.scalar == 0 else build.Mul(value, build.constant(shrink, value.dtype))

    if choice := mask.made_by("Where"):
        condition, *branches = choice.inputs
        if all(branch.const is not None for branch in branches):
            return build.Where(condition, *map(shrunk, branches))
        if (
            sum(found is None or found.low < -HUGE for found in map(extent, branches)) == 1
            and mask.dtype == dtypes.FLOAT
        ):
            return build.Where(
                condition, *(shrunk(b) if (e := extent(b)) is None or e.low < -HUGE else b for b in branches)
            )
    return shrunk(mask)


def attention_mask(build: Rewrite, terms: Sequence[Value], scores: Shape, guarded: bool, *near: Value) -> Value | None:
    """The operand that stands for the sum of these terms. `guarded` says that the source turns NaN weights to 0."""
    mask = reduce(build.Add, terms)
    found = extent(mask)
    if guarded and found is None:
        return None
    if guarded and (choice := _choice(mask)) and choice[1:] == (True, -math.inf):
        mask = choice[0]
    else:
        if found is None or found.low <= lowest_finite(mask.dtype):
            mask = _above_lowest(build, mask)
        if not guarded and (found is None or found.infinite) and not _has_open_rows(mask):
            best = build.ReduceMax(mask, [mask.rank - 1] if mask.rank else None)
            mask = build.Add(mask, build.Sub(best, best))  # NaN in a row of minus infinity
    if mask.rank >= 2 and all(map(surely_equal, mask.shape[-2:], scores[-2:])):
        return mask
    target = formula(build, scores[-2:], *near)  # onnxruntime broadcasts only the batch and the heads
    return target and build.Expand(mask, target)


def _has_open_rows(mask: Value) -> bool:
    array = mask.array if mask.rank and mask.const and mask.const.size <= _LARGEST_CONSTANT else None
    return array is not None and bool((array > -np.inf).any(-1).all())
