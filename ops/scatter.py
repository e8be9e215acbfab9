"""Operators that write elements at computed indices."""

from __future__ import annotations

import numpy as np

from mo.ir import Array, Arrays, Axes, Form, Info, Infos, Lane, Lanes, Node, Op, checked_axis
from mo.ops.common import widened
from mo.ops.fallback import evaluate_by_reference
from mo.ops.gather import all_inside, own_positions


class Scattering(Op, register=False):
    defaults = {"axis": 0, "reduction": "none"}
    moves = (0, 2)
    _REDUCTIONS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}
    _SINCE = {"none": 0, "add": 16, "mul": 16, "max": 18, "min": 18}

    def positions(self, node: Node, data: Array, indices: Array) -> tuple[Array, ...] | None:
        raise NotImplementedError

    def infer(self, node: Node) -> Infos:
        return Info(node.inputs[0].dtype, node.inputs[0].shape)

    def evaluate(self, node: Node, data: Array, indices: Array, updates: Array) -> Arrays:
        result, where = widened(data).copy(), self.positions(node, data, indices)
        if where is None or result[where].shape != updates.shape:
            return None
        if node["reduction"] == "none":
            result[where] = updates
            return result if np.array_equal(result[where], updates) else None  # else the order of writes decides
        if data.dtype == object:
            return None
        if node["reduction"] not in self._REDUCTIONS:
            return evaluate_by_reference(node, data, indices, updates)
        self._REDUCTIONS[node["reduction"]].at(result, where, widened(updates))
        return result

    def encode(self, node: Node, opset: int) -> Form | None:
        if opset < self._SINCE.get(node["reduction"], node.opset):
            return None
        attrs = {name: held for name, held in node.attrs.items() if held != "none"}
        return Form("Scatter" if opset < 11 and self.name == "ScatterElements" else self.name, node.inputs, attrs)


class ScatterElements(Scattering):
    aliases = ("Scatter",)

    def positions(self, node: Node, data: Array, indices: Array) -> tuple[Array, ...] | None:
        axis = checked_axis(node["axis"], data.ndim)
        fits = indices.ndim == data.ndim and all(np.delete(np.subtract(data.shape, indices.shape), axis) >= 0)
        return own_positions(indices, axis) if fits and all_inside(indices, data.shape[axis]) else None

    def axes(self, node: Node) -> Axes | None:
        return Axes((0, 1, 2), names="axis")


class ScatterND(Scattering):
    def positions(self, node: Node, data: Array, indices: Array) -> tuple[Array, ...] | None:
        fits = (
            indices.ndim and 0 < indices.shape[-1] <= data.ndim and all_inside(indices, data.shape[: indices.shape[-1]])
        )
        return tuple(np.moveaxis(indices, -1, 0)) if fits else None

    def axis_map(self, node: Node) -> Lanes:
        data, indices, updates = node.inputs
        if isinstance(depth := indices.shape[-1], int):
            for axis in range(depth, data.rank):
                yield Lane({0: axis, 2: axis - data.rank + updates.rank}, [axis])
