"""Parallel branches that do the same to the parts of one tensor can do it to the whole, and be split afterwards."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mo.ir import ABSENT, Node, Value
from mo.ops.common import replaced
from mo.ops.movement import last_two_swapped, permutation
from mo.ops.reshape import Reshaping
from mo.passes.common.formulas import reshape
from mo.passes.linear.affine import MOST_COEFFICIENTS, along, at_rank, stored
from mo.passes.linear.commuting import is_elementwise, passing_axes
from mo.passes.linear.weight_edits import may_grow
from mo.rewriting.rule import Rewrite
from mo.symbolic import product

Parts: TypeAlias = "tuple[Value, ...]"  # one value of each branch

_MOST_STEPS = 16  # enough for a rotary embedding; every product and Split starts a search
_MOST_READERS = 4  # each is compared with each of the other branches'
_TAKES_VECTORS = ("Add", "Sub", "Mul", "Div", "PRelu")


class Bundle(NamedTuple):
    """Values that differ in shape along one axis only, which is counted from the end and static."""

    parts: Parts
    axis: int

    @property
    def lengths(self) -> list[Any]:
        return [part.shape[self.axis] for part in self.parts]

    @property
    def is_valid(self) -> bool:
        if any(part.rank < -self.axis for part in self.parts):
            return False
        others = {replaced(part.shape, self.axis + part.rank) for part in self.parts}
        return len(others) == 1 and all(isinstance(length, int) and length for length in self.lengths)


class Branches:
    """The longest stretch, from a bundle on, that all branches share and that one Split can end."""

    def __init__(self, start: Bundle) -> None:
        self._start = self._end = start
        self._bundles = {start.parts[0]: start}
        self._steps: list[Sequence[Node]] = []
        self._merged: set[Node] = set()
        length, waiting = 0, [start]
        for bundle in waiting:
            for node, position in _few_uses(bundle.parts[0]):
                if len(self._steps) < _MOST_STEPS and (made := self._extend(bundle, node, position)):
                    waiting += made
                    if len(ends := [bundle for bundle in waiting if self._is_read_outside(bundle)]) == 1:
                        length, self._end = len(self._steps), ends[0]
        del self._steps[length:]
        self._turn = _common_transpose(self._end)

    @property
    def saving(self) -> int:
        """The nodes that merging the stretch saves."""
        turns = [permutation(part.users[0]) for part in self._end.parts].count(self._turn) if self._turn else 1
        return len(self._steps) * (len(self._start.parts) - 1) + turns - 1

    @property
    def results(self) -> list[Value]:
        """Where each branch goes its own way."""
        return [part.users[0].output if self._turn else part for part in self._end.parts]

    def merge(self, build: Rewrite, whole: Value) -> bool:
        """Run the stretch on `whole`, which joins the first bundle. If this fails, it has replaced nothing."""
        wholes = {self._start.parts[0]: whole}
        for nodes in self._steps:
            if (outputs := self._merged_step(build, nodes, wholes)) is None:
                return False
            wholes.update(zip(nodes[0].outputs, outputs, strict=True))
        whole, ends, axis = wholes[self._end.parts[0]], list(self._end.parts), self._end.axis
        if self._turn:
            whole, axis = build.Transpose(whole, perm=self._turn), self._turn.index(axis + whole.rank) - whole.rank
        pieces = build.node("Split", [whole, self._end.lengths], {"axis": axis + whole.rank}, len(ends)).outputs
        for end, result, piece in zip(ends, self.results, pieces, strict=True):
            if self._turn and permutation(end.users[0]) != self._turn:
                piece = build.Transpose(piece, perm=last_two_swapped(range(piece.rank)))
            build.replace(result, piece)
        return True

    def _is_read_outside(self, bundle: Bundle) -> bool:
        return any(user not in self._merged for part in bundle.parts for user, _ in part.uses)

    def _extend(self, bundle: Bundle, node: Node, position: int) -> list[Bundle] | None:
        """Add a step for the node and its counterparts in the other branches, and return what they make."""
        if node in self._merged or node.graph is not bundle.parts[0].graph or node is node.graph.sink:
            return None
        nodes = [node]
        for branch, part in enumerate(bundle.parts[1:], 1):
            readers = (user for user, at in _few_uses(part) if at == position)
            if (other := next((user for user in readers if self._matches(node, user, branch)), None)) is None:
                return None
            nodes.append(other)
        if len(set(nodes) - self._merged) < len(nodes) or (axis := self._axis_after(bundle, nodes, position)) is None:
            return None
        made = [Bundle(parts, axis) for parts in zip(*(node.outputs for node in nodes), strict=True)]
        if not all(bundle.is_valid for bundle in made):
            return None
        self._steps.append(nodes)
        self._merged.update(nodes)
        self._bundles.update({bundle.parts[0]: bundle for bundle in made})
        return made

    def _matches(self, node: Node, other: Node, branch: int) -> bool:
        if other.graph is not node.graph or other.op is not node.op:
            return False
        if isinstance(node.op, Reshaping):
            return True  # the results' shapes decide
        if not node.same_call(other) or len(node.inputs) != len(other.inputs):
            return False
        return all(
            theirs is self._bundles[mine].parts[branch] if mine in self._bundles else _joinable(node, mine, theirs)
            for mine, theirs in zip(node.inputs, other.inputs, strict=True)
        )

    def _axis_after(self, bundle: Bundle, nodes: list[Node], position: int) -> int | None:
        node, axis = nodes[0], bundle.axis
        if isinstance(node.op, Reshaping) and position == 0:
            outer, shape = product(bundle.parts[0].shape[:axis]), node.output.shape
            axes = (at - len(shape) for at in range(len(shape)) if product(shape[:at]) == outer)
            # Of axes with the same outer size, all but the last have size 1 in the first branch.
            return next(
                (at for at in reversed(list(axes)) if Bundle(tuple(n.output for n in nodes), at).is_valid), None
            )
        bundles = [self._bundles.get(value) for value in node.inputs]
        if any(other and (other.axis, other.lengths) != (axis, bundle.lengths) for other in bundles):
            return None
        if is_elementwise(node):
            loose = [[n.inputs[at] for n in nodes] for at, other in enumerate(bundles) if not other and node.input(at)]
            return axis if all(_spans(operands, bundle) for operands in loose) else None
        shared = all(bundles) if node.kind == "Concat" else node.kind in ("Transpose", "Split", "Slice")
        return passing_axes(node, position).get(axis) if shared else None

    def _merged_step(self, build: Rewrite, nodes: Sequence[Node], wholes: dict[Value, Value]) -> Sequence[Value] | None:
        node, made = nodes[0], self._bundles[nodes[0].output]
        if isinstance(node.op, Reshaping):
            shape = replaced(node.output.shape, made.axis + node.output.rank, sum(made.lengths))
            whole = reshape(build, wholes[node.inputs[0]], shape, *node.inputs[1:])
            return None if whole is None else [whole]
        if not is_elementwise(node):
            return build.like(node, [wholes.get(value, value) for value in node.inputs]).outputs
        columns = zip(*(node.inputs for node in nodes), strict=True)
        inputs = [wholes.get(operands[0]) or joined_operand(build, operands, made) for operands in columns]
        return None if None in inputs else build.like(node, inputs).outputs


def _few_uses(value: Value) -> list[tuple[Node, int]]:
    return list(value.uses) if len(value.uses) <= _MOST_READERS else []


def _joinable(node: Node, mine: Value, theirs: Value) -> bool:
    """Whether operands from outside the branches are the same, constants, or the same value times constants."""
    if mine is theirs:
        return True
    if node.kind not in _TAKES_VECTORS:
        return False
    if (first := mine.made_only_for("Mul")) and (second := theirs.made_only_for("Mul")):
        return all(a is b or (stored(a) and stored(b)) for a, b in zip(first.inputs, second.inputs, strict=True))
    return bool(stored(mine) and stored(theirs))


def _is_uniform(operand: Value, axis: int) -> bool:
    return operand.rank < -axis or operand.shape[axis] == 1


def _spans(operands: Sequence[Value], bundle: Bundle) -> bool:
    """Whether joinable operands make one that suits the whole."""
    if all(stored(operand) for operand in operands):
        # Only vectors along the axis are joined, so that nothing grows by broadcasting.
        sizes = [(product(operand.shape), operand.shape[: bundle.axis + 1 or None][-1:]) for operand in operands]
        if all(
            size in (1, n) and (size == 1 or on == (n,)) for (size, on), n in zip(sizes, bundle.lengths, strict=True)
        ):
            return sum(bundle.lengths) <= MOST_COEFFICIENTS
    if len(set(operands)) == 1:
        return _is_uniform(operands[0], bundle.axis)
    factors = [operand.producer.inputs for operand in operands if operand.producer]
    return len(factors) == len(operands) and all(_spans(column, bundle) for column in zip(*factors, strict=True))


def joined_operand(build: Rewrite, operands: Sequence[Value], bundle: Bundle) -> Value | None:
    """The whole's operand, for those of the branches. None if the file cannot grow by that much."""
    first, axis = operands[0], bundle.axis
    if first is ABSENT or (len(set(operands)) == 1 and _is_uniform(first, axis)):
        return first
    if first.producer is not None:
        columns = zip(*(operand.producer.inputs for operand in operands if operand.producer), strict=True)
        factors = [joined_operand(build, column, bundle) for column in columns]
        return None if None in factors else build.Mul(*factors)
    tensors = [tensor for operand in operands if (tensor := stored(operand))]
    vector = np.concatenate(
        [np.broadcast_to(t.array().ravel(), n) for t, n in zip(tensors, bundle.lengths, strict=True)]
    )
    if not may_grow(build, vector.nbytes - sum(tensor.nbytes for tensor in tensors)):
        return None
    return build.constant(at_rank(along(vector, axis), max(-axis, *(operand.rank for operand in operands))))


def _common_transpose(bundle: Bundle) -> tuple[int, ...] | None:
    """The permutation that most parts undergo, if the rest only swap the last two axes besides, for a MatMul.

    That is how attention lays out its heads, and a runtime's MatMul reads a transposed matrix for free.
    """
    readers = [user for part in bundle.parts if (user := part.only_user) and user.kind == "Transpose"]
    if len(readers) < len(bundle.parts) or bundle.parts[0].rank < 3:
        return None
    perms = [permutation(reader) for reader in readers]
    turn = max(perms, key=lambda perm: (perms.count(perm), perm[-1]))
    for reader, perm in zip(readers, perms, strict=True):
        multiplied = (user := reader.output.only_user) is not None and user.kind == "MatMul"
        if perm != turn and not (multiplied and perm == last_two_swapped(turn)):
            return None
    return turn if perms.count(turn) > 1 else None
