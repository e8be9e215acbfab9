"""Slice assignments, which exporters spell as a ScatterND over a computed grid of positions."""

from __future__ import annotations

from mo.ir import Node, Value, Values
from mo.ops.slice import TO_END
from mo.passes.common.affine_indices import ramp_of
from mo.passes.common.formulas import reshape_for_free
from mo.passes.common.slicing import Cut, sliced
from mo.rewriting.rule import Rewrite, rule
from mo.symbolic import Dim, surely_at_least, surely_equal


@rule("ScatterND", exact=True)
def slice_assignment(node: Node, build: Rewrite) -> Values:
    """(x[:, a:b] = u) = concat(x[:, :a], u, x[:, b:])"""
    x, indices, updates = node.inputs
    grid = indices.made_by("Concat")
    if grid is None or node["reduction"] != "none" or grid["axis"] not in (-1, indices.rank - 1):
        return None
    # Each reader of the grid gains a node or two, and each coordinate loses as many.
    if len(indices.uses) > len(grid.inputs) or not (box := _box(grid.inputs, x)):
        return None
    partial = [axis for axis, (start, length) in enumerate(box) if start or not surely_equal(length, x.shape[axis])]
    block = reshape_for_free(build, updates, [*(length for _, length in box), *x.shape[len(box) :]])
    if block is None or len(partial) != 1:
        return None if partial else block
    [axis] = partial
    (start, length), size = box[axis], x.shape[axis]
    if not isinstance(end := start + length, int) or not surely_at_least(size, end):
        return None
    before = sliced(build, x, {axis: Cut(0, start)}) if start else None
    after = sliced(build, x, {axis: Cut(end, TO_END)}) if size != end else None
    return build.Concat(*(part for part in (before, block, after) if part), axis=axis)


def _box(coordinates: list[Value], x: Value) -> list[tuple[int, Dim]] | None:
    """The start and length on each leading axis of x, if the coordinates walk through a box in order."""
    shape = coordinates[0].shape
    walked = [axis for axis, size in enumerate(shape) if size != 1]
    box: list[tuple[int, Dim]] = []
    for coordinate, size in zip(coordinates, x.shape, strict=False):
        ramp = ramp_of(coordinate) if coordinate.shape == shape and shape[-1] == 1 else None
        if ramp is None or not isinstance(start := ramp.offset, int):
            return None
        if not ramp.sloped_axes and start < 0 and isinstance(size, int):
            start += size
        if start < 0 or (ramp.sloped_axes and (ramp.sloped_axes != walked[:1] or ramp.steps[walked[0]] != 1)):
            return None
        box.append((start, shape[walked.pop(0)] if ramp.sloped_axes else 1))
    return None if walked else box


@rule("ScatterND", exact=True)
def overwritten_rows(node: Node, build: Rewrite) -> Values:
    """(x[0, 1, ..., len(x) - 1] = u) = u"""
    x, indices, updates = node.inputs
    if node["reduction"] != "none" or indices.shape[1:] != (1,) or not surely_equal(indices.shape[0], x.shape[0]):
        return None
    ramp = ramp_of(indices)
    return updates if ramp and ramp.offset == 0 and (x.shape[0] == 1 or ramp.steps[0] == 1) else None
