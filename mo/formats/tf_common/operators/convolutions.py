"""Convolutions. Each format orders the axes of its weights in its own way."""

import numpy as np

from mo.errors import ModelError
from mo.formats.tf_common.arguments import Vector
from mo.formats.tf_common.scope import Scope
from mo.formats.tf_common.translation import translates
from mo.formats.tf_common.windows import Window, kernel_of, spatial
from mo.formats.windows import padded_same
from mo.ir import Value

_CHANNELS_LAST = {4: "NHWC", 5: "NDHWC"}


def _convolved(build: Scope, x: Value, weights: Value, bias: Value | None, layout: str, groups: int = 1) -> Value:
    """`weights` are [out, in / groups, ...]. `groups` counts only where the channels are not known."""
    x, window = build.images(x, layout), Window.of(build, layout, kernel_of(weights))
    channels, each = x.shape[1], weights.shape[1]
    groups = channels // each if isinstance(channels, int) and isinstance(each, int) else groups
    x, attributes = window.padded(build, x)
    y = build.Conv(x, weights, bias, group=None if groups == 1 else groups, **attributes)
    return build.in_layout(y, layout)


def _kernel_last(build: Scope, weights: Value) -> Value:
    """[..., a, b] becomes [b, a, ...]."""
    return build.transposed(weights, weights.rank - 1, weights.rank - 2, *range(weights.rank - 2))


def _channels(x: Value, axis: int) -> int:
    if not isinstance(count := x.shape[axis], int):
        raise ModelError("the number of its channels is not known")
    return count


@translates("Conv2D Conv3D CONV_3D")
def convolve(build: Scope, x: Value, weights: Value, bias: Value | None, *, data_format: str | None) -> Value:
    return _convolved(build, x, _kernel_last(build, weights), bias, data_format or _CHANNELS_LAST[weights.rank])


@translates("CONV_2D")
def convolve_lite(build: Scope, x: Value, weights: Value, bias: Value | None) -> Value:
    return _convolved(build, x, build.images(weights), bias, "NHWC")


@translates("DepthwiseConv2dNative")
def depthwise(build: Scope, x: Value, weights: Value, *, data_format: str = "NHWC") -> Value:
    """`weights` are [h, w, in, multiplier]."""
    merged = build.transposed(build.reshape(weights, 0, 0, 1, -1), 3, 2, 0, 1)
    return _convolved(build, x, merged, None, data_format, _channels(weights, 2))


@translates("DEPTHWISE_CONV_2D")
def depthwise_lite(build: Scope, x: Value, weights: Value, bias: Value | None, *, multiplier: int) -> Value:
    """`weights` are [1, h, w, out]."""
    groups = _channels(weights, 3) // max(multiplier, 1)
    return _convolved(build, x, build.transposed(weights, 3, 0, 1, 2), bias, "NHWC", groups)


def _spread(build: Scope, x: Value, weights: Value, bias: Value | None, window: Window, sizes: Value) -> Value:
    """The transposed convolution of `x`, whose channels are first, cut to the spatial `sizes`.

    Those may exceed what the kernel reaches by less than a stride. SAME cuts half of the excess off the front.
    """
    count, same = len(window.kernel), window.pads is None
    beyond = [
        max(step - span, 0) if same else step - 1 for step, span in zip(window.strides, window.spans, strict=True)
    ]
    y = build.ConvTranspose(x, weights, bias, output_padding=beyond if any(beyond) else None, **window.attributes)
    if window.pads is None:
        before = build.Div(build.Max(build.Sub(build.Sub(build.sizes(y, 2), beyond), sizes), 0), 2)
    else:
        before = build.vector(*window.pads[:count])
    y = build.Slice(y, before, build.Add(before, sizes), list(range(2, 2 + count)))
    return build.in_layout(y, window.layout)


def _spread_to(build: Scope, shape: Value, weights: Value, x: Value, bias: Value | None, layout: str) -> Value:
    """`weights` are [in, out, ...], and `shape` is the result's, or only its spatial part."""
    if shape.shape == (len(layout),):
        channels = build.Gather(shape, layout.index("C")).scalar
        if channels is not None and channels != weights.shape[1]:
            raise ModelError("groups are not supported")
        shape = build.Gather(shape, [at for at, axis in enumerate(layout) if axis not in "NC"])
    return _spread(build, build.images(x, layout), weights, bias, Window.of(build, layout, kernel_of(weights)), shape)


@translates("Conv2DBackpropInput Conv3DBackpropInputV2 CONV_3D_TRANSPOSE")
def convolve_transposed(
    build: Scope, shape: Vector, weights: Value, x: Value, bias: Value | None, *, data_format: str | None
) -> Value:
    return _spread_to(build, shape, _kernel_last(build, weights), x, bias, data_format or _CHANNELS_LAST[weights.rank])


@translates("TRANSPOSE_CONV")
def convolve_transposed_lite(build: Scope, shape: Vector, weights: Value, x: Value, bias: Value | None) -> Value:
    return _spread_to(build, shape, build.transposed(weights, 3, 0, 1, 2), x, bias, "NHWC")


@translates("Convolution2DTransposeBias")
def convolve_transposed_mediapipe(build: Scope, x: Value, weights: Value, bias: Value, *, padding: str) -> Value:
    x, weights = build.images(x), build.transposed(weights, 3, 0, 1, 2)
    window = Window.of(build, "NHWC", kernel_of(weights))
    sizes = build.Mul(build.sizes(x, 2), window.strides)
    if padding == "VALID":
        sizes = build.Add(sizes, build.Sub(build.vector(*window.kernel), window.strides))
    return _spread(build, x, weights, bias, window, sizes)


@translates("ExtractImagePatches")
def patches(build: Scope, x: Value, *, ksizes: list[int], rates: list[int]) -> Value:
    """Each place of the window is one strided slice of the padded image."""
    x, window = build.images(x), Window.of(build, "NHWC", spatial(ksizes, "NHWC"), dilations=rates)
    reach = [span - 1 for span in window.spans]
    if window.pads is None:
        x = padded_same(build, x, reach, window.strides)
    ends = build.Sub(build.sizes(x, 2), reach)
    starts = [np.multiply(place, window.dilations) for place in np.ndindex(*window.kernel)]
    parts = [build.Slice(x, start, build.Add(ends, start), [2, 3], window.strides) for start in starts]
    return build.in_layout(build.concat(parts, 1), "NHWC")
