"""Attention in its plain form: separate heads, one of keys for each of queries, no cache, and a mask or causality."""

from __future__ import annotations

from mo.formats.openvino.writing.tables import lowering
from mo.ir import Builder, Node, Values
from mo.ops.attention import SWAP_HEADS, merge_heads, repeat_heads, score_bias, split_heads
from mo.symbolic import surely_equal


@lowering("Attention")
def plain_attention(node: Node, build: Builder) -> Values:
    query, key, value = node.inputs[:3]
    merged, shares = query.rank == 3, query.rank == 4 and 1 != key.shape[1] != query.shape[1]
    windowed = max(node["left_window_size"], node["right_window_size"]) >= 0
    positional = windowed or (node["is_causal"] and len(node.inputs) > 3) or node.input(6)
    is_plain = not (merged or positional or len(node.inputs) > 4 or len(node.outputs) > 1 or shares)
    if is_plain or any(scores.uses for scores in node.outputs[3:]):
        return None
    if merged:
        counts = node["q_num_heads"], node["kv_num_heads"], node["kv_num_heads"]
        parts = (split_heads(build, x, heads) for x, heads in zip(node.inputs, counts, strict=False))
        query, key, value = (build.Transpose(x, perm=SWAP_HEADS) for x in parts)
    if (past_key := node.input(4)) and (past_value := node.input(5)):
        key, value = build.Concat(past_key, key, axis=2), build.Concat(past_value, value, axis=2)
    operands = [query, repeat_heads(build, key, query), repeat_heads(build, value, query)]
    if not all(x.shape[1] == 1 or surely_equal(x.shape[1], query.shape[1]) for x in operands):
        return None
    attrs = {name: node[name] for name in ("scale", "softcap", "softmax_precision")}
    mask = score_bias(node, build, query, key) if positional else node.input(3)
    plain = build.node(node.op, [*operands, mask], attrs | {"is_causal": node["is_causal"] and not positional})
    plain.opset = node.opset  # which says whether the mask may be short
    return [merge_heads(build, build.Transpose(plain.output, perm=SWAP_HEADS)) if merged else plain.output, key, value]
