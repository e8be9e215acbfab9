"""Elementwise operators for the edges of floating point: infinities, and arguments near zero."""

from __future__ import annotations

import numpy as np

from mo.ir import Array, Arrays, Builder, Node, Values, dtypes
from mo.ops.elementwise import Elementwise


class IsInf(Elementwise):
    defaults = {"detect_negative": 1, "detect_positive": 1}
    result_dtype = dtypes.BOOL

    def evaluate(self, node: Node, x: Array) -> Arrays:
        x = x.astype(np.float64)
        return np.asarray(np.isinf(x) & np.where(x > 0, node["detect_positive"], node["detect_negative"]).astype(bool))

    def lower(self, node: Node, build: Builder) -> Values:
        """Before opset 20 it took float and double only."""
        x = node.inputs[0]
        if x.dtype in (dtypes.UNKNOWN, dtypes.FLOAT, dtypes.DOUBLE):
            return None
        return build.like(node, [build.Cast(x, to=dtypes.FLOAT)]).output


class Expm1(Elementwise):
    on_arrays = np.expm1

    def lower(self, node: Node, build: Builder) -> Values:
        """tanh(x / 2) * (exp(x) + 1), which keeps the digits that exp(x) - 1 would lose."""
        x = node.inputs[0]
        half, one = (build.constant(number, x.dtype) for number in (0.5, 1))
        return build.Mul(build.Tanh(build.Mul(x, half)), build.Add(build.Exp(x), one))


class Log1p(Elementwise):
    on_arrays = np.log1p

    def lower(self, node: Node, build: Builder) -> Values:
        """log(x + 1), and near zero one step of Newton's method to win back the digits that the sum loses."""
        x = node.inputs[0]
        half, one = (build.constant(number, x.dtype) for number in (0.5, 1))
        rough = build.Log(shifted := build.Add(x, one))
        refined = build.Sub(rough, build.Div(build.Sub(build.Expm1(rough), x), shifted))
        return build.Where(build.Less(build.Abs(x), half), refined, rough)
