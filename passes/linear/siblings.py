"""Linear operators on one input become one, followed by a Split, and what their branches share is done once."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import groupby

import numpy as np

from mo.node import Node, Value
from mo.op import Values
from mo.passes.linear.affine import stored
from mo.passes.linear.branches import Branches, Bundle, joined_operand
from mo.passes.linear.operators import Linear, linear_of
from mo.rule import Rewrite, Stage, rule
from mo.tensor import Array, concatenate

_MOST_SIBLINGS = 64
# The Split copies every result once, which must be cheap beside the products that make one result.
_LEAST_DEPTH = 16
_LEAST_IMAGE_DEPTH = 512  # around it, onnxruntime also leaves and re-enters its blocked layout of images


def _siblings(node: Node) -> list[Node]:
    uses = node.inputs[0].uses
    if not 1 < len(uses) <= _MOST_SIBLINGS:
        return []
    return [user for user, position in uses if position == 0 and user.graph is node.graph]


def _next_kinds(value: Value) -> Hashable:
    return frozenset(user.kind for user, _ in value.uses) if len(value.uses) <= _MOST_SIBLINGS else value


def _likeness(linear: Linear, result: Value) -> Hashable:
    """What siblings must have in common, apart from attributes."""
    rest = tuple(size for axis, size in enumerate(linear.weights.shape, -linear.rank) if axis != linear.gives)
    return linear.gives, linear.takes, rest, _next_kinds(result)


def _window(node: Node) -> dict[str, object]:
    """The attributes of a convolution that differ from their defaults."""
    plain = {"strides": {1}, "dilations": {1}, "pads": {0}}
    found = {name: node.attrs[name] for name, same in plain.items() if set(node.attrs.get(name, ())) - same}
    return found | {"auto_pad": node.attrs.get("auto_pad", "NOTSET")}


@rule("MatMul", "Gemm", "Conv", stage=Stage.MERGE)
def merge_siblings(node: Node, build: Rewrite) -> Values:
    """f(A x), f(B x) = split(f(concat(A, B) x)), where that leaves fewer nodes"""
    members: dict[Node, tuple[Linear, Array | None, Value]] = {}
    for sibling in _siblings(node):
        linear = linear_of(sibling)
        if linear and sibling.kind != "ConvTranspose" and linear.groups == 1 and (found := linear.with_bias()):
            members[sibling] = (linear, *found)
    if node not in members:
        return None
    likeness = _likeness(*members[node][::2])
    group = [m for s, m in members.items() if _likeness(*m[::2]) == likeness and _window(s) == _window(node)]
    linears, biases, results = zip(*group, strict=True)
    first: Linear = linears[0]
    depth = first.weights.size // first.channels(first.gives)
    if len(group) < 2 or first.node is not node or depth < (_LEAST_IMAGE_DEPTH if first.rank == 4 else _LEAST_DEPTH):
        return None
    branches = Branches(Bundle(results, first.writes))
    adds = sum(result is not linear.node.output for linear, _, result in group)
    if len(group) - 2 + max(adds - 1, 0) + branches.saving <= 0:
        return None
    shared = [linear.weights for linear in linears if len(linear.node.inputs[1].uses) > 1]
    if build.afford(sum(weights.nbytes for weights in shared)):
        filled = [np.zeros(linear.channels(linear.gives)) if bias is None else bias for linear, bias, _ in group]
        bias = None if all(bias is None for bias in biases) else np.concatenate(filled)
        weights = concatenate([linear.weights for linear in linears], first.gives)
        branches.merge(build, first.applied(build, node.inputs[0], weights, bias))
    return None


@rule("MatMulInteger", stage=Stage.MERGE)
def merge_quantized_siblings(node: Node, build: Rewrite) -> Values:
    """f(x @ A), f(x @ B) = split(f(x @ concat(A, B))) for integers, where f includes the scaling back to floats"""
    group = [sibling for sibling in _siblings(node) if _is_quantized_twin(node, sibling)]
    if len(group) < 2 or group[0] is not node:
        return None
    bundle = Bundle(tuple(sibling.output for sibling in group), -1)
    # onnxruntime fuses the product with its Cast and Mul, so the Split may only come after those.
    if not bundle.is_valid or (branches := Branches(bundle)).saving < 2 * (len(group) - 1):
        return None
    zero_points = [sibling.inputs[3] for sibling in group] if node.input(3) else []
    zero_point = joined_operand(build, zero_points, bundle) if zero_points else None
    if zero_point or not zero_points:
        weights = concatenate([tensor for sibling in group if (tensor := stored(sibling.inputs[1]))], 1)
        branches.merge(build, build.like(node, [node.inputs[0], weights, node.input(2), zero_point]).output)
    return None


def _is_quantized_twin(node: Node, other: Node) -> bool:
    if other.kind != node.kind or other.input(2) is not node.input(2) or len(other.inputs) != len(node.inputs):
        return False
    weights, zero_point = other.inputs[1], other.input(3)
    if zero_point and not (stored(zero_point) and zero_point.rank <= 1):
        return False
    return (
        bool(stored(weights)) and weights.rank == 2 and weights.dtype == node.inputs[1].dtype and len(weights.uses) == 1
    )


@rule("Split", stage=Stage.MERGE)
def split_later(node: Node, build: Rewrite) -> Values:
    """f(a), f(b) = split(f(x)) where a, b = split(x), as for the rotation of queries and keys"""
    x = node.inputs[0]
    everything = Bundle(tuple(node.outputs), node["axis"] % x.rank - x.rank)
    if not 1 < len(node.outputs) <= _MOST_SIBLINGS or not everything.is_valid:
        return None
    for _, neighbours in groupby(node.outputs, _next_kinds):
        parts = tuple(neighbours)
        start, stop = parts[0].index, parts[-1].index + 1
        if len(parts) < 2:
            continue
        branches = Branches(Bundle(parts, everything.axis))
        if len(parts) == len(node.outputs):
            if branches.saving > 0:
                branches.merge(build, x)
        elif branches.saving > 2:  # for the second Split, and for its copy
            lengths = everything.lengths
            lengths[start:stop] = [sum(lengths[start:stop])]
            coarse = build.node("Split", [x, lengths], {"axis": node["axis"]}, len(lengths)).outputs
            if branches.merge(build, coarse[start]):
                others = [*node.outputs[:start], *node.outputs[stop:]]
                for old, new in zip(others, [*coarse[:start], *coarse[start + 1 :]], strict=True):
                    build.replace(old, new)
                break
    return None
