"""Padding and pooling that several frameworks have, and that ONNX lacks or onnxruntime treats otherwise."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mo.errors import ModelError
from mo.formats.translating import Translator
from mo.ir import Builder, Info, Node, Op, Value, dtypes
from mo.symbolic import Dim


def same_padding(
    build: Translator,
    x: Value,
    kernel: Sequence[Dim],
    strides: Sequence[int],
    dilations: Sequence[int],
    fill: float = 0,
    *,
    odd_at_start: bool = False,
) -> tuple[Value, dict[str, Any]]:
    """Pads so that ceil(size / stride) windows fit: by attributes where they can say that, else by a Pad of `fill`.

    onnxruntime's auto_pad refuses dilations, and crops the input where a stride is wider than the window.
    """
    sizes = [size for size in kernel if isinstance(size, int)]
    automatic = {"auto_pad": "SAME_LOWER" if odd_at_start else "SAME_UPPER"}
    if len(sizes) < len(kernel):
        return x, automatic
    reach = [(size - 1) * dilation for size, dilation in zip(sizes, dilations, strict=True)]
    if all(stride == 1 or not far for far, stride in zip(reach, strides, strict=True)):  # alike for any size
        before = [(far + odd_at_start) // 2 for far in reach]
        return x, {"pads": before + [far - pad for far, pad in zip(reach, before, strict=True)]}
    if set(dilations) == {1} and all(size >= stride for size, stride in zip(sizes, strides, strict=True)):
        return x, automatic
    return padded_same(build, x, reach, strides, fill, odd_at_start=odd_at_start), {}


def padded_same(
    build: Translator,
    x: Value,
    reach: list[int],
    strides: Sequence[int],
    fill: float = 0,
    *,
    odd_at_start: bool = False,
) -> Value:
    """The Pad of `same_padding`, for windows that end `reach` elements after their first."""
    total = build.Max(build.Sub(reach, build.Mod(build.Sub(build.sizes(x, 2), 1), list(strides))), 0)
    start = build.Div(build.Add(total, int(odd_at_start)), 2)
    return build.Pad(x, build.vector(0, 0, start, 0, 0, build.Sub(total, start)), fill or None)


def lowest(dtype: int) -> float:
    if dtype in dtypes.INTEGERS:
        return dtypes.integer_range(dtype)[0]
    return float(np.finfo(np.float16 if dtype == dtypes.FLOAT16 else np.float32).min)


def reach_of(window: dict[str, Any]) -> list[int]:
    """How far a pooling's windows may stick out before each axis, and then behind each."""
    rank = len(window["kernel_shape"])
    pads = window.get("pads") or [0] * 2 * rank
    slack = [stride - 1 if window.get("ceil_mode") else 0 for stride in window["strides"]]
    return [*pads[:rank], *(pad + more for pad, more in zip(pads[rank:], slack, strict=True))]


def may_miss_input(window: dict[str, Any]) -> bool:
    """Whether a window may lie wholly in the padding. onnxruntime drops or refuses such a one."""
    return any(far >= size for far, size in zip(reach_of(window), window["kernel_shape"] * 2, strict=True))


def pool_padded(build: Translator, kind: str, x: Value, window: dict[str, Any], fill: float = 0) -> Value:
    """Pools after a Pad, so that every window is whole."""
    rank, reach = x.rank - 2, reach_of(window)
    x = build.Pad(x, [0, 0, *reach[:rank], 0, 0, *reach[rank:]], fill or None) if any(reach) else x
    return build.node(kind, [x], {**window, "pads": None, "ceil_mode": None}).output


def max_pool(build: Translator, x: Value, window: dict[str, Any]) -> Value:
    if may_miss_input(window):
        return pool_padded(build, "MaxPool", x, window, lowest(x.dtype))
    return build.MaxPool(x, **window)


def adaptive_pool(build: Translator, x: Value, sizes: list[int], mode: str) -> Value:
    """Window i spans floor(i * n / size) up to ceil((i + 1) * n / size)."""
    if all(size == 1 for size in sizes):
        return build.GlobalMaxPool(x) if mode == "max" else build.GlobalAveragePool(x)
    return build.AdaptivePool(x, sizes=sizes, mode=mode)


def adaptive_pool_indices(build: Translator, x: Value, sizes: list[int]) -> Value:
    """Where in its plane each window's first largest element is."""
    places = build.Reshape(build.Range(0, build.ReduceProd(build.sizes(x, 2), keepdims=0), 1), build.sizes(x, 2))
    places = build.Expand(places, build.Shape(x))
    for axis, size in reversed(list(enumerate(sizes, 2))):
        members, _ = _windows(build, x, axis, size)
        x, places = build.Gather(x, members, axis=axis), build.Gather(places, members, axis=axis)
        best = build.ArgMax(x, axis=axis + 1)
        x, places = (build.Squeeze(build.GatherElements(each, best, axis=axis + 1), [axis + 1]) for each in (x, places))
    return places


class AdaptivePool(Op):
    """Pools to `sizes` by `mode`, "max" or "avg". It is lowered late, when the input's size is final."""

    standard = False

    def infer(self, node: Node) -> Info:
        x = node.inputs[0]
        if x.rank != len(node["sizes"]) + 2 or min(node["sizes"]) < 1:
            raise ModelError(f"it cannot pool to the sizes {list(node['sizes'])}")
        return Info(x.dtype, [*x.shape[:2], *node["sizes"]])

    def lower(self, node: Node, build: Builder) -> Value:
        x, is_max = node.inputs[0], node["mode"] == "max"
        kernel, strides = [], []
        for axis, size in enumerate(node["sizes"], 2):
            window = _regular_window(x.shape[axis], size)
            if window is None:
                x = _pool_axis(build, x, axis, size, is_max)
            kernel.append(window[0] if window else 1)
            strides.append(window[1] if window else 1)
        if max(kernel) == 1:
            return x
        return build.node(
            "MaxPool" if is_max else "AveragePool", [x], {"kernel_shape": kernel, "strides": strides}
        ).output


def _regular_window(length: object, size: int) -> tuple[int, int] | None:
    """The kernel and stride of a plain pooling that has the same windows."""
    if not isinstance(length, int) or length < size or length % size > 1:
        return None
    return length // size + length % size, length // size


def _windows(build: Builder, x: Value, axis: int, size: int) -> tuple[Value, Value]:
    """A row of positions for each window, its last one repeated to fill the row, and which are no repeats."""
    length = build.Gather(build.Shape(x), axis)
    scaled = build.Mul(build.Unsqueeze(build.Range(0, size, 1), [1]), length)
    first, last = build.Div(scaled, size), build.Div(build.Sub(build.Add(scaled, length), 1), size)
    return window_rows(build, first, last)


def window_rows(build: Builder, first: Value, last: Value) -> tuple[Value, Value]:
    widest = build.Add(build.ReduceMax(build.Sub(last, first), keepdims=0), 1)
    members = build.Add(first, build.Range(0, widest, 1))
    return build.Min(members, last), build.LessOrEqual(members, last)


def _pool_axis(build: Builder, x: Value, axis: int, size: int, is_max: bool) -> Value:
    members, counts = _windows(build, x, axis, size)
    windows = build.Gather(x, members, axis=axis)
    if is_max:
        return build.ReduceMax(windows, [axis + 1], keepdims=0)
    shares = build.Cast(counts, to=x.dtype)
    shares = build.Reshape(build.Div(shares, build.ReduceSum(shares, [1])), [0, 0] + [1] * (x.rank - 1 - axis))
    return build.ReduceSum(build.Mul(windows, shares), [axis + 1], keepdims=0)
