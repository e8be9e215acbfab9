"""Rules that dissolve bodies."""

from __future__ import annotations

from mo.node import Node
from mo.op import Values
from mo.ops.control_flow import If
from mo.ops.fallback import Fallback
from mo.rule import Rewrite, Stage, rule


@rule("If", stage=Stage.FOLD)
def decided_if(node: Node, build: Rewrite) -> Values:
    """if(true, a, b) = a, and if(false, a, b) = b"""
    taken = If().taken(node)
    return None if taken is None else build.inline(taken)


@rule(Fallback, stage=Stage.FOLD)
def inline_function(node: Node, build: Rewrite) -> Values:
    """A call of a local function = the function's body."""
    return node.op.lower(node, build) if isinstance(node.op, Fallback) and node.op.function(node) else None
