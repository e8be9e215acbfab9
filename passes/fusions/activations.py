"""Activation functions. Each rule starts from the rarest node of its formula."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mo.ir import SMALL, Node, Value, Values, dtypes
from mo.ops.activation import GELU_TANH_CUBIC, GELU_TANH_SCALE
from mo.ops.common import same_shape
from mo.passes.common.scalar_arithmetic import (
    Line,
    close,
    is_polynomial,
    number,
    operands,
    other_operand,
    polynomial,
    private_source,
    rectified,
    results,
    scaled,
    sources,
    summands,
)
from mo.rewriting.rule import Rewrite, Stage, rule


class Gated(NamedTuple):
    """result = factor * x * (gate + shift)"""

    result: Value
    factor: float
    x: Value
    shift: float


def _gated(gate: Node) -> Iterator[Gated]:
    """Each reading of the product that this node is the gate of."""
    line = results(Line(gate.output), offsets=True)[-1]
    if (product := line.value.only_user) and product.kind == "Mul":
        end = results(Line(product.output))[-1]
        for x, slope, _, _ in sources(other_operand(product, line.value)):
            yield Gated(end.value, end.slope * slope * line.slope, x, line.offset / line.slope)


@rule("Erf", "Tanh", stage=Stage.FUSE)
def fuse_gelu(node: Node, build: Rewrite) -> None:
    """x / 2 * (1 + erf(x / sqrt(2))) = gelu(x), and likewise its approximation by tanh."""
    exact = node.kind == "Erf"
    argument = [0, math.sqrt(0.5)] if exact else [0, GELU_TANH_SCALE, 0, GELU_TANH_SCALE * GELU_TANH_CUBIC]
    for result, factor, x, shift in _gated(node):
        sign = math.copysign(1, shift)  # both gates are odd, and TensorFlow writes 1 - erf(-x)
        if close(shift, sign, x.dtype) and is_polynomial(node.inputs[0], x, [sign * term for term in argument]):
            if exact and sign < 0 and not build.can_make("Gelu"):  # at least spell it as runtimes know it
                erf = build.Erf(build.Div(x, build.constant(math.sqrt(2), x.dtype)))
                gate = build.Add(erf, build.constant(1, x.dtype))
                return build.replace(result, scaled(build, build.Mul(x, gate), -factor))
            gelu = build.Gelu(x, approximate=None if exact else "tanh")
            return build.replace(result, scaled(build, gelu, 2 * sign * factor))
        if shift and polynomial(node.inputs[0], x):
            build.decline("its constants differ from Gelu's by more than rounding")
    return None


@rule("Tanh", stage=Stage.FUSE)
def fuse_mish(node: Node, build: Rewrite) -> None:
    """x * tanh(softplus(x)) = mish(x)"""
    if softplus := node.inputs[0].made_by("Softplus"):
        for result, factor, x, shift in _gated(node):
            if not shift and x is softplus.inputs[0]:
                return build.replace(result, scaled(build, build.Mish(x), factor))
    return None


@rule("Sigmoid", stage=Stage.FUSE)
def fuse_swish(node: Node, build: Rewrite) -> None:
    """x * sigmoid(a * x) = swish(x, a)"""
    for result, factor, x, shift in _gated(node):
        match polynomial(node.inputs[0], x):
            case [0, alpha] if not shift and close(float(np.float32(alpha)), alpha, x.dtype):
                return build.replace(result, scaled(build, build.Swish(x, alpha=float(alpha)), factor))
    return None


@rule("HardSigmoid", stage=Stage.FUSE)
def fuse_hard_swish(node: Node, build: Rewrite) -> None:
    """x * hard_sigmoid(x, 1/6, 1/2) = hard_swish(x)"""
    if close(node["alpha"], 1 / 6, node.output.dtype) and close(node["beta"], 0.5, node.output.dtype):
        for result, factor, x, shift in _gated(node):
            if not shift and x is node.inputs[0]:
                return build.replace(result, scaled(build, build.HardSwish(x), factor))
    return None


@rule("Clip", stage=Stage.FUSE)
def fuse_hard_sigmoid(node: Node, build: Rewrite) -> None:
    """clip(a * x + b, 0, h) / h = hard_sigmoid(x, a / h, b / h), also where the division follows a product."""
    data, low, high = node.inputs[0], node.input(1), node.input(2)
    height = high and number(high, data)
    if not height or not 0 < height < 1e4 or low is None or low.scalar != 0 or data.dtype not in dtypes.FLOATS:
        return None
    line = private_source(data, offsets=True)
    if not line.nodes or abs(line.offset) > 100 * height:  # x - c may be far more exact than a * x - a * c
        return None

    def ramp(x: Value, slope: float, offset: float) -> Value:
        return build.HardSigmoid(x, alpha=slope / height, beta=offset / height)

    for result, factor, x, shift in _gated(node):
        match polynomial(data, x):
            case [offset, slope] if not shift:
                is_swish = close(slope / height, 1 / 6, x.dtype) and close(offset / height, 0.5, x.dtype)
                if is_swish and not build.can_make("HardSwish"):
                    build.decline("it is a hard swish, which runtimes know only whole; HardSwish needs opset 14")
                    return None
                return build.replace(result, scaled(build, build.Mul(x, ramp(x, slope, offset)), factor * height))
    end = results(Line(node.output))[-1]
    # A bare scale or shift before a Relu6 does better to fold into the weights before it.
    if close(end.slope * height, 1, data.dtype):
        build.replace(end.value, ramp(line.value, line.slope, line.offset))
    return None


def _multiples(value: Value) -> Iterator[tuple[Value, Value | None, float]]:
    """Each reading of a value as x * weights * factor, where the weights may be missing."""
    line = private_source(value)
    for multiple in sources(value)[: line.nodes + 1]:
        yield multiple.value, None, multiple.slope
    if product := line.value.made_only_for("Mul"):
        for x, weights in product.both_orders():
            inner = private_source(x)
            yield inner.value, weights, line.slope * inner.slope


def _leaky(build: Rewrite, x: Value, weights: Value | None, factor: float, like: Value) -> Value | None:
    if weights is None:
        return build.LeakyRelu(x, alpha=float(factor))
    if not same_shape(x.shape, like.shape):
        return None  # PRelu broadcasts only its slope
    return build.PRelu(x, scaled(build, weights, factor))


def _is_finite(weights: Value) -> bool:
    const = weights.const
    return const is not None and const.size <= 1024 * SMALL and const.certain and bool(np.isfinite(const.array()).all())


@rule("Add", "Sub", stage=Stage.FUSE)
def fuse_leaky_sum(node: Node, build: Rewrite) -> Values:
    """relu(x) + a * min(x, 0) = relu(x) - a * relu(-x) = prelu(x, a)"""
    for positive, negative, sign in summands(node.output):
        if (x := rectified(positive)) is None or x.dtype not in dtypes.FLOATS:
            continue
        for part, weights, factor in _multiples(negative):
            mirrored = rectified(part)
            lower = any(data is x and number(zero, x) == 0 for data, zero in operands(part, "Min"))
            side = 1 if lower else -1 if mirrored and polynomial(mirrored, x) == [0, -1] else 0
            if side and (weights is None or _is_finite(weights)):
                return _leaky(build, x, weights, sign * side * factor, node.output)
    return None


@rule("Where", stage=Stage.FUSE)
def fuse_leaky_choice(node: Node, build: Rewrite) -> Values:
    """where(x > 0, x, a * x) = prelu(x, a)"""
    condition, *branches = node.inputs
    test = condition.made_by("Greater", "GreaterOrEqual", "Less", "LessOrEqual")
    if test is None or node.output.dtype not in dtypes.FLOATS:
        return None
    for x, zero in test.both_orders():
        positive, negative = branches[:: 1 if test.kind.startswith("Greater") == (x is test.inputs[0]) else -1]
        if positive is x and number(zero, x) == 0:
            for part, weights, factor in _multiples(negative):
                if part is x and (weights is None or _is_finite(weights)):
                    return _leaky(build, x, weights, factor, node.output)
    return None


@rule("Max", stage=Stage.FUSE)
def fuse_leaky_maximum(node: Node, build: Rewrite) -> Values:
    """max(x, a * x) = leaky_relu(x, a), for 0 < a < 1"""
    for x, multiple in node.both_orders():
        for line in sources(multiple):
            if line.value is x and 0 < line.slope < 1:
                return build.LeakyRelu(x, alpha=line.slope)
    return None
