"""Convolutions and pools: operators that slide a window over the spatial axes."""

from __future__ import annotations

from typing import Any, NamedTuple

from mo import dtypes, symbolic
from mo.errors import ModelError
from mo.info import Info
from mo.node import Node
from mo.op import Infos
from mo.ops.common import require_rank, unknown_shape
from mo.ops.fallback import EvaluatedByReference
from mo.symbolic import Dim, ceil_div, product, require_at_least, require_equal


class Window(NamedTuple):
    """How a window moves along one axis."""

    extent: Dim  # with dilation
    stride: int
    before: int
    after: int


def windows(node: Node, kernel: tuple[Dim, ...]) -> list[Window]:
    """The pads are the explicit ones, which `auto_pad` overrides."""
    count = len(kernel)
    strides, dilations = (node.attrs.get(name) or (1,) * count for name in ("strides", "dilations"))
    pads = (node["auto_pad"] in ("NOTSET", "") and node.attrs.get("pads")) or (0,) * (2 * count)
    if (len(strides), len(dilations), len(pads)) != (count, count, 2 * count) or count != node.inputs[0].rank - 2:
        raise ModelError(f"the kernel, strides, dilations and pads must suit {node.inputs[0].rank - 2} spatial axes")
    if min((*strides, *dilations), default=1) < 1:
        raise ModelError("strides and dilations must be positive")
    extents = [(size - 1) * dilation + 1 for size, dilation in zip(kernel, dilations, strict=True)]
    return [Window(*parts) for parts in zip(extents, strides, pads, pads[count:], strict=False)]


def pads_to_same(node: Node) -> bool:
    return str(node["auto_pad"]).startswith("SAME")


class Conv(EvaluatedByReference):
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


class ConvInteger(Conv):
    def result_dtype(self, node: Node) -> int:
        return dtypes.INT32


class QLinearConv(Conv):
    weights_at = 3

    def result_dtype(self, node: Node) -> int:
        return node.inputs[7].dtype


class ConvTranspose(EvaluatedByReference):
    defaults = {"auto_pad": "NOTSET", "group": 1}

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
        return symbolic.minimum(ceil_div(room, stride) + 1, ceil_div(size + before, stride))


class MaxPool(Pool):
    pass


class AveragePool(Pool):
    pass


class LpPool(Pool):
    pass


class GlobalPool(EvaluatedByReference, register=False):
    def infer(self, node: Node) -> Infos:
        shape = require_rank(node.inputs[0], 2)
        return Info(node.inputs[0].dtype, [*shape[:2], *[1] * (len(shape) - 2)])


class GlobalAveragePool(GlobalPool):
    pass


class GlobalMaxPool(GlobalPool):
    pass


class GlobalLpPool(GlobalPool):
    pass
