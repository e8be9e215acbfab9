"""Dilated convolutions of quantized models, which come as SPACE_TO_BATCH_ND, a convolution and BATCH_TO_SPACE_ND.

A rule joins those in float models. No rule may change a sum that is then quantized, so here the reader does it.
"""

from collections import Counter

import numpy as np

from mo.formats.tf_common.program import Block, Operation
from mo.ir import Array, dtypes

_ELEMENTWISE = ("DEQUANTIZE", "QUANTIZE", "RELU", "RELU6", "RELU_N1_TO_1")


def join_dilations(block: Block) -> None:
    producers = {name: operation for operation in block.operations for name in operation.outputs.values()}
    readers = Counter([*block.results, *(name for operation in block.operations for name in operation.inputs)])

    def source(operation: Operation, *kinds: str) -> Operation | None:
        """What makes its first operand for it alone, past quantizers and activations, which all keep a zero."""
        for _ in _ELEMENTWISE:
            if not operation.inputs or readers[name := operation.inputs[0]] != 1 or name not in producers:
                return None
            operation = producers[name]
            scales = getattr(operation.attributes.get("quantization"), "scales", ())
            if operation.type not in _ELEMENTWISE or len(scales) > 1:
                break
        return operation if operation.type in kinds else None

    def constants(operation: Operation) -> list[Array]:
        values = [producers[name].attributes.get("value") for name in operation.inputs[1:] if name in producers]
        small = [value for value in values if value and value.dtype in dtypes.INDICES and value.size <= 4]
        return [value.array() for value in small] if [value.shape for value in small] == [(2,), (2, 2)] else []

    for gather in (each for each in block.operations if each.type == "BATCH_TO_SPACE_ND"):
        convolution = source(gather, "CONV_2D", "DEPTHWISE_CONV_2D")
        deal = convolution and source(convolution, "SPACE_TO_BATCH_ND")
        if deal and convolution and producers[gather.inputs[0]].type == "DEQUANTIZE":
            _join(deal, convolution, gather, constants(deal), constants(gather))


def _join(deal: Operation, convolution: Operation, gather: Operation, first: list[Array], last: list[Array]) -> None:
    plain = {"padding": "VALID", "strides": [1] * 4, "dilations": [1] * 4}
    if not first or not last or any(convolution.attributes[name] != held for name, held in plain.items()):
        return
    if not np.array_equal(first[0], last[0]) or (widths := first[1] - last[1]).min() < 0:
        return
    changes = {"dilations": [1, *first[0].tolist(), 1], "explicit_paddings": [0, 0, *widths.ravel().tolist(), 0, 0]}
    convolution.attributes = {**convolution.attributes, **changes, "padding": "EXPLICIT"}
    for operation in (deal, gather):
        operation.type, operation.inputs = "Identity", operation.inputs[:1]
