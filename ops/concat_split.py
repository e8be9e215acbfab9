"""Operators that join tensors along an axis, or take one apart."""

from __future__ import annotations

from itertools import accumulate
from typing import Any

import numpy as np

from mo import symbolic
from mo.errors import ModelError
from mo.ir import (
    Array,
    Arrays,
    Axes,
    Builder,
    Form,
    Info,
    Infos,
    Node,
    Op,
    Rank,
    Shape,
    Tensor,
    UnknownRankError,
    Values,
    checked_axis,
)
from mo.ir.tensor import concatenate
from mo.ops.common import replaced, unknown_shape
from mo.symbolic import Dim, product, require_at_least, require_equal, resolve, surely_nonzero, unknown_size

_MOST_CASES = 2  # sizes that may be 0 and are told apart; each doubles the terms of an expression


class Concat(Op):
    moves = slice(None)
    always_evaluates = True

    def infer(self, node: Node) -> Info:
        dtype = max(value.dtype for value in node.inputs)
        shapes = [shape for value in node.inputs if (shape := value.info.shape) is not None]
        if len({len(shape) for shape in shapes}) > 1:
            if any(0 in shape for shape in shapes):
                raise UnknownRankError
            raise ModelError("the inputs must have the same rank")
        if not shapes:
            raise UnknownRankError
        axis = checked_axis(node["axis"], len(shapes[0]))
        if len(shapes) < len(node.inputs):
            full = next((shape for shape in shapes if all(map(surely_nonzero, shape))), None)
            return Info(dtype, replaced(full, axis, unknown_size()) if full else unknown_shape(len(shapes[0])))
        return Info(dtype, replaced(self._shared(shapes, axis), axis, symbolic.total(shape[axis] for shape in shapes)))

    def _shared(self, shapes: list[Shape], axis: int) -> Shape:
        """onnxruntime takes the other sizes from the first operand that is not empty, and ignores empty ones."""
        if len({replaced(shape, axis) for shape in shapes}) == 1:
            return shapes[0]
        if full := [shape for shape in shapes if all(map(surely_nonzero, shape))]:
            for shape in full[1:]:
                for left, right in zip(replaced(full[0], axis), replaced(shape, axis), strict=True):
                    require_equal(left, right, "the sizes on the other axes")
            return tuple(map(resolve, full[0]))
        risks = [{dim for dim in shape if not surely_nonzero(dim)} for shape in shapes]
        if all(any(_empties(dim, other) for other in risk) for dim in risks[0] for risk in risks):
            return shapes[0]  # where the first is empty, all are
        doubtful = set().union(*risks)
        if len(doubtful) > _MOST_CASES or any(map(symbolic.is_opaque, doubtful)):
            return tuple(dims[0] if len(set(dims)) == 1 else unknown_size() for dims in zip(*shapes, strict=True))
        result = shapes[0]
        for shape, risk in reversed(list(zip(shapes, risks, strict=True))):
            filled = product(symbolic.at_least(dim, 1) for dim in sorted(risk, key=symbolic.expr.dim_order))
            result = tuple(symbolic.select(filled, own, later) for own, later in zip(shape, result, strict=True))
        return result

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        filled = [array for array in inputs if array.size]
        shape: Any = self.infer(node).shape
        if sum(array.size for array in filled) != np.prod(shape):
            return None
        return np.concatenate(filled, node["axis"]) if filled else np.empty(shape, inputs[0].dtype)

    def defer(self, node: Node, shape: tuple[int, ...], *inputs: Tensor) -> Tensor | None:
        return concatenate(list(inputs), node["axis"]) if all(part.size for part in inputs) else None

    def axes(self, node: Node) -> Axes | None:
        return Axes(tuple(range(len(node.inputs))), names="axis")


def _empties(size: Dim, other: Dim) -> bool:
    """Whether `other` is 0 wherever `size` is."""
    if size == other or symbolic.surely_at_least(size, other):
        return True
    symbol = None if isinstance(size, int) else size.atom
    return isinstance(symbol, symbolic.Symbol) and symbolic.substitute(other, {symbol: 0}) == 0


class Split(Op):
    defaults = {"axis": 0}
    promoted = {"split": (1, 13)}
    moves = (0,)
    always_evaluates = True

    def lengths(self, node: Node) -> list[Dim]:
        x, count = node.inputs[0], len(node.outputs)
        total = x.shape[checked_axis(node["axis"], x.rank)]
        if (given := node.input(1)) and given.info.shape != (0,):
            if symbolic.surely_different(listed := product(given.shape), count):
                raise ModelError(f"{listed} sizes are given for {count} outputs")
            numbers = given.array  # of any length, unlike `dims`
            lengths = (given.dims or unknown_shape(count)) if numbers is None else numbers.ravel().tolist()
            for length in lengths:
                require_at_least(length, 0, "a part's size")
            require_equal(symbolic.total(lengths), total, "the sum of the parts and the size of the axis")
            return [resolve(length) for length in lengths]
        if "num_outputs" not in node.attrs:
            require_equal(total // count * count, total, "the sum of the equal parts and the size of the axis")
            return [resolve(total // count)] * count
        part = symbolic.ceil_div(total, count)
        require_at_least(total, part * (count - 1), "the size of the axis")
        return [part] * (count - 1) + [total - part * (count - 1)]

    def infer(self, node: Node) -> Infos:
        x, lengths = node.inputs[0], self.lengths(node)
        return [Info(x.dtype, replaced(x.shape, node["axis"] % x.rank, length)) for length in lengths]

    def evaluate(self, node: Node, x: Array, *_: Any) -> Arrays:
        ends: Any = list(accumulate(self.lengths(node)))
        return np.split(x, ends[:-1], node["axis"])

    def axes(self, node: Node) -> Axes | None:
        return Axes(names="axis")

    def encode(self, node: Node, opset: int) -> Form | None:
        form = super().encode(node, opset)
        if form is not None and opset >= 18 and not node.input(1):
            form.attrs = {**form.attrs, "num_outputs": len(node.outputs)}
        return form

    def lower(self, node: Node, build: Builder) -> Values:
        x, axis, count = node.inputs[0], node["axis"], len(node.outputs)
        lengths = node.input(1)
        if lengths is None:
            total = build.Gather(build.Shape(x), [axis])
            part = build.Div(build.Add(total, count - 1), count)
            lengths = build.Concat(*[part] * (count - 1), build.Sub(total, build.Mul(part, count - 1)), axis=0)
        if "num_outputs" in node.attrs and (build.opset >= 13 or lengths.const is not None):
            return build.node(self, [x, lengths], {"axis": axis}, count).outputs
        ends = list(accumulate((build.Gather(lengths, [index]) for index in range(count)), build.Add))
        return [build.Slice(x, start, end, [axis]) for start, end in zip([[0], *ends], ends, strict=False)]


class Unbind(Op):
    """Removes `axis`, and has one output for each index along it."""

    standard = False
    defaults = {"axis": 0}
    moves = (0,)
    always_evaluates = True

    def infer(self, node: Node) -> Infos:
        x = node.inputs[0]
        axis = checked_axis(node["axis"], x.rank)
        require_equal(x.shape[axis], len(node.outputs), "the size of the axis and the number of outputs")
        return [Info(x.dtype, replaced(x.shape, axis))] * len(node.outputs)

    def evaluate(self, node: Node, x: Array) -> Arrays:
        stacked = np.moveaxis(x, node["axis"], 0)
        return [stacked[index, ...] for index in range(len(stacked))]

    def axes(self, node: Node) -> Axes | None:
        return Axes(names="axis", rank=Rank.DROPPED)

    def lower(self, node: Node, build: Builder) -> Values:
        return [build.Gather(node.inputs[0], index, axis=node["axis"]) for index in range(len(node.outputs))]
