"""Operators that reorder, join, split, repeat or pad."""

from __future__ import annotations

from itertools import accumulate
from typing import Any

import numpy as np

from mo import dtypes, symbolic
from mo.axes import Axes, Rank, checked_axes, checked_axis
from mo.builder import Builder
from mo.errors import ModelError
from mo.info import Info, Shape
from mo.node import Node, UnknownRankError
from mo.op import Arrays, Form, Infos, Op, Values
from mo.ops.common import broadcast_shapes, replaced, sizes, unknown_shape
from mo.ops.elementwise import cast_like, has_foreign_type
from mo.ops.kernels import LONG_UNSIGNED, SHORT_INTEGERS, all_types_but
from mo.symbolic import Dim, product, require_at_least, require_equal, resolve, surely_nonzero, unknown_size
from mo.tensor import Array, Tensor, concatenate, transposed

_MOST_CASES = 2  # sizes that may be 0 and are told apart; each doubles the terms of an expression


class Transpose(Op):
    moves = (0,)
    always_evaluates = True

    def infer(self, node: Node) -> Infos:
        x = node.inputs[0]
        if x.info.shape is None and "perm" in node.attrs:
            return Info(x.dtype, unknown_shape(len(node["perm"])))
        if sorted(perm := permutation(node)) != list(range(x.rank)):
            raise ModelError(f"perm {list(perm)} is no permutation of {x.rank} axes")
        return Info(x.dtype, [x.shape[axis] for axis in perm])

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        return np.transpose(inputs[0], permutation(node))

    def defer(self, node: Node, shape: tuple[int, ...], *inputs: Tensor) -> Tensor | None:
        return transposed(inputs[0], permutation(node))


def permutation(transpose: Node) -> tuple[int, ...]:
    """A Transpose's `perm`, which by default reverses the axes."""
    return tuple(transpose.attrs["perm"] if "perm" in transpose.attrs else reversed(range(transpose.inputs[0].rank)))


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
        return Info(dtype, replaced(self._shared(shapes, axis), axis, sum(shape[axis] for shape in shapes)))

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
        if all(risks[0] <= risk for risk in risks):
            return shapes[0]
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


class Split(Op):
    defaults = {"axis": 0}
    promoted = {"split": (1, 13)}
    moves = (0,)
    always_evaluates = True

    def lengths(self, node: Node) -> list[Dim]:
        x, count = node.inputs[0], len(node.outputs)
        total = x.shape[checked_axis(node["axis"], x.rank)]
        if (given := node.input(1)) and given.info.shape != (0,):
            lengths = given.dims or unknown_shape(count)
            if symbolic.surely_different(listed := product(given.shape), count):
                raise ModelError(f"{listed} sizes are given for {count} outputs")
            for length in lengths:
                require_at_least(length, 0, "a part's size")
            require_equal(sum(lengths), total, "the sum of the parts and the size of the axis")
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

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        ends: Any = list(accumulate(self.lengths(node)))
        return np.split(inputs[0], ends[:-1], node["axis"])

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

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        stacked = np.moveaxis(inputs[0], node["axis"], 0)
        return [stacked[index, ...] for index in range(len(stacked))]

    def axes(self, node: Node) -> Axes | None:
        return Axes(names="axis", rank=Rank.DROPPED)

    def lower(self, node: Node, build: Builder) -> Values:
        return [build.Gather(node.inputs[0], index, axis=node["axis"]) for index in range(len(node.outputs))]


class Expand(Op):
    moves = (0,)
    always_evaluates = True

    def infer(self, node: Node) -> Infos:
        x, target = node.inputs
        return Info(x.dtype, broadcast_shapes([x.shape, tuple(sizes(target, "a size"))]))

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        return np.broadcast_to(inputs[0], np.broadcast_shapes(inputs[0].shape, tuple(inputs[1].ravel().tolist())))

    def axes(self, node: Node) -> Axes | None:
        return Axes(broadcasts=True, vectors=(1,))


class Tile(Op):
    moves = (0,)
    always_evaluates = True

    def infer(self, node: Node) -> Infos:
        x, repeats = node.inputs[0], sizes(node.inputs[1], "a number of repeats")
        if len(repeats) != x.rank:
            raise ModelError("there must be one number of repeats for each axis")
        return Info(x.dtype, [product(pair) for pair in zip(x.shape, repeats, strict=True)])

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        return np.tile(inputs[0], inputs[1].ravel().tolist())

    def axes(self, node: Node) -> Axes | None:
        return Axes(vectors=(1,))


class Pad(Op):
    defaults = {"mode": "constant"}
    promoted = {"pads": (1, 11), "value": (2, 11)}
    moves = (0, 2)
    kernel_types = all_types_but(*SHORT_INTEGERS, dtypes.STRING)

    def widths(self, node: Node) -> list[tuple[Dim, Dim]] | None:
        """What is added before and after, for every axis."""
        rank, pads, given = node.inputs[0].rank, node.inputs[1].dims, node.input(3)
        axes = list(range(rank)) if given is None else given.ints
        if pads is None or axes is None:
            return None
        if len(pads) != 2 * len(axes):
            raise ModelError(f"{len(axes)} axes need {2 * len(axes)} pads, not {len(pads)}")
        listed = dict(zip(checked_axes(axes, rank), zip(pads, pads[len(axes) :], strict=False), strict=True))
        return [listed.get(axis, (0, 0)) for axis in range(rank)]

    def infer(self, node: Node) -> Infos:
        x, widths = node.inputs[0], self.widths(node)
        if widths is None:
            return Info(x.dtype, unknown_shape(x.rank))
        shape = [dim + before + after for dim, (before, after) in zip(x.shape, widths, strict=True)]
        for dim in shape:
            require_at_least(dim, 0, "a padded size")
        return Info(x.dtype, shape)

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        x, mode = inputs[0], node["mode"]
        widths = np.array(self.widths(node), np.int64).reshape(-1, 2)
        cut, added = np.maximum(-widths, 0), np.maximum(widths, 0)
        left = np.array(x.shape) - cut.sum(1)
        if (left < 0).any() or not x.ndim or (x.dtype == object and node.inputs[0].dtype not in dtypes.INTEGERS):
            return None
        x = x[tuple(slice(start, start + count) for start, count in zip(cut[:, 0], left, strict=True))]
        if mode != "constant":
            too_wide = mode == "reflect" and (added.max(1) >= np.maximum(left, 1)).any()
            unsure = too_wide or cut.any() or not x.size or mode not in ("edge", "reflect", "wrap")
            return None if unsure else np.pad(x, added, mode)
        fill = inputs[2].ravel()[0] if len(inputs) > 2 and inputs[2] is not None and inputs[2].size else 0
        result: Array = np.full(left + added.sum(1), fill, x.dtype)
        result[tuple(slice(start, start + count) for start, count in zip(added[:, 0], left, strict=True))] = x
        return result

    def axes(self, node: Node) -> Axes | None:
        return Axes(names=3) if node.input(3) else Axes(pads=(1,))

    def encode(self, node: Node, opset: int) -> Form | None:
        if (opset >= 11 and has_foreign_type(node, 2)) or (opset < 19 and node["mode"] == "wrap"):
            return None
        return super().encode(node, opset)

    def lower(self, node: Node, build: Builder) -> Values:
        x, pads, fill, given = node.inputs[0], node.inputs[1], node.input(2), node.input(3)
        if fill is not None and has_foreign_type(node, 2):
            return build.like(node, [x, pads, cast_like(build, fill, x), given]).outputs
        if given is None or given.ints is None:
            return None
        axes, count = checked_axes(given.ints, x.rank), len(given.ints)
        picks = [
            axes.index(axis) + side if axis in axes else 2 * count for side in (0, count) for axis in range(x.rank)
        ]
        return build.like(node, [x, build.Gather(build.Concat(pads, [0], axis=0), picks), fill]).outputs


class Trilu(Op):
    defaults = {"upper": 1}
    kernel_types = all_types_but(*SHORT_INTEGERS, *LONG_UNSIGNED, dtypes.INT8, dtypes.UINT8, dtypes.STRING)
    always_evaluates = True

    def infer(self, node: Node) -> Infos:
        if node.inputs[0].rank < 2:
            raise ModelError("the input must have rank 2 or more")
        return Info(node.inputs[0].dtype, node.inputs[0].shape)

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        diagonal = inputs[1].item() if len(inputs) > 1 and inputs[1] is not None else 0
        return (np.triu if node["upper"] else np.tril)(inputs[0], diagonal)

    def axes(self, node: Node) -> Axes | None:
        rank = node.inputs[0].rank
        return Axes(closed=((rank - 2,), (rank - 1,)))

    def lower(self, node: Node, build: Builder) -> Values:
        x = node.inputs[0]
        rows, columns = (build.Range(0, build.Gather(build.Shape(x), axis), 1) for axis in (-2, -1))
        diagonal = build.Add(build.Unsqueeze(rows, [1]), node.input(1) or 0)
        dropped = build.Less(columns, diagonal) if node["upper"] else build.Greater(columns, diagonal)
        if x.dtype == dtypes.BOOL:
            return build.And(x, build.Not(dropped))
        return build.Where(dropped, build.constant(0, x.dtype), x)
