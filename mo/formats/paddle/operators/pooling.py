"""Pooling over windows of a fixed size, and its inverse."""

import math
from typing import Any

import numpy as np

from mo.formats.paddle.arguments import Vector
from mo.formats.paddle.operators.adaptive_pooling import adaptive_pool, adaptive_pool_indices
from mo.formats.paddle.operators.convolutions import explicit_pads, padding_attributes
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.ir import Value, dtypes


@translates("pool2d pool3d lp_pool2d", "X ksize|kernel_size -> Out", legacy="pool2d pool3d")
def pool(
    build: Scope,
    x: Value,
    kernel: list[int],
    *,
    pooling_type: str,
    strides: list[int],
    paddings: list[int],
    ceil_mode: bool = False,
    exclusive: bool = True,
    global_pooling: bool = False,
    adaptive: bool = False,
    padding_algorithm: str = "EXPLICIT",
    data_format: str = "NCHW",
    norm_type: float = 2,
) -> Value:
    x = build.channels_first(x, data_format)
    if global_pooling or adaptive:
        return build.in_layout(
            adaptive_pool(build, x, [1] * len(kernel) if global_pooling else kernel, pooling_type), data_format
        )
    window = {
        "kernel_shape": kernel,
        "strides": strides,
        **padding_attributes(padding_algorithm, paddings, len(kernel)),
    }
    if padding_algorithm != "SAME":
        window["ceil_mode"] = ceil_mode or None
    if pooling_type == "max":
        y = _max_pool(build, x, window)
    elif pooling_type == "avg":
        y = build.AveragePool(x, **window) if exclusive else _average_with_padding(build, x, window)
    else:  # LpPool would take absolute values, which Paddle does not
        y = build.Pow(_window_sums(build, build.Pow(x, float(norm_type)), window), 1 / norm_type)
    return build.in_layout(y, data_format)


def _window_sums(build: Scope, x: Value, window: dict[str, Any]) -> Value:
    if window.get("ceil_mode"):  # pad for the last window, which would otherwise be divided by a smaller count
        rank = x.rank - 2
        x = build.Pad(x, [0] * (rank + 4) + [stride - 1 for stride in window["strides"]])
    mean = build.AveragePool(x, count_include_pad=1, **{**window, "ceil_mode": None})
    return build.Mul(mean, math.prod(window["kernel_shape"]))


def _average_with_padding(build: Scope, x: Value, window: dict[str, Any]) -> Value:
    """Paddle counts as much padding after the input as before it, even where there is more."""
    rank, pads = x.rank - 2, window.get("pads", [])
    if pads[:rank] == pads[rank:] and "auto_pad" not in window:
        return build.AveragePool(x, count_include_pad=1, **window)
    y = _window_sums(build, x, window)
    for at, (kernel, stride) in enumerate(zip(window["kernel_shape"], window["strides"], strict=True)):
        size, starts = build.size(x, at + 2), build.Mul(build.positions(y, at + 2), stride)
        overhang = build.Sub(build.Add(build.ReduceMax(starts), kernel), size)
        both_sides = 2 * pads[at] if pads else build.Mul(build.Div(build.Max(overhang, 0), 2), 2)
        counts = build.Min(build.Sub(build.Add(size, both_sides), starts), kernel)
        y = build.Div(y, build.trailing(build.cast(counts, y.dtype), rank - 1 - at))
    return y


def _max_pool(build: Scope, x: Value, window: dict[str, Any]) -> Value:
    """Paddle keeps a window that lies wholly in the padding, where onnxruntime drops or refuses it."""
    rank, kernel = x.rank - 2, window["kernel_shape"]
    pads = window.get("pads") or [0] * 2 * rank
    slack = [stride - 1 if window.get("ceil_mode") else 0 for stride in window["strides"]]
    reach = [*pads[:rank], *(pad + more for pad, more in zip(pads[rank:], slack, strict=True))]
    if any(pad >= size for pad, size in zip(reach, kernel * 2, strict=True)):
        lowest = float(np.finfo(np.float16 if x.dtype == dtypes.FLOAT16 else np.float32).min)
        x = build.Pad(x, [0, 0, *reach[:rank], 0, 0, *reach[rank:]], lowest)
        window = {**window, "pads": None, "ceil_mode": None}
    return build.MaxPool(x, **window)


@translates("max_pool2d_with_index max_pool3d_with_index", "X -> Out Mask", kernel="ksize|kernel_size")
def max_pool_with_index(
    build: Scope,
    x: Value,
    *,
    kernel: list[int],
    strides: list[int],
    paddings: list[int],
    ceil_mode: bool = False,
    global_pooling: bool = False,
    adaptive: bool = False,
) -> tuple[Value, Value]:
    if global_pooling or adaptive:
        sizes = [1] * len(kernel) if global_pooling else kernel
        return adaptive_pool(build, x, sizes, "max"), build.cast(adaptive_pool_indices(build, x, sizes), dtypes.INT32)
    window = {
        "kernel_shape": kernel,
        "strides": strides,
        "pads": explicit_pads(paddings, len(kernel)),
        "ceil_mode": ceil_mode,
    }
    # Where the indices are not read, the first node is all that stays.
    indices = build.node("MaxPool", [x], window, 2).outputs[1]
    within_plane = build.Mod(indices, build.ReduceProd(build.sizes(x, 2)))
    return _max_pool(build, x, window), build.cast(within_plane, dtypes.INT32)


@translates("unpool unpool3d", "X Indices output_size -> Out")
def unpool(build: Scope, x: Value, indices: Value, sizes: Vector) -> Value:
    planes = build.sizes(x, 0, 2)
    zeros = build.fill(build.vector(planes, build.ReduceProd(sizes)), 0, x.dtype)
    y = build.ScatterElements(zeros, build.reshape(indices, 0, 0, -1), build.reshape(x, 0, 0, -1), axis=2)
    return build.reshape(y, planes, sizes)
