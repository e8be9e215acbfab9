"""where(isnan(weights), 0, weights) is meant for wholly masked rows, but hides a NaN in the queries or keys too."""

from __future__ import annotations

import numpy as np

from mo.ir import Node, Value, dtypes
from mo.ops.attention import SWAP_HEADS, lowest_finite
from mo.passes.common.formulas import reshape
from mo.passes.common.kinds import RESHAPES
from mo.passes.common.scalar_arithmetic import sources
from mo.passes.common.value_ranges import extent
from mo.passes.fusions.attention.heads import unrepeated
from mo.passes.fusions.attention.scores import Pattern, attention_around
from mo.rewriting.rule import Rewrite, Stage, rule
from mo.symbolic import product, surely_equal

_MOST_TRACED = 200  # values; projections, rotation and a cache take a few dozen
_KEEPING_FINITE = (
    *RESHAPES,
    *("Transpose", "Expand", "Tile", "Split", "Unbind", "Slice", "Gather", "Concat"),
    *("Cast", "Neg", "Add", "Sub", "Mul", "Cos", "Sin", "RotaryEmbedding"),
)


def _projected_from(*values: Value) -> Value | None:
    """The one tensor whose products with weights are all that these values could get a NaN or an infinity from."""
    found, seen, pending = set(), set(values), list(values)
    while pending and len(seen) < _MOST_TRACED:
        value = pending.pop()
        node = value.producer
        if value.const is not None or value.dtype not in dtypes.FLOATS:
            continue
        if node and node.kind in ("MatMul", "Gemm") and all(weights.const for weights in node.inputs[1:]):
            found.add(node.inputs[0])
        elif node and (node.kind in _KEEPING_FINITE or (node.kind == "Div" and len(sources(value)) > 1)):
            pending += (operand for operand in node.inputs if operand not in seen)
            seen.update(node.inputs)
        else:
            return None
    return found.pop() if len(found) == 1 and not pending else None


def values_share_nans(pattern: Pattern) -> bool:
    """Whether a NaN score implies a row of NaN values, as in self-attention. Hiding the score then changes nothing."""
    x, leading = _projected_from(*pattern.scores.product.inputs, pattern.values), pattern.batch_and_heads()
    if x is None or leading is None or _projected_from(pattern.values) is not x:
        return False
    return surely_equal(product(x.shape[:-1]), leading[0] * pattern.values.shape[-2])


def values_are_never_infinite(pattern: Pattern) -> bool:
    """A normalization gives NaN instead, and a finite factor keeps that so."""
    x = _projected_from(pattern.values)
    if x and (masked := x.made_by("Mul")):
        x = next((data for data, mask in masked.both_orders() if (found := extent(mask)) and not found.infinite), None)
    return x is not None and x.made_by("LayerNormalization", "RMSNormalization") is not None


@rule("Softmax", stage=Stage.FUSE, exact=True)
def needless_nan_guard(node: Node, build: Rewrite) -> None:
    """where(isnan(p), 0, p) @ v = p @ v, for the weights p of self-attention under a finite mask."""
    pattern = attention_around(node, build) if len(node.output.uses) == 2 else None
    # In float16, a score plus the lowest finite number may well overflow.
    if not pattern or not pattern.guard or pattern.scores.product.output.dtype != dtypes.FLOAT:
        return
    extents = [extent(masking.operand) for masking in pattern.scores.maskings]
    lowest = sum(found.low if found and not found.infinite else -np.inf for found in extents)
    if lowest >= lowest_finite(dtypes.FLOAT) and node.output.dtype == dtypes.FLOAT and values_share_nans(pattern):
        build.replace(pattern.guard.output, node.output)


def guarded(build: Rewrite, y: Value, values: Value, result: Value) -> Value | None:
    """Attention's `y` as the guard left the source's `result`: where the weights were NaN, 0 @ values."""
    values = unrepeated(build, values) or values
    (batch, heads, length, size), shared = y.shape, values.shape[1]
    if not isinstance(heads, int) or not isinstance(shared, int):
        return None
    sums = build.ReduceSum(values, [2])
    zeros = build.Sub(sums, sums)
    if shared != heads:
        zeros = build.Gather(zeros, np.arange(heads) * shared // heads, axis=1)
    if not any(user.kind == "Transpose" for user in result.users):
        return build.Where(build.IsNaN(y), zeros, y)
    # With the heads merged, the Transposes on both sides cancel.
    merged = reshape(build, build.Transpose(y, perm=SWAP_HEADS), (batch, length, heads * size))
    fill = reshape(build, zeros, (batch, 1, heads * size))
    split = (
        merged and fill and reshape(build, build.Where(build.IsNaN(merged), fill, merged), (batch, length, heads, size))
    )
    return split and build.Transpose(split, perm=SWAP_HEADS)
