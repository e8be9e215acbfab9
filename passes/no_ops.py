"""Nodes that give back their input."""

from __future__ import annotations

from mo.node import Node
from mo.op import Values
from mo.rule import Rewrite, Stage, rule


@rule("Identity", stage=Stage.FOLD)
def identity(node: Node, build: Rewrite) -> Values:
    """identity(x) = x"""
    return node.inputs[0]
