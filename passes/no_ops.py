"""Nodes that give back one of their inputs."""

from __future__ import annotations

from mo.ir import Node, Value, Values, dtypes
from mo.ops.common import same_shape
from mo.passes.common.kinds import is_summed_over
from mo.rewriting.rule import Rewrite, Stage, rule

_NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1, "Pow": 1, "And": True, "Or": False, "Xor": False}
_INVOLUTIONS = ("Not", "Neg")
_IDEMPOTENT = ("Abs", "Relu", "Floor", "Ceil", "Round", "Sign")


def as_output_of(node: Node, value: Value, build: Rewrite) -> Value | None:
    """`value`, broadcast as the node would, if that takes at most leading axes of size 1."""
    if any(operand.info.shape == () for operand in node.inputs if operand is not value) and len(node.inputs) == 2:
        return value  # whatever its rank
    extra = node.output.rank - value.rank
    if not same_shape((1,) * extra + value.shape, node.output.shape):
        return None
    return build.Unsqueeze(value, list(range(extra))) if extra else value


@rule("Identity", stage=Stage.FOLD, exact=True)
def identity(node: Node, build: Rewrite) -> Values:
    """identity(x) = x"""
    x = node.inputs[0]
    return None if build.exact and x.const is not None and is_summed_over(node.output) else x


@rule("Dropout", exact=True)
def inference_dropout(node: Node, build: Rewrite) -> Values:
    """dropout(x) = x outside training, and its mask is all true."""
    x = node.inputs[0]
    if node.op.is_random(node):
        return None
    if len(node.outputs) == 1 or not node.outputs[1].uses:
        return x
    # onnxruntime leaves the mask of the old versions unset, and one of computed size would take two nodes.
    if node.opset < 12 or x.static_shape is None:
        return None
    return [x, build.Expand(build.constant(True, dtypes.BOOL), list(x.static_shape))]


@rule(*_NEUTRAL, exact=True)
def neutral_operand(node: Node, build: Rewrite) -> Values:
    """x + 0 = x - 0 = x * 1 = x / 1 = x ** 1 = x, and likewise for booleans."""
    for x, other in node.both_orders()[: 1 + node.op.commutative]:
        if other.const is not None and other.scalar == _NEUTRAL[node.kind]:
            return as_output_of(node, x, build)
    return None


@rule("Sum", "Mean", "Max", "Min", "And", "Or", exact=True)
def single_operand(node: Node, build: Rewrite) -> Values:
    """sum(x) = mean(x) = max(x, x) = min(x, x) = and(x, x) = or(x, x) = x"""
    alike = len(node.inputs) == 1 or (len(set(node.inputs)) == 1 and node.kind not in ("Sum", "Mean"))
    return node.inputs[0] if alike else None


@rule(*_INVOLUTIONS, *_IDEMPOTENT, exact=True)
def repeated_function(node: Node, build: Rewrite) -> Values:
    """not(not(x)) = -(-x) = x, and abs(abs(x)) = abs(x) with its like."""
    if inner := node.inputs[0].made_by(node.kind):
        return inner.inputs[0] if node.kind in _INVOLUTIONS else inner.output
    return None


@rule("Where", exact=True)
def decided_where(node: Node, build: Rewrite) -> Values:
    """where(true, a, b) = where(false, b, a) = where(c, a, a) = a"""
    condition, then, otherwise = node.inputs
    if then is not otherwise and condition.scalar is None:
        return None
    return as_output_of(node, otherwise if condition.scalar is False else then, build)
