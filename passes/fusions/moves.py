"""Chains of nodes that only move or repeat elements, read as a whole. This file holds no rule."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from mo.ir import Node, Value
from mo.ops.movement import permutation
from mo.ops.space_depth import BlockShuffle
from mo.passes.common.kinds import RESHAPES
from mo.passes.common.reshape_chains import Rearrangement
from mo.symbolic import divide_exactly

MOVES = (*RESHAPES, "Transpose", "SpaceToDepth", "DepthToSpace")
REPEATS = ("Expand", "Tile")
_LONGEST_CHAIN = 10  # nodes; converters write up to three for each axis


def chains_to(value: Value, kinds: Collection[str]) -> Iterator[list[Node]]:
    """The nodes of these kinds on the way to the value, from the longest chain to the shortest."""
    chain: list[Node] = []
    while len(chain) < _LONGEST_CHAIN and (node := value.made_by(*kinds)):
        chain.insert(0, node)
        value = node.inputs[0]
    return (chain[start:] for start in range(len(chain)))


def chains_from(value: Value, kinds: Collection[str]) -> Iterator[list[Node]]:
    """Likewise onwards, through nodes that alone read the last."""
    chain: list[Node] = []
    while len(chain) < _LONGEST_CHAIN and (node := value.only_user) and node.kind in kinds and node.inputs[0] is value:
        chain.append(node)
        value = node.output
    return (chain[:end] for end in range(len(chain), 0, -1))


def follow(moves: Rearrangement, chain: Sequence[Node]) -> bool:
    """Adds the nodes' moves, if they can be told. Each repetition becomes an axis behind those of `moves.before`."""
    for node in chain:
        if isinstance(node.op, BlockShuffle):
            if not moves.reshape(node.op.split(node.inputs[0].shape, node["blocksize"], node["mode"])):
                return False
            moves.transpose(node.op.perms[node["mode"]])
        if node.kind == "Transpose":
            moves.transpose(permutation(node))
        elif not (_repeat(moves, node) if node.kind in REPEATS else moves.reshape(node.output.shape)):
            return False
    return True


def _repeat(moves: Rearrangement, node: Node) -> bool:
    if len(moves.shape) != node.output.rank:
        return False
    for axis, before, after in zip(moves.after, moves.shape, node.output.shape, strict=True):
        if before != after:
            if not before or not isinstance(count := divide_exactly(after, before), int) or count < 2:
                return False
            moves.before += Rearrangement((count,)).before
            axis[:0] = moves.before[-1]
    moves.shape = node.output.shape
    return True
