"""Conv, ConvTranspose, Gemm and MatMul as one notion: constant weights between two channel axes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mo.ir import Array, Builder, Node, Tensor, Value, dtypes
from mo.ops.conv_pool import pads_to_same
from mo.passes.linear.affine import along, at_rank, stored

LINEAR_KINDS = ("Conv", "ConvTranspose", "Gemm", "MatMul")


class Linear(NamedTuple):
    """Every axis is counted from the end."""

    node: Node
    weights: Tensor
    reads: int  # the channel axis of the input
    writes: int  # that of the output
    takes: int  # the axis of the weights that meets the input's channels
    gives: int  # the one that makes the output's
    groups: int = 1  # they divide the first axis of the weights

    @property
    def rank(self) -> int:
        return len(self.weights.shape)

    def channels(self, axis: int) -> int:
        """The number of channels for `takes` or `gives`."""
        return self.weights.shape[axis] * (1 if axis == -self.rank else self.groups)

    def spread(self, numbers: Array, axis: int) -> Array:
        """One number for each channel of `takes` or `gives`, arranged to broadcast over the weights."""
        if axis == -self.rank or self.groups == 1 or numbers.size == 1:
            return along(numbers, axis)
        rows = numbers.reshape(self.groups, -1).repeat(self.weights.shape[0] // self.groups, 0)
        return rows.reshape(*rows.shape, *[1] * (self.rank - 2))

    @property
    def sees_only_input(self) -> bool:
        """Whether every weight meets an element of the input at every position, and never a padding zero."""
        if self.node.kind != "Conv":
            return self.node.kind != "ConvTranspose"
        return not (any(self.node.attrs.get("pads", ())) or (pads_to_same(self.node) and not self.is_pointwise))

    @property
    def is_pointwise(self) -> bool:
        return set(self.weights.shape[2:]) <= {1}

    def applied(self, build: Builder, x: Value, weights: Tensor, bias: Array | None) -> Value:
        """The same operator with other operands."""
        vector = None if bias is None else build.constant(bias, weights.dtype)
        if self.node.kind != "MatMul":
            return build.like(self.node, [x, weights, vector]).output
        product = build.like(self.node, [x, weights]).output
        return build.Add(product, vector) if vector else product

    def response(self, levels: Array) -> Array:
        """Each output channel, without the bias, for an input that has one level in each channel."""
        levels = np.broadcast_to(levels.ravel(), self.channels(self.takes))
        factors = at_rank(self.spread(levels, self.takes), self.rank)
        sums, start = [], 0
        for block in self.weights.blocks():
            rows = factors[start : start + len(block)] if len(factors) > 1 else factors
            start += len(block)
            axes = list(range(self.rank))
            sums.append(np.einsum(block, axes, rows, axes, [axes[self.gives]], dtype=np.float64, casting="unsafe"))
        total: Array = np.concatenate(sums) if self.gives == -self.rank else np.sum(sums, 0)
        return total * float(self.node.attrs.get("alpha", 1))


def linear_of(node: Node | None) -> Linear | None:
    """The node as a linear operator on its first input, if its weights are stored floats."""
    if node is None or node.kind not in LINEAR_KINDS or (weights := stored(node.inputs[1])) is None:
        return None
    if weights.dtype not in dtypes.FLOATS or is_quantized(node):
        return None
    rank = len(weights.shape)
    if node.kind == "MatMul":
        return Linear(node, weights, -1, -1, -2, -1) if rank == 2 else None
    if node.kind == "Gemm":
        takes, gives = (-1, -2) if node["transB"] else (-2, -1)
        return Linear(node, weights, -2 if node["transA"] else -1, -1, takes, gives)
    takes, gives = (1 - rank, -rank) if node.kind == "Conv" else (-rank, 1 - rank)
    return Linear(node, weights, 1 - rank, 1 - rank, takes, gives, node["group"])


def is_quantized(node: Node) -> bool:
    """Whether a runtime may turn the node and the DequantizeLinear nodes before it into an integer kernel."""
    return any(value.made_by("DequantizeLinear") for value in node.inputs)


def bias_add(product: Value) -> tuple[Node, Value] | None:
    """The Add that alone reads a MatMul's result and adds a stored vector to its last axis, and that vector."""
    add = product.only_user
    if add is None or add.kind != "Add":
        return None
    bias = add.inputs[add.inputs[0] is product]
    const = stored(bias)
    if const is None or const.shape[-1:] not in ((), (const.size,)) or add.output.shape != product.shape:
        return None
    return add, bias


class Layer(NamedTuple):
    """W x + b, whether the bias is an operand or an Add of its own."""

    linear: Linear
    stored_bias: Tensor | None
    result: Value

    @property
    def bias(self) -> Array | None:
        """One number for each output channel."""
        if self.stored_bias is None:
            return None
        return np.broadcast_to(self.stored_bias.array().ravel(), self.linear.channels(self.linear.gives))


def layer_of(node: Node | None) -> Layer | None:
    """None unless the node is a plain one: a matrix product without factors, or a Conv without groups."""
    linear = linear_of(node)
    if node is None or linear is None or node.kind == "ConvTranspose" or linear.groups > 1:
        return None
    if node.attrs.get("transA") or node.attrs.get("alpha", 1) != 1 or node.attrs.get("beta", 1) != 1:
        return None
    bias, result = node.input(2), node.output
    if node.kind == "MatMul" and (found := bias_add(result)):
        bias, result = found[1], found[0].output
    if bias is None:
        return Layer(linear, None, result)
    const, count = stored(bias), linear.channels(linear.gives)
    if const is None or not (const.size == 1 or const.shape[-1] == const.size == count):
        return None
    return Layer(linear, const, result)
