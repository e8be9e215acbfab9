"""Reads a value as a part of another, whichever operator took it out."""

from __future__ import annotations

from typing import NamedTuple

from mo.ir import Value
from mo.ops.slice import Slice


class Part(NamedTuple):
    """The elements `indices` of `whole` along an axis of static size."""

    whole: Value
    axis: int
    indices: range


def part_of(value: Value) -> Part | None:
    """For an output of Slice or Split."""
    node = value.made_by("Slice", "Split")
    if node is None:
        return None
    whole = node.inputs[0]
    if isinstance(node.op, Slice):
        spans = node.op.spans(node) or {}
        cuts = [(axis, *span) for axis, span in spans.items() if span != (0, whole.shape[axis], 1)]
        if len(cuts) != 1:
            return None
        axis, start, length, step = cuts[0]
    else:
        axis = node["axis"] % whole.rank
        start, length, step = sum(other.shape[axis] for other in node.outputs[: value.index]), value.shape[axis], 1
    if isinstance(start, int) and isinstance(length, int) and isinstance(whole.shape[axis], int):
        return Part(whole, axis, range(start, start + length * step, step))
    return None


def item_of(value: Value) -> Part | None:
    """For one index along an axis that is then dropped."""
    node = value.made_by("Gather", "Unbind", "Squeeze", "Reshape")
    if node is None:
        return None
    whole = node.inputs[0]
    if node.kind in ("Squeeze", "Reshape"):
        part = part_of(whole)
        dropped = part and (*whole.shape[: part.axis], *whole.shape[part.axis + 1 :])
        return part if part and len(part.indices) == 1 and dropped == value.shape else None
    axis = node["axis"] % whole.rank
    index = value.index if node.kind == "Unbind" else None if node.inputs[1].rank else node.inputs[1].scalar
    if index is None or not isinstance(size := whole.shape[axis], int):
        return None
    return Part(whole, axis, range(index % size, index % size + 1))
