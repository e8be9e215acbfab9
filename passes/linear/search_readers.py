"""Searches the readers of a value for constants that can make up for an affine map that is taken away."""

from __future__ import annotations

from functools import partial

from mo.ir import Array, Node, Tensor
from mo.passes.linear.affine import IDENTITY, Affine, is_half, stored
from mo.passes.linear.commuting import crossed, divided, joined, only_moves
from mo.passes.linear.layers import Linear, bias_add, is_quantized, linear_of
from mo.passes.linear.reader_walk import Walk
from mo.passes.linear.search_producers import plan_backward
from mo.passes.linear.weight_edits import Edit
from mo.rewriting.target import Target


class Search(Walk[Affine]):
    """Lets the readers take x where they took an affine map of x."""

    def __init__(self, target: Target) -> None:
        super().__init__()
        self._target = target

    def _join(self, concat: Node, owed: dict[int, Affine]) -> Affine | None:
        parts = [owed.get(position, IDENTITY) for position in range(len(concat.inputs))]
        whole = joined(parts, concat.inputs, concat["axis"])
        return whole if whole is not None and whole.fits(concat.output) else None

    def _enter(self, node: Node, position: int, owed: Affine) -> bool:
        if is_quantized(node) or self._target.keeps(node):
            return False
        if (linear := linear_of(node)) is not None:
            return position == 0 and self._into_weights(linear, owed)
        if node.kind == "Mul" and stored(node.inputs[1 - position]) and not owed.shifts:
            self.plan[node] = {1 - position: owed}
            return True
        if (
            node.kind == "MatMul"
            and not owed.shifts
            and not owed.axes
            and self._into_other_factor(node, position, owed)
        ):
            return True
        if is_half(node.inputs[position].dtype) and not only_moves(node):
            return False  # the unscaled result might overflow
        passed = _passed(node, position, owed)
        return passed is not None and all(map(self._follow, node.outputs, passed))

    def _into_weights(self, linear: Linear, owed: Affine) -> bool:
        node = linear.node
        if not owed.axes <= {linear.reads}:
            return False
        edits: dict[int, Edit] = {1: Affine(linear.spread(owed.scale, linear.takes))} if owed.scales else {}
        self.plan[node] = edits
        if not owed.shifts:
            return True
        if not linear.sees_only_input or not owed.distributes(node.output.dtype):
            return False
        if node.kind == "MatMul":
            if (found := bias_add(node.output)) is None or found[0] in self.plan:
                return False
            add, bias = found
            self.plan[add] = {add.inputs.index(bias): partial(_with_response, linear, owed.shift, 1)}
            return True
        beta = node.attrs.get("beta", 1)
        if not beta or (node.input(2) and not stored(node.inputs[2])):
            return False
        edits[2] = partial(_with_response, linear, owed.shift, beta)
        return True

    def _into_other_factor(self, node: Node, position: int, owed: Affine) -> bool:
        """(a * s) @ b = a @ (b * s), as when attention scales both its queries and its keys."""
        if stored(node.inputs[1 - position]):
            self.plan[node] = {1 - position: owed}
            return True
        plan = plan_backward({(node, 1 - position): owed}, self._target)
        if plan is None or plan.keys() & self.plan.keys():
            return False
        self.plan |= plan
        return True


def _with_response(linear: Linear, levels: Array, beta: float, bias: Tensor) -> Tensor | None:
    """This reads all the weights, so it waits until every reader has agreed."""
    offset = Affine(shift=linear.response(levels) / beta)
    return offset(bias) if offset.is_finite else None


def _passed(node: Node, position: int, owed: Affine) -> list[Affine] | None:
    """What each output lacks in turn."""
    if node.kind == "Split":
        return divided(owed, node.outputs, node["axis"])
    after: Affine | None = None
    if node.kind == "Mul" or (node.kind == "Div" and position == 0):
        after = None if owed.shifts else owed
    elif node.kind == "MatMul":
        after = None if owed.shifts or owed.axes else owed
    elif position == 0:
        after = crossed(node, owed, forward=True)
    return [after] if after is not None and after.fits(node.output) else None
