"""Softmax and its relatives, which normalize along an axis."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from mo.ir import Array, Arrays, Axes, Builder, Form, Info, Infos, Node, Op, Tensor, Value, Values, checked_axis
from mo.ops.common import widened


class Normalized(Op, register=False):
    """Before opset 13 these span every axis from `axis` on, which the attribute `flatten` records."""

    defaults = {"axis": -1, "flatten": 0}
    breaks_ties = False  # by position, so the order of the spanned axes matters

    def along(self, x: Array, axis: int) -> Any:
        raise NotImplementedError

    def spanned_axes(self, node: Node) -> list[int]:
        rank = node.inputs[0].rank
        axis = checked_axis(node["axis"], rank)
        return list(range(axis, rank)) if node["flatten"] else [axis]

    def infer(self, node: Node) -> Infos:
        self.spanned_axes(node)
        return Info(node.inputs[0].dtype, node.inputs[0].shape)

    def evaluate(self, node: Node, x: Array) -> Arrays:
        x, axis = widened(x), self.spanned_axes(node)[0]
        if not x.size:
            return x
        if self.breaks_ties and np.isnan(x).any():
            return None  # whether a NaN wins depends on the runtime
        return np.reshape(self.along(x.reshape(*x.shape[:axis], -1) if node["flatten"] else x, axis), x.shape)

    def axes(self, node: Node) -> Axes | None:
        spanned = self.spanned_axes(node)
        if len(spanned) == 1 and node.graph.model.opset >= 13:
            return Axes(names="axis", spelled={"flatten": 0} if node["flatten"] else {})
        onwards = range(spanned[0], node.inputs[0].rank)
        if node["flatten"] and not self.breaks_ties:
            return Axes(closed=(tuple(onwards),))
        return Axes(closed=tuple((axis,) for axis in onwards))

    def decode(self, form: Form, opset: int, constant: Callable[[Tensor], Value]) -> None:
        if opset < 13 and form.attrs.setdefault("axis", 1) != -1:
            form.attrs["flatten"] = 1

    def encode(self, node: Node, opset: int) -> Form | None:
        axis, shape = node["axis"], node.inputs[0].info.shape
        is_last = axis == -1 or (shape is not None and all(dim == 1 for dim in shape[axis:][1:]))
        if not is_last and bool(node["flatten"]) != (opset < 13):
            return None
        return Form(self.name, node.inputs, {"axis": axis % len(shape) if shape and opset < 11 else axis})

    def lower(self, node: Node, build: Builder) -> Values:
        x, axis = node.inputs[0], self.spanned_axes(node)[0]
        if bool(node["flatten"]) == (build.opset < 13):
            return None
        if node["flatten"]:
            flat = build.node(self, [build.Flatten(x, axis=axis)], {"axis": -1}).output
            return build.Reshape(flat, build.Shape(x), allowzero=1)
        swap = list(range(x.rank))
        swap[axis], swap[-1] = swap[-1], swap[axis]
        return build.Transpose(build.node(self, [build.Transpose(x, perm=swap)], {"axis": -1}).output, perm=swap)


class Softmax(Normalized):
    def along(self, x: Array, axis: int) -> Any:
        powers = np.exp(x - x.max(axis, keepdims=True))
        return powers / powers.sum(axis, keepdims=True)


class LogSoftmax(Normalized):
    def along(self, x: Array, axis: int) -> Any:
        shifted = x - x.max(axis, keepdims=True)
        return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))

    def lower(self, node: Node, build: Builder) -> Values:
        if respelled := super().lower(node, build):
            return respelled
        x, axes = node.inputs[0], self.spanned_axes(node)
        shifted = build.Sub(x, build.ReduceMax(x, axes))
        return build.Sub(shifted, build.Log(build.ReduceSum(build.Exp(shifted), axes)))


class Hardmax(Normalized):
    breaks_ties = True

    def along(self, x: Array, axis: int) -> Any:
        result = np.zeros_like(x)
        np.put_along_axis(result, x.argmax(axis, keepdims=True), 1, axis)
        return result
