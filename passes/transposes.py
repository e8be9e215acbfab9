"""Chains of Transposes."""

from __future__ import annotations

from mo.node import Node
from mo.op import Values
from mo.ops.movement import permutation
from mo.rule import Rewrite, rule


@rule("Transpose")
def identity_transpose(node: Node, build: Rewrite) -> Values:
    """transpose(x, [0, 1, ...]) = x"""
    perm = permutation(node)
    return node.inputs[0] if list(perm) == sorted(perm) else None


@rule("Transpose")
def merge_transposes(node: Node, build: Rewrite) -> Values:
    """transpose(transpose(x, p), q) = transpose(x, p[q])"""
    if inner := node.inputs[0].made_by("Transpose"):
        return build.Transpose(inner.inputs[0], perm=[permutation(inner)[axis] for axis in permutation(node)])
    return None
