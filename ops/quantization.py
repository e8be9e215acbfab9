"""Quantizing and dequantizing. The quantized products and convolutions stand with their float relatives."""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np

from mo.ir import ABSENT, Array, Arrays, Axes, Builder, Form, Info, Infos, Node, Value, Values, checked_axis, dtypes
from mo.ops.fallback import EvaluatedByReference, Fallback
from mo.ops.operands import element_type


def feeds_other_nodes(node: Node) -> bool:
    """Runtimes look for a dequantizer in front of its readers, and the file is smaller with it."""
    uses = node.output.uses  # none yet, if a rule has just built it
    return not uses or any(reader is not reader.graph.sink or reader.graph.parent is not None for reader, _ in uses)


class _Linear(EvaluatedByReference, register=False):
    """Takes data, a scale and a zero point, the last two for the whole tensor, for each slice or for each block."""

    defaults = {"axis": 1, "block_size": 0, "output_dtype": 0, "precision": 0, "saturate": 1}
    most_elements = 1 << 22

    def is_per_tensor(self, node: Node) -> bool:
        return node.inputs[1].info.shape in ((), (1,))

    def axes(self, node: Node) -> Axes | None:
        if node["block_size"]:
            return Axes(tuple(at for at, value in enumerate(node.inputs) if value is not ABSENT), names="axis")
        return Axes() if self.is_per_tensor(node) else Axes(names="axis")

    def encode(self, node: Node, opset: int) -> Form | None:
        form = super().encode(node, opset)
        if form is None or opset >= 21:
            return form
        idle = {"output_dtype"} if node["output_dtype"] == self.implied_dtype(node) else set()
        if opset < 13:
            if node.opset >= 13 and not self.is_per_tensor(node):
                return None
            idle.add("axis")
        form.attrs = {name: held for name, held in form.attrs.items() if name not in idle}
        return form

    def implied_dtype(self, node: Node) -> int:
        """The result's type where `output_dtype` does not name it."""
        raise NotImplementedError

    def infer(self, node: Node) -> Infos:
        return Info(element_type(node, "output_dtype", self.implied_dtype(node)), node.inputs[0].info.shape)

    def _broadcast_operands(self, node: Node, build: Builder) -> list[Value]:
        """The scale and any zero point as floats that broadcast against the data; empty for blocks."""
        x, *operands = (value for value in node.inputs if value is not ABSENT)
        if node["block_size"] or operands[0].dtype != dtypes.FLOAT:
            return []
        shape = [] if self.is_per_tensor(node) else [-1] + [1] * (x.rank - 1 - checked_axis(node["axis"], x.rank))
        return [build.Reshape(build.Cast(value, to=dtypes.FLOAT), shape) for value in operands]

    def _aligned(self, node: Node, x: Array, scale: Array, zero: Array | None = None) -> tuple[Array, Array] | None:
        """The scale and the zero point, shaped to broadcast against `x`, in the everyday float32 case."""
        if node["block_size"] or node["precision"] or scale.dtype != np.float32:
            return None
        shape = [1] * x.ndim
        if scale.size != 1:
            axis = checked_axis(node["axis"], x.ndim)
            shape[axis] = x.shape[axis]
        zero = np.zeros(scale.shape, np.int32) if zero is None else zero
        fits = zero.dtype.kind in "iu" and scale.size == zero.size == np.prod(shape)
        return (scale.reshape(shape), zero.reshape(shape).astype(np.int32)) if fits else None


class QuantizeLinear(_Linear):
    def implied_dtype(self, node: Node) -> int:
        return zero.dtype if (zero := node.input(2)) else dtypes.UINT8

    def evaluate(self, node: Node, x: Array, *operands: Any) -> Arrays:
        dtype = element_type(node, "output_dtype", self.implied_dtype(node))
        aligned = self._aligned(node, x, *operands)
        if aligned is None or x.dtype != np.float32 or dtype not in dtypes.INTEGERS:
            return super().evaluate(node, x, *operands)
        scale, zero = aligned
        steps = np.rint(x / scale) + zero
        return None if np.isnan(steps).any() else np.asarray(np.clip(steps, *dtypes.integer_range(dtype)))

    def lower(self, node: Node, build: Builder) -> Values:
        x, dtype = node.inputs[0], node.output.dtype
        is_plain = x.dtype == dtypes.FLOAT and dtype in dtypes.INTEGERS and not node["precision"]
        if not is_plain or not (operands := self._broadcast_operands(node, build)):
            return None
        steps = reduce(build.Add, operands[1:], build.Round(build.Div(x, operands[0])))
        return build.Cast(build.Clip(steps, *map(float, dtypes.integer_range(dtype))), to=dtype)


class DequantizeLinear(_Linear):
    def implied_dtype(self, node: Node) -> int:
        return node.inputs[1].dtype

    def stays(self, node: Node) -> bool:
        return feeds_other_nodes(node)

    def evaluate(self, node: Node, x: Array, *operands: Any) -> Arrays:
        aligned = self._aligned(node, x, *operands)
        if aligned is None or x.dtype.kind not in "iu":
            return super().evaluate(node, x, *operands)
        scale, zero = aligned
        return np.asarray((x.astype(np.int32) - zero).astype(np.float32) * scale)

    def lower(self, node: Node, build: Builder) -> Values:
        if node.output.dtype != dtypes.FLOAT or not (operands := self._broadcast_operands(node, build)):
            return None
        x = node.inputs[0]
        # Where only the axis is lacking, a plain dequantizer keeps a weight stored as integers.
        is_plain = build.opset < 13 and not self.is_per_tensor(node)
        floats = build.DequantizeLinear(x, 1.0) if is_plain else build.Cast(x, to=dtypes.FLOAT)
        return build.Mul(reduce(build.Sub, operands[1:], floats), operands[0])


class DynamicQuantizeLinear(EvaluatedByReference):
    def infer(self, node: Node) -> Infos:
        return [Info(dtypes.UINT8, node.inputs[0].info.shape), Info(dtypes.FLOAT, ()), Info(dtypes.UINT8, ())]


class DequantizePacked(Fallback):
    def stays(self, node: Node) -> bool:
        return feeds_other_nodes(node)
