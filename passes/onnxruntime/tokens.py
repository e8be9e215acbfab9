"""A classifier reads one token of its last layer, so that layer need not compute the others."""

from __future__ import annotations

from mo.ir import Node, Values
from mo.ir.axes import lanes_of
from mo.ops.elementwise import Elementwise
from mo.passes.common.slicing import Cut, piece_of, sliced
from mo.rewriting.rule import Rewrite, Stage, rule
from mo.symbolic import surely_equal

_BY_TOKEN = ("MatMul", "LayerNormalization", "RMSNormalization")


@rule("Gather", "Slice", stage=Stage.MERGE, needs="onnxruntime")
def only_the_token_read(node: Node, build: Rewrite) -> Values:
    """f(x, y)[:, i] = f(x[:, i], y[:, i]), where f treats each token of [batch, tokens, features] by itself."""
    whole, maker = node.inputs[0], node.inputs[0].producer
    if not maker or not (maker.kind in _BY_TOKEN or isinstance(maker.op, Elementwise)) or len(maker.outputs) > 1:
        return None
    if any(operand.made_by("Cast") for operand in maker.inputs):
        return None  # onnxruntime fuses an integer product with its Cast and its scale
    piece = piece_of(node.output) if whole.only_user and whole.rank == 3 and whole.shape[1] != 1 else None
    if not piece or (piece.axis, piece.length) != (1, 1):
        return None
    index = piece.start if isinstance(piece.start, int) else piece.start - whole.shape[1]
    lane = next((lane for lane in lanes_of(maker) if lane.outputs[0] == 1), None)
    if lane is None or not isinstance(index, int):
        return None
    inputs = list(maker.inputs)
    for position, axis in lane.inputs.items():
        operand = inputs[position]
        if -axis <= operand.rank and operand.shape[axis] != 1:
            is_whole = surely_equal(operand.shape[axis], whole.shape[1])
            if not (token := is_whole and sliced(build, operand, {axis % operand.rank: Cut.at(index)})):
                return None
            inputs[position] = token
    result = build.like(maker, inputs).output
    return build.Squeeze(result, [1]) if piece.drops_axis else result
