"""Operators that read elements at computed indices, or find those."""

from __future__ import annotations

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
    Lane,
    Lanes,
    Node,
    Op,
    Rank,
    UnknownRankError,
    Value,
    Values,
    checked_axis,
    dtypes,
)
from mo.ops.common import replaced, require_indices, require_rank
from mo.symbolic import Dim, require_at_least


def _require_inside(indices: Value, size: Dim) -> None:
    require_indices(indices, "the indices")
    if known := indices.ints:
        farthest = max(known, key=lambda index: max(index + 1, -index))
        require_at_least(size, max(farthest + 1, -farthest), f"for index {farthest}, the size of the axis")


def all_inside(indices: Array, sizes: Any) -> bool:
    return bool(((indices >= -np.asarray(sizes)) & (indices < sizes)).all())


def own_positions(indices: Array, axis: int) -> tuple[Array, ...]:
    """The numpy index that follows `indices` along `axis`, and each element's own position along the others."""
    grids: list[Array] = list(np.indices(indices.shape, sparse=True))
    grids[axis] = indices
    return tuple(grids)


class Gather(Op):
    defaults = {"axis": 0}
    moves = (0,)

    def infer(self, node: Node) -> Infos:
        data, indices = node.inputs
        axis = checked_axis(node["axis"], data.rank)
        _require_inside(indices, data.shape[axis])
        return Info(data.dtype, replaced(data.shape, axis, *indices.shape))

    def evaluate(self, node: Node, data: Array, indices: Array) -> Arrays:
        if not all_inside(indices, data.shape[node["axis"]]):
            return None
        return np.asarray(np.take(data, indices, node["axis"]), data.dtype)

    def axes(self, node: Node) -> Axes | None:
        rank = node.inputs[1].rank
        return Axes(names="axis", rank=Rank.KEPT if rank else Rank.DROPPED) if rank <= 1 else None

    def axis_map(self, node: Node) -> Lanes:
        data, indices = (value.rank for value in node.inputs)
        at = node["axis"] % data
        yield from (Lane({0: axis}, [axis if axis < at else axis + indices - 1]) for axis in range(data) if axis != at)
        yield from (Lane({1: axis}, [at + axis]) for axis in range(indices))


class GatherElements(Op):
    """The result has the indices' shape, which may be smaller than the data's on the other axes."""

    defaults = {"axis": 0}
    moves = (0,)

    def infer(self, node: Node) -> Infos:
        data, indices = node.inputs
        if data.info.shape is not None:
            axis = checked_axis(node["axis"], data.rank)
            if indices.rank != data.rank:
                raise ModelError("the data and the indices must have the same rank")
            _require_inside(indices, data.shape[axis])
            for size, count in zip(replaced(data.shape, axis), replaced(indices.shape, axis), strict=True):
                require_at_least(size, count, "to cover the indices, the data's size on another axis")
        return Info(data.dtype, indices.shape)

    def evaluate(self, node: Node, data: Array, indices: Array) -> Arrays:
        if not all_inside(indices, data.shape[node["axis"]]):
            return None
        return np.asarray(data[own_positions(indices, node["axis"])])

    def axes(self, node: Node) -> Axes | None:
        return Axes((0, 1), names="axis")

    def lower(self, node: Node, build: Builder) -> Values:
        """Gather from the flattened data, at offsets that Horner's rule builds axis by axis."""
        data, indices = node.inputs[0], build.cast(node.inputs[1], dtypes.INT64)
        rank, offsets = data.rank, None
        for axis in range(rank):
            size = build.Gather(build.Shape(data), axis)
            if axis == node["axis"] % rank:
                # Mod refuses the size 0 even where there are no indices.
                is_empty = build.Cast(build.Equal(size, 0), to=dtypes.INT64)
                filled = symbolic.surely_nonzero(data.shape[axis])
                position = build.Mod(indices, size if filled else build.Add(size, is_empty))
            else:
                position = build.Range(0, build.Gather(build.Shape(indices), axis), 1)
                if axis < rank - 1:
                    position = build.Unsqueeze(position, list(range(1, rank - axis)))
            offsets = position if offsets is None else build.Add(build.Mul(offsets, size), position)
        return build.Gather(build.Reshape(data, [-1]), offsets)


class GatherND(Op):
    defaults = {"batch_dims": 0}
    moves = (0,)

    def infer(self, node: Node) -> Infos:
        data, (*positions, depth) = node.inputs[0], require_rank(node.inputs[1], 1, "the indices")
        if not isinstance(depth, int):
            raise UnknownRankError
        if not 0 <= node["batch_dims"] <= min(len(positions), data.rank - depth):
            raise ModelError("the indices address more axes than the data has")
        return Info(data.dtype, (*positions, *data.shape[node["batch_dims"] + depth :]))

    def evaluate(self, node: Node, data: Array, indices: Array) -> Arrays:
        batch, depth = node["batch_dims"], indices.shape[-1]
        if (
            not depth
            or data.shape[:batch] != indices.shape[:batch]
            or not all_inside(indices, data.shape[batch:][:depth])
        ):
            return None
        leading = np.indices(indices.shape[:-1], sparse=True)[:batch]
        return np.asarray(data[(*leading, *np.moveaxis(indices, -1, 0), ...)])

    def axis_map(self, node: Node) -> Lanes:
        (data, indices), shared = node.inputs, node["batch_dims"]
        for axis in range(indices.rank - 1):
            yield Lane({0: axis, 1: axis} if axis < shared else {1: axis}, [axis])
        if isinstance(depth := indices.shape[-1], int):
            for axis in range(shared + depth, data.rank):
                yield Lane({0: axis}, [axis - data.rank + node.output.rank])

    def encode(self, node: Node, opset: int) -> Form | None:
        return Form(self.name, node.inputs, node.attrs if any(node.attrs.values()) else {})


class NonZero(Op):
    def infer(self, node: Node) -> Infos:
        shape = node.inputs[0].info.shape
        # For a scalar, onnxruntime gives one row and the standard none.
        return Info(dtypes.INT64, [len(shape) if shape else symbolic.unknown_size(), symbolic.unknown_size()])

    def evaluate(self, node: Node, x: Array) -> Arrays:
        return np.array(np.nonzero(x)) if x.ndim else None
