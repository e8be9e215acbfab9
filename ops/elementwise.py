"""Operators that compute each element from the elements at the same, or a broadcast, position."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from mo import symbolic
from mo.errors import ModelError
from mo.ir import ABSENT, Array, Arrays, Axes, Builder, Form, Info, Infos, Node, Op, Tensor, Value, Values, dtypes
from mo.ir.tensor import elementwise
from mo.ops.common import broadcast_shapes, widened
from mo.symbolic import Dim, Real
from mo.symbolic.real import InexactError

Function = Callable[..., Any]

_BEYOND_SIZES = 2.0**63  # exporters write the largest float, or infinity, for "no bound"


class Elementwise(Op, register=False):
    """A member names its function on arrays and, if exporters apply it to sizes, on Dims and on Reals."""

    on_arrays: Function
    on_dims: Function | None = None
    on_reals: Function | None = None
    result_dtype: int | None = None  # where it is not that of the operand at `typed_like`
    typed_like = 0
    always_evaluates = True

    def infer(self, node: Node) -> Infos:
        shapes = [value.shape for value in node.inputs if value is not ABSENT]
        return Info(self.result_dtype or node.inputs[self.typed_like].dtype, broadcast_shapes(shapes))

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        result: Array = type(self).on_arrays(*map(widened, inputs))
        return result

    def evaluate_symbolic(self, node: Node) -> Arrays:
        floats = {value.dtype in dtypes.FLOATS for value in node.inputs[self.typed_like :]}
        function = type(self).on_reals if True in floats else type(self).on_dims
        operands: list[Any] = [value.elements for value in node.inputs]
        if function is None or len(floats) > 1 or any(operand is None for operand in operands):
            return None
        return np.asarray(np.frompyfunc(function, len(operands), 1)(*operands), object)

    def defer(self, node: Node, shape: tuple[int, ...], *inputs: Tensor) -> Tensor | None:
        dtype = self.result_dtype or node.inputs[self.typed_like].dtype
        if not self.always_evaluates or ABSENT in node.inputs:
            return None
        return elementwise(lambda *arrays: np.asarray(self.evaluate(node, *arrays)), *inputs, dtype=dtype)

    def axes(self, node: Node) -> Axes | None:
        return Axes(tuple(at for at, value in enumerate(node.inputs) if value is not ABSENT), broadcasts=True)


class Add(Elementwise):
    on_arrays = on_dims = on_reals = operator.add
    commutative = True


class Sub(Elementwise):
    on_arrays = on_dims = on_reals = operator.sub


class Mul(Elementwise):
    on_arrays = on_dims = on_reals = operator.mul
    commutative = True


class Neg(Elementwise):
    on_arrays = on_dims = on_reals = operator.neg


class Division(Elementwise, register=False):
    """Dividing an integer by zero is left for the runtime to report, unless it rules out a body."""

    always_evaluates = False

    def infer(self, node: Node) -> Infos:
        dividend, divisor = node.inputs
        by_zero = node.graph.parent is not None and divisor.dtype in dtypes.INTEGERS and divisor.scalar == 0
        if by_zero and all(map(symbolic.surely_nonzero, dividend.shape)):
            raise ModelError("an integer is divided by 0")
        return super().infer(node)

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        left, right = map(widened, inputs)
        return None if right.dtype.kind in "iu" and not right.all() else self.divide(node, left, right)

    def defer(self, node: Node, shape: tuple[int, ...], *inputs: Tensor) -> Tensor | None:
        if inputs[0].dtype not in dtypes.FLOATS:
            return None
        return elementwise(lambda left, right: self.divide(node, widened(left), widened(right)), *inputs)

    def divide(self, node: Node, left: Array, right: Array) -> Any:
        raise NotImplementedError


class Div(Division):
    on_dims = symbolic.trunc_div
    on_reals = operator.truediv

    def divide(self, node: Node, left: Array, right: Array) -> Any:
        return (left - np.fmod(left, right)) // right if left.dtype.kind in "iu" else left / right


class Mod(Division):
    defaults = {"fmod": 0}

    def divide(self, node: Node, left: Array, right: Array) -> Any:
        return np.fmod(left, right) if node["fmod"] else np.mod(left, right)

    def evaluate_symbolic(self, node: Node) -> Arrays:
        left, right = (value.elements for value in node.inputs)
        if left is None or right is None or node.inputs[0].dtype in dtypes.FLOATS or 0 in right.ravel().tolist():
            return None
        quotient = np.frompyfunc(symbolic.trunc_div if node["fmod"] else operator.floordiv, 2, 1)(left, right)
        return np.asarray(left - right * np.asarray(quotient, object), object)

    def _floors_floats(self, node: Node) -> bool:
        return not node["fmod"] and node.inputs[0].dtype in dtypes.FLOATS

    def encode(self, node: Node, opset: int) -> Form | None:
        return None if opset < 28 and self._floors_floats(node) else super().encode(node, opset)

    def lower(self, node: Node, build: Builder) -> Values:
        """A remainder whose sign is not the divisor's lacks one divisor."""
        if not self._floors_floats(node):
            return None
        left, right = node.inputs
        rest = build.Mod(left, right, fmod=1)
        differs = build.Less(build.Mul(rest, build.Sign(right)), build.constant(0, left.dtype))
        return build.Where(differs, build.Add(rest, right), rest)


def _dim_power(base: Dim, exponent: Dim) -> Dim:
    if not isinstance(exponent, int) or not 0 <= exponent <= 4:
        raise InexactError
    return symbolic.product([base] * exponent)


class Pow(Elementwise):
    on_dims = _dim_power
    always_evaluates = False

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        # Runtimes raise integers to a power in floating point, so only small results are beyond doubt.
        base, exponent = (widened(array).astype(np.float64) for array in inputs)
        result: Array = np.power(base, exponent)
        return None if inputs[0].dtype.kind in "iu" and not (np.abs(result) < 2**31).all() else result

    def lower(self, node: Node, build: Builder) -> Values:
        """A small power of integers, which old opsets lack, is a product."""
        base, exponent = node.inputs
        if base.dtype not in dtypes.INDICES or exponent.scalar not in (1, 2, 3, 4) or base.shape != node.output.shape:
            return None
        return reduce(build.Mul, [base] * int(exponent.scalar))


class Variadic(Elementwise, register=False):
    """Takes any number of operands, which broadcast only from opset 8 on."""

    def encode(self, node: Node, opset: int) -> Form | None:
        shapes = (value.info.shape for value in node.inputs)
        if opset < 8 and len({tuple(dim == 1 for dim in shape) for shape in shapes if shape is not None}) > 1:
            return None
        return super().encode(node, opset)


class Extremum(Variadic, register=False):
    commutative = True
    beats: str  # the comparison that is true of the winner

    def lower(self, node: Node, build: Builder) -> Values:
        """Integers need opset 12. For some of them onnxruntime has no Where either."""

        def winner(left: Value, right: Value) -> Value:
            wins = build.node(self.beats, [left, right]).output
            return build.Where(
                wins if left.dtype in dtypes.INTEGERS else build.Or(wins, build.IsNaN(left)), left, right
            )

        return (
            None
            if node.inputs[0].dtype in (dtypes.INT16, dtypes.UINT16, dtypes.UINT64)
            else reduce(winner, node.inputs)
        )


class Max(Extremum):
    on_arrays = staticmethod(lambda *arrays: reduce(np.maximum, arrays))
    on_dims = symbolic.maximum
    on_reals = staticmethod(lambda *reals: reduce(Real.maximum, reals))
    beats = "Greater"


class Min(Extremum):
    on_arrays = staticmethod(lambda *arrays: reduce(np.minimum, arrays))
    on_dims = symbolic.minimum
    on_reals = staticmethod(lambda *reals: reduce(Real.minimum, reals))
    beats = "Less"


class Sum(Variadic):
    on_arrays = on_reals = staticmethod(lambda *operands: reduce(operator.add, operands))

    def lower(self, node: Node, build: Builder) -> Values:
        return reduce(build.Add, node.inputs)


class Mean(Variadic):
    on_arrays = staticmethod(lambda *arrays: reduce(operator.add, arrays) / len(arrays))


class Abs(Elementwise):
    on_arrays = np.abs
    on_dims = staticmethod(lambda dim: symbolic.maximum(dim, -dim))


class Sign(Elementwise):
    on_arrays = np.sign
    on_dims = staticmethod(lambda dim: symbolic.maximum(symbolic.minimum(dim, 1), -1))


class Floor(Elementwise):
    on_arrays = np.floor
    on_reals = Real.floor


class Ceil(Elementwise):
    on_arrays = np.ceil
    on_reals = Real.ceil


class Relu(Elementwise):
    on_arrays = staticmethod(lambda x: np.maximum(x, 0))
    on_dims = staticmethod(lambda dim: symbolic.maximum(dim, 0))
    on_reals = staticmethod(lambda real: real.maximum(Real(0)))

    def lower(self, node: Node, build: Builder) -> Values:
        x = node.inputs[0]
        return build.Max(x, build.constant(0, x.dtype)) if x.dtype else None


class Cos(Elementwise):
    on_arrays = np.cos


class Exp(Elementwise):
    on_arrays = np.exp


class Log(Elementwise):
    on_arrays = np.log


class Reciprocal(Elementwise):
    on_arrays = np.reciprocal


class Round(Elementwise):
    on_arrays = np.rint


class Sigmoid(Elementwise):
    on_arrays = staticmethod(lambda x: 1 / (1 + np.exp(-x)))


class Sin(Elementwise):
    on_arrays = np.sin


class Sqrt(Elementwise):
    on_arrays = np.sqrt


class Tanh(Elementwise):
    on_arrays = np.tanh


class Acos(Elementwise):
    on_arrays = np.arccos


class Acosh(Elementwise):
    on_arrays = np.arccosh


class Asin(Elementwise):
    on_arrays = np.arcsin


class Asinh(Elementwise):
    on_arrays = np.arcsinh


class Atan(Elementwise):
    on_arrays = np.arctan


class Atanh(Elementwise):
    on_arrays = np.arctanh


class Cosh(Elementwise):
    on_arrays = np.cosh


class Erf(Elementwise):
    on_arrays = np.vectorize(math.erf, [np.float64])


class Sinh(Elementwise):
    on_arrays = np.sinh


class Softplus(Elementwise):
    on_arrays = staticmethod(lambda x: np.logaddexp(x, 0))


class Softsign(Elementwise):
    on_arrays = staticmethod(lambda x: x / (1 + np.abs(x)))


class Tan(Elementwise):
    on_arrays = np.tan


class Clip(Elementwise):
    """Before opset 11 the bounds were float32 attributes, so they may differ in type from the data."""

    promoted = {"min": (1, 11), "max": (2, 11)}

    def infer(self, node: Node) -> Infos:
        if any(symbolic.surely_different(dim, 1) for bound in node.inputs[1:] for dim in bound.info.shape or ()):
            raise ModelError("the bounds must be scalars")
        return Info(node.inputs[0].dtype, node.inputs[0].shape)

    def evaluate(self, node: Node, data: Array, low: Array | None = None, high: Array | None = None) -> Arrays:
        x = widened(data)
        low, high = (None if bound is None else widened(bound) for bound in (low, high))
        if x.dtype.kind == "f":  # a bound left out is the largest finite number
            largest = np.finfo(data.dtype if data.dtype.kind == "f" else x.dtype).max
            low, high = (np.array(-largest) if low is None else low), (np.array(largest) if high is None else high)
            low, high = np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)  # never exceeded
        x = x if low is None else np.maximum(x, low.reshape(()))
        return x if high is None else np.minimum(x, high.reshape(()))

    def evaluate_symbolic(self, node: Node) -> Arrays:
        result, is_float = node.inputs[0].elements, node.inputs[0].dtype in dtypes.FLOATS
        for position, op, sign in ((1, Max, -1), (2, Min, 1)):
            if (bound := node.input(position)) is None or (is_float and sign * (bound.scalar or 0) >= _BEYOND_SIZES):
                continue
            if result is None or (limit := bound.elements) is None:
                return None
            pick: Any = op.on_reals if is_float else op.on_dims
            result = np.asarray(np.frompyfunc(pick, 2, 1)(result, limit.reshape(())), object)
        return result

    def defer(self, node: Node, shape: tuple[int, ...], *inputs: Tensor) -> Tensor | None:
        return None  # a bound of shape [1] must not broadcast

    def axes(self, node: Node) -> Axes | None:
        return Axes()

    def encode(self, node: Node, opset: int) -> Form | None:
        if opset < 12 and node.inputs[0].dtype == dtypes.DOUBLE and len(node.inputs) > 1:
            return None  # onnxruntime has no kernel for it
        return None if opset >= 11 and has_foreign_type(node, 1, 2) else super().encode(node, opset)

    def lower(self, node: Node, build: Builder) -> Values:
        x, *bounds = node.inputs
        if has_foreign_type(node, 1, 2):
            return build.Clip(x, *(bound if bound is ABSENT else build.cast(bound, x.dtype) for bound in bounds))
        for position, kind in ((1, "Max"), (2, "Min")):
            if bound := node.input(position):
                x = build.node(kind, [x, bound]).output
        return x


def has_foreign_type(node: Node, *positions: int) -> bool:
    """Whether an operand that came from an old float attribute has yet to take the data's type."""
    dtype = node.inputs[0].dtype
    return any((value := node.input(at)) and dtype and value.dtype not in (dtype, dtypes.UNKNOWN) for at in positions)
