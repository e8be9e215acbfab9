"""Resize to computed sizes."""

from __future__ import annotations

from mo.ir import Node, Values
from mo.ops.resize import ROI, SIZES
from mo.rewriting.rule import Rewrite, rule
from mo.symbolic import Dim, divide_exactly


@rule("Resize", exact=True)
def sizes_as_scales(node: Node, build: Rewrite) -> Values:
    """resize(x, sizes=shape(x) * s) = resize(x, scales=s), where no runtime has to round size * s."""
    target, x = node.input(SIZES), node.inputs[0]
    if target is None or target.const is not None or node.attrs.get("axes"):
        return None
    if node["keep_aspect_ratio_policy"] != "stretch" or node["coordinate_transformation_mode"] == "tf_crop_and_resize":
        return None
    scales = [scale for pair in zip(x.shape, node.output.shape, strict=True) if (scale := _scale(*pair))]
    return build.like(node, [x, node.input(ROI), scales]).outputs if len(scales) == x.rank else None


def _scale(before: Dim, after: Dim) -> float | None:
    sixteenths = divide_exactly(16 * after, before)
    return sixteenths / 16 if isinstance(sixteenths, int) and 0 < sixteenths < 1 << 16 else None
