"""Makes an Attention node of softmax(q @ k.T * scale + mask) @ v. The rules in heads.py then widen it."""

from __future__ import annotations

import math
from functools import reduce

from mo.ir import Node, Shape, Value
from mo.ops.common import same_shape
from mo.ops.movement import last_two_swapped, permutation
from mo.passes.common.assumptions import WHO_ASSUMES, finite_scores, never_empty
from mo.passes.common.formulas import reshape
from mo.passes.common.scalar_arithmetic import private_source
from mo.passes.common.value_ranges import extent
from mo.passes.fusions.attention.heads import is_plain_scale
from mo.passes.fusions.attention.masks import HUGE, attention_mask, without_causal
from mo.passes.fusions.attention.nan_guards import guarded, values_are_never_infinite, values_share_nans
from mo.passes.fusions.attention.scores import Pattern, attention_around, regroups
from mo.rewriting.rule import Rewrite, Stage, rule
from mo.symbolic import product, surely_equal


def _untransposed(build: Rewrite, keys: Value) -> Value:
    """Exporters may merge the batch with the heads just to transpose the keys."""
    outer = keys.producer
    swap = outer.inputs[0].made_by("Transpose") if regroups(outer) else None
    if outer and swap and permutation(swap) == last_two_swapped(range(swap.output.rank)):
        shape = [keys.shape[axis] for axis in last_two_swapped(range(keys.rank))]
        if result := reshape(build, swap.inputs[0], shape, keys, *outer.inputs[1:]):
            return result
    return build.Transpose(keys, perm=last_two_swapped(range(keys.rank)))


def _regrouped(build: Rewrite, x: Value, leading: Shape, *near: Value) -> Value | None:
    """`x` with these axes before its last two, if it has a matrix for each batch entry and head."""
    complete = x.rank > 2 and surely_equal(product(x.shape[:-2]), product(leading))
    return reshape(build, x, (*leading, *x.shape[-2:]), *near) if complete else None


def _operands(build: Rewrite, leading: Shape, *given: Value) -> list[Value] | None:
    """Queries, keys and values as [batch, heads, sequence, size]. All heads may share the keys and values."""
    if same_shape(given[0].shape[:-2], leading) and all(same_shape(x.shape[:-2], (leading[0], 1)) for x in given[1:]):
        return list(given)
    operands = [operand for x in given if (operand := _regrouped(build, x, leading, *given))]
    return operands if len(operands) == len(given) else None


def _is_like_adding(build: Rewrite, pattern: Pattern, fill: float) -> bool:
    """Whether to put `fill` in place of a score is to add it, even though that hides a score that is not finite."""
    if fill >= -HUGE:
        build.decline("its mask replaces scores, and by a number too near 0 to be added instead")
        return False
    if values_share_nans(pattern) and (fill == -math.inf or values_are_never_infinite(pattern)):
        return True
    if not (assumed := finite_scores(build)):
        build.decline(f"its mask hides a score that is not finite, and Attention would not; {WHO_ASSUMES}", hint=True)
    return assumed


def _terms(build: Rewrite, pattern: Pattern, leading: Shape, *near: Value) -> list[Value] | None:
    """What the masks add to the scores."""
    terms: list[Value] = []
    for masking in pattern.scores.maskings:
        node, adds = masking.node, masking.node.kind == "Add"
        term: Value | None = masking.operand if adds else node.inputs[0]
        assert term is not None
        if not same_shape(node.output.shape[:-2], leading) and (term.rank > 4 or product(term.shape[:-2]) != 1):
            term = _regrouped(build, term, leading, *near)
        if term is None:
            build.decline("its mask broadcasts over axes that are neither the batch nor the heads")
            return None
        if not adds:
            if not _is_like_adding(build, pattern, masking.operand.scalar or 0):
                return None
            kept = reduce(build.Add, terms) if terms else build.constant(0, node.output.dtype)
            branches = (kept, build.constant(masking.operand.scalar, node.output.dtype))
            terms, term = [], build.Where(term, *(branches if masking.position == 1 else branches[::-1]))
        terms.append(term)
    return terms


def _obstacle(build: Rewrite, pattern: Pattern, leading: Shape) -> str | None:
    scores, result = pattern.scores, pattern.total.output
    typed = [scores.product, *(masking.node for masking in scores.maskings)]
    if not build.can_make("Attention"):
        return f"the target has no Attention at opset {build.opset}; it came with opset 23"
    if any(node.output.dtype != result.dtype for node in typed + [pattern.softmax] * pattern.shows_weights):
        return "its products, masks and outputs differ in their element types"
    if not surely_equal(product(result.shape[:-2]), product(leading)):
        return "its values broadcast over the batch or the heads of the weights"
    return None


@rule("Softmax", stage=Stage.FUSE)
def fuse_attention(node: Node, build: Rewrite) -> None:
    """softmax(q @ k.T * scale + mask) @ v = attention(q, k, v, mask)"""
    if not (pattern := attention_around(node, build)):
        return
    if not (leading := pattern.batch_and_heads()):
        build.decline("it has more axes than a batch and heads")
        return
    if why := _obstacle(build, pattern, leading):
        build.decline(why)
        return
    scores, result = pattern.scores, pattern.total.output
    if not never_empty(build, *leading, *node.output.shape[-2:], scores.product.inputs[0].shape[-1], result.shape[-1]):
        return
    query, key = map(private_source, scores.product.inputs)
    scale, rows = scores.scale * query.slope * key.slope, node.output.shape[-2:]
    near = (
        query.value,
        _untransposed(build, key.value) if scores.product.kind == "MatMul" else key.value,
        pattern.values,
    )
    if not is_plain_scale(scale):
        build.decline(f"its scale is {scale:g}, and onnxruntime takes only a positive one")
        return
    if (operands := _operands(build, leading, *near)) is None:
        build.decline("its queries, keys and values do not provably have the same batch and heads")
        return
    if (terms := _terms(build, pattern, leading, *near)) is None:
        return
    needs_guard = pattern.guard and not (all(map(extent, terms)) and values_share_nans(pattern))
    others = without_causal(terms, *rows)
    if terms := terms if others is None else others:
        if not (mask := attention_mask(build, terms, rows, pattern.guard is not None, *near)):
            build.decline("the sizes to which its mask must be expanded cannot be computed")
            return
        operands.append(mask)
    attrs = {
        "scale": float(scale),
        "is_causal": None if others is None else 1,
        "softcap": scores.softcap,
        "softmax_precision": None if node.output.dtype == result.dtype else node.output.dtype,
        "qk_matmul_output_mode": 3 if pattern.shows_weights else None,
    }
    y, *extras = build.node("Attention", operands, attrs, outputs=4 if pattern.shows_weights else 1).outputs
    exact = guarded(build, y, operands[2], result) if needs_guard and not finite_scores(build) else y
    if regrouped := exact and reshape(build, exact, result.shape, *near):
        if extras:
            present_key, present_value, weights = extras
            present_key.name = present_value.name = ""
            if not (shown := reshape(build, weights, node.output.shape, *near)):
                return
            build.replace(node.output, shown)
        build.replace(result, regrouped)
    return
