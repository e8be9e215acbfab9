"""Matrix products and attention."""

from __future__ import annotations

import numpy as np

from mo.formats.openvino.writing.layers import Port, Type
from mo.formats.openvino.writing.moves import reshape, shape, transposition, unsqueeze
from mo.formats.openvino.writing.net import Net, Operand, require
from mo.formats.openvino.writing.tables import emitter
from mo.ir import Node, Value, dtypes
from mo.ops.attention import lowest_finite
from mo.passes.common.value_ranges import extent, modest_array
from mo.symbolic import surely_equal


def product(net: Net, left: Operand, right: Operand, result: Value | Type, *swapped: bool) -> Port:
    """A MatMul, which takes over a Transpose of a factor's last two axes."""
    factors, flags = [net.port(left), net.port(right)], list(swapped or (False, False))
    for side, factor in enumerate(factors):
        if (found := transposition(factor)) and found[1] == [*range(rank := len(found[1]) - 2), rank + 1, rank]:
            factors[side], flags[side] = found[0], not flags[side]
    return net.layer("MatMul", factors, result, transpose_a=flags[0], transpose_b=flags[1])


@emitter("MatMul")
def matmul(node: Node, net: Net) -> Port:
    """MatMul"""
    return product(net, node.inputs[0], node.inputs[1], node.output)


@emitter("Gemm")
def gemm(node: Node, net: Net) -> Port:
    """MatMul, Add"""
    bias = node.input(2)
    require(node["alpha"] == 1 and (bias is None or node["beta"] == 1), "it scales its terms")
    y = product(net, node.inputs[0], node.inputs[1], node.output, bool(node["transA"]), bool(node["transB"]))
    return net.binary("Add", y, bias) if bias else y


@emitter("Einsum")
def einsum(node: Node, net: Net) -> Port:
    """Einsum"""
    return net.layer("Einsum", node.inputs, node.output, equation=node["equation"].replace(" ", ""))


@emitter("Attention")
def attention(node: Node, net: Net) -> Port:
    """ScaledDotProductAttention"""
    (query, key, value), mask = node.inputs[:3], node.input(3)
    require(query.rank == 4 and len(node.inputs) <= 4, "its heads are merged, or it has a cache")
    require(
        all(x.shape[1] == 1 or surely_equal(x.shape[1], query.shape[1]) for x in (key, value)), "its heads share keys"
    )
    require(not node["softcap"] and max(node["left_window_size"], node["right_window_size"]) < 0, "it caps or windows")
    require(query.dtype == value.dtype == (node["softmax_precision"] or query.dtype), "it mixes types")
    require(not (mask and node["is_causal"]), "it is both masked and causal")
    require(not mask or node.opset < 24 or surely_equal(mask.shape[-1], key.shape[2]), "its mask may be short")
    operands: list[Operand] = [query, key, value]
    bias = _bias(net, mask, query.dtype) if mask else net.constant(0, query.dtype)
    if node["scale"] is not None:
        operands += [bias, net.constant(node["scale"], query.dtype)]
    elif mask:
        operands.append(bias)
    y = net.layer("ScaledDotProductAttention", operands, node.output, causal=bool(node["is_causal"]))
    if mask is None or not _may_close_a_row(mask):
        return y
    # ONNX gives zeros for a query from which every key is masked, and OpenVINO NaN.
    best = net.layer("ReduceMax", [bias, [-1]], Type(bias.dtype, (*shape(bias)[:-1], 1)), keep_dims=True)
    return net.select(net.binary("LessEqual", best, lowest_finite(query.dtype)), net.constant(0, query.dtype), y)


def _bias(net: Net, mask: Value, dtype: int) -> Port:
    """What the mask adds to the scores. The layer broadcasts it, but needs two axes."""
    if expanded := mask.made_by("Expand"):
        mask = expanded.inputs[0]
    if mask.dtype == dtypes.BOOL:
        bias = net.select(mask, net.constant(0, dtype), net.constant(-np.inf, dtype))
    else:
        bias = net.convert(mask, dtype)
    return reshape(net, bias, [1, 1]) if mask.rank == 0 else unsqueeze(net, bias, 0) if mask.rank == 1 else bias


def _may_close_a_row(mask: Value) -> bool:
    """Whether a row may hold nothing but False, or minus infinity and the lowest finite number."""
    if expanded := mask.made_by("Expand"):
        mask = expanded.inputs[0]
    if (array := modest_array(mask)) is not None:
        return (
            not np.atleast_1d(array if mask.dtype == dtypes.BOOL else array > lowest_finite(mask.dtype)).any(-1).all()
        )
    if mask.dtype == dtypes.BOOL:
        return True
    found = extent(mask)
    return found is None or found.infinite or found.low <= lowest_finite(mask.dtype)
