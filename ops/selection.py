"""Operators that pick or mark elements by their values."""

from __future__ import annotations

import numpy as np

from mo import symbolic
from mo.ir import SMALL, Array, Arrays, ArrayTensor, Info, Infos, Node, Op, checked_axis, dtypes
from mo.ops.common import replaced
from mo.ops.fallback import EvaluatedByReference
from mo.ops.operands import element_type, one_size, shape_of_rank


class Compress(EvaluatedByReference):
    def infer(self, node: Node) -> Infos:
        x, condition = node.inputs
        axis = None if node.attrs.get("axis") is None else checked_axis(node["axis"], x.rank)
        length = symbolic.product(x.shape) if axis is None else x.shape[axis]
        kept = condition.array
        # Entries past the end of the axis select nothing.
        fits = kept is not None and symbolic.surely_at_least(length, kept.size)
        count = int(np.count_nonzero(kept)) if fits and kept is not None else symbolic.unknown_size()
        return Info(x.dtype, [count] if axis is None else replaced(x.shape, axis, count))


class Unique(EvaluatedByReference):
    def infer(self, node: Node) -> Infos:
        x, count = node.inputs[0], symbolic.unknown_size()
        if "axis" in node.attrs:
            axis = checked_axis(node["axis"], x.rank)
            shape, length = replaced(x.shape, axis, count), x.shape[axis]
        else:
            shape, length = (count,), symbolic.unknown_size() if x.info.shape is None else symbolic.product(x.shape)
        return [Info(x.dtype, shape), *(Info(dtypes.INT64, [size]) for size in (count, length, count))]


class OneHot(EvaluatedByReference):
    defaults = {"axis": -1}
    most_elements = 1 << 20

    def infer(self, node: Node) -> Infos:
        indices, depth, values = node.inputs
        axis = checked_axis(node["axis"], indices.rank + 1)
        is_float = isinstance(depth.scalar, float) and 1 <= depth.scalar < np.inf
        classes = int(depth.scalar) if is_float else one_size(depth, "the depth")
        return Info(values.dtype, [*indices.shape[:axis], classes, *indices.shape[axis:]])


class EyeLike(Op):
    defaults = {"k": 0}

    def infer(self, node: Node) -> Infos:
        x = node.inputs[0]
        dtype, shape = element_type(node, "dtype", x.dtype), shape_of_rank(x, 2)
        rows, columns = shape
        if dtype and isinstance(rows, int) and isinstance(columns, int) and rows * columns <= SMALL:
            return Info.constant(ArrayTensor(np.eye(rows, columns, node["k"]), dtype))  # whatever the input holds
        return Info(dtype, shape)

    def evaluate(self, node: Node, x: Array) -> Arrays:
        rows, columns = x.shape
        return np.asarray(np.eye(rows, columns, node["k"], np.uint8))
