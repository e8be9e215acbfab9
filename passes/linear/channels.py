"""A constant reordering of channels moves into the weights that read them."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from mo.node import Node, Value
from mo.op import Values
from mo.ops.movement import permutation
from mo.ops.reshape import Reshaping
from mo.ops.slice import Slice
from mo.passes.linear.affine import MOST_COEFFICIENTS, is_frozen_normalization, stored
from mo.passes.linear.crossing import is_elementwise, matching_blocks, mixed_axes
from mo.passes.linear.operators import linear_of
from mo.passes.linear.plan import MOST_STEPS, Plan, carry_out, data_uses
from mo.passes.shapes.formulas import reshape
from mo.rule import Rewrite, Stage, rule
from mo.tensor import Array, Deferred, Tensor


@rule("Gather", "Slice", stage=Stage.WEIGHTS)
def reordering_into_weights(node: Node, build: Rewrite) -> Values:
    """W x[order] = W[:, inverse(order)] x"""
    plan: Plan = {}
    if (found := _reordering(node)) and _undo(plan, node.output, *found):
        carry_out(build, plan, [node], node.inputs[0])
    return None


@rule("Reshape", "Flatten", stage=Stage.WEIGHTS)
def flattened_transpose_into_weights(node: Node, build: Rewrite) -> Values:
    """flatten(transpose(x)) @ W = flatten(x) @ W[order]"""
    transpose = node.inputs[0].made_only_for("Transpose")
    if transpose is None or not node.output.rank:
        return None
    x, perm = transpose.inputs[0], permutation(transpose)
    first = next((axis for axis, source in enumerate(perm) if axis != source), 0)
    block: Any = x.shape[first:]
    size: Any = node.output.shape[-1]
    if not all(isinstance(dim, int) for dim in block) or math.prod(block) != size or size > MOST_COEFFICIENTS:
        return None
    order = np.arange(size).reshape(block).transpose([axis - first for axis in perm[first:]]).ravel()
    plan: Plan = {}
    if _undo(plan, node.output, -1, order) and (flat := reshape(build, x, node.output.shape)):
        carry_out(build, plan, [transpose, node], flat)
    return None


def _reordering(node: Node) -> tuple[int, Array] | None:
    """The axis, from the end, and the source of each position, if the node takes every position once."""
    x = node.inputs[0]
    if x.shape != node.output.shape:
        return None
    if isinstance(node.op, Slice):
        spans = node.op.spans(node) or {}
        moved = [axis for axis, span in spans.items() if span.step != 1]
        size = x.shape[moved[0]] if len(moved) == 1 else None
        return (
            (moved[0] - x.rank, np.arange(size)[::-1]) if isinstance(size, int) and size <= MOST_COEFFICIENTS else None
        )
    if (indices := stored(node.inputs[1])) is None:
        return None
    order = indices.array() % indices.size
    return (node["axis"] % x.rank - x.rank, order) if len(np.unique(order)) == indices.size else None


def _undo(plan: Plan, value: Value, axis: int, order: Array) -> bool:
    """Extend the plan so that the readers take x where they took x[order] along this axis."""
    uses = data_uses(value)
    return uses is not None and all(_enters(plan, node, position, axis, order) for node, position in uses)


def _enters(plan: Plan, node: Node, position: int, axis: int, order: Array) -> bool:
    if node in plan or len(plan) >= MOST_STEPS or len(node.outputs) != 1:
        return False
    plan[node] = {}
    x, others = node.inputs[position], [at for at in range(len(node.inputs)) if at != position and node.input(at)]
    if is_elementwise(node):
        plan[node] = {at: partial(_restored, axis, order) for at in others}
        return all(stored(node.inputs[at]) for at in others) and _undo(plan, node.output, axis, order)
    if position:
        return False
    if linear := linear_of(node):
        plan[node] = {1: partial(_restored, linear.takes, order)}
        return axis == linear.reads and linear.groups == 1
    if node.kind == "BatchNormalization":
        plan[node] = {at: partial(_restored, -1, order) for at in others if axis == 1 - x.rank}
        frozen = is_frozen_normalization(node) and all(stored(node.inputs[at]) for at in others)
        return frozen and _undo(plan, node.output, axis, order)
    if node.kind == "Transpose":
        return _undo(plan, node.output, permutation(node).index(axis + x.rank) - x.rank, order)
    if isinstance(node.op, Reshaping):
        blocks = matching_blocks(x.shape, axis + x.rank, axis + x.rank + 1, node.output.shape)
        if blocks is None:
            return False
        old: Any = x.shape[blocks[0]]
        size, new = math.prod(old), node.output.shape[blocks[1]]
        order = np.arange(size).reshape(old).take(order, axis + x.rank - blocks[0].start).ravel()
        return size in new and _undo(plan, node.output, blocks[1].start + new.index(size) - node.output.rank, order)
    mixed = mixed_axes(node)
    kept = mixed is not None and axis + x.rank not in mixed and node.output.rank == x.rank
    return kept and _undo(plan, node.output, axis, order)


def _restored(axis: int, order: Array, tensor: Tensor) -> Tensor:
    if len(tensor.shape) < -axis or tensor.shape[axis] == 1:
        return tensor
    inverse = np.argsort(order)
    by_rows = None if axis == -len(tensor.shape) else lambda start, stop: tensor.rows(start, stop).take(inverse, axis)
    return Deferred(tensor.dtype, tensor.shape, lambda: tensor.array().take(inverse, axis), [tensor], by_rows=by_rows)
