"""Convolutions and pools: operators that slide a window over the spatial axes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from mo import symbolic
from mo.errors import ModelError
from mo.ir import Array, Arrays, Builder, Form, Info, Infos, Lane, Lanes, Node, Values, dtypes
from mo.ops.common import require_rank, sizes, unknown_shape, widened
from mo.ops.fallback import EvaluatedByReference
from mo.symbolic import Dim, ceil_div, product, require_at_least, require_equal

_MOST_TAPS = 1 << 12  # places in a window, each of which is a step in Python
_MOST_PRODUCTS = 1 << 30  # a few seconds


class Window(NamedTuple):
    """How a window moves along one axis."""

    extent: Dim  # with dilation
    stride: int
    before: int
    after: int


def windows(node: Node, kernel: tuple[Dim, ...]) -> list[Window]:
    """The pads are the explicit ones, which `auto_pad` overrides."""
    count, shape = len(kernel), node.inputs[0].info.shape
    spatial = count if shape is None else len(shape) - 2
    strides, dilations = (node.attrs.get(name) or (1,) * count for name in ("strides", "dilations"))
    pads = (node["auto_pad"] in ("NOTSET", "") and node.attrs.get("pads")) or (0,) * (2 * count)
    if (len(strides), len(dilations), len(pads)) != (count, count, 2 * count) or count != spatial:
        raise ModelError(f"the kernel, strides, dilations and pads must suit {spatial} spatial axes")
    if min((*strides, *dilations), default=1) < 1:
        raise ModelError("strides and dilations must be positive")
    for size in kernel:
        require_at_least(size, 1, "a size of the kernel")
    extents = [(size - 1) * dilation + 1 for size, dilation in zip(kernel, dilations, strict=True)]
    return [Window(*parts) for parts in zip(extents, strides, pads, pads[count:], strict=False)]


def pads_to_same(node: Node) -> bool:
    return str(node["auto_pad"]).startswith("SAME")


def _taps(node: Node, x: Array, kernel: tuple[int, ...], counts: Any, fill: float) -> Iterator[Array] | None:
    """For each place in the window, what it reads at each of its positions, of which each axis has `counts`.

    None in the corners where runtimes differ from the standard: unusual automatic pads, or too small an input.
    """
    pads, strides = [(0, 0), (0, 0)], []
    dilations = node.attrs.get("dilations") or (1,) * len(kernel)
    steps: Any = windows(node, kernel)
    if math.prod(kernel) > _MOST_TAPS or not all(isinstance(size, int) and size > 0 for size in counts):
        return None
    for length, size, (extent, stride, before, after) in zip(x.shape[2:], counts, steps, strict=True):
        needed = (size - 1) * stride + extent - length
        if pads_to_same(node):
            before = (needed + (node["auto_pad"] == "SAME_LOWER")) // 2
            after = needed - before
        if min(before, after) < 0 or length + before + after < extent or (pads_to_same(node) and max(dilations) > 1):
            return None
        pads.append((before, max(needed - before, 0)))
        strides.append(stride)
    padded = np.pad(x, pads, constant_values=fill)

    def read(place: tuple[int, ...]) -> Array:
        axes = zip(place, dilations, counts, strides, strict=True)
        spans = [slice(at * gap, at * gap + size * step, step) for at, gap, size, step in axes]
        return padded[(slice(None), slice(None), *spans)]

    return map(read, np.ndindex(kernel))


class Convolution(EvaluatedByReference, register=False):
    batched = (0,)
    defaults = {"auto_pad": "NOTSET", "group": 1}
    weights_at = 1

    def infer(self, node: Node) -> Infos:
        x, weights = node.inputs[0], require_rank(node.inputs[self.weights_at], 3, "the weights")
        if x.info.shape is None:
            return Info(
                self.result_dtype(node), [symbolic.unknown_size(), weights[0], *unknown_shape(len(weights) - 2)]
            )
        steps = windows(node, weights[2:])
        require_equal(x.shape[1], weights[1] * node["group"], "the input's channels and those that the weights take")
        spatial = []
        for size, (extent, stride, before, after) in zip(x.shape[2:], steps, strict=True):
            if not pads_to_same(node):
                require_at_least(size + before + after, extent, "a padded size")
            spatial.append(
                ceil_div(size, stride) if pads_to_same(node) else (size + before + after - extent) // stride + 1
            )
        return Info(self.result_dtype(node), [x.shape[0], weights[0], *spatial])

    def result_dtype(self, node: Node) -> int:
        return node.inputs[0].dtype

    def multiply_accumulates(self, node: Node) -> Dim:
        return product([*node.output.shape, *node.inputs[self.weights_at].shape[1:]])


class Conv(Convolution):
    def evaluate(self, node: Node, x: Array, weights: Array, bias: Array | None = None) -> Arrays:
        inputs = (x, weights, bias)[: len(node.inputs)]
        x, weights, groups = widened(x), widened(weights), node["group"]
        inferred: Any = self.infer(node)
        batch, channels, *spatial = shape = inferred.shape
        bias = np.zeros(channels, x.dtype) if bias is None else widened(bias)
        if not x.size or not weights.size or channels % groups or bias.shape != (channels,):
            return None
        if math.prod(shape) * weights[0].size > _MOST_PRODUCTS:
            return None
        if (taps := _taps(node, x, weights.shape[2:], spatial, 0)) is None:
            return super().evaluate(node, *inputs)
        matrices = np.moveaxis(weights.reshape(groups, channels // groups, weights.shape[1], -1), -1, 0).copy()
        columns = (tap.reshape(batch, groups, weights.shape[1], -1) for tap in taps)
        total: Any = sum(map(np.matmul, matrices, columns))
        return np.reshape(total.reshape(batch, channels, -1) + bias[:, None], shape)


class ConvInteger(Convolution):
    def result_dtype(self, node: Node) -> int:
        return dtypes.INT32


class QLinearConv(Convolution):
    weights_at = 3

    def result_dtype(self, node: Node) -> int:
        return node.inputs[7].dtype


class ConvTranspose(EvaluatedByReference):
    batched = (0,)
    defaults = {"auto_pad": "NOTSET", "group": 1}
    most_elements = 1 << 11

    def infer(self, node: Node) -> Infos:
        x, weights = node.inputs[0], require_rank(node.inputs[1], 3, "the weights")
        steps = windows(node, weights[2:])
        require_equal(x.shape[1], weights[0], "the input's channels and those that the weights take")
        extras = node.attrs.get("output_padding") or (0,) * len(steps)
        spatial: list[Any] = list(node.attrs.get("output_shape", ())[-len(steps) :])
        if len(extras) != len(steps) or len(spatial) not in (0, len(steps)):
            raise ModelError("output_padding and output_shape must have one entry for each spatial axis")
        for size, (extent, stride, before, after), extra in zip(x.shape[2:], steps, extras, strict=True):
            full = (size - 1) * stride + extra + extent
            if len(spatial) == len(steps):
                break
            if pads_to_same(node):  # onnxruntime never pads outwards, where the standard would
                fills = symbolic.surely_at_least(full, size * stride)
                spatial.append(size * stride if fills else symbolic.unknown_size())
            else:
                require_at_least(full - before - after, 1, "an output size")
                spatial.append(full - before - after)
        return Info(x.dtype, [x.shape[0], weights[1] * node["group"], *spatial])

    def multiply_accumulates(self, node: Node) -> Dim:
        return product([*node.inputs[0].shape, *node.inputs[1].shape[1:]])


class Pool(EvaluatedByReference, register=False):
    defaults = {"auto_pad": "NOTSET", "ceil_mode": 0, "count_include_pad": 0}
    most_elements = 1 << 12
    neutral = 0.0  # what the padding holds

    def infer(self, node: Node) -> Infos:
        x = node.inputs[0]
        steps = windows(node, node["kernel_shape"])
        shape = [*x.shape[:2], *(self._size(node, *pair) for pair in zip(x.shape[2:], steps, strict=True))]
        return [Info(x.dtype, shape), Info(dtypes.INT64, shape)]

    def _size(self, node: Node, size: Dim, window: Window) -> Dim:
        extent, stride, before, after = window
        if pads_to_same(node):
            dilated = any(dilation != 1 for dilation in node.attrs.get("dilations", ()))
            return symbolic.unknown_size() if dilated else ceil_div(size, stride)  # onnxruntime pads as if undilated
        room = size + before + after - extent
        if not node["ceil_mode"]:
            # onnxruntime rounds towards zero, so a window may stick out of an input that is too small for it.
            return symbolic.trunc_div(room, stride) + 1
        # A last window that would start in the padding is dropped.
        count = symbolic.minimum(ceil_div(room, stride) + 1, ceil_div(size + before, stride))
        # The standard's formula for VALID never rounds up, but onnxruntime does.
        return symbolic.unknown_size() if node["auto_pad"] == "VALID" and count != room // stride + 1 else count

    def evaluate(self, node: Node, data: Array) -> Arrays:
        x, kernel = widened(data), node["kernel_shape"]
        inferred: Any = self.infer(node)
        spatial = inferred[0].shape[2:]
        # Runtimes differ on infinities and NaN, and on the divisor of a window that passes the padding.
        is_plain = (
            x.dtype.kind == "f" and np.isfinite(x).all() and not (node["ceil_mode"] and node["count_include_pad"])
        )
        if is_plain and len(node.outputs) == 1 and x.size * math.prod(kernel) <= _MOST_PRODUCTS:
            inside = _taps(node, np.ones((1, 1, *x.shape[2:]), x.dtype), kernel, spatial, 0)
            if inside is not None and np.all(counts := sum(inside)):
                return np.asarray(self.pooled(node, _taps(node, x, kernel, spatial, self.neutral) or iter(()), counts))
        return super().evaluate(node, data)

    def pooled(self, node: Node, taps: Iterator[Array], counts: Any) -> Any:
        """`counts` says how many places of each window are not padding."""
        raise NotImplementedError

    def is_default(self, name: str, held: Any) -> bool:
        return set(held) <= {1} if name == "dilations" else super().is_default(name, held)

    def axis_map(self, node: Node) -> Lanes:
        """MaxPool's indices count across the batch and the channels."""
        return [Lane({0: axis}, [axis]) for axis in (0, 1) if len(node.outputs) == 1]


class MaxPool(Pool):
    neutral = -math.inf

    def pooled(self, node: Node, taps: Iterator[Array], counts: Any) -> Any:
        return reduce(np.maximum, taps)


class AveragePool(Pool):
    def pooled(self, node: Node, taps: Iterator[Array], counts: Any) -> Any:
        return sum(taps) / (math.prod(node["kernel_shape"]) if node["count_include_pad"] else counts)

    def _changes_divisor(self, node: Node, opset: int) -> bool:
        """Of a window that sticks out of too small an input, onnxruntime counts the excess only before opset 19."""
        if (node.opset < 19) == (opset < 19) or not node["count_include_pad"]:
            return False
        if node["ceil_mode"] or pads_to_same(node):
            return False
        kernel = node["kernel_shape"]
        spatial = (node.inputs[0].info.shape or [0, 0, *unknown_shape(len(kernel))])[2:]
        return any(
            stride > 1 and not symbolic.surely_at_least(symbolic.maximum(size, 1) + before + after, extent)
            for size, (extent, stride, before, after) in zip(spatial, windows(node, kernel), strict=True)
        )

    def encode(self, node: Node, opset: int) -> Form | None:
        return None if self._changes_divisor(node, opset) else super().encode(node, opset)

    def lower(self, node: Node, build: Builder) -> Values:
        """What is to be counted becomes part of the input."""
        if not self._changes_divisor(node, build.opset):
            return None
        x, steps = node.inputs[0], windows(node, node["kernel_shape"])
        ends = build.constant([0, 0, *(step.after for step in steps)])
        if node.opset < 19:
            room = [0, 0, *(step.extent - step.before for step in steps)]
            short = build.Sub(room, build.Shape(x))
            # Of an input that is shorter by a whole stride, the result is empty and must stay so.
            reached = build.Less(short, [1, 1, *(step.after + step.stride for step in steps)])
            ends = build.Where(reached, build.Max(short, ends), ends)
        padded = build.Pad(x, build.Concat([0, 0, *(step.before for step in steps)], ends, axis=0))
        return build.AveragePool(padded, **{**node.attrs, "pads": None, "count_include_pad": None})


class LpPool(Pool):
    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        return super().evaluate(node, *inputs) if node.attrs.get("p", 2) > 0 else None

    def pooled(self, node: Node, taps: Iterator[Array], counts: Any) -> Any:
        power = node.attrs.get("p", 2)
        return sum(np.abs(tap) ** power for tap in taps) ** (1 / power)


class MaxUnpool(EvaluatedByReference):
    defaults = {"auto_pad": "NOTSET"}

    def infer(self, node: Node) -> Infos:
        x = node.inputs[0]
        if given := node.input(2):
            return Info(x.dtype, sizes(given, "a size"))
        steps = zip(x.shape[2:], windows(node, node["kernel_shape"]), strict=False)
        spatial = [(size - 1) * stride + extent - before - after for size, (extent, stride, before, after) in steps]
        return Info(x.dtype, [*x.shape[:2], *spatial])


class GlobalPool(EvaluatedByReference, register=False):
    def infer(self, node: Node) -> Infos:
        shape = require_rank(node.inputs[0], 2)
        return Info(node.inputs[0].dtype, [*shape[:2], *[1] * (len(shape) - 2)])

    def axis_map(self, node: Node) -> Lanes:
        return [Lane({0: axis}, [axis]) for axis in (0, 1)]


class GlobalAveragePool(GlobalPool):
    def evaluate(self, node: Node, x: Array) -> Arrays:
        x = widened(x)
        return np.asarray(x.mean(tuple(range(2, x.ndim)), keepdims=True)) if x.size else None


class GlobalMaxPool(GlobalPool):
    def evaluate(self, node: Node, x: Array) -> Arrays:
        x = widened(x)
        return np.asarray(x.max(tuple(range(2, x.ndim)), keepdims=True)) if x.size and np.isfinite(x).all() else None


class GlobalLpPool(GlobalPool):
    def lower(self, node: Node, build: Builder) -> Values:
        x, power = node.inputs[0], node.attrs.get("p", 2)
        if power <= 0 or x.rank < 3:
            return None
        total = build.ReduceSum(build.Pow(build.Abs(x), build.constant(power, x.dtype)), list(range(2, x.rank)))
        return build.Pow(total, build.constant(1 / power, x.dtype))
