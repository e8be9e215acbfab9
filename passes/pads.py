"""Pads and Tiles that add nothing, or only broadcast."""

from __future__ import annotations

from mo.ir import Node, Values
from mo.rewriting.rule import Rewrite, rule
from mo.symbolic import surely_equal


@rule("Pad", exact=True)
def empty_pad(node: Node, build: Rewrite) -> Values:
    """pad(x, 0) = x"""
    widths = node.inputs[1].dims
    return node.inputs[0] if widths is not None and all(surely_equal(width, 0) for width in widths) else None


@rule("Tile", exact=True)
def tile_as_broadcast(node: Node, build: Rewrite) -> Values:
    """tile(x, 1) = x, and tile(x, n) = expand(x, n) where only axes of size 1 repeat."""
    x, repeats = node.inputs
    if (counts := repeats.dims) is None or 0 in counts:  # onnxruntime's optimizer drops an Expand from 1 to 0
        return None
    if all(count == 1 for count in counts):
        return x
    return build.Expand(x, repeats) if all(1 in pair for pair in zip(x.shape, counts, strict=True)) else None
