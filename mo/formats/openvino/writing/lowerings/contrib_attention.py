"""onnxruntime's operators for transformers, as the standard's Attention and RotaryEmbedding."""

from __future__ import annotations

from collections.abc import Sequence

from mo.formats.openvino.writing.tables import lowering
from mo.ir import Builder, Node, Value, Values, dtypes
from mo.ops.attention import SWAP_HEADS, merge_heads, split_heads
from mo.symbolic import surely_equal


def _count(build: Builder, x: Value, axis: int) -> Value:
    """0, 1, ... for each position along an axis."""
    return build.Range(0, build.Gather(build.Shape(x), axis), 1)


def _padding(node: Node, build: Builder, mask: Value | None, key: Value) -> Value | None:
    """What a mask of ones and zeros, or of lengths, adds to the scores."""
    if mask is None:
        return None
    if mask.rank == 1:
        keeps = build.Less(_count(build, key, 1), build.Unsqueeze(build.Cast(mask, to=dtypes.INT64), [1, 2, 3]))
    else:
        keeps = build.Unsqueeze(build.Greater(mask, build.constant(0, mask.dtype)), [1, 2][: 4 - mask.rank])
    hidden = build.constant(node.attrs.get("mask_filter_value", -10000), key.dtype)
    return build.Where(keeps, build.constant(0, key.dtype), hidden)


def _is_plain_mask(mask: Value | None, query: Value) -> bool:
    """A vector may also hold starts, or sums of lengths."""
    return mask is None or mask.rank in (2, 3) or mask.shape == query.shape[:1]


def _attention(node: Node, build: Builder, parts: Sequence[Value], mask: Value | None, bias: Value | None) -> Value:
    padding = _padding(node, build, mask, parts[1])
    return build.Attention(
        *parts,
        build.Add(padding, bias) if padding and bias else padding or bias,
        q_num_heads=node["num_heads"],
        kv_num_heads=node["num_heads"],
        is_causal=node.attrs.get("unidirectional"),
        scale=node.attrs.get("scale") or None,
    )


@lowering("com.microsoft.Attention")
def projecting_attention(node: Node, build: Builder) -> Values:
    (x, weights), bias, mask = node.inputs[:2], node.input(2), node.input(3)
    cached = node.input(4) or any(present.uses for present in node.outputs[1:])
    if cached or node.attrs.get("do_rotary") or not _is_plain_mask(mask, x):
        return None
    packed = build.Add(build.MatMul(x, weights), bias) if bias else build.MatMul(x, weights)
    parts = build.node("Split", [packed, node.attrs.get("qkv_hidden_sizes") or None], {"axis": 2}, 3).outputs
    return _attention(node, build, parts, mask, node.input(5))


@lowering("com.microsoft.MultiHeadAttention")
def multi_head_attention(node: Node, build: Builder) -> Values:
    parts = [part for part in map(node.input, range(3)) if part and part.rank == 3]
    cached = len(node.inputs) > 6 or any(present.uses for present in node.outputs[1:])
    if len(parts) < 3 or cached or not _is_plain_mask(node.input(4), parts[0]):
        return None
    if node.attrs.get("unidirectional") and not surely_equal(parts[0].shape[1], parts[1].shape[1]):
        return None  # onnxruntime then masks other keys than the standard does
    if bias := node.input(3):
        widths = build.Concat(*(build.Shape(part, start=2) for part in parts), axis=0)
        parts = list(map(build.Add, parts, build.node("Split", [bias, widths], None, 3).outputs))
    return _attention(node, build, parts, node.input(4), node.input(5))


@lowering("com.microsoft.RotaryEmbedding")
def rotary_embedding(node: Node, build: Builder) -> Values:
    x, positions, cos, sin = node.inputs
    if node.attrs.get("is_packed_batching") or node.attrs.get("scale", 1) != 1:
        return None
    if positions.rank < 2:  # only the first is given
        positions = build.Unsqueeze(build.Add(_count(build, x, -2), positions), [0])
    heads = node.attrs.get("num_heads") or x.shape[-1] // (2 * cos.shape[1])
    attrs = {name: node.attrs.get(name) for name in ("interleaved", "rotary_embedding_dim")}
    return build.RotaryEmbedding(x, cos, sin, positions, num_heads=heads, **attrs) if isinstance(heads, int) else None


@lowering("com.microsoft.EmbedLayerNormalization")
def embedding(node: Node, build: Builder) -> Values:
    tokens, segments, mask = node.inputs[0], node.input(1), node.input(7)
    positions = node.input(8) or _count(build, tokens, 1)
    total = build.Add(build.Gather(node.inputs[2], tokens), build.Gather(node.inputs[3], positions))
    total = build.Add(total, build.Gather(node.inputs[4], segments)) if segments else total
    y = build.LayerNormalization(total, *node.inputs[5:7], epsilon=node.attrs.get("epsilon", 1e-12))
    kept = build.Equal(mask, build.constant(1, mask.dtype)) if mask else build.Expand(False, build.Shape(tokens))
    return [y, build.ReduceSum(build.Cast(kept, to=dtypes.INT32), [1], keepdims=0), total]


@lowering("com.microsoft.GroupQueryAttention")
def group_query_attention(node: Node, build: Builder) -> Values:
    """The new keys and values are written into the cache, behind those that each sequence has."""
    heads, groups = node["num_heads"], node["kv_num_heads"]
    if len(node.inputs) > 9 or len(node.outputs) > 3 or node.attrs.get("smooth_softmax", 0) > 0:
        return None
    if node.input(1):
        parts = node.inputs[:3]
    else:
        size = build.Div(build.Shape(node.inputs[0], start=2), heads + 2 * groups)
        parts = build.node("Split", [node.inputs[0], build.Mul(size, [heads, groups, groups])], {"axis": 2}, 3).outputs
    query, key, value = (
        build.Transpose(split_heads(build, x, count), perm=SWAP_HEADS)
        for x, count in zip(parts, (heads, groups, groups), strict=True)
    )
    last, total = (
        build.Reshape(build.Cast(x, to=dtypes.INT64), shape)
        for x, shape in zip(node.inputs[5:7], ([-1, 1], [1]), strict=True)
    )
    # A first prompt may be padded on the right, and starts at 0 all the same.
    start = build.Max(build.Sub(build.Add(last, 1), build.Shape(query, start=2, end=3)), 0)
    positions = build.Add(start, _count(build, query, 2))  # [batch, sequence]
    if node.attrs.get("do_rotary"):
        turn = {
            "interleaved": node.attrs.get("rotary_interleaved"),
            "rotary_embedding_dim": 2 * node.inputs[7].shape[1],
        }
        query, key = (build.RotaryEmbedding(x, *node.inputs[7:9], positions, **turn) for x in (query, key))
    key, value = (_cached(build, new, node.input(at), positions, total) for new, at in ((key, 3), (value, 4)))
    behind = build.Sub(build.Unsqueeze(positions, [1, 3]), _count(build, key, 2))
    keeps = build.GreaterOrEqual(behind, 0)
    if (window := node.attrs.get("local_window_size", -1)) >= 0:
        keeps = build.And(keeps, build.Less(behind, window))
    y = build.Attention(
        query, key, value, keeps, scale=node.attrs.get("scale") or None, softcap=node.attrs.get("softcap")
    )
    return [merge_heads(build, build.Transpose(y, perm=SWAP_HEADS)), key, value]


def _cached(build: Builder, new: Value, past: Value | None, positions: Value, total: Value) -> Value:
    if past is None:
        return new
    missing = build.Max(build.Sub(total, build.Shape(past, start=2, end=3)), 0)
    room = build.Pad(past, build.Concat([0] * 6, missing, [0], axis=0))
    return build.ScatterElements(room, build.Expand(build.Unsqueeze(positions, [1, 3]), build.Shape(new)), new, axis=2)
