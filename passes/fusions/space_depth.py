"""SpaceToDepth and DepthToSpace."""

from __future__ import annotations

from mo.info import Shape
from mo.node import Node
from mo.op import Values, find_op
from mo.ops.movement import permutation
from mo.ops.space_depth import BlockShuffle
from mo.passes.shapes.formulas import reshape
from mo.rule import Rewrite, Stage, rule
from mo.symbolic import surely_equal, surely_nonzero


def _divides(op: BlockShuffle, shape: Shape, block: int) -> bool:
    """Whether whole blocks are certain. The Reshape shows that, unless another size is 0."""
    remainders = [size % block for size in shape[2:]] if op.kind == "SpaceToDepth" else [shape[1] % block**2]
    return all(surely_equal(remainder, 0) for remainder in remainders) or all(map(surely_nonzero, shape))


@rule("Transpose", stage=Stage.FUSE)
def fuse_block_shuffle(node: Node, build: Rewrite) -> Values:
    """reshape(transpose(reshape(x))) = space_to_depth(x) or depth_to_space(x), where the six axes are theirs."""
    blocks, after = node.inputs[0], node.output.only_user
    before = blocks.made_only_for("Reshape")
    if not (before and after and after.kind == "Reshape" and blocks.rank == 6 and before.inputs[0].rank == 4):
        return None
    x = before.inputs[0]
    for op in map(find_op, ("SpaceToDepth", "DepthToSpace")):
        assert isinstance(op, BlockShuffle)
        for mode, perm in op.perms.items():
            block = blocks.shape[3 if op.kind == "SpaceToDepth" else 2]
            if perm != tuple(permutation(node)) or not isinstance(block, int) or block < 2:
                continue
            if all(map(surely_equal, op.split(x.shape, block, mode), blocks.shape)) and _divides(op, x.shape, block):
                shuffled = build.node(op, [x], {"blocksize": block, "mode": mode}).output
                if result := reshape(build, shuffled, after.output.shape, after.inputs[1]):
                    build.replace(after.output, result)
                return None
    return None
