"""Rules that run only for OpenVINO."""

from __future__ import annotations

import numpy as np

from mo.ir import Node, Tensor, Value, Values, dtypes
from mo.ir.tensor import elementwise
from mo.rewriting.rule import Rewrite, Stage, rule

_SAFE_PAIR = 128  # 255 times as much fits in 16 bits


def _summed_axis(reader: Node) -> int | None:
    """Of the weights of a product whose data is quantized too, which makes it an integer kernel."""
    if reader.kind == "Conv" and reader.inputs[1].shape[:2] == (reader["group"], 1):
        return None  # a depthwise kernel adds in 32 bits
    source = reader.inputs[0].made_by("DequantizeLinear")
    axes = {"Conv": 1, "ConvTranspose": 0, "Gemm": reader.attrs.get("transB", 0), "MatMul": -2}
    return axes.get(reader.kind) if source and source.inputs[1].const else None


def _largest_pair(weights: Tensor, axis: int) -> int:
    """In magnitude. With an odd number of channels, a convolution's neighbours may come from different taps."""
    rows = np.moveaxis(weights.array(), axis if len(weights.shape) > 1 else 0, 0).astype(np.int16)
    pairs = 2 * rows if len(rows) % 2 and rows.ndim > 2 else rows[:-1:2] + rows[1::2]
    return int(np.abs(pairs).max(initial=0))


@rule("DequantizeLinear", stage=Stage.FINISH, needs="openvino", exact=True)
def unsigned_weights(node: Node, build: Rewrite) -> Values:
    """dequantize(w, s, z) = dequantize(w + 128, s, z + 128), where an integer kernel could saturate.

    x86 processors without VNNI add each two neighbouring products of uint8 and int8 in 16 bits. OpenVINO has no
    integer kernel for unsigned weights.
    """
    weights, scale, zero = node.inputs[0].const, node.inputs[1], node.input(2)
    if weights is None or weights.dtype != dtypes.INT8 or node["block_size"]:
        return None
    axes = {_summed_axis(reader) for reader, position in node.output.uses if position == 1}
    if all(axis is None or weights.derived(_largest_pair, axis) <= _SAFE_PAIR for axis in axes):
        return None
    build.warn(
        "int8 weights that would saturate on x86 processors without VNNI are written to run in float32; "
        "for other processors, --skip unsigned_weights keeps the faster integer kernels"
    )
    if any(reader.kind == "ConvTranspose" for reader in node.output.users):  # which OpenVINO gets wrong from uint8
        real = node.op.lower(node, build)
        return build.constant(real.const) if isinstance(real, Value) and real.const else None
    unsigned = elementwise(lambda block: block.astype(np.int16) + 128, weights, dtype=dtypes.UINT8)
    signed = build.Cast(zero, to=dtypes.INT64) if zero else build.Expand(0, build.Shape(scale))
    return build.like(node, [unsigned, scale, build.Cast(build.Add(signed, 128), to=dtypes.UINT8)]).outputs
