"""Convolutions of one input that are summed, as RepVGG and MobileOne are trained, become one convolution."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mo.ir import Array, ArrayTensor, Node, Value, Values, dtypes
from mo.ops.conv_pool import pads_to_same, windows
from mo.passes.linear.affine import IDENTITY, affine_of, stored
from mo.passes.linear.layers import Linear, linear_of
from mo.passes.linear.products import MOST_WEIGHTS
from mo.passes.linear.weight_edits import may_grow
from mo.rewriting.rule import Rewrite, Stage, rule


class _Term(NamedTuple):
    """What the other branch adds, as a convolution."""

    weights: Array
    bias: Array
    corner: list[int]  # where its window lies within the larger one


@rule("Add", stage=Stage.WEIGHTS)
def merge_summed_convolutions(node: Node, build: Rewrite) -> Values:
    """conv(x, A) + conv(x, B) = conv(x, A + B) where B's window lies within A's, also for x * s + t in B's place"""
    for value, other in node.both_orders():
        main = _convolution(value)
        if main is None or value is other or value.shape != other.shape:
            continue
        if (term := _smaller_convolution(other, main) or _shortcut(other, main)) is None:
            continue
        weights, bias = main.weights.array().astype(np.float64), _bias(main) + term.bias
        window = map(slice, term.corner, np.add(term.corner, term.weights.shape[2:]))
        weights[(slice(None), slice(None), *window)] += term.weights
        largest = np.finfo(dtypes.to_numpy(value.dtype)).max
        copied = main.weights.nbytes if len(main.node.inputs[1].uses) > 1 else 0
        if all((np.abs(array) <= largest).all() for array in (weights, bias)) and may_grow(build, copied):
            x = main.node.inputs[0]
            return main.applied(build, x, ArrayTensor(weights, value.dtype), bias if bias.any() else None)
    return None


def _convolution(value: Value) -> Linear | None:
    """In half precision, a small weight would drown in the 1 of a shortcut."""
    conv = linear_of(value.made_only_for("Conv"))
    if conv is None or pads_to_same(conv.node) or conv.weights.size > MOST_WEIGHTS:
        return None
    if value.dtype not in (dtypes.FLOAT, dtypes.DOUBLE):
        return None
    return conv if conv.node.input(2) is None or stored(conv.node.input(2)) else None


def _bias(conv: Linear) -> Array:
    bias = stored(conv.node.input(2))
    return np.zeros(conv.weights.shape[0]) if bias is None else bias.array().astype(np.float64)


def _smaller_convolution(value: Value, main: Linear) -> _Term | None:
    conv = _convolution(value)
    if conv is None or conv.node.inputs[0] is not main.node.inputs[0] or conv.groups != main.groups:
        return None
    corner = _corner(main, conv.weights.shape[2:], conv.node)
    return None if corner is None else _Term(conv.weights.array(), _bias(conv), corner)


def _shortcut(value: Value, main: Linear) -> _Term | None:
    """The convolution's own input, perhaps after a map of its channels."""
    affine = IDENTITY
    while value is not main.node.inputs[0]:
        if not (value.producer and value.only_user and (found := affine_of(value.producer))):
            return None
        value, affine = found[0], found[1].then(affine)
    point = (1,) * (main.rank - 2)
    if not affine.axes <= {main.reads} or (corner := _corner(main, point, None)) is None:
        return None
    channels, per_group = main.weights.shape[:2]
    weights = np.zeros((channels, per_group))
    weights[range(channels), np.arange(channels) % per_group] = affine.scale.ravel()
    return _Term(weights.reshape(channels, per_group, *point), affine.shift.ravel(), corner)


def _corner(main: Linear, kernel: tuple[int, ...], conv: Node | None) -> list[int] | None:
    """The tap of the main window that reads what the first tap of the other does, if all of them have one."""
    sizes, ones = main.weights.shape[2:], (1,) * len(kernel)
    gaps, own_gaps = ((node and node.attrs.get("dilations")) or ones for node in (main.node, conv))
    own = [(step.stride, step.before) for step in windows(conv, kernel)] if conv else [(1, 0)] * len(kernel)
    corner = []
    for axis, (step, (stride, before)) in enumerate(zip(windows(main.node, sizes), own, strict=True)):
        start, rest = divmod(step.before - before, gaps[axis])
        in_step = stride == step.stride and not rest and (kernel[axis] == 1 or gaps[axis] == own_gaps[axis])
        if not in_step or not 0 <= start <= sizes[axis] - kernel[axis]:
            return None
        corner.append(start)
    return corner
