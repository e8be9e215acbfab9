"""Says what is added to the scores in a way that the Attention operator treats alike.

Softmax gives NaN for a row of minus infinity, and equal weights for a row of the lowest finite number.
Attention gives zeros for the first, and in onnxruntime for the second too.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from mo.ir import Node, Shape, Value, dtypes
from mo.ops.attention import lowest_finite
from mo.ops.common import same_shape
from mo.passes.common.formulas import formula
from mo.passes.common.kinds import RESHAPES
from mo.passes.common.value_ranges import extent, modest_array
from mo.rewriting.rule import Rewrite
from mo.symbolic import Dim, surely_equal

HUGE = 1e35  # adding a score or a modest bias to this changes nothing
_MODEST = 1e15  # far below a unit of precision of HUGE


class Choice(NamedTuple):
    """A term that is 0 where the condition equals `keeps`, and `fill` elsewhere."""

    condition: Value
    keeps: bool
    fill: float


def _choice(term: Value) -> Choice | None:
    node = term.made_by("Where")
    if node is None or node.inputs[0].shape != term.shape:
        return None
    then, otherwise = node.inputs[1].scalar, node.inputs[2].scalar
    if None in (then, otherwise) or (then == 0) == (otherwise == 0):
        return None
    return Choice(node.inputs[0], then == 0, then + otherwise)


def _is_modest(term: Value) -> bool:
    found = extent(term)
    return found is not None and not found.infinite and max(-found.low, found.high) < _MODEST


def _counts_along(value: Value, axis: int, length: Dim) -> bool:
    """Whether the value is 0, 1, ... along this axis from the back, and has no other size but 1."""
    if value.shape != (*[1] * (value.rank + axis), length, *[1] * (-1 - axis)):
        return False
    while reshaping := value.made_by(*RESHAPES):
        value = reshaping.inputs[0]
    counter = value.made_by("Range")
    return counter is not None and counter.inputs[0].scalar == 0 and counter.inputs[2].scalar == 1


def _compares_positions(node: Node, keeps: bool, length: Dim) -> bool:
    """key <= query if `keeps`, else key > query."""
    return any(
        node.kind.endswith("Equal") == keeps == (node.kind.startswith("Less") == (key is node.inputs[0]))
        and _counts_along(key, -1, length)
        and _counts_along(query, -2, length)
        for key, query in node.both_orders()
    )


def _is_triangle(condition: Value, keeps: bool, length: Dim) -> bool:
    """Whether the condition equals `keeps` on and below the diagonal, and nowhere else."""
    if condition.shape[-2:] != (length, length):
        return False
    if (array := modest_array(condition)) is not None:
        return bool((array.astype(bool) == (np.tri(array.shape[-1], dtype=bool) == keeps)).all())
    if node := condition.made_by("Not", "Unsqueeze", "Expand", "Cast"):
        faithful = node.kind != "Cast" or condition.dtype == dtypes.BOOL
        return faithful and _is_triangle(node.inputs[0], keeps != (node.kind == "Not"), length)
    if node := condition.made_by("Trilu"):
        filled, offset = node.inputs[0].made_by("ConstantOfShape"), node.input(1)
        diagonal = (node["upper"], offset.scalar if offset else 0)
        return bool(filled and filled["value"].array().item()) and diagonal == ((0, 0) if keeps else (1, 1))
    node = condition.made_by("Less", "LessOrEqual", "Greater", "GreaterOrEqual")
    return node is not None and _compares_positions(node, keeps, length)


def _is_causal(term: Value, length: Dim) -> bool:
    if term.shape[-2:] == (length, length) and (array := modest_array(term)) is not None:
        return bool(np.where(np.tri(array.shape[-1]), array == 0, array < -HUGE).all())
    choice = _choice(term)
    return choice is not None and choice.fill < -HUGE and _is_triangle(choice.condition, choice.keeps, length)


def without_causal(terms: Sequence[Value], queries: Dim, keys: Dim) -> list[Value] | None:
    """The other terms, if `is_causal` can stand for one. None of them may rival it."""
    others = [term for term in terms if not (surely_equal(queries, keys) and _is_causal(term, keys))]
    return others if len(others) < len(terms) and all(map(_is_modest, others)) else None


def _shrunk(build: Rewrite, term: Value) -> Value:
    """Smaller in size by one unit of precision at most."""
    shrink = 1 - float(np.finfo(dtypes.to_numpy(term.dtype)).epsneg)
    if (choice := term.made_by("Where")) and all(branch.const for branch in choice.inputs[1:]):
        return build.Where(choice.inputs[0], *(_shrunk(build, branch) for branch in choice.inputs[1:]))
    return build.Mul(term, build.constant(shrink, term.dtype))


def _sum_above_lowest(build: Rewrite, terms: Sequence[Value]) -> Value:
    total = reduce(build.Add, terms)
    if (found := extent(total)) and found.low > lowest_finite(total.dtype):
        return total
    large = [term for term in terms if not _is_modest(term)]
    if len(large) == 1 and total.dtype == dtypes.FLOAT:
        return reduce(build.Add, [_shrunk(build, term) if term in large else term for term in terms])
    return _shrunk(build, total)


def _may_close_a_row(mask: Value) -> bool:
    if mask.rank and (array := modest_array(mask)) is not None:
        return not (array > -np.inf).any(-1).all()
    return (found := extent(mask)) is None or found.infinite


def attention_mask(build: Rewrite, terms: Sequence[Value], rows: Shape, guarded: bool, *near: Value) -> Value | None:
    """The operand for the sum of these terms. `guarded` says that the source too gives zeros for a closed row."""
    choice = _choice(terms[0]) if len(terms) == 1 and guarded else None
    if choice and choice.keeps and choice.fill == -np.inf:
        mask = choice.condition
    else:
        mask = _sum_above_lowest(build, terms)
        if not guarded and _may_close_a_row(mask):
            best = build.ReduceMax(mask, [mask.rank - 1] if mask.rank else None)
            mask = build.Add(mask, build.Sub(best, best))  # NaN in a closed row
    if same_shape(mask.shape[-2:], rows):
        return mask
    target = formula(build, rows, *near)  # onnxruntime broadcasts only the batch and the heads
    return target and build.Expand(mask, target)
