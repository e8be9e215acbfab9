"""Operators that make a tensor from sizes and attributes alone."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mo import symbolic
from mo.errors import ModelError
from mo.ir import (
    Array,
    Arrays,
    ArrayTensor,
    Builder,
    Form,
    Info,
    Infos,
    Node,
    Op,
    Tensor,
    UnknownRankError,
    Value,
    Values,
    dtypes,
)
from mo.ir.info import MOST_SYMBOLIC
from mo.ir.tensor import Deferred, SparseTensor
from mo.ops.common import sizes, widened
from mo.symbolic import Dim, Real

_LITERALS = {"float": dtypes.FLOAT, "int": dtypes.INT64, "string": dtypes.STRING}


class Constant(Op):
    def infer(self, node: Node) -> Infos:
        return Info.constant(node["value"])

    def decode(self, form: Form, opset: int, constant: Callable[[Tensor], Value]) -> None:
        if len(form.attrs) != 1:
            raise ModelError("a Constant node must have exactly one attribute")
        ((name, held),) = form.attrs.items()
        if not isinstance(held, Tensor):
            if (dtype := _LITERALS.get(name.removeprefix("value_").removesuffix("s"))) is None:
                raise ModelError(f"a Constant node cannot have the attribute {name!r}")
            held = ArrayTensor(held, dtype)
        form.attrs = {"value": held}

    def encode(self, node: Node, opset: int) -> Form | None:
        return Form(
            self.name, [], {"sparse_value" if isinstance(node["value"], SparseTensor) else "value": node["value"]}
        )


class Shape(Op):
    defaults = {"start": 0, "end": None}

    def infer(self, node: Node) -> Infos:
        shape = node.inputs[0].info.shape
        if shape is None:
            return Info(dtypes.INT64, [symbolic.unknown_size()])
        return Info.of_elements(dtypes.INT64, shape[node["start"] : node["end"]])

    def lower(self, node: Node, build: Builder) -> Values:
        if not node.attrs:
            return None
        end = (1 << 31) - 1 if node["end"] is None else node["end"]
        return build.Slice(build.Shape(node.inputs[0]), [node["start"]], [end])


class Size(Op):
    def infer(self, node: Node) -> Infos:
        shape = node.inputs[0].info.shape
        return Info.of_elements(dtypes.INT64, symbolic.unknown_size() if shape is None else symbolic.product(shape))


class ConstantOfShape(Op):
    defaults = {"value": ArrayTensor([0], dtypes.FLOAT)}
    always_evaluates = True

    def infer(self, node: Node) -> Infos:
        if node["value"].size != 1:
            raise ModelError("the value must have one element")
        try:
            return Info(node["value"].dtype, sizes(node.inputs[0], "a size"))
        except UnknownRankError:
            return Info(node["value"].dtype)

    def evaluate(self, node: Node, shape: Array) -> Arrays:
        return np.broadcast_to(node["value"].array().reshape(()), shape.ravel().tolist())

    def defer(self, node: Node, shape: tuple[int, ...], *inputs: Tensor) -> Tensor | None:
        def rows(start: int, stop: int) -> Any:
            return np.broadcast_to(node["value"].array().reshape(()), (stop - start, *shape[1:]))

        return Deferred(node["value"].dtype, shape, lambda: rows(0, shape[0]), [], by_rows=rows)


class Range(Op):
    def infer(self, node: Node) -> Infos:
        if any(symbolic.surely_different(dim, 1) for value in node.inputs for dim in value.info.shape or ()):
            raise ModelError("the start, the limit and the step must be scalars")
        return Info(node.inputs[0].dtype, [self._length(node)])

    def _length(self, node: Node) -> Dim:
        if node.inputs[2].scalar == 0:
            raise ModelError("the step is 0")
        start, limit, step = (value.scalar for value in node.inputs)
        if node.inputs[0].dtype in dtypes.FLOATS and None not in (start, limit, step):
            # Runtimes differ in the precision of this quotient, which matters next to a whole number.
            rounded = dtypes.to_numpy(dtypes.DOUBLE if node.inputs[0].dtype == dtypes.DOUBLE else dtypes.FLOAT).type
            spans = [
                (limit - start) / step,
                float(rounded(limit - start)) / step,
                rounded(limit - start) / rounded(step),
            ]
            lengths = {max(math.ceil(span), 0) for span in spans if math.isfinite(span)}
            return lengths.pop() if len(lengths) == 1 else symbolic.unknown_size()
        operands = [value.elements for value in node.inputs]
        if any(operand is None or operand.size != 1 for operand in operands):
            return symbolic.unknown_size()
        start, limit, step = (operand.item() for operand in operands if operand is not None)
        if isinstance(start, Real):
            if not all(real.denominator == 1 for real in (start, limit, step)):
                return symbolic.unknown_size()
            start, limit, step = start.numerator, limit.numerator, step.numerator
        return symbolic.maximum(symbolic.ceil_div(limit - start, step), 0)

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        length = self._length(node)
        if not isinstance(length, int):
            return None
        start, _, step = (widened(array).reshape(()) for array in inputs)
        values = start + np.arange(length).astype(start.dtype) * step
        if start.dtype.kind == "f":  # onnxruntime adds the step again and again, so its errors build up
            summed = np.cumsum(np.concatenate([[start], np.full(length, step)]), dtype=start.dtype)[:-1]
            return summed if np.allclose(summed, values, rtol=1e-6, atol=1e-6 * abs(step)) else None
        return np.asarray(values)

    def evaluate_symbolic(self, node: Node) -> Arrays:
        start, step, length = node.inputs[0].dims, node.inputs[2].dims, self._length(node)
        if start is None or step is None or not isinstance(length, int) or length > MOST_SYMBOLIC:
            return None
        return np.array([start[0] + index * step[0] for index in range(length)], object)

    def encode(self, node: Node, opset: int) -> Form | None:
        # `stash_type` concerns only half-precision floats, and older opsets lack both.
        return Form(self.name, node.inputs, node.attrs if opset >= 27 else {})
