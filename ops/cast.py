"""Conversions between element types."""

from __future__ import annotations

from typing import Any

import numpy as np

from mo import symbolic
from mo.errors import ModelError
from mo.ir import Array, Arrays, Axes, Builder, Form, Info, Infos, Node, Tensor, Values, dtypes
from mo.ir.inference import infer_node
from mo.ir.tensor import elementwise
from mo.ops.common import widened
from mo.ops.fallback import EvaluatedByReference
from mo.symbolic import Dim, Real
from mo.symbolic.real import InexactError

ORDINARY = dtypes.FLOATS | dtypes.INTEGERS | {dtypes.BOOL}
_MOST_EXOTIC = 1 << 22  # elements; the reference converts them with numpy


class Cast(EvaluatedByReference):
    most_elements = _MOST_EXOTIC

    def infer(self, node: Node) -> Infos:
        x = node.inputs[0]
        dtypes.to_numpy(node["to"])
        return x.info if x.dtype == node["to"] else Info(node["to"], x.info.shape)

    def evaluate(self, node: Node, data: Array) -> Arrays:
        source, target = dtypes.of(data.dtype), node["to"]
        if not {source, target} <= ORDINARY:
            return super().evaluate(node, data)
        x = widened(data)
        if source in dtypes.FLOATS and target in dtypes.INTEGERS:
            low, high = dtypes.integer_range(target)
            if not ((x > low - 1.0) & (x < high + 1.0)).all():
                return None  # undefined, and processors differ
        result = x.astype(dtypes.to_numpy(target))
        return None if self._may_round_positions(node) and (result != x).any() else result

    def _may_round_positions(self, node: Node) -> bool:
        """Above 2048 float16 skips whole numbers, which onnxruntime keeps if it goes on in float32."""
        return bool(node["to"] == dtypes.FLOAT16 and node.inputs[0].dtype in dtypes.INDICES)

    def evaluate_symbolic(self, node: Node) -> Arrays:
        x, target = node.inputs[0], node["to"]

        def convert(item: Dim | Real) -> Dim | Real:
            if isinstance(item, Real):
                if target == dtypes.BOOL or (target in dtypes.FLOATS and item.denominator != 1):
                    raise InexactError
                return item if target in dtypes.FLOATS else item.truncated()
            if target == dtypes.BOOL:
                return 1 - symbolic.equal(item, 0)
            if target not in dtypes.FLOATS:
                return item
            if isinstance(item, int):
                return Real.of(float(item))
            if not all(symbol.is_size for symbol in item.symbols):
                raise InexactError
            return Real(item)

        return None if x.elements is None else np.asarray(np.frompyfunc(convert, 1, 1)(x.elements), object)

    def defer(self, node: Node, shape: tuple[int, ...], *inputs: Tensor) -> Tensor | None:
        if inputs[0].dtype in ORDINARY and node["to"] in dtypes.FLOATS and not self._may_round_positions(node):
            return elementwise(widened, *inputs, dtype=node["to"])
        return None

    def axes(self, node: Node) -> Axes | None:
        return Axes()

    def encode(self, node: Node, opset: int) -> Form | None:
        # The other attributes concern only 8-bit floats, and older opsets lack them.
        return (
            Form(self.name, node.inputs, {"to": node["to"]}) if node["to"] in ORDINARY else super().encode(node, opset)
        )


class CastLike(EvaluatedByReference):
    def infer(self, node: Node) -> Infos:
        """As for a Cast, values included, since the second input need not be constant for them."""
        x, model = node.inputs
        if not model.dtype:
            return Info(dtypes.UNKNOWN, x.info.shape)
        cast = Node(node.graph, Cast(), {**node.attrs, "to": model.dtype})
        cast.inputs, cast.outputs, cast.opset = [x], node.outputs, node.opset
        return infer_node(cast)

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        return None  # `infer` has tried

    def axes(self, node: Node) -> Axes | None:
        return Axes()

    def lower(self, node: Node, build: Builder) -> Values:
        x, model = node.inputs
        return build.Cast(x, to=model.dtype, **node.attrs) if model.dtype else None


class BitCast(EvaluatedByReference):
    def infer(self, node: Node) -> Infos:
        x = node.inputs[0]
        bits = dtypes.bits(node["to"])
        if x.dtype and dtypes.bits(x.dtype) != bits:
            raise ModelError("both types must have the same number of bits")
        return Info(node["to"], x.info.shape)

    def axes(self, node: Node) -> Axes | None:
        return Axes()
