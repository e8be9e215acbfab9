"""Operators of transformers. Heads come as [batch, heads, sequence, size], or merged into the last of 3 axes."""

from __future__ import annotations

import math

import numpy as np

from mo.errors import ModelError
from mo.ir import ABSENT, Builder, Form, Info, Infos, Lane, Lanes, Node, Shape, Value, Values, dtypes
from mo.ops.activation import SINGLE_AND_HALF
from mo.ops.fallback import EvaluatedByReference
from mo.symbolic import Dim, require_at_least, require_equal, resolve, surely_equal

SWAP_HEADS = (0, 2, 1, 3)  # between [batch, sequence, heads, size] and [batch, heads, sequence, size]

_KERNEL_END = 24  # at later opsets onnxruntime runs the standard's definition, and not its kernel


def _head_shape(x: Value, heads: int | None) -> Shape:
    """[batch, heads, sequence, size], whichever form `x` has."""
    if x.rank == 4:
        return x.shape
    if x.rank != 3 or heads is None or heads < 1:
        raise ModelError("an operand must have rank 4, or rank 3 and a positive number of heads")
    batch, length, hidden = x.shape
    require_equal(hidden % heads, 0, "the remainder of the hidden size by the heads, and 0")
    return batch, heads, length, hidden // heads


def _size(build: Builder, x: Value, axis: int) -> Value:
    """One size, as a vector."""
    size = x.shape[axis]
    return build.constant([size]) if isinstance(size, int) else build.Gather(build.Shape(x), [axis])


def split_heads(build: Builder, x: Value, heads: int) -> Value:
    """[batch, sequence, heads, size]"""
    return build.Reshape(x, build.Concat([0, 0, heads], build.Div(_size(build, x, 2), [heads]), axis=0))


def merge_heads(build: Builder, x: Value) -> Value:
    return build.Reshape(x, build.Concat([0, 0], build.Mul(_size(build, x, 2), _size(build, x, 3)), axis=0))


class Attention(EvaluatedByReference):
    """A query from which every key is masked gives zeros."""

    defaults = {
        "is_causal": 0,
        "kv_num_heads": None,
        "left_window_size": -1,
        "q_num_heads": None,
        "qk_matmul_output_mode": 0,
        "right_window_size": -1,
        "scale": None,
        "softcap": 0.0,
        "softmax_precision": None,
    }

    def infer(self, node: Node) -> Infos:
        query, key, value = node.inputs[:3]
        batch, heads, length, size = _head_shape(query, node["q_num_heads"])
        keys, values = (_head_shape(operand, node["kv_num_heads"]) for operand in (key, value))
        require_equal(size, keys[3], "the head sizes of the queries and the keys")
        for of_keys, of_values in zip(keys[:3], values[:3], strict=True):
            require_equal(of_keys, of_values, "the sizes of the keys and the values")
        if query.dtype in SINGLE_AND_HALF:  # as onnxruntime's kernel demands
            require_equal(batch, keys[0], "the batch sizes of the queries and the keys")
            for dim in (batch, length, keys[2]):
                require_at_least(dim, 1, "the batch size or a sequence length")
        total = keys[2] + (_head_shape(past, None)[2] if (past := node.input(4)) else 0)
        result = (batch, heads, length, values[3]) if query.rank == 4 else (batch, length, heads * values[3])
        shapes = [result, (*keys[:2], total, size), (*values[:2], total, values[3]), (batch, heads, length, total)]
        types = [query.dtype, key.dtype, value.dtype, query.dtype]
        return [Info(dtype, map(resolve, shape)) for dtype, shape in zip(types, shapes, strict=True)]

    def axis_map(self, node: Node) -> Lanes:
        mask = {3: -4} if node.input(3) and node.inputs[3].rank == 4 else {}
        yield Lane({**dict.fromkeys((0, 1, 2, 4, 5, 6), 0), **mask}, [0] * len(node.outputs))

    def encode(self, node: Node, opset: int) -> Form | None:
        mask = node.input(3)
        if mask and (opset > _KERNEL_END) != (node.opset > _KERNEL_END) and _may_hold_lowest(mask):
            return None
        if opset >= 24 or node.opset < 24 or mask is None or _spans_keys(node, mask):
            unbounded = {name for name, held in node.attrs.items() if name.endswith("window_size") and held == -1}
            counts = {"q_num_heads", "kv_num_heads"} if len(node.inputs[0].info.shape or ()) == 4 else set()
            return Form(self.name, node.inputs, {k: v for k, v in node.attrs.items() if k not in unbounded | counts})
        return None

    def multiply_accumulates(self, node: Node) -> Dim:
        batch, heads, length, size = _head_shape(node.inputs[0], node["q_num_heads"])
        _, _, total, value_size = _head_shape(node.inputs[2], node["kv_num_heads"])
        total += past.shape[2] if (past := node.input(4)) else 0
        return batch * heads * length * total * (size + value_size)

    def lower(self, node: Node, build: Builder) -> Values:
        query, key, value = node.inputs[:3]
        if merged := query.rank == 3:
            counts = node["q_num_heads"], node["kv_num_heads"], node["kv_num_heads"]
            query, key, value = (
                build.Transpose(split_heads(build, operand, heads), perm=SWAP_HEADS)
                for operand, heads in zip(node.inputs, counts, strict=False)
            )
        if (past_key := node.input(4)) and (past_value := node.input(5)):
            key, value = build.Concat(past_key, key, axis=2), build.Concat(past_value, value, axis=2)
        products = build.MatMul(query, build.Transpose(repeat_heads(build, key, query), perm=[0, 1, 3, 2]))
        stages = [scores := build.Mul(products, _scale(node, build, query))]
        if node["softcap"] > 0:
            cap = build.constant(node["softcap"], query.dtype)
            scores = build.Mul(build.Tanh(build.Div(scores, cap)), cap)
        stages.append(scores)
        bias = score_bias(node, build, query, key)
        stages.append(scores := scores if bias is None else build.Add(scores, bias))
        weights = build.Softmax(build.cast(scores, node["softmax_precision"] or query.dtype), axis=-1)
        weights = build.cast(weights, query.dtype)
        if bias is not None and _may_mask_every_key(node):
            closed = build.constant(lowest_finite(query.dtype) if node.opset <= _KERNEL_END else -np.inf, query.dtype)
            is_closed = build.LessOrEqual(build.ReduceMax(bias, [bias.rank - 1]), closed)
            weights = build.Where(is_closed, build.constant(0, query.dtype), weights)
        stages.append(weights)
        y = build.MatMul(weights, build.cast(repeat_heads(build, value, query), query.dtype))
        if merged:
            y = merge_heads(build, build.Transpose(y, perm=SWAP_HEADS))
        return [y, key, value, stages[node["qk_matmul_output_mode"]]]


def _spans_keys(node: Node, mask: Value) -> bool:
    """From opset 24 a mask may be shorter than the keys."""
    shapes = [operand.info.shape for operand in (mask, node.inputs[1], *node.inputs[4:5]) if operand is not ABSENT]
    known = [shape for shape in shapes if shape]
    return len(known) == len(shapes) and surely_equal(known[0][-1], sum(shape[-2] for shape in known[1:]))


def _may_hold_lowest(mask: Value) -> bool:
    """onnxruntime's kernel takes the lowest finite number for minus infinity, and the standard does not."""
    if mask.dtype not in dtypes.FLOATS:
        return False
    return (array := mask.array) is None or bool((array == lowest_finite(mask.dtype)).any())


def lowest_finite(dtype: int) -> float:
    return -(2 - 2.0**-7) * 2.0**127 if dtype == dtypes.BFLOAT16 else float(np.finfo(dtypes.to_numpy(dtype)).min)


def _scale(node: Node, build: Builder, query: Value) -> Value:
    if (scale := node["scale"]) is not None:
        return build.constant(scale, query.dtype)
    if isinstance(size := query.shape[3], int):
        return build.constant(1 / math.sqrt(size or 1), query.dtype)
    return build.cast(build.Reciprocal(build.Sqrt(build.Cast(_size(build, query, 3), to=dtypes.FLOAT))), query.dtype)


def repeat_heads(build: Builder, x: Value, query: Value) -> Value:
    """Each head of keys or values, once for each head of queries that shares it."""
    if x.shape[1] == 1 or surely_equal(x.shape[1], query.shape[1]):
        return x
    heads = _size(build, query, 1)
    repeats = build.Concat([1, 1], build.Div(heads, _size(build, x, 1)), [1, 1], axis=0)
    target = build.Concat([0], heads, [-1], _size(build, x, 3), axis=0)
    return build.Reshape(build.Expand(build.Unsqueeze(x, [2]), repeats), target)


def _may_mask_every_key(node: Node) -> bool:
    return bool(node.input(3) or node.input(6) or node["left_window_size"] >= 0)


def score_bias(node: Node, build: Builder, query: Value, key: Value) -> Value | None:
    """What the mask, causality, the window and the padding add to the scores."""
    dtype, bias = query.dtype, None
    zero, never = build.constant(0, dtype), build.constant(-np.inf, dtype)
    if mask := node.input(3):
        bias = build.Where(mask, zero, never) if mask.dtype == dtypes.BOOL else build.cast(mask, dtype)
        if node.opset >= 24 and not surely_equal(mask.shape[-1], key.shape[2]):
            missing = build.Sub(_size(build, key, 2), _size(build, mask, mask.rank - 1))
            bias = build.Pad(bias, build.Concat([0] * (2 * mask.rank - 1), missing, axis=0), never)
    queries, keys = (build.Range(0, build.Gather(build.Shape(x), 2), 1) for x in (query, key))
    queries, hidden = build.Unsqueeze(queries, [1]), []
    if past := node.input(4):
        queries = build.Add(queries, _size(build, past, 2))
    elif valid := node.input(6):
        valid = build.Unsqueeze(valid, [1, 2, 3])
        queries = build.Add(queries, build.Sub(valid, _size(build, query, 2)))
        hidden.append(build.Greater(keys, build.Sub(valid, 1)))
    if (ahead := 0 if node["is_causal"] else node["right_window_size"]) >= 0:
        hidden.append(build.Greater(keys, build.Add(queries, ahead)))
    if (behind := node["left_window_size"]) >= 0:
        hidden.append(build.Less(keys, build.Sub(queries, behind)))
    for condition in hidden:
        bias = build.Where(condition, never, zero if bias is None else bias)
    return bias


class RotaryEmbedding(EvaluatedByReference):
    defaults = {"interleaved": 0, "num_heads": None, "rotary_embedding_dim": 0}

    def infer(self, node: Node) -> Infos:
        x = node.inputs[0]
        _head_shape(x, node["num_heads"])
        return Info(x.dtype, x.shape)

    def axis_map(self, node: Node) -> Lanes:
        yield Lane(dict.fromkeys((0, 3) if node.input(3) else (0, 1, 2), 0), [0])

    def lower(self, node: Node, build: Builder) -> Values:
        x, cos, sin = node.inputs[:3]
        if positions := node.input(3):
            cos, sin = build.Gather(cos, positions), build.Gather(sin, positions)
        merged = x.rank == 3
        cos, sin = (build.Unsqueeze(table, [2 if merged else 1]) for table in (cos, sin))
        heads = split_heads(build, x, node["num_heads"]) if merged else x
        width = build.constant([dim]) if (dim := node["rotary_embedding_dim"]) else _size(build, heads, 3)
        if node["interleaved"]:
            first, second = (build.Slice(heads, [start], width, [3], [2]) for start in (0, 1))
        else:
            half = build.Div(width, [2])
            first, second = build.Slice(heads, [0], half, [3]), build.Slice(heads, half, width, [3])
        parts = [
            build.Sub(build.Mul(first, cos), build.Mul(second, sin)),
            build.Add(build.Mul(first, sin), build.Mul(second, cos)),
        ]
        if node["interleaved"]:
            pairs = build.Concat(*(build.Unsqueeze(part, [4]) for part in parts), axis=4)
            parts = [build.Reshape(pairs, build.Concat([0, 0, 0], width, axis=0))]
        if dim:
            parts.append(build.Slice(heads, width, _size(build, heads, 3), [3]))
        y = build.Concat(*parts, axis=3)
        return merge_heads(build, y) if merged else y
