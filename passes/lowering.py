"""Replaces what the target opset lacks, or the user avoids, by what each operator's `lower()` builds."""

from __future__ import annotations

from mo.ir import Node, Values
from mo.rewriting.rule import Rewrite, Stage, rule


def _is_lowered_late(node: Node) -> bool:
    """Rules read chains of Reshapes, and would not know one in the form that `allowzero` takes before opset 14."""
    return not node.op.standard or node.kind == "Reshape"


@rule(stage=Stage.SIMPLIFY, required=True)
def lower_unavailable(node: Node, build: Rewrite) -> Values:
    """An operator that the target lacks = its definition in simpler ones."""
    if _is_lowered_late(node) or (why := build.target.obstacle(node)) is None:
        return None
    if node.kind in ("QuantizeLinear", "DequantizeLinear"):
        build.warn(f"{node.kind} became arithmetic, so runtimes no longer see the model as quantized: {why}")
    return build.target.lower(node, build)


@rule(stage=Stage.LOWER, required=True)
def lower_own(node: Node, build: Rewrite) -> Values:
    """Crop, StridedSlice, Unbind and other operators that ONNX lacks = their definitions in standard ones.

    A Reshape that the target lacks waits until now too.
    """
    if not node.op.standard:
        return node.op.lower(node, build)
    return build.target.lower(node, build) if _is_lowered_late(node) and build.target.obstacle(node) else None
