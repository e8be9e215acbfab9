"""Detection operators that make, decode and pool boxes. A box is (left, top, right, bottom)."""

import numpy as np

from mo.formats.paddle.operators.shapes import owners
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.formats.suppression import prior_sizes
from mo.ir import Value, dtypes


def _width_and_height(build: Scope, image: Value, dtype: int) -> Value:
    return build.cast(build.Gather(build.Shape(image), [3, 2]), dtype)


def _cells(build: Scope, image: Value, dtype: int) -> Value:
    """[height, width, 2]: each cell's column and row."""
    columns, rows = build.positions(image, 3), build.trailing(build.positions(image, 2), 1)
    return build.cast(build.stack([build.Expand(each, build.sizes(image, 2)) for each in (columns, rows)], -1), dtype)


@translates("yolo_box", "X ImgSize -> Boxes Scores")
def yolo_box(
    build: Scope,
    x: Value,
    image_sizes: Value,
    *,
    anchors: list[int],
    class_num: int,
    conf_thresh: float,
    downsample_ratio: int,
    clip_bbox: bool = True,
    scale_x_y: float = 1,
    iou_aware: bool = False,
    iou_aware_factor: float = 0.5,
) -> tuple[Value, Value]:
    count, grid = len(anchors) // 2, _width_and_height(build, x, x.dtype)
    cells = build.reshape(_cells(build, x, x.dtype), -1, 2)

    def by_anchor(channels: Value, depth: int) -> Value:
        """[batch, anchor, cell, depth]"""
        return build.move_axis(build.reshape(channels, 0, count, depth, -1), 2, 3)

    overlap, x = build.split(x, [count, count * (5 + class_num)], 1) if iou_aware else (x, x)
    shift, size, confidence, classes = build.split(by_anchor(x, 5 + class_num), [2, 2, 1, class_num], 3)
    confidence = build.Sigmoid(confidence)
    if iou_aware:
        overlap = build.Pow(build.Sigmoid(by_anchor(overlap, 1)), float(iou_aware_factor))
        confidence = build.Mul(build.Pow(confidence, 1.0 - iou_aware_factor), overlap)

    image = build.reshape(build.Gather(build.cast(image_sizes, x.dtype), [1, 0], axis=1), 0, 1, 1, 2)
    center = build.Add(build.Mul(build.Sigmoid(shift), scale_x_y), build.Sub(cells, (scale_x_y - 1) / 2))
    half = build.Mul(build.Exp(size), build.constant(np.reshape(anchors, (-1, 1, 2)) / (2 * downsample_ratio), x.dtype))
    cell_size = build.Div(image, grid)
    low, high = build.Mul(build.Sub(center, half), cell_size), build.Mul(build.Add(center, half), cell_size)
    if clip_bbox:
        low, high = build.Relu(low), build.Min(high, build.Sub(image, 1))
    doubtful = build.Less(confidence, conf_thresh)
    boxes = build.Where(doubtful, 0, build.concat([low, high], 3))
    scores = build.Mul(build.Where(doubtful, 0, confidence), build.Sigmoid(classes))
    return build.reshape(boxes, 0, -1, 4), build.reshape(scores, 0, -1, class_num)


@translates("prior_box", "Input Image -> Boxes Variances", squares_first="min_max_aspect_ratios_order")
def prior_box(
    build: Scope,
    features: Value,
    image: Value,
    *,
    min_sizes: list[float],
    max_sizes: list[float] | None,
    aspect_ratios: list[float],
    variances: list[float],
    flip: bool = True,
    clip: bool = True,
    step_w: float = 0,
    step_h: float = 0,
    offset: float = 0.5,
    squares_first: bool = False,
) -> tuple[Value, Value]:
    sizes = prior_sizes(min_sizes, max_sizes or [], aspect_ratios, flip=flip, squares_first=squares_first)
    reaches = [[-width / 2, -height / 2, width / 2, height / 2] for width, height in sizes]
    extent = _width_and_height(build, image, features.dtype)
    step = (
        [step_w, step_h] if step_w and step_h else build.Div(extent, _width_and_height(build, features, features.dtype))
    )
    centers = build.Unsqueeze(build.Mul(build.Add(_cells(build, features, features.dtype), offset), step), [2])
    boxes = build.Div(build.Add(build.concat([centers] * 2, 3), reaches), build.concat([extent] * 2, 0))
    return build.Clip(boxes, 0, 1) if clip else boxes, build.Expand(
        build.constant(variances, boxes.dtype), build.Shape(boxes)
    )


@translates("box_coder", "PriorBox PriorBoxVar TargetBox -> OutputBox")
def box_coder(
    build: Scope,
    priors: Value,
    spread: Value | None,
    targets: Value,
    *,
    code_type: str = "encode_center_size",
    box_normalized: bool = True,
    axis: int = 0,
    variance: list[float] | None,
) -> Value:
    border = 0 if box_normalized else 1  # in pixels, a box includes its last row and column
    is_encoding = code_type == "encode_center_size"
    if axis == 1 and not is_encoding:
        priors, spread = build.Unsqueeze(priors, [1]), spread and build.Unsqueeze(spread, [1])
    spread = spread or build.constant(variance or [1] * 4, targets.dtype)
    low, high = build.split(priors, [2, 2], -1)
    size = build.Add(build.Sub(high, low), border)
    center = build.Add(low, build.Mul(size, 0.5))
    if is_encoding:
        low, high = build.split(build.Unsqueeze(targets, [1]), [2, 2], -1)
        shift = build.Div(build.Sub(build.Mul(build.Add(low, high), 0.5), center), size)
        growth = build.Log(build.Abs(build.Div(build.Add(build.Sub(high, low), border), size)))
        return build.Div(build.concat([shift, growth], -1), spread)
    shift, growth = build.split(build.Mul(targets, spread), [2, 2], -1)
    center, half = build.Add(build.Mul(shift, size), center), build.Mul(build.Exp(growth), build.Mul(size, 0.5))
    return build.concat([build.Sub(center, half), build.Sub(build.Add(center, half), border)], -1)


def _images_of(build: Scope, rois: Value, counts: Value | None) -> Value:
    return owners(build, counts) if counts else build.fill(build.sizes(rois, 0, 1), 0, dtypes.INT64)


@translates("roi_align", "X ROIs RoisNum -> Out")
def roi_align(
    build: Scope,
    x: Value,
    rois: Value,
    counts: Value | None,
    *,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float = 1,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Value:
    return build.RoiAlign(
        x,
        rois,
        _images_of(build, rois, counts),
        output_height=pooled_height,
        output_width=pooled_width,
        spatial_scale=float(spatial_scale),
        sampling_ratio=max(sampling_ratio, 0),
        coordinate_transformation_mode="half_pixel" if aligned else "output_half_pixel",
    )


@translates("roi_pool", "X ROIs RoisNum -> Out")
def roi_pool(
    build: Scope,
    x: Value,
    rois: Value,
    counts: Value | None,
    *,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float = 1,
) -> Value:
    images = build.trailing(build.cast(_images_of(build, rois, counts), rois.dtype), 1)
    return build.MaxRoiPool(
        x,
        build.concat([images, rois], 1),
        pooled_shape=[pooled_height, pooled_width],
        spatial_scale=float(spatial_scale),
    )
