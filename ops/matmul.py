"""Matrix products."""

from __future__ import annotations

from typing import Any

import numpy as np

from mo.ir import Array, Arrays, Builder, Form, Info, Infos, Node, Op, Shape, Value, Values, dtypes
from mo.ops.common import broadcast_shapes, require_rank, widened
from mo.ops.fallback import EvaluatedByReference
from mo.ops.operands import shape_of_rank
from mo.symbolic import Dim, product, require_equal

_MOST_PRODUCTS = 1 << 34  # a few seconds
_ANY_RANK_GEMM = 29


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
    """From opset 29 on, the first factor may have any rank above 0."""

    defaults = {"alpha": 1.0, "beta": 1.0, "transA": 0, "transB": 0}

    def _left(self, node: Node) -> Shape:
        x = node.inputs[0]
        shape = require_rank(x, 1) if node.opset >= _ANY_RANK_GEMM else shape_of_rank(x, 2, "the first factor")
        return (*shape[:-2], *shape[-2:][::-1]) if node["transA"] else shape

    def infer(self, node: Node) -> Infos:
        *rows, inner = self._left(node)
        other_inner, columns = shape_of_rank(node.inputs[1], 2, "the second factor")[:: -1 if node["transB"] else 1]
        require_equal(inner, other_inner, "the inner sizes")
        return Info(node.inputs[0].dtype, [*rows, columns])

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        a, b = (
            widened(x).swapaxes(-1, -min(x.ndim, 2)) if node[name] else widened(x)
            for x, name in zip(inputs, ("transA", "transB"), strict=False)
        )
        if a.dtype.kind != "f" or a.size * b.shape[-1] > _MOST_PRODUCTS:
            return None
        result: Array = node["alpha"] * (a @ b)
        if node.input(2) and node["beta"]:
            if inputs[2].ndim > result.ndim or any(
                n not in (1, m) for n, m in zip(inputs[2].shape[::-1], result.shape[::-1], strict=False)
            ):
                return None
            result = result + node["beta"] * widened(inputs[2])
        return result

    def multiply_accumulates(self, node: Node) -> Dim:
        return product([*node.output.shape, self._left(node)[-1]])

    def encode(self, node: Node, opset: int) -> Form | None:
        if opset < _ANY_RANK_GEMM <= node.opset and len(node.inputs[0].info.shape or ()) != 2:
            return None
        return super().encode(node, opset)

    def lower(self, node: Node, build: Builder) -> Values:
        (a, b), bias = node.inputs[:2], node.input(2)
        if a.dtype not in dtypes.FLOATS:
            return None
        if node["transA"] and a.rank > 1:
            a = build.Transpose(a, perm=[*range(a.rank - 2), a.rank - 1, a.rank - 2])
        result = build.MatMul(a, build.Transpose(b, perm=[1, 0]) if node["transB"] else b)

        def times(value: Value, factor: float) -> Value:
            return value if factor == 1 else build.Mul(value, build.constant(factor, a.dtype))

        result = times(result, node["alpha"])
        return build.Add(result, times(bias, node["beta"])) if bias and node["beta"] else result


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
