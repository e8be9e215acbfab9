"""What an operator says about axes: which operands refer to them (`Axes`), and which pass through it (`Lane`)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from mo.errors import ModelError
from mo.symbolic import Dim, surely_equal

if TYPE_CHECKING:
    from mo.ir.node import Node

Operand = str | int  # an attribute's name or an input's position


class Rank(Enum):
    """What becomes of the axes that `Axes.names` lists."""

    KEPT = "kept"
    DROPPED = "dropped"
    INSERTED = "inserted"  # they count in the output, not the input


@dataclass(frozen=True)
class Axes:
    """Says that transposing the `data` inputs, and permuting the other operands to match, transposes the outputs.

    Under a permutation `perm`, an axis becomes `inverse[axis]` and a per-axis vector becomes `vector[perm]`.
    Those operands may be computed, left out or empty. Any other operand stays as it is, as does a scalar output.
    """

    data: tuple[int, ...] = (0,)
    broadcasts: bool = False  # `data` inputs of lower rank align on the right
    names: Operand | None = None  # holds an axis or a list of axes
    vectors: tuple[Operand, ...] = ()  # one entry for each axis of the data
    pads: tuple[Operand, ...] = ()  # every axis's begin, then every axis's end
    rank: Rank = Rank.KEPT
    closed: tuple[tuple[int, ...], ...] = ()  # groups of axes that may trade places only among themselves
    spelled: Mapping[Operand, Any] = field(default_factory=dict)  # in full, what the node leaves out or abbreviates

    def named(self, node: Node) -> list[int] | None:
        """The axes that the node works along, from the front; None if they are computed."""
        if self.names is None:
            return []
        held = self.spelled.get(self.names)
        if held is None:
            held = node[self.names] if isinstance(self.names, str) else node.inputs[self.names].array
        return None if held is None else [axis % node.inputs[self.data[0]].rank for axis in np.ravel(held).tolist()]

    def unnamed_lanes(self, node: Node) -> Iterator[Lane]:
        """A lane for each axis that no operand refers to."""
        if self.vectors or self.pads or self.rank is Rank.INSERTED or (named := self.named(node)) is None:
            return
        rank = max(node.inputs[at].rank for at in self.data)
        for axis in sorted(set(range(rank)).difference(named, *self.closed)):
            dropped = sum(other < axis for other in named) if self.rank is Rank.DROPPED else 0
            inputs = dict.fromkeys(self.data, axis - rank if self.broadcasts else axis)
            yield Lane(inputs, [axis - dropped] * len(node.outputs))


class Lane(NamedTuple):
    """An axis that passes through a node: index i of the outputs depends on index i of the inputs, for all i alike.

    An input's axis is negative if that input broadcasts, and may then lie before its first. Inputs that are not
    listed are the same for every index.
    """

    inputs: Mapping[int, int]  # the axis, by the input's position
    outputs: Sequence[int]  # the axis of each
    sizes: int | None = None  # an input that spells out the output's shape

    def size(self, node: Node) -> Dim:
        return node.output.shape[self.outputs[0]]

    def axis_from_end(self, node: Node, position: int) -> int | None:
        """None for an input that is not listed."""
        axis = self.inputs.get(position)
        return axis if axis is None or axis < 0 else axis - node.inputs[position].rank


Lanes: TypeAlias = Iterable[Lane]


def lanes_of(node: Node) -> list[Lane]:
    """The operator's `axis_map`, without the inputs that are left out and the axes whose sizes may differ."""
    lanes = []
    for lane in node.op.axis_map(node):
        inputs = {at: axis for at, axis in lane.inputs.items() if node.input(at)}
        if all(axis < 0 or surely_equal(node.inputs[at].shape[axis], lane.size(node)) for at, axis in inputs.items()):
            lanes.append(Lane(inputs, lane.outputs, lane.sizes))
    return lanes


def checked_axis(axis: int, rank: int) -> int:
    """The axis counted from the front."""
    if not -rank <= axis < rank:
        raise ModelError(f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def checked_axes(axes: Sequence[int], rank: int) -> list[int]:
    result = [checked_axis(axis, rank) for axis in axes]
    if len(set(result)) < len(result):
        raise ModelError(f"axes {list(axes)} name an axis twice")
    return result
