"""Resizing and sampling."""

from collections.abc import Sequence
from typing import Any

from mo.errors import ModelError
from mo.formats.openvino.reading.scope import LAYERS, Scope
from mo.ir import Value


@LAYERS.of("Interpolate")
def interpolate(
    build: Scope,
    x: Value,
    target: Value,
    *more: Value,
    mode: str,
    shape_calculation_mode: str = "sizes",
    coordinate_transformation_mode: str = "half_pixel",
    nearest_mode: str = "round_prefer_floor",
    pads_begin: Sequence[int] = (),
    pads_end: Sequence[int] = (),
    cube_coeff: float = -0.75,
    axes: Sequence[int] = (),
    align_corners: bool = True,
) -> Value:
    by_scales, coordinates = {"scales": True, "sizes": False}[shape_calculation_mode], coordinate_transformation_mode
    if build.layer.version < 4:
        coordinates, nearest_mode = "align_corners" if align_corners else "asymmetric", "simple"
    elif build.layer.version < 11:  # it takes both sizes and scales
        target, more = more[0] if by_scales else target, more[1:]
    axes = build.axes(more[0], x.rank) if more else axes or range(x.rank)
    if any(pads_begin) or any(pads_end):
        x = build.Pad(x, [pad for pads in (pads_begin, pads_end) for pad in [*pads, *[0] * x.rank][: x.rank]])
    same = build.constant([1.0] * x.rank) if by_scales else build.Shape(x)
    target = build.Concat(same, build.cast(target, same.dtype), axis=0)
    target = build.Gather(target, [x.rank + axes.index(axis) if axis in axes else axis for axis in range(x.rank)])
    if by_scales and mode.endswith("pillow"):  # which goes by the sizes that come out
        target, by_scales = build.indices(build.Mul(build.cast(build.Shape(x), target.dtype), target)), False

    def resized(x: Value, target: Value, **attributes: Any) -> Value:
        operands = [target] if by_scales else [None, target]
        return build.Resize(x, None, *operands, **{"coordinate_transformation_mode": coordinates} | attributes)

    if coordinates == "tf_half_pixel_for_nn":
        if (mode, nearest_mode) != ("nearest", "floor"):
            raise ModelError("tf_half_pixel_for_nn is supported only for the nearest pixel, rounding down")
        coordinates, nearest_mode = "half_pixel", "round_prefer_ceil"
    if mode == "nearest" and nearest_mode == "simple":  # rounds down where it enlarges, and up where it shrinks
        scales = build.numbers(target, "scales") if by_scales and target.const else None
        if scales and (min(scales) >= 1 or max(scales) <= 1):
            return resized(x, target, nearest_mode="floor" if min(scales) >= 1 else "ceil")
        enlarged = resized(x, build.Max(target, same), nearest_mode="floor")
        return resized(enlarged, build.Min(target, same) if by_scales else target, nearest_mode="ceil")
    if mode == "nearest":
        return resized(x, target, nearest_mode=nearest_mode)
    smooth: dict[str, Any] = {"mode": _SMOOTH_MODES[mode], "cubic_coeff_a": cube_coeff if "cubic" in mode else None}
    if mode.endswith("pillow"):
        build.prefer_opset(18)
        coordinates = "half_pixel"
        smooth |= {"antialias": 1, "exclude_outside": 1}
    return resized(x, target, **smooth)


_SMOOTH_MODES = {
    "linear": "linear",
    "linear_onnx": "linear",
    "bilinear_pillow": "linear",
    "cubic": "cubic",
    "bicubic_pillow": "cubic",
}


@LAYERS.of("GridSample")
def grid_sample(
    build: Scope,
    x: Value,
    grid: Value,
    *,
    align_corners: bool = False,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
) -> Value:
    mode = {"bilinear": "linear", "bicubic": "cubic", "nearest": "nearest"}[mode]
    return build.GridSample(
        x, build.cast(grid, x.dtype), align_corners=align_corners, mode=mode, padding_mode=padding_mode
    )


@LAYERS.of("ROIAlign")
def roi_align(
    build: Scope,
    x: Value,
    regions: Value,
    images: Value,
    *,
    pooled_h: int,
    pooled_w: int,
    sampling_ratio: int,
    spatial_scale: float,
    mode: str,
    aligned_mode: str = "asymmetric",
) -> Value:
    if mode != "avg":  # ONNX takes the largest of the four weighted neighbours, and not of the interpolated samples
        raise ModelError("only the mode avg is supported")
    shifted = {"asymmetric": False, "half_pixel_for_nn": True, "half_pixel": True}[aligned_mode]
    return build.RoiAlign(
        x,
        build.Add(regions, 0.5) if aligned_mode == "half_pixel" else regions,
        build.indices(images),
        output_height=pooled_h,
        output_width=pooled_w,
        sampling_ratio=sampling_ratio,
        spatial_scale=spatial_scale,
        coordinate_transformation_mode="half_pixel" if shifted else "output_half_pixel",
    )
