"""Softmax, where an exporter spells it out."""

from __future__ import annotations

from mo.ir import Node, Value, Values, dtypes
from mo.ops.reduce import Reduce
from mo.rewriting.rule import Rewrite, Stage, rule


def _reduced(value: Value, kind: str) -> tuple[Value, int] | None:
    """The input and the one axis of a reduction that keeps it."""
    node = value.made_by(kind)
    axes = node.op.reduced_axes(node) if node and isinstance(node.op, Reduce) and node["keepdims"] else None
    return (node.inputs[0], axes[0]) if node and axes and len(axes) == 1 else None


@rule("Div", stage=Stage.FUSE)
def fuse_softmax(node: Node, build: Rewrite) -> Values:
    """e / sum(e) = softmax(x), where e = exp(x - max(x))

    Without the maximum, the source may overflow.
    """
    powers, total = node.inputs
    summed = _reduced(total, "ReduceSum")
    if total.dtype not in dtypes.FLOATS or not summed or summed[0] is not powers:
        return None
    if (exp := powers.made_by("Exp")) and (shift := exp.inputs[0].made_by("Sub")):
        (x, largest), axis = shift.inputs, summed[1]
        return build.Softmax(x, axis=axis) if _reduced(largest, "ReduceMax") == (x, axis) else None
    return None
