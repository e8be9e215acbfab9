"""Replaces what the target opset lacks, or the user avoids, by what each operator's `lower()` builds."""

from __future__ import annotations

from mo.ir import Node, Values
from mo.rewriting.rule import Rewrite, Stage, rule


@rule(stage=Stage.SIMPLIFY, required=True)
def lower_unavailable(node: Node, build: Rewrite) -> Values:
    """An operator that the target lacks = its definition in simpler ones."""
    if not node.op.standard or (why := build.target.obstacle(node)) is None:
        return None
    if node.kind in ("QuantizeLinear", "DequantizeLinear"):
        build.warn(f"{node.kind} became arithmetic, so runtimes no longer see the model as quantized: {why}")
    return build.target.lower(node, build)


@rule(stage=Stage.LOWER, required=True)
def lower_own(node: Node, build: Rewrite) -> Values:
    """Crop, StridedSlice, Unbind and other operators that ONNX lacks = their definitions in standard ones."""
    return None if node.op.standard else node.op.lower(node, build)
