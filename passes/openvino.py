"""Rules that run only for OpenVINO."""

from __future__ import annotations

import numpy as np

from mo.ir import Node, Tensor, Values, dtypes
from mo.ir.tensor import elementwise
from mo.rewriting.rule import Rewrite, Stage, rule

_SAFE_PAIR = 128  # 255 times as much fits in 16 bits


def _summed_axis(reader: Node) -> int | None:
    """Of the weights of a product whose data is quantized too, which makes it an integer kernel."""
    source = reader.inputs[0].made_by("DequantizeLinear")
    axes = {"Conv": 1, "ConvTranspose": 0, "Gemm": reader.attrs.get("transB", 0), "MatMul": -2}
    return axes.get(reader.kind) if source and source.inputs[1].const else None


def _largest_pair(weights: Tensor, axis: int) -> int:
    rows = np.moveaxis(weights.array(), axis if len(weights.shape) > 1 else 0, 0)
    return int(np.abs(np.add(rows[:-1:2], rows[1::2], dtype=np.int16)).max(initial=0))


@rule("DequantizeLinear", stage=Stage.FINISH, needs="openvino")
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
    unsigned = elementwise(lambda block: block.astype(np.int16) + 128, weights, dtype=dtypes.UINT8)
    signed = build.Cast(zero, to=dtypes.INT64) if zero else build.Expand(0, build.Shape(scale))
    return build.like(node, [unsigned, scale, build.Cast(build.Add(signed, 128), to=dtypes.UINT8)]).outputs
