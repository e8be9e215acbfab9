"""Pads and Tiles that add nothing, or that another node undoes or continues."""

from __future__ import annotations

from typing import Any

from mo.ir import Node, Values
from mo.ops.movement import Pad
from mo.passes.common.slicing import cuts_of, sliced
from mo.rewriting.rule import Rewrite, rule
from mo.symbolic import surely_at_least, surely_equal


def _fill(pad: Node) -> Any:
    """What tells the constants of two Pads apart."""
    fill = pad.input(2)
    return 0 if fill is None else fill if fill.scalar is None else fill.scalar


@rule("Pad", exact=True)
def empty_pad(node: Node, build: Rewrite) -> Values:
    """pad(x, 0) = x"""
    widths = node.inputs[1].dims
    return node.inputs[0] if widths is not None and all(surely_equal(width, 0) for width in widths) else None


@rule("Pad", exact=True)
def merge_pads(node: Node, build: Rewrite) -> Values:
    """pad(pad(x, a), b) = pad(x, a + b), with the same constant, or along different axes in the same mode."""
    inner = node.inputs[0].made_only_for("Pad")
    if inner is None or inner["mode"] != node["mode"] or (node["mode"] == "constant" and _fill(inner) != _fill(node)):
        return None
    both = [pad.inputs[1].ints for pad in (inner, node)]
    first, second = Pad().widths(inner), Pad().widths(node)
    if first is None or second is None or any(widths is None or min(widths, default=0) < 0 for widths in both):
        return None
    pairs = list(zip(first, second, strict=True))
    if node["mode"] in ("reflect", "wrap") and any((0, 0) not in pair for pair in pairs):
        return None
    widths: list[Any] = [earlier[side] + later[side] for side in (0, 1) for earlier, later in pairs]
    return build.like(node, [inner.inputs[0], widths, node.input(2)]).outputs


@rule("Slice", exact=True)
def slice_undoes_pad(node: Node, build: Rewrite) -> Values:
    """pad(x, a, b)[a : a + len(x)] = x"""
    pad = node.inputs[0].made_by("Pad")
    if pad is None or (widths := Pad().widths(pad)) is None or (cuts := cuts_of(node)) is None:
        return None
    x = pad.inputs[0]
    for axis, (before, after) in enumerate(widths):
        if (before, after) == (0, 0):
            continue
        if axis not in cuts or not surely_at_least(before, 0) or not surely_at_least(after, 0):
            return None
        _, (start, length, step) = cuts.pop(axis)
        if step != 1 or not surely_equal(start, before) or not surely_equal(length, x.shape[axis]):
            return None
    return sliced(build, x, {axis: cut for axis, (cut, _) in cuts.items()}, *node.inputs[1:3])


@rule("Tile", exact=True)
def tile_as_broadcast(node: Node, build: Rewrite) -> Values:
    """tile(x, 1) = x, and tile(x, n) = expand(x, n) where only axes of size 1 repeat."""
    x, repeats = node.inputs
    if (counts := repeats.dims) is None or 0 in counts:  # onnxruntime's optimizer drops an Expand from 1 to 0
        return None
    if all(count == 1 for count in counts):
        return x
    return build.Expand(x, repeats) if all(1 in pair for pair in zip(x.shape, counts, strict=True)) else None
