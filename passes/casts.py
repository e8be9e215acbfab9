"""Casts that lose nothing."""

from __future__ import annotations

from mo.ir import Node, Values, dtypes
from mo.ops.cast import ORDINARY
from mo.passes.common.kinds import MOVERS
from mo.rewriting.rule import Rewrite, rule


def _passes_through(source: int, middle: int, target: int) -> bool:
    """Whether casting by way of `middle` equals casting directly."""
    # An integer that is too large wraps around, but not once it is a float.
    wraps_differently = source in dtypes.INTEGERS and middle in dtypes.FLOATS and target in dtypes.INTEGERS
    return (
        dtypes.holds(middle, source) and target in ORDINARY and (not wraps_differently or dtypes.holds(target, source))
    )


@rule("Cast", exact=True)
def identity_cast(node: Node, build: Rewrite) -> Values:
    """cast(x, type(x)) = x"""
    return node.inputs[0] if node.inputs[0].dtype == node["to"] else None


@rule("CastLike", exact=True)
def known_cast_like(node: Node, build: Rewrite) -> Values:
    """cast_like(x, y) = cast(x, type(y))"""
    return node.op.lower(node, build)


@rule("Cast", exact=True)
def merge_casts(node: Node, build: Rewrite) -> Values:
    """cast(cast(x, wider), t) = cast(x, t), also with reshapes or slices between."""
    movers: list[Node] = []
    value = node.inputs[0]
    while len(movers) < 4 and (mover := value.made_only_for(*MOVERS)):
        movers.append(mover)
        value = mover.inputs[0]
    inner = value.made_only_for("Cast") if movers else value.made_by("Cast")
    if inner is None or not _passes_through(inner.inputs[0].dtype, inner["to"], node["to"]):
        return None
    x = inner.inputs[0]
    if movers and x.dtype not in (*dtypes.INDICES, dtypes.BOOL, dtypes.FLOAT, dtypes.FLOAT16, dtypes.DOUBLE):
        return None  # onnxruntime moves only some types
    for mover in reversed(movers):
        x = build.like(mover, [x, *mover.inputs[1:]]).output
    return x if x.dtype == node["to"] else build.Cast(x, to=node["to"])
