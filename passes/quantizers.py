"""Pairs of QuantizeLinear and DequantizeLinear."""

from __future__ import annotations

import math

from mo.ir import Node, Values, dtypes
from mo.rewriting.rule import Rewrite, Stage, rule


@rule("Transpose", "Reshape", "Squeeze", "Unsqueeze", "Slice", "MaxPool", stage=Stage.FINISH, exact=True)
def requantize_moved(node: Node, build: Rewrite) -> Values:
    """move(dequantize(q)) = dequantize(quantize(move(dequantize(q)))), for int8 from opset 21.

    onnxruntime's optimizer would add this pair itself, in a form that it then refuses to load.
    """
    source = node.inputs[0].made_by("DequantizeLinear")
    if source is None or build.opset < 21 or source.input(2) is None:
        return None
    integers, scale, zero = source.inputs
    if integers.dtype != dtypes.INT8 or integers.const is not None or scale.dtype != node.output.dtype:
        return None
    is_per_tensor = all(value.const and value.const.size == 1 for value in (scale, zero))
    if not is_per_tensor or not 0 < (scale.scalar or 0) < math.inf:
        return None
    if all(reader.kind == "QuantizeLinear" for reader, _ in node.output.uses):
        return None
    return build.DequantizeLinear(build.QuantizeLinear(node.output, scale, zero), scale, zero)
