"""Operators that run along one axis and keep it: running sums and top-k."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from mo import symbolic
from mo.ir import (
    Array,
    Arrays,
    ArrayTensor,
    Axes,
    Form,
    Info,
    Infos,
    Node,
    Op,
    Tensor,
    Value,
    checked_axes,
    checked_axis,
    dtypes,
)
from mo.ops.common import replaced, widened
from mo.ops.movement import require_single
from mo.ops.operands import one_size


class CumSum(Op):
    defaults = {"exclusive": 0, "reverse": 0}

    def infer(self, node: Node) -> Infos:
        require_single(node.inputs[1], "the axis")
        checked_axes(node.inputs[1].ints or [], node.inputs[0].rank)
        return Info(node.inputs[0].dtype, node.inputs[0].shape)

    def evaluate(self, node: Node, x: Array, axis: Array) -> Arrays:
        step = -1 if node["reverse"] else 1
        x = np.moveaxis(widened(x), axis.item(), 0)[::step]
        if node["exclusive"]:
            x = np.concatenate([np.zeros_like(x[:1]), x[:-1]])
        return np.moveaxis(np.cumsum(x, 0)[::step], 0, axis.item())

    def axes(self, node: Node) -> Axes | None:
        return Axes(names=1)


class TopK(Op):
    defaults = {"axis": -1, "largest": 1, "sorted": 1}

    def infer(self, node: Node) -> Infos:
        x, k = node.inputs
        require_single(k, "k")
        axis, count = checked_axis(node["axis"], x.rank), one_size(k, "k")
        symbolic.require_at_least(x.shape[axis], count, "the size of the axis")
        shape = replaced(x.shape, axis, count)
        return [Info(x.dtype, shape), Info(dtypes.INT64, shape)]

    def evaluate(self, node: Node, x: Array, k: Array) -> Arrays:
        x, axis = widened(x), node["axis"]
        if not node["sorted"] or np.isnan(x).any():
            return None
        if node["largest"]:  # among equals the lower index comes first either way
            order = x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)
        else:
            order = np.argsort(x, axis, kind="stable")
        order = np.take(order, np.arange(k.item()), axis)
        return [np.take_along_axis(x, order, axis), order]

    def axes(self, node: Node) -> Axes | None:
        return Axes(names="axis")

    def decode(self, form: Form, opset: int, constant: Callable[[Tensor], Value]) -> None:
        if opset < 10:
            form.inputs.append(constant(ArrayTensor([form.attrs.pop("k")], dtypes.INT64)))

    def encode(self, node: Node, opset: int) -> Form | None:
        if opset >= 10:
            return super().encode(node, opset)
        k = node.inputs[1].ints
        return None if k is None else Form(self.name, node.inputs[:1], {**node.attrs, "k": k[0]})
