"""Pools."""

import math

from mo.formats.tf_common.scope import Scope
from mo.formats.tf_common.translation import translates
from mo.formats.tf_common.windows import Window, spatial
from mo.ir import Value, dtypes


def _window(build: Scope, ksize: list[int], strides: list[int], layout: str | None) -> Window:
    layout = layout or ("NDHWC" if len(ksize) == 5 else "NHWC")
    return Window.of(build, layout, spatial(ksize, layout), strides=strides)


@translates("MaxPool MaxPoolV2 MaxPool3D MAX_POOL_2D")
def max_pool(build: Scope, x: Value, ksize: list[int], strides: list[int], *, data_format: str | None) -> Value:
    window = _window(build, ksize, strides, data_format)
    floats = x if x.dtype in dtypes.FLOATS else build.cast(x, dtypes.DOUBLE)
    padded, attributes = window.padded(build, build.images(floats, window.layout), -math.inf)
    return build.cast(build.in_layout(build.MaxPool(padded, **attributes), window.layout), x.dtype)


@translates("AvgPool AvgPool3D AVERAGE_POOL_2D")
def average_pool(build: Scope, x: Value, *, ksize: list[int], strides: list[int], data_format: str | None) -> Value:
    """The padding does not count."""
    window = _window(build, ksize, strides, data_format)
    x = build.images(x, window.layout)
    padded, attributes = window.padded(build, x)
    y = build.AveragePool(padded, **attributes)
    if padded is not x:
        ones = build.fill(build.vector(1, 1, build.sizes(x, 2)), 1, x.dtype)
        y = build.Div(y, build.AveragePool(window.padded(build, ones)[0], **attributes))
    return build.in_layout(y, window.layout)


@translates("L2_POOL_2D")
def root_mean_square_pool(build: Scope, x: Value, *, ksize: list[int], strides: list[int]) -> Value:
    return build.Sqrt(average_pool(build, build.Mul(x, x), ksize=ksize, strides=strides, data_format=None))
