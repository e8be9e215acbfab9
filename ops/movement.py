"""Operators that reorder, repeat, pad or mask."""

from __future__ import annotations

from collections.abc import Sequence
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
    Tensor,
    Value,
    Values,
    checked_axes,
    dtypes,
)
from mo.ir.tensor import transposed
from mo.ops.common import broadcast_shapes, require_rank, sizes, unknown_shape
from mo.ops.elementwise import has_foreign_type
from mo.ops.fallback import evaluate_by_reference
from mo.symbolic import Dim, product, require_at_least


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

    def evaluate(self, node: Node, x: Array) -> Arrays:
        return np.transpose(x, permutation(node))

    def defer(self, node: Node, shape: tuple[int, ...], *inputs: Tensor) -> Tensor | None:
        return transposed(inputs[0], permutation(node))

    def axis_map(self, node: Node) -> Lanes:
        return (Lane({0: source}, [axis]) for axis, source in enumerate(permutation(node)))


def permutation(transpose: Node) -> tuple[int, ...]:
    """A Transpose's `perm`, which by default reverses the axes."""
    return tuple(transpose.attrs["perm"] if "perm" in transpose.attrs else reversed(range(transpose.inputs[0].rank)))


def last_two_swapped(axes: Sequence[int]) -> tuple[int, ...]:
    return (*axes[:-2], axes[-1], axes[-2])


class Expand(Op):
    moves = (0,)
    always_evaluates = True

    def infer(self, node: Node) -> Infos:
        x, target = node.inputs
        return Info(x.dtype, broadcast_shapes([x.shape, tuple(sizes(target, "a size"))]))

    def evaluate(self, node: Node, x: Array, shape: Array) -> Arrays:
        return np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(shape.ravel().tolist())))

    def axes(self, node: Node) -> Axes | None:
        return Axes(broadcasts=True, vectors=(1,))

    def axis_map(self, node: Node) -> Lanes:
        return (Lane({0: axis - node.output.rank}, [axis], sizes=1) for axis in range(node.output.rank))


class Tile(Op):
    moves = (0,)
    always_evaluates = True

    def infer(self, node: Node) -> Infos:
        x, repeats = node.inputs[0], sizes(node.inputs[1], "a number of repeats")
        if len(repeats) != x.rank:
            raise ModelError("there must be one number of repeats for each axis")
        return Info(x.dtype, [product(pair) for pair in zip(x.shape, repeats, strict=True)])

    def evaluate(self, node: Node, x: Array, repeats: Array) -> Arrays:
        return np.tile(x, repeats.ravel().tolist())

    def axes(self, node: Node) -> Axes | None:
        return Axes(vectors=(1,))

    def axis_map(self, node: Node) -> Lanes:
        return (Lane({0: axis}, [axis]) for axis, count in enumerate(node.inputs[1].dims or ()) if count == 1)


class Pad(Op):
    defaults = {"mode": "constant"}
    promoted = {"pads": (1, 11), "value": (2, 11)}
    moves = (0, 2)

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
        if x.dtype == object and (node.inputs[0].dtype not in dtypes.INTEGERS or mode != "constant" or min(left) < 0):
            return None
        if (left < 0).any() or not x.ndim or (mode != "constant" and cut.any()):
            return evaluate_by_reference(node, *inputs)
        x = x[tuple(slice(start, start + count) for start, count in zip(cut[:, 0], left, strict=True))]
        if mode != "constant":
            too_wide = mode == "reflect" and (added.max(1) >= np.maximum(left, 1)).any()
            unsure = too_wide or not x.size or mode not in ("edge", "reflect", "wrap")
            return None if unsure else np.pad(x, added, mode)
        fill = inputs[2].ravel()[0] if len(inputs) > 2 and inputs[2] is not None and inputs[2].size else 0
        result: Array = np.full(left + added.sum(1), fill, x.dtype)
        result[tuple(slice(start, start + count) for start, count in zip(added[:, 0], left, strict=True))] = x
        return result

    def axes(self, node: Node) -> Axes | None:
        return Axes(names=3) if node.input(3) else Axes(pads=(1,))

    def axis_map(self, node: Node) -> Lanes:
        return (Lane({0: axis}, [axis]) for axis, pair in enumerate(self.widths(node) or ()) if pair == (0, 0))

    def encode(self, node: Node, opset: int) -> Form | None:
        if (opset >= 11 and has_foreign_type(node, 2)) or (opset < 19 <= node.opset and node["mode"] == "wrap"):
            return None
        return super().encode(node, opset)

    def lower(self, node: Node, build: Builder) -> Values:
        x, pads, fill, given = node.inputs[0], node.inputs[1], node.input(2), node.input(3)
        if fill is not None and has_foreign_type(node, 2):
            return build.like(node, [x, pads, build.cast(fill, x.dtype), given]).outputs
        if given is None or given.ints is None:
            return None
        axes, count = checked_axes(given.ints, x.rank), len(given.ints)
        picks = [
            axes.index(axis) + side if axis in axes else 2 * count for side in (0, count) for axis in range(x.rank)
        ]
        return build.like(node, [x, build.Gather(build.Concat(pads, [0], axis=0), picks), fill]).outputs


def require_single(operand: Value, what: str) -> None:
    if any(symbolic.surely_different(dim, 1) for dim in operand.info.shape or ()):
        raise ModelError(f"{what} must be a single number")


class Trilu(Op):
    defaults = {"upper": 1}
    always_evaluates = True

    def infer(self, node: Node) -> Infos:
        shape = require_rank(node.inputs[0], 2)
        if diagonal := node.input(1):
            require_single(diagonal, "k")
        return Info(node.inputs[0].dtype, shape)

    def evaluate(self, node: Node, x: Array, k: Array | None = None) -> Arrays:
        return np.asarray((np.triu if node["upper"] else np.tril)(x, 0 if k is None else k.item()))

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
