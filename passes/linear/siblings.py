"""Linear operators on one input become one, followed by a Split, and what their branches share is done once."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import groupby, islice

import numpy as np

from mo.ir import Node, Value, Values
from mo.ir.tensor import concatenate
from mo.passes.linear.affine import stored
from mo.passes.linear.branches import Branches, Bundle, joined_operand
from mo.passes.linear.layers import Layer, layer_of
from mo.passes.linear.weight_edits import may_grow
from mo.rewriting.rule import Rewrite, Stage, rule

_MOST_SIBLINGS = 64  # each of them looks at all the others
# The Split copies every result once, which must be cheap beside the products that make one result.
_LEAST_DEPTH = 16
_LEAST_IMAGE_DEPTH = 512  # around it, onnxruntime also leaves and re-enters its blocked layout of images
_PLAIN_WINDOW = {"strides": 1, "dilations": 1, "pads": 0}


def _siblings(node: Node) -> list[Node]:
    uses = node.inputs[0].uses
    if not 1 < len(uses) <= _MOST_SIBLINGS:
        return []
    return [user for user, position in uses if position == 0 and user.graph is node.graph]


def _next_kinds(value: Value) -> tuple[str, ...]:
    return tuple(sorted({user.kind for user, _ in islice(value.uses, _MOST_SIBLINGS)}))


def _likeness(layer: Layer) -> Hashable:
    """What siblings must have in common."""
    linear, attrs = layer.linear, layer.linear.node.attrs
    rest = tuple(size for axis, size in enumerate(linear.weights.shape, -linear.rank) if axis != linear.gives)
    window = tuple(attrs[name] if set(attrs.get(name, ())) - {plain} else None for name, plain in _PLAIN_WINDOW.items())
    return linear.gives, rest, window, attrs.get("auto_pad", "NOTSET"), _next_kinds(layer.result)


def _branches(group: list[Layer]) -> Branches:
    return Branches(Bundle(tuple(layer.result for layer in group), group[0].linear.writes))


@rule("MatMul", "Gemm", "Conv", stage=Stage.MERGE)
def merge_siblings(node: Node, build: Rewrite) -> Values:
    """f(A x), f(B x) = split(f(concat(A, B) x)), where that leaves fewer nodes"""
    siblings = _siblings(node)
    if len(siblings) < 2 or (first := layer_of(node)) is None:
        return None
    linear, likeness = first.linear, _likeness(first)
    group = [layer for layer in map(layer_of, siblings) if layer and _likeness(layer) == likeness]
    depth = linear.weights.size // linear.channels(linear.gives)
    if len(group) < 2 or group[0].linear.node is not node:
        return None
    if depth < (_LEAST_IMAGE_DEPTH if linear.rank == 4 else _LEAST_DEPTH):
        return None
    # Those that go on alike after the Split become neighbours, so that `split_later` can keep them together.
    sequels = map(_next_kinds, _branches(group).results)
    group = [layer for _, layer in sorted(zip(sequels, group, strict=True), key=lambda pair: pair[0])]
    branches = _branches(group)
    adds = sum(layer.result is not layer.linear.node.output for layer in group)
    nodes_after = 2 + bool(adds)  # the product, the Split, and any Add of the bias
    if len(group) + adds + branches.saving <= nodes_after:
        return None
    linears = [layer.linear for layer in group]
    if may_grow(build, sum(linear.weights.nbytes for linear in linears if len(linear.node.inputs[1].uses) > 1)):
        biases = [
            np.zeros(layer.linear.channels(linear.gives)) if (own := layer.bias) is None else own for layer in group
        ]
        bias = None if all(layer.stored_bias is None for layer in group) else np.concatenate(biases)
        weights = concatenate([linear.weights for linear in linears], linear.gives)
        branches.merge(build, linear.applied(build, node.inputs[0], weights, bias))
    return None


@rule("MatMulInteger", stage=Stage.MERGE, exact=True)
def merge_quantized_siblings(node: Node, build: Rewrite) -> Values:
    """f(x @ A), f(x @ B) = split(f(x @ concat(A, B))) for integers, where f includes the scaling back to floats"""
    group = [sibling for sibling in _siblings(node) if _is_quantized_alike(node, sibling)]
    if len(group) < 2 or group[0] is not node:
        return None
    bundle = Bundle(tuple(sibling.output for sibling in group), -1)
    # onnxruntime fuses the product with its Cast and Mul, so the Split may only come after those.
    casts_and_muls_saved = 2 * (len(group) - 1)
    if not bundle.is_valid or (branches := Branches(bundle)).saving < casts_and_muls_saved:
        return None
    zero_points = [sibling.inputs[3] for sibling in group] if node.input(3) else []
    zero_point = joined_operand(build, zero_points, bundle) if zero_points else None
    if zero_point or not zero_points:
        weights = concatenate([tensor for sibling in group if (tensor := stored(sibling.inputs[1]))], 1)
        branches.merge(build, build.like(node, [node.inputs[0], weights, node.input(2), zero_point]).output)
    return None


def _is_quantized_alike(node: Node, other: Node) -> bool:
    if other.kind != node.kind or other.input(2) is not node.input(2) or len(other.inputs) != len(node.inputs):
        return False
    weights, zero_point = other.inputs[1], other.input(3)
    if zero_point and not (stored(zero_point) and zero_point.rank <= 1):
        return False
    return (
        bool(stored(weights)) and weights.rank == 2 and weights.dtype == node.inputs[1].dtype and len(weights.uses) == 1
    )


@rule("Split", stage=Stage.MERGE, exact=True)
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
