"""Makes an Attention node of softmax(q @ k.T * scale + mask) @ v. The rules in heads.py then widen it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from mo import dtypes
from mo.info import Shape
from mo.node import Node, Value
from mo.op import Values
from mo.ops.activation import SINGLE_AND_HALF
from mo.ops.movement import permutation
from mo.ops.reduce import Normalized
from mo.passes.fusions.algebra import can_make, private_source, sources
from mo.passes.fusions.masks import HUGE, attention_mask, extent, is_causal
from mo.passes.shapes.formulas import reshape
from mo.passes.shapes.reshapes import RESHAPES
from mo.rule import Rewrite, Stage, rule
from mo.symbolic import product, surely_equal, surely_nonzero

_LONGEST_CHAIN = 8
_MOST_TRACED = 200
_TRACED = (
    *RESHAPES,
    *("Transpose", "Expand", "Tile", "Split", "Unbind", "Slice", "Gather", "Concat"),
    *("Cast", "Neg", "Add", "Sub", "Mul", "Cos", "Sin", "RotaryEmbedding"),
)


@dataclass
class Scores:
    """How the input of a Softmax comes from the product of queries and keys."""

    product: Node
    scale: float = 1
    softcap: float | None = None
    steps: list[Node] = field(default_factory=list)  # each Add and Where, and which input holds the scores
    positions: list[int] = field(default_factory=list)

    def masks(self) -> list[tuple[Node, Value]]:
        """Each step with what it adds, or with what it fills in."""
        pairs = zip(self.steps, self.positions, strict=True)
        return [(step, step.inputs[(1 if step.kind == "Add" else 3) - position]) for step, position in pairs]


def _same(left: Shape, right: Shape) -> bool:
    return len(left) == len(right) and all(map(surely_equal, left, right))


def _regroups(node: Node) -> bool:
    """Whether it only reshapes the axes before the last two."""
    return node.kind in RESHAPES and node.output.rank > 2 and _same(node.inputs[0].shape[-2:], node.output.shape[-2:])


def _widens(node: Node) -> bool:
    return node.kind == "Cast" and (node.inputs[0].dtype, node.output.dtype) == (dtypes.FLOAT16, dtypes.FLOAT)


def _is_product(node: Node) -> bool:
    if node.kind == "Einsum":
        operands, _, result = node["equation"].replace(" ", "").partition("->")
        left, _, right = operands.partition(",")
        plain = result.isalpha() and left[-1:].isalpha() and len(set(result + left[-1])) == len(result) + 1
        return plain and (left, right) == (result[:-1] + left[-1], result[:-2] + result[-1] + left[-1])
    return node.kind == "MatMul" and node.inputs[0].rank == node.inputs[1].rank


def _scores(value: Value, depth: int = _LONGEST_CHAIN) -> Scores | None:
    line = private_source(value)
    node = line.value.producer if line.value.only_user and depth else None
    if node is None:
        return None
    found = None
    if _is_product(node):
        found = Scores(node)
    elif _regroups(node) or _widens(node):
        found = _scores(node.inputs[0], depth - 1)
    elif node.kind == "Tanh" and line.slope > 0 and (found := _scores(node.inputs[0], depth - 1)):
        return None if found.steps or found.softcap else Scores(found.product, found.scale * line.slope, line.slope)
    elif node.kind in ("Add", "Where"):
        for position in (0, 1) if node.kind == "Add" else (1, 2):
            operand = node.inputs[position]
            if _same(operand.shape, node.output.shape) and (found := _scores(operand, depth - 1)):
                found.steps.append(node)
                found.positions.append(position)
                break
    if found is None or (line.slope != 1 and (found.steps or found.softcap)):
        return None
    found.scale *= line.slope
    return found


def _origins(value: Value) -> set[Value] | None:
    """The tensors whose NaNs and infinities reach this one, looking back as far as its projection."""
    found, seen, pending = set(), {value}, [value]
    while pending and len(seen) < _MOST_TRACED:
        value = pending.pop()
        node = value.producer
        if value.const is not None or value.dtype not in dtypes.FLOATS:
            continue
        if node and node.kind in ("MatMul", "Gemm") and node.inputs[1].const is not None:
            found.add(node.inputs[0])
        elif node and (node.kind in _TRACED or (node.kind == "Div" and len(sources(value)) > 1)):
            pending += (operand for operand in node.inputs if operand not in seen)
            seen.update(node.inputs)
        else:
            found.add(value)
    return None if pending else found


def _values_share_nans(scores: Scores, values: Value) -> bool:
    """Whether a NaN score implies NaN values, as in self-attention. Hiding the score then changes nothing."""
    *others, of_values = map(_origins, [*scores.product.inputs, values])
    return of_values is not None and all(origins is not None and origins <= of_values for origins in others)


def _nan_guard(weights: Value) -> Node | None:
    """The Where of where(isnan(weights), 0, weights)."""
    for test, choice in (weights.users, weights.users[::-1]) if len(weights.uses) == len(weights.users) == 2 else ():
        if test.kind == "IsNaN" and choice.kind == "Where" and test.output.only_user is choice:
            condition, zero, kept = choice.inputs
            if (
                condition is test.output
                and kept is weights
                and zero.scalar == 0
                and choice.output.shape == weights.shape
            ):
                return choice if choice.graph is weights.graph else None
    return None


def _weighted_sum(weights: Value) -> Node | None:
    """The MatMul that the weights go to."""
    while (user := weights.only_user) and user.inputs[0] is weights:
        if user.kind == "MatMul":
            return user if user.inputs[1] is not weights and user.inputs[1].rank == weights.rank else None
        if not (_regroups(user) or (user.kind == "Cast" and user.output.dtype in SINGLE_AND_HALF)):
            break
        weights = user.output
    return None


def _along_keys(softmax: Node) -> bool:
    assert isinstance(softmax.op, Normalized)
    rank = softmax.output.rank
    return rank > 2 and softmax.op.spanned_axes(softmax) == [rank - 1]


def _is_mask_fill(step: Node, operand: Value) -> bool:
    """Choosing a huge constant in place of a score equals adding it."""
    return step.kind == "Add" or (operand.scalar is not None and operand.scalar < -HUGE)


@rule("Softmax", stage=Stage.FUSE)
def needless_nan_guard(node: Node, build: Rewrite) -> None:
    """where(isnan(p), 0, p) @ v = p @ v, for the weights p of self-attention under a finite mask."""
    guard = _nan_guard(node.output)
    total = guard and _along_keys(node) and _weighted_sum(guard.output)
    scores = total and _scores(node.inputs[0])
    if guard and total and scores and _values_share_nans(scores, total.inputs[1]):
        extents = [extent(operand) for _, operand in scores.masks()]
        if all(found and not found.infinite for found in extents):
            # Two masks of the lowest finite number add up to minus infinity.
            if sum(found.low for found in extents if found) >= np.finfo(
                dtypes.to_numpy(node.inputs[0].dtype)
            ).min.item() * (1 + 1e-9):
                build.replace(guard.output, node.output)


def _leading_shape(scores: Scores, total: Node) -> Shape | None:
    """The batch and the heads, wherever the source shows them apart."""
    query, _ = scores.product.inputs
    before = [node.inputs[0] for node in [query.producer] if node and _regroups(node)]
    for value in (*(step.output for step in scores.steps[::-1]), scores.product.output, total.output, *before):
        if value.rank == 4:
            return value.shape[:2]
    return (total.output.shape[0], 1) if total.output.rank == 3 else None


def _regrouped(build: Rewrite, x: Value, own: Shape, leading: Shape, near: list[Value]) -> Value | None:
    """`x`, which broadcasts against the leading axes `own`, as it broadcasts against `leading`."""
    if _same(own, leading) or (x.rank <= 4 and all(size == 1 for size in x.shape[:-2])):
        return x
    if x.rank > 2 and surely_equal(product(x.shape[:-2]), product(leading)):
        return reshape(build, x, (*leading, *x.shape[-2:]), *near)
    return None


def _keys(build: Rewrite, operand: Value) -> Value:
    """The second operand of the product with its last two axes swapped."""
    outer = operand.producer
    swap = outer.inputs[0].made_by("Transpose") if outer and _regroups(outer) else None
    if (
        outer
        and swap
        and permutation(swap)[-2:] == (swap.output.rank - 1, swap.output.rank - 2)
        and list(permutation(swap)[:-2]) == list(range(swap.output.rank - 2))
    ):
        *leading, size, length = operand.shape
        if keys := reshape(build, swap.inputs[0], (*leading, length, size), operand, *outer.inputs[1:]):
            return keys
    rank = operand.rank
    return build.Transpose(operand, perm=[*range(rank - 2), rank - 1, rank - 2])


def _terms(build: Rewrite, scores: Scores, leading: Shape, near: list[Value]) -> list[Value] | None:
    """What the masks add to the scores."""
    terms: list[Value] = []
    for (step, operand), position in zip(scores.masks(), scores.positions, strict=True):
        term = _regrouped(
            build, operand if step.kind == "Add" else step.inputs[0], step.output.shape[:-2], leading, near
        )
        if term is None:
            return None
        if step.kind == "Where":
            kept = reduce(build.Add, terms) if terms else build.constant(0, operand.dtype)
            fill = build.constant(operand.scalar, operand.dtype)
            terms, term = [], build.Where(term, *((kept, fill) if position == 1 else (fill, kept)))
        terms.append(term)
    return terms


@rule("Softmax", stage=Stage.FUSE)
def fuse_attention(node: Node, build: Rewrite) -> Values:
    """softmax(q @ k.T * scale + mask) @ v = attention(q, k, v, mask)"""
    if not can_make(build, "Attention") or not _along_keys(node):
        return None
    guard = _nan_guard(node.output)
    total = _weighted_sum(guard.output if guard else node.output)
    scores = total and _scores(node.inputs[0])
    if not (total and scores) or not all(_is_mask_fill(*mask) for mask in scores.masks()):
        return None
    value, dtype = total.inputs[1], total.output.dtype
    if scores.product.output.dtype != dtype or any(step.output.dtype != dtype for step in scores.steps):
        return None
    if (guard or any(step.kind == "Where" for step in scores.steps)) and not _values_share_nans(scores, value):
        return None
    (query, query_scale, _, _), (key, key_scale, _, _) = map(private_source, scores.product.inputs)
    scale, leading = scores.scale * query_scale * key_scale, _leading_shape(scores, total)
    # onnxruntime's kernel refuses an empty batch or sequence.
    if leading is None or not all(map(surely_nonzero, (*node.output.shape, query.shape[-1], value.shape[-1]))):
        return None
    if not 1e-30 < scale < 1e30 or not surely_equal(product(total.output.shape[:-2]), product(leading)):
        return None
    near = [node.output, query, key, value, total.output][1:4]
    operands = _operands(
        build, [query, _keys(build, key) if scores.product.kind == "MatMul" else key, value], leading, near
    )
    terms = _terms(build, scores, leading, near)
    if operands is None or terms is None:
        return None
    shape = (*leading, *node.output.shape[-2:])
    others = [term for term in terms if not is_causal(term, *shape[2:])]
    causal = len(others) < len(terms) and all(
        (e := extent(t)) and not e.infinite and e.low > -(HUGE**0.5) and e.high < HUGE**0.5 for t in others
    )
    if terms := others if causal else terms:
        if not (mask := attention_mask(build, terms, shape, guard is not None, *near)):
            return None
        operands.append(mask)
    precision = None if node.output.dtype == dtype else node.output.dtype
    y = build.Attention(
        *operands, scale=float(scale), is_causal=causal or None, softcap=scores.softcap, softmax_precision=precision
    )
    if result := reshape(build, y, total.output.shape, *near):
        build.replace(total.output, result)
    return None


def _operands(build: Rewrite, operands: list[Value], leading: Shape, near: list[Value]) -> list[Value] | None:
    """Queries, keys and values as [batch, heads, sequence, size]. All heads may share the keys and values."""
    result = []
    for operand in operands:
        shared = bool(result) and _same(operand.shape[:-2], (leading[0], 1)) and _same(operands[0].shape[:-2], leading)
        if not shared and not surely_equal(product(operand.shape[:-2]), product(leading)):
            return None
        if not (regrouped := operand if shared else reshape(build, operand, (*leading, *operand.shape[-2:]), *near)):
            return None
        result.append(regrouped)
    return result if _same(result[1].shape[:3], result[2].shape[:3]) else None
