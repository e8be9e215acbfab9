"""Keeps Transposes away from the front of spelled-out normalizations.

Runtimes push a Transpose through elementwise nodes and means before they look for patterns, and then find none.
"""

from __future__ import annotations

from itertools import islice

from mo.ir import Node, Shape, Values
from mo.ops.movement import permutation
from mo.passes.common.formulas import reshape_for_free
from mo.rewriting.rule import Rewrite, Stage, rule
from mo.symbolic import product

_MOST_READERS = 4  # a normalization has two, and a residual connection one more
_HIGHEST_RANK = 4  # of a Transpose that every runtime has


@rule("Transpose", stage=Stage.MERGE, exact=True)
def transpose_before_flattening(node: Node, build: Rewrite) -> Values:
    """norm(transpose(flatten(x))) = norm(flatten(transpose(x))), as where an image becomes tokens"""
    flatten = node.inputs[0].made_only_for("Reshape")
    readers = (reader for reader, _ in islice(node.output.uses, _MOST_READERS) if reader.kind == "ReduceMean")
    if flatten is None or not any(map(build.target.keeps, readers)):
        return None
    x = flatten.inputs[0]
    if x.rank > _HIGHEST_RANK or (runs := _joined_axes(x.shape, flatten.output.shape)) is None:
        return None
    turned = build.Transpose(x, perm=[axis for joined in permutation(node) for axis in runs[joined]])
    return reshape_for_free(build, turned, node.output.shape)


def _joined_axes(before: Shape, after: Shape) -> list[range] | None:
    """For each axis after a reshape that only joins axes, those that it joins."""
    runs, start = [], 0
    for size in after:
        stop = next((at for at in range(start + 1, len(before) + 1) if product(before[start:at]) == size), None)
        if stop is None:
            return None
        runs.append(range(start, stop))
        start = stop
    return runs if start == len(before) > len(after) else None
