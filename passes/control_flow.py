"""Rules that dissolve bodies."""

from __future__ import annotations

from mo.ir import Node, Values
from mo.ir.inference import infer_node
from mo.ops.control_flow import If
from mo.ops.fallback import Fallback
from mo.rewriting.rule import Rewrite, Stage, rule


@rule("If", stage=Stage.FOLD, exact=True)
def decided_if(node: Node, build: Rewrite) -> Values:
    """if(true, a, b) = a, and if(false, a, b) = b"""
    taken = If().taken(node)
    return None if taken is None else build.inline(taken)


@rule("If", "Loop", stage=Stage.FOLD, exact=True)
def failing_body(node: Node, build: Rewrite) -> Values:
    """A body that cannot run is never entered: an If is its other branch, and a Loop makes no trip.

    Folding may show the contradiction to onnxruntime too, which then refuses to load the whole model.
    """
    if not any(body.cannot_run for body in node.bodies):
        return None
    infer_node(node)  # a rewrite that was only tried may have set the mark
    sound = [body for body in node.bodies if not body.cannot_run]
    if node.kind == "If":
        return build.inline(sound[0]) if len(sound) == 1 else None
    return None if sound or len(node.outputs) > len(node.inputs[2:]) else node.inputs[2:]


@rule(Fallback, stage=Stage.FOLD, exact=True)
def inline_function(node: Node, build: Rewrite) -> Values:
    """A call of a local function = the function's body."""
    return node.op.lower(node, build) if isinstance(node.op, Fallback) and node.op.function(node) else None


@rule(Fallback, stage=Stage.FOLD, required=True, exact=True)
def inline_to_lower(node: Node, build: Rewrite) -> Values:
    """A call = the function's body, where its nodes must be converted to another opset or may have to be avoided."""
    return inline_function(node, build) if node.graph.model.retargeted or build.target.avoid else None
