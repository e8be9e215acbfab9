"""Convolutions, and the unfolding of windows."""

import math
from collections.abc import Sequence
from typing import Any

from mo.errors import ModelError
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.formats.windows import same_padding
from mo.ir import Value
from mo.symbolic import Dim


def explicit_pads(paddings: list[int], rank: int) -> list[int]:
    """Paddle gives one number for each axis, or each axis's two sides; ONNX every begin, then every end."""
    return paddings * 2 if len(paddings) == rank else paddings[::2] + paddings[1::2]


def padded(
    build: Scope,
    x: Value,
    algorithm: str,
    paddings: list[int],
    kernel: Sequence[Dim],
    strides: list[int],
    fill: float = 0,
) -> tuple[Value, dict[str, Any]]:
    """ONNX's attributes for the padding, and `x` with what they cannot say."""
    if algorithm == "SAME":
        return same_padding(build, x, kernel, strides, [1] * len(kernel), fill)
    return x, {"pads": explicit_pads(paddings, len(kernel))} if algorithm == "EXPLICIT" else {}


@translates("conv2d conv3d depthwise_conv2d", "Input Filter -> Output")
def conv(
    build: Scope,
    x: Value,
    weight: Value,
    *,
    strides: list[int],
    paddings: list[int],
    dilations: list[int],
    groups: int = 1,
    padding_algorithm: str = "EXPLICIT",
    data_format: str = "NCHW",
) -> Value:
    x, padding = padded(
        build, build.channels_first(x, data_format), padding_algorithm, paddings, weight.shape[2:], strides
    )
    y = build.Conv(
        x,
        weight,
        strides=strides,
        dilations=None if padding_algorithm == "SAME" else dilations,  # Paddle ignores them there
        group=groups,
        **padding,
    )
    return build.in_layout(y, data_format)


@translates("conv2d_transpose conv3d_transpose depthwise_conv2d_transpose", "Input Filter output_size -> Output")
def conv_transpose(
    build: Scope,
    x: Value,
    weight: Value,
    output_size: list[int] | None,
    *,
    strides: list[int],
    paddings: list[int],
    dilations: list[int],
    output_padding: list[int] | None,
    groups: int = 1,
    padding_algorithm: str = "EXPLICIT",
    data_format: str = "NCHW",
) -> Value:
    x, rank = build.channels_first(x, data_format), len(strides)
    pads = explicit_pads(paddings, rank) if padding_algorithm == "EXPLICIT" else [0] * 2 * rank
    if padding_algorithm == "SAME":
        dilations, pads = [1] * rank, _same_pads(x, weight, strides)
    if output_size:  # it is less than a stride beyond the natural size, so make the most and trim
        output_padding = [stride - 1 for stride in strides]
    y = build.ConvTranspose(
        x, weight, strides=strides, pads=pads, dilations=dilations, group=groups, output_padding=output_padding or None
    )
    if output_size:
        y = build.Slice(y, [0] * rank, output_size, list(range(2, 2 + rank)))
    return build.in_layout(y, data_format)


def _same_pads(x: Value, weight: Value, strides: list[int]) -> list[int]:
    """Paddle pads a transposed convolution by what a plain one would need on the same input."""
    totals = []
    for size, kernel, stride in zip(x.shape[2:], weight.shape[2:], strides, strict=True):
        if not isinstance(total := kernel - 1 - (size - 1) % stride, int):
            raise ModelError("SAME padding with a stride needs a fixed input size")
        totals.append(max(total, 0))
    return [total // 2 for total in totals] + [total - total // 2 for total in totals]


@translates("deformable_conv", "Input Offset Filter Mask -> Output", legacy="deformable_conv deformable_conv_v1")
def deformable_conv(
    build: Scope,
    x: Value,
    offset: Value,
    weight: Value,
    mask: Value | None,
    *,
    strides: list[int],
    paddings: list[int],
    dilations: list[int],
    groups: int = 1,
    deformable_groups: int = 1,
) -> Value:
    build.prefer_opset(19)
    pads = explicit_pads(paddings, 2)
    return build.DeformConv(
        x,
        weight,
        offset,
        None,
        mask,
        strides=strides,
        pads=pads,
        dilations=dilations,
        group=groups,
        offset_group=deformable_groups,
    )


@translates("unfold", "X -> Y")
def unfold(
    build: Scope, x: Value, *, kernel_sizes: list[int], strides: list[int], paddings: list[int], dilations: list[int]
) -> Value:
    top, left, bottom, right = paddings
    x = build.Pad(x, [0, 0, top, left, 0, 0, bottom, right])
    for axis, kernel, stride, dilation in zip((2, 4), kernel_sizes, strides, dilations, strict=True):
        starts = build.Range(0, build.Sub(build.size(x, axis), dilation * (kernel - 1)), stride)
        x = build.Gather(
            x, build.Add(build.trailing(build.Range(0, kernel * dilation, dilation), 1), starts), axis=axis
        )
    taps_first = build.Transpose(x, perm=[0, 1, 2, 4, 3, 5])
    return build.reshape(taps_first, 0, build.Mul(build.size(x, 1), math.prod(kernel_sizes)), -1)


@translates("fold", "X -> Y")
def fold(
    build: Scope,
    x: Value,
    *,
    output_sizes: list[int],
    kernel_sizes: list[int],
    strides: list[int],
    paddings: list[int],
    dilations: list[int],
) -> Value:
    build.prefer_opset(18)
    return build.Col2Im(x, output_sizes, kernel_sizes, strides=strides, pads=paddings, dilations=dilations)
