"""What the way in which a model reads an input says about the values that suit it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from mo.ir import Info, Input, Node, Tensor, Value, dtypes
from mo.symbolic import Dim

_MOST_FOLLOWED = 200  # values followed from one input, which keeps a model with many inputs linear
_FEW_TRIPS = 4
_LARGEST_LANDMARK = 1e6  # a float beyond this stands for infinity
_CLOSING = -1000  # a score this low closes a position to attention
_COMPARISONS = ("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")


class Mask(Enum):
    FLAGS = auto()  # 1 where a position counts, else 0
    ADDED = auto()  # 0 where it counts, else very low


@dataclass
class InputUses:
    name: str
    info: Info
    default: Tensor | None
    mask: Mask | None = None
    limits: list[Dim] = field(default_factory=list)  # what it must stay below, such as an axis that it indexes
    landmarks: list[float] = field(default_factory=list)  # the constants that it is compared with, and their neighbours
    is_start: bool = False  # of a slice, which is empty unless it starts low


def is_called_mask(name: str) -> bool:
    return "mask" in name.lower()


def uses_of(entry: Input) -> InputUses:
    uses = InputUses(entry.name, entry.value.info, entry.default)
    dtype = entry.value.dtype
    if entry.default is not None or dtype not in dtypes.INTEGERS | dtypes.FLOATS:
        uses.mask = Mask.FLAGS if dtype == dtypes.BOOL else None
        return uses
    readers = list(_readers(entry.value))
    if is_called_mask(uses.name) or any(_closes_positions(*reader) for reader in readers):
        added = dtype in dtypes.FLOATS and any(node.kind in ("Add", "Attention") for node, _ in readers)
        uses.mask = Mask.ADDED if added else Mask.FLAGS
    for node, position in readers:
        if node.kind in _COMPARISONS:
            uses.landmarks += _landmarks(node, node.inputs[1 - position], dtype)
        elif dtype in dtypes.INTEGERS:
            uses.limits += _limits(node, position)
            uses.is_start |= node.kind in ("Slice", "StridedSlice") and position == 1
    uses.landmarks = list(dict.fromkeys(uses.landmarks))
    return uses


def _readers(start: Value) -> Iterator[tuple[Node, int]]:
    """The uses of the value's elements, through the operators that only move or cast them."""
    reached = [start]
    for value in reached:
        for node, position in value.uses:
            yield node, position
            moves = node.op.moves
            moved = isinstance(moves, slice) or position in moves or node.kind in ("Cast", "Identity")
            if moved and len(reached) < _MOST_FOLLOWED:
                reached += (output for output in node.outputs if output not in reached)


def _closes_positions(node: Node, position: int) -> bool:
    """Whether this begins (1 - mask) * low."""
    if node.kind != "Sub" or position != 1 or node.inputs[0].scalar != 1:
        return False
    factors = (reader.inputs[1 - at].scalar for reader, at in _readers(node.output) if reader.kind == "Mul")
    return any(factor is not None and factor <= _CLOSING for factor in factors)


def _limits(node: Node, position: int) -> list[Dim]:
    shape = node.inputs[0].info.shape
    if node.kind in ("Gather", "GatherElements", "ScatterElements") and position == 1 and shape:
        return [shape[node["axis"]]]
    if node.kind in ("GatherND", "ScatterND") and position == 1 and shape:
        depth = (node.inputs[1].info.shape or (1,))[-1]
        return list(shape[node.attrs.get("batch_dims", 0) :][: depth if isinstance(depth, int) else None])
    return [_FEW_TRIPS] if node.kind == "Loop" and position == 0 else []


def _landmarks(comparison: Node, other: Value, dtype: int) -> list[float]:
    """Values on both sides of the comparison, as far as the input's type holds them."""
    is_whole = dtype in dtypes.INTEGERS
    scalar = other.scalar
    constants: Sequence[float] = other.ints or ([] if scalar is None or other.dtype == dtypes.STRING else [scalar])
    found: list[float] = []
    for constant in filter(math.isfinite, constants):
        step = 1 if is_whole else max(abs(constant) / 8, 0.125)
        found += [constant] if comparison.kind == "Equal" else [constant + step, constant - step, constant]
    if is_whole:
        low, high = dtypes.integer_range(dtype)
        return [int(number) for number in found if low <= number <= high]
    largest = min(_LARGEST_LANDMARK, 6e4 if dtype == dtypes.FLOAT16 else math.inf)
    return [number for number in found if abs(number) <= largest]
