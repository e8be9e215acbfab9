"""Resizing images, and sampling boxes from them."""

from mo.formats.tf_common.arguments import Vector
from mo.formats.tf_common.resizing import CubicPixels, NearestPixels
from mo.formats.tf_common.scope import Scope
from mo.formats.tf_common.translation import translates
from mo.ir import Value, dtypes


@translates("ResizeBilinear RESIZE_BILINEAR ResizeBicubic ResizeNearestNeighbor RESIZE_NEAREST_NEIGHBOR")
def resize(
    build: Scope, x: Value, size: Vector, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> Value:
    """Only the nearest neighbours keep their element type."""
    kind = build.operation.type.lower()
    coordinates = "half_pixel" if half_pixel_centers else "align_corners" if align_corners else "asymmetric"
    x = build.images(x if "nearest" in kind else build.cast(x, dtypes.FLOAT))
    if "bilinear" in kind:
        sizes = build.vector(build.sizes(x, 0, 2), size)
        y = build.Resize(x, None, None, sizes, mode="linear", coordinate_transformation_mode=coordinates)
    else:
        y = build.node(
            NearestPixels if "nearest" in kind else CubicPixels, [x, size], {"coordinates": coordinates}
        ).output
    return build.in_layout(y, "NHWC")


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
