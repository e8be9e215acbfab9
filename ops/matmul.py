"""Matrix products."""

from __future__ import annotations

from typing import Any

import numpy as np

from mo import dtypes
from mo.errors import ModelError
from mo.info import Info, Shape
from mo.node import Node, Value
from mo.op import Arrays, Infos, Op
from mo.ops.common import broadcast_shapes, require_rank, unknown_shape, widened
from mo.ops.fallback import EvaluatedByReference
from mo.symbolic import Dim, product, require_equal
from mo.tensor import Array

_MOST_PRODUCTS = 1 << 34  # a few seconds


def matmul_shape(left: Value, right: Value) -> Shape:
    a, b = require_rank(left, 1), require_rank(right, 1)
    require_equal(a[-1], b[-2 if len(b) > 1 else 0], "the inner sizes")
    return (*broadcast_shapes([a[:-2], b[:-2]]), *a[-2:-1], *(b[-1:] if len(b) > 1 else ()))


class MatMul(Op):
    def infer(self, node: Node) -> Infos:
        return Info(node.inputs[0].dtype, matmul_shape(*node.inputs))

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        a, b = map(widened, inputs)
        return np.asarray(a @ b) if a.size * b.shape[-1] <= _MOST_PRODUCTS else None

    def multiply_accumulates(self, node: Node) -> Dim:
        return product([*node.output.shape, node.inputs[0].shape[-1]])


class Gemm(Op):
    defaults = {"alpha": 1.0, "beta": 1.0, "transA": 0, "transB": 0}

    def _oriented(self, node: Node, position: int) -> Shape:
        shape = node.inputs[position].info.shape
        if shape is not None and len(shape) != 2:
            raise ModelError("both factors must be matrices")
        return tuple(shape or unknown_shape(2))[:: -1 if node[("transA", "transB")[position]] else 1]

    def infer(self, node: Node) -> Infos:
        (rows, inner), (other_inner, columns) = self._oriented(node, 0), self._oriented(node, 1)
        require_equal(inner, other_inner, "the inner sizes")
        return Info(node.inputs[0].dtype, [rows, columns])

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        a, b = (
            widened(x).T if node[name] else widened(x) for x, name in zip(inputs, ("transA", "transB"), strict=False)
        )
        if a.dtype.kind != "f" or a.size * b.shape[-1] > _MOST_PRODUCTS:
            return None
        result: Array = node["alpha"] * (a @ b)
        if node.input(2) and node["beta"]:
            if inputs[2].ndim > 2 or any(
                n not in (1, m) for n, m in zip(inputs[2].shape[::-1], result.shape[::-1], strict=False)
            ):
                return None
            result = result + node["beta"] * widened(inputs[2])
        return result

    def multiply_accumulates(self, node: Node) -> Dim:
        return product([*node.output.shape, self._oriented(node, 0)[1]])


class MatMulInteger(EvaluatedByReference):
    def infer(self, node: Node) -> Infos:
        return Info(dtypes.INT32, matmul_shape(*node.inputs[:2]))

    def multiply_accumulates(self, node: Node) -> Dim:
        return MatMul().multiply_accumulates(node)


class QLinearMatMul(EvaluatedByReference):
    def infer(self, node: Node) -> Infos:
        return Info(node.inputs[7].dtype, matmul_shape(node.inputs[0], node.inputs[3]))

    def multiply_accumulates(self, node: Node) -> Dim:
        return MatMul().multiply_accumulates(node)


class Det(EvaluatedByReference):
    def infer(self, node: Node) -> Infos:
        *batch, rows, columns = require_rank(node.inputs[0], 2)
        require_equal(rows, columns, "the numbers of rows and columns")
        return Info(node.inputs[0].dtype, batch)
