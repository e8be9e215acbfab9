"""The different operands that make a Reshape or an Expand give the same shape."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from mo.ir import Shape
from mo.ops.reshape import zeros_copy_zeros
from mo.symbolic import surely_nonzero


class ShapeOperand(NamedTuple):
    entries: Shape
    allowzero: bool = False


def reshape_targets(before: Shape, after: Shape, opset: int) -> Iterator[ShapeOperand]:
    """Every target that is right even where sizes are 0, the most explicit first."""
    risky = [axis for axis, dim in enumerate(after) if not surely_nonzero(dim)]
    # A -1 cannot be solved beside a 0.
    solvable = [] if len(risky) > 1 else risky or [axis for axis, dim in enumerate(after) if not isinstance(dim, int)]
    copied = [axis for axis, dim in enumerate(after[: len(before)]) if dim == before[axis] and not isinstance(dim, int)]
    for open_axis in (None, *solvable):
        for copies in ([], copied) if copied else ([],):
            # The size at a copied or open axis is not spelled out, so it cannot be an accidental 0.
            spelled = [1 if axis == open_axis or axis in copies else dim for axis, dim in enumerate(after)]
            entries = tuple(-1 if axis == open_axis else 0 if axis in copies else dim for axis, dim in enumerate(after))
            # onnxruntime's optimizer turns the only computed entry into a -1, whatever stands beside it.
            if open_axis is None and sum(not isinstance(entry, int) for entry in entries) == 1 and {*copies} & {*risky}:
                continue
            if zeros_copy_zeros(before, spelled):
                yield ShapeOperand(entries)
            elif opset >= 14 and not copies:
                yield ShapeOperand(entries, allowzero=True)


def constant_target(before: Shape, after: Shape, opset: int) -> ShapeOperand | None:
    targets = reshape_targets(before, after, opset)
    return next((target for target in targets if all(isinstance(entry, int) for entry in target.entries)), None)


def expand_targets(before: Shape, after: Shape) -> Iterator[ShapeOperand]:
    """A size that the input has already may be given as 1, or left out at the front."""
    yield ShapeOperand(after)
    aligned = (None,) * (len(after) - len(before)) + before
    entries = tuple(1 if dim == had else dim for dim, had in zip(after, aligned, strict=True))
    yield ShapeOperand(entries)
    if len(before) == len(after):
        while entries[:1] == (1,) and len(entries) > 1:
            entries = entries[1:]
            yield ShapeOperand(entries)
