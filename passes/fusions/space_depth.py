"""SpaceToDepth and DepthToSpace."""

from __future__ import annotations

import math

import numpy as np

from mo.ir import Node, Shape, Value, Values
from mo.ir.op import find_op
from mo.ir.tensor import elementwise
from mo.ops.common import same_shape
from mo.ops.movement import permutation
from mo.ops.slice import Slice
from mo.ops.space_depth import BlockShuffle
from mo.passes.common.formulas import reshape
from mo.rewriting.rule import Rewrite, Stage, rule
from mo.symbolic import ceil_div, surely_at_least, surely_equal, surely_nonzero


def _divides(op: BlockShuffle, shape: Shape, block: int) -> bool:
    """Whether whole blocks are certain. The Reshape shows that, unless another size is 0."""
    remainders = [size % block for size in shape[2:]] if op.kind == "SpaceToDepth" else [shape[1] % block**2]
    return all(surely_equal(remainder, 0) for remainder in remainders) or all(map(surely_nonzero, shape))


@rule("Transpose", stage=Stage.FUSE, exact=True)
def fuse_block_shuffle(node: Node, build: Rewrite) -> Values:
    """reshape(transpose(reshape(x))) = space_to_depth(x) or depth_to_space(x), where the six axes are theirs."""
    blocks, after = node.inputs[0], node.output.only_user
    before = blocks.made_only_for("Reshape")
    if not (before and after and after.kind == "Reshape" and blocks.rank == 6 and before.inputs[0].rank == 4):
        return None
    x = before.inputs[0]
    for op in map(find_op, ("SpaceToDepth", "DepthToSpace")):
        if not isinstance(op, BlockShuffle):  # an extension's
            continue
        for mode, perm in op.perms.items():
            block = blocks.shape[3 if op.kind == "SpaceToDepth" else 2]
            if perm != tuple(permutation(node)) or not isinstance(block, int) or block < 2:
                continue
            if same_shape(op.split(x.shape, block, mode), blocks.shape) and _divides(op, x.shape, block):
                shuffled = build.node(op, [x], {"blocksize": block, "mode": mode}).output
                if result := reshape(build, shuffled, after.output.shape, after.inputs[1]):
                    build.replace(after.output, result)
                return None
    return None


def _phase(value: Value, x: Value, block: int) -> int | None:
    """i * block + j, where the value is x[:, :, i::block, j::block]."""
    node = value.producer
    spans = node.op.spans(node) if node and isinstance(node.op, Slice) and node.inputs[0] is x else None
    if not spans or spans.keys() != {2, 3}:
        return None
    phase = 0
    for axis in (2, 3):
        start, length, step = spans[axis]
        if not isinstance(start, int) or start >= block or step != block:
            return None
        if not surely_equal(length, ceil_div(x.shape[axis] - start, block)):
            return None
        phase = phase * block + start
    return phase


@rule("Concat", stage=Stage.FUSE)
def fuse_strided_slices(node: Node, build: Rewrite) -> Values:
    """concat(x[:, :, i::b, j::b] for i, j) = space_to_depth(x); a Conv's weights can make up for another order."""
    block, first = math.isqrt(len(node.inputs)), node.inputs[0].made_by("Slice")
    if not first or block < 2 or node.output.rank != 4 or node["axis"] % 4 != 1:
        return None
    x = first.inputs[0]
    phases = [phase for part in node.inputs if (phase := _phase(part, x, block)) is not None]
    if len(phases) < len(node.inputs) or sorted(phases) != list(range(block**2)):
        return None
    # Parts that are not empty can only be joined if they have one size, so that the blocks are whole.
    joined = all(map(surely_nonzero, x.shape)) and all(surely_at_least(size, block) for size in x.shape[2:])
    if not joined and not all(surely_equal(size % block, 0) for size in x.shape[2:]):
        return None
    if phases == sorted(phases):
        return build.SpaceToDepth(x, blocksize=block)
    conv = node.output.only_user
    if conv and conv.kind == "Conv" and conv["group"] == 1 and conv.inputs[1].only_user and (w := conv.inputs[1].const):
        order = np.arange(w.shape[1]).reshape(block**2, -1)[np.argsort(phases)].ravel()
        weights = elementwise(lambda rows: rows[:, order], w)
        build.replace(
            conv.output, build.like(conv, [build.SpaceToDepth(x, blocksize=block), weights, *conv.inputs[2:]]).output
        )
    return None
