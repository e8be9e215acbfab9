"""Constant scales and shifts move into the weights before or after them, or else into one another."""

from __future__ import annotations

import math
from typing import cast

import numpy as np

from mo.ir import ArrayTensor, Node, Value, Values, dtypes
from mo.passes.linear.affine import AFFINE_KINDS, Affine, affine_of, is_half
from mo.passes.linear.layers import is_quantized
from mo.passes.linear.search_producers import plan_backward
from mo.passes.linear.search_readers import Search
from mo.passes.linear.weight_edits import carry_out
from mo.rewriting.rule import Rewrite, Stage, rule

_LEAST_PLANE = 8  # BatchNormalization loops over the planes of each channel, so it is slow on tiny ones
_LEAST_PARTS = 8  # with fewer, rebuilding the Split for each part costs little
_EPSILON = 1e-5


def _movable(build: Rewrite, node: Node | None) -> tuple[Value, Affine] | None:
    found = None if node is None else affine_of(node)
    if node is None or found is None or build.target.keeps(node):
        return None
    # Adding a huge number and taking it away again is a way to round.
    rounds = node.kind in ("Add", "Sub") and abs(found[1].shift).max() >= (512 if is_half(node.output.dtype) else 2**11)
    return None if rounds else found


def _pair(build: Rewrite, node: Node) -> tuple[list[Node], Value, Affine] | None:
    """Two maps in a row that end in this node: the nodes, their operand, and the two as one."""
    inner = next(filter(None, (value.made_only_for(*AFFINE_KINDS) for value in node.inputs)), None)
    if inner is None or (second := _movable(build, node)) is None or (first := _movable(build, inner)) is None:
        return None
    dtype = node.output.dtype
    if is_quantized(inner) or not first[1].distributes(dtype):
        return None
    both = first[1].then(second[1])
    return ([inner, node], first[0], both) if both.is_finite and both.distributes(dtype) else None


@rule(*AFFINE_KINDS, stage=Stage.WEIGHTS)
def affine_into_producer(node: Node, build: Rewrite) -> Values:
    """(W x + b) * s + t = (W * s) x + (b * s + t), also for a normalization, and across what the map commutes with"""
    # A scale does not leave its shift behind: the two are a batch normalization, which every runtime knows.
    reader = node.output.only_user if node.kind in ("Mul", "Div") else None
    if reader and (pair := _pair(build, reader)) and _is_batch_normalization(*pair[1:]):
        nodes, x, affine = pair
        if plan := plan_backward({(node, node.inputs.index(x)): affine}, build.target):
            carry_out(build, plan, nodes, {reader.output: x})
        return None
    return _into_producers(build, [node])


@rule("Split", stage=Stage.WEIGHTS)
def affine_parts_into_producer(node: Node, build: Rewrite) -> Values:
    """split(W x + b)[i] * s[i] + t[i] = split((W * s) x + (b * s + t))[i], for all i at once"""
    # One at a time, each would rebuild the whole Split.
    readers = list(filter(None, (value.only_user for value in node.outputs)))
    return _into_producers(build, readers) if len(readers) >= _LEAST_PARTS else None


def _into_producers(build: Rewrite, nodes: list[Node]) -> Values:
    maps = {node: found for node in nodes if (found := _movable(build, node))}
    demands = {(node, node.inputs.index(x)): affine for node, (x, affine) in maps.items()}
    if plan := plan_backward(demands, build.target):
        carry_out(build, plan, list(maps), {node.output: x for node, (x, _) in maps.items()})
    return None


@rule(*AFFINE_KINDS, stage=Stage.WEIGHTS)
def affine_into_readers(node: Node, build: Rewrite) -> Values:
    """W (x * s + t) + b = (W * s) x + (W t + b) for every reader, and across what the map commutes with"""
    if (found := _movable(build, node)) and (search := Search(build.target)).settles(node.output, found[1]):
        carry_out(build, search.plan, [node], {node.output: found[0]})
    return None


@rule(*AFFINE_KINDS, stage=Stage.WEIGHTS)
def scale_past_shift(node: Node, build: Rewrite) -> Values:
    """W (x * s + t) = (W * s) (x + t / s), where padding or a missing bias holds the shift back"""
    if (pair := _pair(build, node)) is None or is_half(node.output.dtype):
        return None
    nodes, x, affine = pair
    if _is_batch_normalization(x, affine) or not (affine.scales and affine.scale.all()):
        return None
    if not (search := Search(build.target)).settles(node.output, affine.scaling):
        return None
    if (shifted := Affine(shift=affine.shift / affine.scale).build(build, x)) is not None:
        carry_out(build, search.plan, nodes, {node.output: shifted})
    return None


@rule(*AFFINE_KINDS, stage=Stage.MERGE)
def affine_maps_as_one_node(node: Node, build: Rewrite) -> Values:
    """x * s + t = batch_normalization(x), as is any pair of maps of an image's channels"""
    if (pair := _pair(build, node)) and _suits_batch_normalization(*pair[1:]):
        return _batch_normalization(build, *pair[1:])
    return None


def _is_batch_normalization(x: Value, affine: Affine) -> bool:
    """As exporters spell one out: a scale and a shift for each channel of an image."""
    return bool(affine.axes) and affine.shifts and _suits_batch_normalization(x, affine)


def _suits_batch_normalization(x: Value, affine: Affine) -> bool:
    if x.dtype != dtypes.FLOAT or x.rank < 3 or not isinstance(x.shape[1], int) or x.shape[1] < 2:
        return False
    static = [dim for dim in x.shape[2:] if isinstance(dim, int)]
    tiny = len(static) == x.rank - 2 and math.prod(static) < _LEAST_PLANE
    return not tiny and affine.scales and (affine.axes == {1 - x.rank} or (not affine.axes and x.rank == 4))


def _batch_normalization(build: Rewrite, x: Value, affine: Affine) -> Value | None:
    zeros = ArrayTensor(np.zeros(cast(int, x.shape[1])), x.dtype)
    vectors = [Affine(shift=np.ravel(numbers))(zeros) for numbers in (affine.scale, affine.shift, 0, 1 - _EPSILON)]
    if None in vectors or not build.afford(2 * zeros.nbytes):
        return None
    return build.BatchNormalization(x, *vectors, epsilon=_EPSILON)
