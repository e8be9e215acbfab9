"""Matrix products."""

from __future__ import annotations

from typing import Any

import numpy as np

from mo.ir import Array, Arrays, Builder, Form, Info, Infos, Lane, Lanes, Node, Op, Shape, Value, Values, dtypes
from mo.ops.common import broadcast_shapes, require_rank, widened
from mo.ops.fallback import EvaluatedByReference
from mo.ops.movement import last_two_swapped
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

    def axis_map(self, node: Node) -> Lanes:
        left, right = (value.rank for value in node.inputs)
        stacked = max(left, right, 2) - 2
        for axis in range(stacked):
            yield Lane({at: axis - stacked - 2 for at, own in enumerate((left, right)) if own > 1}, [axis])
        if left > 1:
            yield Lane({0: left - 2}, [stacked])
        if right > 1:
            yield Lane({1: right - 1}, [node.output.rank - 1])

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

    def evaluate(self, node: Node, a: Array, b: Array, c: Array | None = None) -> Arrays:
        a, b = (
            widened(x).swapaxes(-1, -min(x.ndim, 2)) if node[name] else widened(x)
            for x, name in ((a, "transA"), (b, "transB"))
        )
        if a.dtype.kind != "f" or a.size * b.shape[-1] > _MOST_PRODUCTS:
            return None
        result: Array = node["alpha"] * (a @ b)
        if c is not None and node["beta"]:
            if c.ndim > result.ndim or any(
                n not in (1, m) for n, m in zip(c.shape[::-1], result.shape[::-1], strict=False)
            ):
                return None
            result = result + node["beta"] * widened(c)
        return result

    def axis_map(self, node: Node) -> Lanes:
        if node.output.rank == 2:
            yield Lane({0: int(bool(node["transA"])), 2: -2}, [0])
            yield Lane({1: int(not node["transB"]), 2: -1}, [1])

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
            a = build.Transpose(a, perm=last_two_swapped(range(a.rank)))
        result = build.MatMul(a, build.Transpose(b, perm=[1, 0]) if node["transB"] else b)

        def times(value: Value, factor: float) -> Value:
            return value if factor == 1 else build.Mul(value, build.constant(factor, a.dtype))

        result = times(result, node["alpha"])
        return build.Add(result, times(bias, node["beta"])) if bias and node["beta"] else result


def _quantized_rows(node: Node, weights: Value, scales_and_zeros: tuple[int, ...]) -> Lanes:
    """The rows pass through where all are quantized alike."""
    if weights.rank == 2 and all(set(value.shape) <= {1} for at in scales_and_zeros if (value := node.input(at))):
        yield from (Lane({0: axis}, [axis]) for axis in range(node.inputs[0].rank - 1))


class MatMulInteger(EvaluatedByReference):
    def infer(self, node: Node) -> Infos:
        return Info(dtypes.INT32, matmul_shape(*node.inputs[:2]))

    def axis_map(self, node: Node) -> Lanes:
        return _quantized_rows(node, node.inputs[1], (2,))

    def multiply_accumulates(self, node: Node) -> Dim:
        return MatMul().multiply_accumulates(node)


class QLinearMatMul(EvaluatedByReference):
    def infer(self, node: Node) -> Infos:
        return Info(node.inputs[7].dtype, matmul_shape(node.inputs[0], node.inputs[3]))

    def axis_map(self, node: Node) -> Lanes:
        return _quantized_rows(node, node.inputs[3], (1, 2, 6, 7))

    def multiply_accumulates(self, node: Node) -> Dim:
        return MatMul().multiply_accumulates(node)


class Det(EvaluatedByReference):
    def infer(self, node: Node) -> Infos:
        *batch, rows, columns = require_rank(node.inputs[0], 2)
        require_equal(rows, columns, "the numbers of rows and columns")
        return Info(node.inputs[0].dtype, batch)
