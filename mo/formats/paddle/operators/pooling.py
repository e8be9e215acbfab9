"""Pooling, and its inverse."""

import math
from typing import Any

from mo.errors import ModelError
from mo.formats.paddle.arguments import Vector
from mo.formats.paddle.operators.convolutions import explicit_pads, padded
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.formats.translating import END
from mo.formats.windows import (
    adaptive_pool,
    adaptive_pool_indices,
    lowest,
    max_pool,
    may_miss_input,
    pool_padded,
    window_rows,
)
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
    is_max = pooling_type == "max" or (pooling_type == "lp" and norm_type == math.inf)
    whole, window = padded(build, x, padding_algorithm, paddings, kernel, strides, lowest(x.dtype) if is_max else 0)
    window |= {
        "kernel_shape": kernel,
        "strides": strides,
        "ceil_mode": (ceil_mode and padding_algorithm != "SAME") or None,
    }
    pads = window.get("pads", [])
    is_even = pads[: len(kernel)] == pads[len(kernel) :] and "auto_pad" not in window
    if is_max:
        y = max_pool(build, whole, window)
    elif pooling_type != "avg":  # LpPool would take absolute values, which Paddle does not
        y = build.Pow(_window_sums(build, build.Pow(whole, float(norm_type)), window), 1 / norm_type)
    elif whole is x and not may_miss_input(window) and (exclusive or is_even):
        y = build.AveragePool(x, count_include_pad=None if exclusive else 1, **window)
    else:
        before = (
            pads if padding_algorithm == "EXPLICIT" else [0] * len(kernel) if padding_algorithm == "VALID" else None
        )
        y = _divided_by_counts(build, _window_sums(build, whole, window), x, window, before, exclusive)
    return build.in_layout(y, data_format)


def _window_sums(build: Scope, x: Value, window: dict[str, Any]) -> Value:
    mean = pool_padded(build, "AveragePool", x, {**window, "count_include_pad": 1})
    return build.Mul(mean, math.prod(window["kernel_shape"]))


def _divided_by_counts(
    build: Scope, y: Value, x: Value, window: dict[str, Any], pads: list[int] | None, exclusive: bool
) -> Value:
    """Paddle counts as much padding after the input as before it, even where there is more. No `pads` means SAME."""
    for at, (kernel, stride) in enumerate(zip(window["kernel_shape"], window["strides"], strict=True)):
        size, starts = build.size(x, at + 2), build.Mul(build.positions(y, at + 2), stride)
        overhang = build.Sub(build.Add(build.ReduceMax(starts), kernel), size)
        before = build.value(pads[at]) if pads else build.Div(build.Max(overhang, 0), 2)
        end = build.Add(size, before if exclusive else build.Mul(before, 2))
        counts = build.Sub(
            build.Min(build.Add(starts, kernel), end), build.Max(starts, before) if exclusive else starts
        )
        y = build.Div(y, build.trailing(build.cast(counts, y.dtype), x.rank - 3 - at))
    return y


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
    return max_pool(build, x, window), build.cast(within_plane, dtypes.INT32)


@translates("fractional_max_pool2d fractional_max_pool3d", legacy="", sizes="output_size")
def fractional_max_pool(build: Scope, x: Value, *, sizes: list[int], kernel_size: list[int], random_u: float) -> Value:
    if not random_u:
        raise ModelError("its windows are random; give the layer a random_u")
    for axis, (size, kernel) in enumerate(zip(sizes, kernel_size, strict=True), 2):
        length = build.cast(build.size(x, axis), dtypes.FLOAT)
        step, phase = build.Div(build.Sub(length, kernel), size - bool(kernel)), build.constant(float(random_u))
        if not kernel:  # keep every window within one of the mean length
            base = build.Floor(step)
            most = build.Sub(build.Div(build.Sub(build.Add(length, 1), base), step), size - 1)
            phase = build.Mul(phase, build.Min(build.Sub(build.Div(build.Add(base, 2), step), 1), most))
        edges = build.cast(build.Mul(build.Add(build.Range(0.0, size + 1.0, 1.0), phase), step), dtypes.INT64)
        edges = build.trailing(build.Sub(edges, build.Gather(edges, 0)), 1)
        first = build.Slice(edges, [0], [-1])
        end = build.Add(first, kernel) if kernel else build.Slice(edges, [1], [END])
        members, _ = window_rows(build, first, build.Sub(build.Min(end, build.size(x, axis)), 1))
        x = build.ReduceMax(build.Gather(x, members, axis=axis), [axis + 1], keepdims=0)
    return x


@translates("unpool unpool3d", "X Indices output_size -> Out")
def unpool(build: Scope, x: Value, indices: Value, sizes: Vector) -> Value:
    planes = build.sizes(x, 0, 2)
    zeros = build.fill(build.vector(planes, build.ReduceProd(sizes)), 0, x.dtype)
    y = build.ScatterElements(zeros, build.reshape(indices, 0, 0, -1), build.reshape(x, 0, 0, -1), axis=2)
    return build.reshape(y, planes, sizes)
