"""Keeps convolutions in onnxruntime's fast layout, which holds the channels in blocks.

It has that layout only for float32 images, and leaves it, by a copy, for each node that it does not know there.
"""

from __future__ import annotations

import numpy as np

from mo.ir import Node, Value, Values, dtypes
from mo.ops.elementwise import Elementwise
from mo.passes.common.scalar_arithmetic import number
from mo.rewriting.rule import Rewrite, Stage, rule

_BLOCK = 8  # channels; a convolution with fewer reads them as they are
_ALIGNMENT = 4  # with more, their number must be a multiple of this


def _has_float_weights(conv: Node) -> bool:
    """Stored as such: a node between a DequantizeLinear and its Conv would undo the quantization."""
    return conv.output.dtype == dtypes.FLOAT and all(operand.graph is None for operand in conv.inputs[1:])


@rule("Conv", stage=Stage.MERGE, needs="onnxruntime")
def sequence_as_image(node: Node, build: Rewrite) -> Values:
    """conv1d(x) = conv2d(x[:, :, None])[:, :, 0], with channels of zeros added where the layout needs them."""
    x, weights = node.inputs[:2]
    if x.rank != 3 or not _has_float_weights(node) or not (shape := weights.static_shape):
        return None
    filters, channels, width = shape
    image, kernel = build.Unsqueeze(x, [2]), build.Unsqueeze(weights, [2])
    if missing := -channels % _ALIGNMENT * (channels > _BLOCK):
        if node["group"] > 1 or width == 1 or not build.afford(4 * filters * missing * width):
            return None
        image, kernel = (build.Pad(value, [0, 0, 0, 0, 0, missing, 0, 0]) for value in (image, kernel))
    changes = {name: [1, *node[name]] for name in ("kernel_shape", "strides", "dilations") if node.attrs.get(name)}
    if pads := node.attrs.get("pads"):
        changes["pads"] = [0, pads[0], 0, pads[1]]
    return build.Squeeze(build.like(node, [image, kernel, *node.inputs[2:]], **changes).output, [2])


def _image_of(value: Value) -> Value | None:
    squeeze = value.made_by("Squeeze")
    image = squeeze and squeeze.inputs[0]
    return image if image and value.rank == 3 and image.shape == (*value.shape[:2], 1, value.shape[2]) else None


@rule(Elementwise, stage=Stage.MERGE, needs="onnxruntime", exact=True)
def elementwise_on_image(node: Node, build: Rewrite) -> Values:
    """f(x[:, :, 0], y[:, :, 0]) = f(x, y)[:, :, 0], so that nothing else stands between such convolutions."""
    if not any(images := [_image_of(operand) for operand in node.inputs]):
        return None
    inputs = [image or operand for image, operand in zip(images, node.inputs, strict=True)]
    if any(not image and operand.info.shape != () for image, operand in zip(images, inputs, strict=True)):
        return None
    return build.Squeeze(build.like(node, inputs).output, [2])


@rule("Add", stage=Stage.FINISH, needs="onnxruntime")
def shift_as_convolution(node: Node, build: Rewrite) -> Values:
    """f(conv(x)) + c = batch_norm(f(conv(x))), of which onnxruntime makes a convolution by channel."""
    for x, shift in node.both_orders():
        activation = x.made_by("Relu", "HardSwish", "HardSigmoid", "LeakyRelu", "Clip")
        conv = activation and activation.inputs[0].made_by("Conv")
        if not (conv and x.rank == 4 and _has_float_weights(conv) and isinstance(channels := x.shape[1], int)):
            continue
        by_channel = shift.shape in ((channels, 1, 1), (1, channels, 1, 1)) or number(shift, x) is not None
        bias = shift.array if by_channel and channels % _ALIGNMENT == 0 else None
        if bias is not None and build.afford(16 * channels):
            ones = np.ones(channels, np.float32)
            return build.BatchNormalization(x, ones, np.resize(bias, channels), 0 * ones, ones, epsilon=0.0)
    return None
