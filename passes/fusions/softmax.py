"""Softmax and LogSoftmax."""

from __future__ import annotations

from mo.ir import Node, Value, Values, dtypes
from mo.ops.reduce import Reduce
from mo.rewriting.rule import Rewrite, Stage, rule


def _reduced(value: Value, kind: str) -> tuple[Value, int] | None:
    """The input and the one axis of a reduction that keeps it."""
    node = value.made_by(kind)
    axes = node.op.reduced_axes(node) if node and isinstance(node.op, Reduce) and node["keepdims"] else None
    return (node.inputs[0], axes[0]) if node and axes and len(axes) == 1 else None


def _normalizer(total: Value) -> tuple[Value, Value, int] | None:
    """x, exp(x - max(x)) and the axis, given the sum of the second. Without the maximum, the source may overflow."""
    if total.dtype in dtypes.FLOATS and (summed := _reduced(total, "ReduceSum")):
        powers, axis = summed
        if (exp := powers.made_by("Exp")) and (shift := exp.inputs[0].made_by("Sub")):
            x, largest = shift.inputs
            return (x, powers, axis) if _reduced(largest, "ReduceMax") == (x, axis) else None
    return None


@rule("Div", stage=Stage.FUSE)
def fuse_softmax(node: Node, build: Rewrite) -> Values:
    """e / sum(e) = softmax(x), where e = exp(x - max(x))"""
    found = _normalizer(node.inputs[1])
    return build.Softmax(found[0], axis=found[2]) if found and found[1] is node.inputs[0] else None


@rule("Sub", stage=Stage.FUSE)
def fuse_log_softmax(node: Node, build: Rewrite) -> Values:
    """s - log(sum(exp(s))) = log_softmax(x), where s = x - max(x)"""
    shifted, logarithm = node.inputs
    found = (log := logarithm.made_by("Log")) and _normalizer(log.inputs[0])
    if found and (exp := found[1].producer) and exp.inputs[0] is shifted:
        return build.LogSoftmax(found[0], axis=found[2])
    return None


@rule("Log", stage=Stage.FUSE)
def log_of_softmax(node: Node, build: Rewrite) -> Values:
    """log(softmax(x)) = log_softmax(x), which stays finite where the softmax underflows to 0."""
    softmax = node.inputs[0].made_only_for("Softmax")
    return build.node("LogSoftmax", softmax.inputs, softmax.attrs).output if softmax else None
