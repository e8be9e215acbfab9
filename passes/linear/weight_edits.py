"""A rewrite that changes constants of several nodes at once, so that other nodes can go."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TypeAlias, cast

import numpy as np

from mo.ir import ABSENT, ArrayTensor, Node, Tensor, Value
from mo.ops.formula import Formula
from mo.passes.linear.affine import stored
from mo.rewriting.rule import Rewrite

Edit: TypeAlias = Callable[[Tensor], "Tensor | None"]  # None where the constant cannot take it
EditPlan: TypeAlias = (
    "dict[Node, Mapping[int, Edit]]"  # every node whose operands change, with the edits of its constants
)

MOST_STEPS = 48  # nodes that one search for a plan looks at, which keeps a graph's cost linear
_MOST_READERS = 64  # each of them may start a search that visits the others
_MOST_PARTS = 256  # and so may each part of a Split or Concat
_SHAPE_READERS = ("Shape", "Size", Formula.kind)
_NODE_BYTES = 32  # about what a node takes in the file
_MOST_GROWTH = 1 << 15  # bytes: a vector for 8,192 channels


def data_uses(value: Value) -> list[tuple[Node, int]] | None:
    """The uses that read more than the shape. None for an output, a body's capture or a very popular value."""
    if len(value.uses) > _MOST_READERS or value.const is not None or value.info.symbolic is not None:
        return None
    uses = [(user, position) for user, position in value.uses if user.kind not in _SHAPE_READERS]
    return None if any(user.graph is not value.graph or user is user.graph.sink for user, _ in uses) else uses


def is_too_wide(node: Node) -> bool:
    return len(node.inputs) + len(node.outputs) > _MOST_PARTS


def may_grow(build: Rewrite, growth: int) -> bool:
    """A node or two are worth a new vector, but never a copy of large shared weights."""
    return growth <= _MOST_GROWTH and build.afford(growth)


def carry_out(build: Rewrite, plan: EditPlan, dropped: list[Node], sources: Mapping[Value, Value]) -> None:
    """Rebuild the planned nodes, with `sources` in place of what the dropped nodes make for others.

    An edit of a bias that is left out starts from zeros. Nothing happens if an edit fails or the file would grow
    beyond the budget.
    """
    constants: dict[tuple[Node, int], Tensor] = {}
    for node, edits in plan.items():
        for position, edit in edits.items():
            if (tensor := edit(stored(node.input(position)) or _zero_bias(node))) is None:
                return
            constants[node, position] = tensor
    if not may_grow(build, _growth(constants, dropped)):
        return
    rebuilt: dict[Node, Node] = {}

    def current(value: Value) -> Value:
        if value in sources:
            return current(sources[value])
        if (node := value.producer) is None or node not in plan:
            return value
        if node not in rebuilt:
            inputs = [*node.inputs, *[ABSENT] * (max(plan[node], default=0) + 1 - len(node.inputs))]
            rebuilt[node] = build.like(
                node, [constants.get((node, at)) or current(operand) for at, operand in enumerate(inputs)]
            )
        return rebuilt[node].outputs[value.index]

    # A value that only planned nodes read may have changed, so it must not pass its name on.
    for old in (*sources, *(value for node in plan for value in node.outputs)):
        if any(user not in plan and user not in dropped for user, _ in old.uses):
            build.replace(old, current(old))


def _zero_bias(node: Node) -> Tensor:
    shape = node.inputs[1].shape if node.kind == "LayerNormalization" else node.output.shape[1:2]
    return ArrayTensor(np.zeros(cast("tuple[int, ...]", shape)), node.inputs[1].dtype)


def _growth(constants: Mapping[tuple[Node, int], Tensor], dropped: list[Node]) -> int:
    ended = {*constants, *((node, position) for node in dropped for position in range(len(node.inputs)))}
    read = {value for node, position in ended if (value := node.input(position))}
    freed = [tensor for value in read if (tensor := stored(value)) and all(use in ended for use in value.uses)]
    added = sum(tensor.nbytes for tensor in constants.values())
    return added - sum(tensor.nbytes for tensor in freed) - _NODE_BYTES * len(dropped)
