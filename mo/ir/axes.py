"""How an operator declares which of its attributes and inputs refer to axes, so that one pass can permute them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from mo.errors import ModelError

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
