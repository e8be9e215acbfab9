"""onnxruntime's own attention operators are no faster than the standard's, except on long sequences without a mask."""

from __future__ import annotations

from mo.ir import Node, Values, dtypes
from mo.ops.contrib import MultiHeadAttention
from mo.passes.common.assumptions import finite_scores
from mo.rewriting.rule import Rewrite, Stage, rule
from mo.symbolic import surely_at_least

_LONGEST_SHORT = 511  # keys; beyond this it pays to work in tiles, and never to hold all the scores


@rule("Attention", stage=Stage.FINISH, needs="onnxruntime")
def tiled_attention(node: Node, build: Rewrite) -> Values:
    """attention(q, k, v) = multi_head_attention(q, k, v), unless the keys are known to be few."""
    if len(node.inputs) > 3 or len(node.outputs) > 1 or node["q_num_heads"] != node["kv_num_heads"]:
        return None
    if any(operand.rank != 3 or operand.dtype != dtypes.FLOAT for operand in node.inputs):
        return None
    extras = node.attrs.keys() - {"q_num_heads", "kv_num_heads", "scale"}
    if any(node[name] != node.op.defaults.get(name) for name in extras):
        return None
    if surely_at_least(_LONGEST_SHORT, node.inputs[1].shape[1]) or not finite_scores(build):
        return None
    return build.node(
        MultiHeadAttention, node.inputs, {"num_heads": node["q_num_heads"], "scale": node["scale"]}
    ).output
