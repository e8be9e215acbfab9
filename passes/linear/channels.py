"""A constant reordering of channels moves into the weights that read them."""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from mo.ir import Array, Node, Tensor, Values, lanes_of
from mo.ir.tensor import Deferred
from mo.ops.movement import permutation
from mo.ops.reshape import Reshaping
from mo.ops.slice import Slice
from mo.passes.common.formulas import reshape
from mo.passes.linear.affine import MOST_COEFFICIENTS, is_frozen_normalization, stored
from mo.passes.linear.commuting import channel_sources, is_elementwise, matching_blocks
from mo.passes.linear.layers import linear_of
from mo.passes.linear.reader_walk import Walk
from mo.passes.linear.weight_edits import carry_out
from mo.rewriting.rule import Rewrite, Stage, rule


class Order(NamedTuple):
    axis: int  # from the end
    sources: Array  # where each position's element comes from


@rule("Gather", "Slice", stage=Stage.WEIGHTS)
def reordering_into_weights(node: Node, build: Rewrite) -> Values:
    """W x[order] = W[:, inverse(order)] x"""
    if (order := _reordering(node)) and (search := _Search()).settles(node.output, order):
        carry_out(build, search.plan, [node], {node.output: node.inputs[0]})
    return None


@rule("Reshape", "Flatten", stage=Stage.WEIGHTS)
def flattened_transpose_into_weights(node: Node, build: Rewrite) -> Values:
    """flatten(transpose(x)) @ W = flatten(x) @ W[order]"""
    transpose = node.inputs[0].made_only_for("Transpose")
    if transpose is None or not node.output.rank:
        return None
    x, perm = transpose.inputs[0], permutation(transpose)
    first = next((axis for axis, source in enumerate(perm) if axis != source), 0)
    block = [dim for dim in x.shape[first:] if isinstance(dim, int)]
    size = math.prod(block)
    if first + len(block) < x.rank or size != node.output.shape[-1] or size > MOST_COEFFICIENTS:
        return None
    order = np.arange(size).reshape(block).transpose([axis - first for axis in perm[first:]]).ravel()
    if (search := _Search()).settles(node.output, Order(-1, order)) and (flat := reshape(build, x, node.output.shape)):
        carry_out(build, search.plan, [transpose, node], {node.output: flat})
    return None


def _reordering(node: Node) -> Order | None:
    """None unless the node takes every position of one axis once."""
    x = node.inputs[0]
    if x.shape != node.output.shape:
        return None
    if isinstance(node.op, Slice):
        spans = node.op.spans(node) or {}
        moved = [axis for axis, span in spans.items() if span.step != 1]
        size = x.shape[moved[0]] if len(moved) == 1 else None
        return (
            Order(moved[0] - x.rank, np.arange(size)[::-1])
            if isinstance(size, int) and size <= MOST_COEFFICIENTS
            else None
        )
    if (indices := stored(node.inputs[1])) is None:
        return None
    order = indices.array() % indices.size
    return Order(node["axis"] % x.rank - x.rank, order) if len(np.unique(order)) == indices.size else None


class _Search(Walk[Order]):
    """Lets the readers take x where they took its channels in another order."""

    def _join(self, concat: Node, owed: dict[int, Order]) -> Order | None:
        axis, first = next(iter(owed.values()))
        if any(other.axis != axis for other in owed.values()):
            return None
        if axis != concat["axis"] % concat.output.rank - concat.output.rank:
            alike = len(owed) == len(concat.inputs) and all(np.array_equal(first, other) for _, other in owed.values())
            return Order(axis, first) if alike else None
        sources: list[int] = []
        for position, part in enumerate(concat.inputs):
            if not isinstance(size := part.shape[axis], int) or len(sources) + size > MOST_COEFFICIENTS:
                return None
            sources += (len(sources) + (owed[position].sources if position in owed else np.arange(size))).tolist()
        return Order(axis, np.array(sources))

    def _enter(self, node: Node, position: int, owed: Order) -> bool:
        axis, sources = owed
        others = [at for at in range(len(node.inputs)) if at != position and node.input(at)]
        if len(node.outputs) != 1 or node.op.is_random(node) or (position and not is_elementwise(node)):
            return False
        if linear := linear_of(node):
            self.plan[node] = {1: partial(_restored, linear.takes, sources)}
            return axis == linear.reads and linear.groups == 1
        if is_elementwise(node):
            self.plan[node] = {at: partial(_restored, axis, sources) for at in others}
        elif node.kind == "BatchNormalization" and is_frozen_normalization(node):
            self.plan[node] = {at: partial(_restored, -1, sources) for at in others if axis == 1 - node.output.rank}
        else:
            return (moved := _moved(node, owed)) is not None and self._follow(node.output, moved)
        return all(stored(node.inputs[at]) for at in others) and self._follow(node.output, owed)


def _moved(node: Node, order: Order) -> Order | None:
    """The order of the output, if the node treats all channels of its first input alike."""
    x, (axis, sources) = node.inputs[0], order
    if node.kind == "SpaceToDepth" and axis == -3:
        positions = np.argsort(channel_sources(node), kind="stable").reshape(len(sources), -1)
        moved = np.empty(positions.size, np.int64)
        moved[positions] = positions[sources]
        return Order(axis, moved)
    if isinstance(node.op, Reshaping):
        if (blocks := matching_blocks(x.shape, axis + x.rank, axis + x.rank + 1, node.output.shape)) is None:
            return None
        old = cast("tuple[int, ...]", x.shape[blocks[0]])
        size, new = math.prod(old), node.output.shape[blocks[1]]
        sources = np.arange(size).reshape(old).take(sources, axis + x.rank - blocks[0].start).ravel()
        return Order(blocks[1].start + new.index(size) - node.output.rank, sources) if size in new else None
    lanes = (lane for lane in lanes_of(node) if len(lane.inputs) == 1 and lane.axis_from_end(node, 0) == axis)
    return next((Order(lane.outputs[0] - node.output.rank, sources) for lane in lanes), None)


def _restored(axis: int, order: Array, tensor: Tensor) -> Tensor:
    if len(tensor.shape) < -axis or tensor.shape[axis] == 1:
        return tensor
    inverse = np.argsort(order)
    by_rows = None if axis == -len(tensor.shape) else lambda start, stop: tensor.rows(start, stop).take(inverse, axis)
    return Deferred(tensor.dtype, tensor.shape, lambda: tensor.array().take(inverse, axis), [tensor], by_rows=by_rows)
