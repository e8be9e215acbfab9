"""Chains of Transposes, and of Transposes with reshapes."""

from __future__ import annotations

from mo.ir import Node, Value, Values
from mo.ops.movement import permutation
from mo.passes.common.formulas import reshape_for_free
from mo.passes.common.kinds import RESHAPES
from mo.passes.common.reshape_chains import Rearrangement
from mo.rewriting.rule import Rewrite, Stage, rule

_LONGEST_CHAIN = 6  # two rearrangements of three nodes each; a longer chain shortens step by step


def _keeps_order(transpose: Node) -> bool:
    shape = transpose.inputs[0].shape
    moved = [axis for axis in permutation(transpose) if shape[axis] != 1]
    return moved == sorted(moved)


@rule("Transpose", exact=True)
def identity_transpose(node: Node, build: Rewrite) -> Values:
    """transpose(x, [0, 1, ...]) = x, as does a swap of axes of size 1."""
    x, perm = node.inputs[0], permutation(node)
    return x if list(perm) == sorted(perm) or (x.shape == node.output.shape and _keeps_order(node)) else None


@rule("Transpose", exact=True)
def merge_transposes(node: Node, build: Rewrite) -> Values:
    """transpose(transpose(x, p), q) = transpose(x, p[q])"""
    if inner := node.inputs[0].made_by("Transpose"):
        return build.Transpose(inner.inputs[0], perm=[permutation(inner)[axis] for axis in permutation(node)])
    return None


@rule("Transpose", stage=Stage.MERGE, exact=True)  # once the Transposes that cancel have done so
def transpose_as_reshape(node: Node, build: Rewrite) -> Values:
    """transpose(x) = reshape(x), if it moves only axes of size 1."""
    return reshape_for_free(build, node.inputs[0], node.output.shape) if _keeps_order(node) else None


@rule("Transpose", *RESHAPES, stage=Stage.LOWER, exact=True)  # after fusions and layout, which look for the Transposes
def shorten_rearrangement(node: Node, build: Rewrite) -> Values:
    """A chain of Transposes and reshapes = at most a reshape, a Transpose and a reshape."""
    chain = [node]
    while len(chain) < _LONGEST_CHAIN and (earlier := chain[-1].inputs[0].made_by("Transpose", *RESHAPES)):
        if earlier.inputs[0].info.shape is None:
            break
        chain.append(earlier)
    dying = next((at for at, link in enumerate(chain) if at and not link.output.only_user), len(chain))
    for length in range(len(chain), 1, -1):
        links = chain[:length]
        if all(link.kind != "Transpose" for link in links):
            break
        if result := _shorter(build, links[::-1], chain[: min(length, dying)]):
            return result
    return None


def _shorter(build: Rewrite, links: list[Node], dying: list[Node]) -> Value | None:
    x = links[0].inputs[0]
    total = Rearrangement(x.shape)
    for link in links:
        if link.kind == "Transpose":
            total.transpose(permutation(link))
        elif not total.reshape(link.output.shape):
            return None
    targets = [operand for link in dying for operand in link.inputs[1:] if operand.const is None]
    return total.built(build, x, len(dying) - 1, targets)
