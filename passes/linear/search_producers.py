"""Searches the producers of a value for constants that can take over an affine map of it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from mo.ir import Node, Value
from mo.passes.linear.affine import IDENTITY, Affine, along, is_frozen_normalization, is_half, stored
from mo.passes.linear.commuting import crossed, divided, joined, only_moves
from mo.passes.linear.layers import LINEAR_KINDS, is_quantized, linear_of
from mo.passes.linear.weight_edits import MOST_STEPS, EditPlan, data_uses, is_too_wide
from mo.rewriting.target import Target

Way: TypeAlias = "dict[int, Affine]"  # maps of a node's inputs, by position, that give the wanted map of its output
Demands: TypeAlias = "dict[tuple[Node, int], Affine]"  # what each of these uses is to read

_SMALLEST_HALF_SCALE = 2.0**-8


def plan_backward(demands: Demands, target: Target) -> EditPlan | None:
    """Edits after which each of these uses reads its map of what it did, and nothing else has changed."""
    return _solve(demands, target, iter(range(MOST_STEPS)))


def _solve(demands: Demands, target: Target, fuel: Iterator[int]) -> EditPlan | None:
    if not demands:
        return {}
    if (ready := _next_producer(demands)) is None:
        return None
    node, wanted = ready
    if is_quantized(node) or target.keeps(node):
        return None
    others = {(user, at): affine for (user, at), affine in demands.items() if user.inputs[at].producer is not node}
    for way, _ in zip(_ways(node, wanted), fuel, strict=False):
        way = {at: affine for at, affine in way.items() if affine}
        passed = {(node, at): affine for at, affine in way.items() if node.input(at) and not stored(node.inputs[at])}
        if not all(_may_change(node, node.inputs[at], affine) for (_, at), affine in passed.items()):
            continue
        if (plan := _solve(others | passed, target, fuel)) is not None and node not in plan:
            return plan | {node: {at: affine for at, affine in way.items() if (node, at) not in passed}}
    return None


def _next_producer(demands: Demands) -> tuple[Node, list[Affine]] | None:
    """A node with the maps of its outputs, on which all their readers agree."""
    producers = {user.inputs[at].producer: user.graph for user, at in demands}
    if any(node is None or node.graph is not graph or is_too_wide(node) for node, graph in producers.items()):
        return None
    asked: dict[Value, list[Affine]] = {}
    for (user, at), affine in demands.items():
        asked.setdefault(user.inputs[at], []).append(affine)
    # A Split waits for as long as another path may reach its other outputs.
    for node in sorted(filter(None, producers), key=lambda node: len(node.outputs)):
        if all(_agree(value, asked[value]) for value in node.outputs if value in asked):
            return node, [asked[value][0] if value in asked else IDENTITY for value in node.outputs]
    return None


def _agree(value: Value, asked: list[Affine]) -> bool:
    return len(data_uses(value) or ()) == len(asked) and all(map(asked[0].same_as, asked[1:]))


def _may_change(node: Node, operand: Value, affine: Affine) -> bool:
    if is_half(operand.dtype) and not only_moves(node):
        # Half precision has no range to spare, so an intermediate result may only shrink, and not by much.
        sizes = np.abs(affine.scale)
        if sizes.min() < _SMALLEST_HALF_SCALE or sizes.max() > 1:
            return False
    return affine.fits(operand)


def _ways(node: Node, wanted: list[Affine]) -> Iterator[Way]:
    if node.kind != "Split":
        yield from _WAYS.get(node.kind, _across)(node, wanted[0])
    elif (whole := joined(wanted, node.outputs, node["axis"])) is not None:
        yield {0: whole}


def _across(node: Node, affine: Affine) -> Iterator[Way]:
    if (before := crossed(node, affine, forward=False)) is not None:
        yield {0: before}


def _into_parts(node: Node, affine: Affine) -> Iterator[Way]:
    if (parts := divided(affine, node.inputs, node["axis"])) is not None:
        yield dict(enumerate(parts))


def _into_product(node: Node, affine: Affine) -> Iterator[Way]:
    if (linear := linear_of(node)) is not None:
        if affine.axes <= {linear.writes}:
            scaled = Affine(linear.spread(affine.scale, linear.gives))
            yield from ({1: scaled, **bias} for bias in _into_bias(node, 2, affine))
    elif node.kind == "MatMul" and not affine.shifts and not affine.axes:
        yield from ({0: affine}, {1: affine})


def _into_deformable(node: Node, affine: Affine) -> Iterator[Way]:
    channels = 1 - node.output.rank
    if affine.axes <= {channels} and all(stored(value) for at in (1, 3) if (value := node.input(at))):
        scaled = Affine(along(affine.scale, channels - 1))
        yield from ({1: scaled, **bias} for bias in _into_bias(node, 3, affine))


def _into_table(node: Node, affine: Affine) -> Iterator[Way]:
    if not stored(table := node.inputs[0]):
        yield from _across(node, affine)
    elif all(axis > node["axis"] % table.rank - table.rank for axis in affine.axes):
        yield {0: affine}


def _through_arithmetic(node: Node, affine: Affine) -> Iterator[Way]:
    negated = Affine(affine.scale, -affine.shift)
    constant_first = (1, 0) if stored(node.input(1)) else (0, 1)
    if node.kind == "Neg":
        yield {0: negated}
    elif node.kind in ("Add", "Sub"):
        for at in constant_first if affine.shifts else (0,):
            yield {1 - at: affine.scaling, at: negated if at and node.kind == "Sub" else affine}
    elif not affine.shifts and node.kind == "Mul":
        yield from ({at: affine} for at in constant_first)
    elif not affine.shifts:
        if stored(node.inputs[1]) and affine.scale.all():
            yield {1: Affine(1 / affine.scale)}
        yield {0: affine}


def _has_stored_gain(node: Node) -> bool:
    return len(node.outputs) == 1 and all(stored(value) for value in node.inputs[1:3])


def _into_trailing_gain(node: Node, affine: Affine) -> Iterator[Way]:
    normalized = range(node["axis"] % node.output.rank - node.output.rank, 0)
    whole = _has_stored_gain(node) and node.inputs[1].shape == node.output.shape[normalized.start :]
    if whole and affine.axes <= set(normalized) and (node.kind == "LayerNormalization" or not affine.shifts):
        yield {1: affine.scaling, 2: affine if node.input(2) else Affine(shift=affine.shift)}


def _into_channel_gain(node: Node, affine: Affine) -> Iterator[Way]:
    per_channel = _has_stored_gain(node) and node.inputs[1].shape == node.output.shape[1:2]
    if per_channel and is_frozen_normalization(node) and affine.axes <= {1 - node.output.rank}:
        yield {1: Affine(affine.scale.ravel()), 2: affine.arranged(np.ravel)}


def _into_bias(node: Node, position: int, affine: Affine) -> Iterator[Way]:
    """The way for a linear operator's bias, if it has one or needs none."""
    bias, beta = node.input(position), node.attrs.get("beta", 1)
    if bias is None and not affine.shifts:
        yield {}
    elif node.kind != "MatMul" and beta and (bias is None or stored(bias)):
        yield {position: Affine(affine.scale.ravel() if bias else 1, affine.shift.ravel() / beta)}


_WAYS = {
    "Concat": _into_parts,
    "Gather": _into_table,
    "DeformConv": _into_deformable,
    **dict.fromkeys(LINEAR_KINDS, _into_product),
    **dict.fromkeys(("Add", "Sub", "Neg", "Mul", "Div"), _through_arithmetic),
    **dict.fromkeys(("LayerNormalization", "RMSNormalization"), _into_trailing_gain),
    **dict.fromkeys(("InstanceNormalization", "GroupNormalization", "BatchNormalization"), _into_channel_gain),
}
