"""Resizing images, and sampling boxes from them."""

from typing import Any

from mo.formats.tf_common.arguments import Vector
from mo.formats.tf_common.nearest import NearestPixels
from mo.formats.tf_common.scope import Scope
from mo.formats.tf_common.translation import translates
from mo.ir import Value, dtypes


def _coordinates(corners: bool, centres: bool) -> str:
    return "half_pixel" if centres else "align_corners" if corners else "asymmetric"


def _resized(build: Scope, x: Value, size: Value, corners: bool, centres: bool, **attributes: Any) -> Value:
    x = build.images(x)
    sizes = build.vector(build.sizes(x, 0, 2), size)
    y = build.Resize(x, None, None, sizes, coordinate_transformation_mode=_coordinates(corners, centres), **attributes)
    return build.in_layout(y, "NHWC")


@translates("ResizeBilinear RESIZE_BILINEAR")
def bilinear(
    build: Scope, x: Value, size: Vector, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Value:
    return _resized(build, build.cast(x, dtypes.FLOAT), size, align_corners, half_pixel_centers, mode="linear")


@translates("ResizeBicubic")
def bicubic(
    build: Scope, x: Value, size: Vector, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Value:
    kernel = {"cubic_coeff_a": -0.5, "exclude_outside": 1} if half_pixel_centers else {}
    return _resized(build, build.cast(x, dtypes.FLOAT), size, align_corners, half_pixel_centers, mode="cubic", **kernel)


@translates("ResizeNearestNeighbor RESIZE_NEAREST_NEIGHBOR")
def nearest(
    build: Scope, x: Value, size: Vector, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Value:
    attributes = {"coordinates": _coordinates(align_corners, half_pixel_centers)}
    return build.in_layout(build.node(NearestPixels, [build.images(x), size], attributes).output, "NHWC")


def _sampled_at(build: Scope, low: Value, high: Value, last: Value, count: int) -> Value:
    """For each box, the `count` coordinates in pixels, in TensorFlow's order of rounding."""
    if count == 1:
        return build.Mul(build.Mul(build.Add(low, high), 0.5), last)
    step = build.Div(build.Mul(build.Sub(high, low), last), count - 1)
    return build.Add(build.Mul(low, last), build.Mul(build.Range(0.0, float(count), 1.0), step))


@translates("CropAndResize")
def crop_and_resize(
    build: Scope,
    x: Value,
    boxes: Value,
    images: Value,
    crop_size: list[int],
    *,
    method: str = "bilinear",
    extrapolation_value: float = 0.0,
) -> Value:
    """The batch becomes one tall image, so that no image is copied for each of its boxes."""
    build.assume_rank(x, 4)
    x, (rows, columns) = build.cast(x, dtypes.FLOAT), crop_size
    height, width = (build.cast(build.size(x, axis), dtypes.FLOAT) for axis in (1, 2))
    top, left, bottom, right = build.split(build.Unsqueeze(boxes, [1]), [1] * 4, 2)
    last_row, last_column = build.Sub(height, 1), build.Sub(width, 1)
    down = build.transposed(_sampled_at(build, top, bottom, last_row, rows), 0, 2, 1)
    across = _sampled_at(build, left, right, last_column, columns)
    inside = build.And(
        build.Equal(down, build.Clip(down, 0, last_row)), build.Equal(across, build.Clip(across, 0, last_column))
    )
    if method == "nearest":
        down, across = (build.Floor(build.Add(each, 0.5)) for each in (down, across))
    down = build.Add(down, build.Mul(build.trailing(build.cast(images, dtypes.FLOAT), 2), height))
    tall = build.images(build.reshape(x, 1, -1, build.sizes(x, 2)))
    pixels = build.stack([build.Expand(each, build.Shape(inside)) for each in (across, down)], 3)
    extent = build.cast(build.Gather(build.Shape(tall), [3, 2]), dtypes.FLOAT)
    grid = build.Sub(build.Div(build.Add(build.Mul(pixels, 2), 1), extent), 1)
    mode = "nearest" if method == "nearest" else None
    y = build.GridSample(tall, build.reshape(grid, 1, -1, columns, 2), mode=mode, padding_mode="border")
    y = build.reshape(build.in_layout(y, "NHWC"), -1, rows, columns, build.size(x, 3))
    return build.Where(build.trailing(inside, 1), y, extrapolation_value)
