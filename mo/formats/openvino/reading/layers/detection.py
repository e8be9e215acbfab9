"""The layers at the end of a detector."""

from collections.abc import Sequence

import numpy as np

from mo.errors import ModelError
from mo.formats.openvino.reading.scope import LAYERS, DType, Scope
from mo.formats.suppression import best, best_in_each_image, candidates_of, inclusive_limits, prior_sizes, without_swaps
from mo.ir import Value, checked_axis, dtypes


@LAYERS.of("NonMaxSuppression")
def suppress(
    build: Scope,
    boxes: Value,
    scores: Value,
    most: Value | None = None,
    overlap: Value | None = None,
    least: Value | None = None,
    sigma: Value | None = None,
    *,
    box_encoding: str = "corner",
    sort_result_descending: bool = True,
    output_type: DType = dtypes.INT64,
) -> tuple[Value, Value, Value]:
    if build.layer.version < 5 or (sigma and sigma.scalar != 0):
        raise ModelError("soft suppression, and the padded results from before opset 5, are not supported")
    boxes, scores = build.cast(boxes, dtypes.FLOAT), build.cast(scores, dtypes.FLOAT)
    overlap, least = (build.flat(build.cast(each or build.constant(0), dtypes.FLOAT)) for each in (overlap, least))
    limits = inclusive_limits(build, build.vector(most or 0), overlap)
    centered = {"corner": None, "center": 1}[box_encoding]
    picks = build.NonMaxSuppression(boxes, scores, *limits, least, center_point_box=centered)
    values = build.GatherND(scores, picks)
    if sort_result_descending:
        values, order = best(build, values, -1)
        picks = build.Gather(picks, order)
    rows = build.Concat(
        build.cast(build.Gather(picks, [0, 1], axis=1), dtypes.FLOAT), build.trailing(values, 1), axis=1
    )
    return build.cast(picks, output_type), rows, build.cast(build.sizes(picks, 0, 1), output_type)


@LAYERS.of("PriorBox")
def prior_boxes(
    build: Scope,
    cells: Value,
    image: Value,
    *,
    min_size: Sequence[float] = (),
    max_size: Sequence[float] = (),
    aspect_ratio: Sequence[float] = (),
    fixed_size: Sequence[float] = (),
    variance: Sequence[float] = (),
    flip: bool = False,
    clip: bool = False,
    step: float = 0,
    offset: float = 0,
    scale_all_sizes: bool = True,
    min_max_aspect_ratios_order: bool = True,
) -> Value:
    if fixed_size or not scale_all_sizes:
        raise ModelError("fixed_size, and sizes that are not all scaled, are not supported")
    sizes = prior_sizes(min_size, max_size, aspect_ratio, flip=flip, squares_first=min_max_aspect_ratios_order)
    return _priors(build, cells, image, sizes, [step, step], offset if step else 0.5, clip, variance)


@LAYERS.of("PriorBoxClustered")
def clustered_prior_boxes(
    build: Scope,
    cells: Value,
    image: Value,
    *,
    width: Sequence[float],
    height: Sequence[float],
    variance: Sequence[float] = (),
    clip: bool = True,
    step: float = 0,
    step_w: float = 0,
    step_h: float = 0,
    offset: float = 0,
) -> Value:
    sizes = list(zip(width, height, strict=True))
    return _priors(build, cells, image, sizes, [step_w or step, step_h or step], offset, clip, variance)


def _priors(
    build: Scope,
    cells: Value,
    image: Value,
    sizes: list[tuple[float, float]],
    steps: list[float],
    offset: float,
    clip: bool,
    variance: Sequence[float],
) -> Value:
    """Boxes of these widths and heights around each cell's center, and then their variances."""
    counts, extent = (build.Gather(build.cast(each, dtypes.FLOAT), [1, 0]) for each in (cells, image))
    columns, rows = (build.Range(0.0, build.Gather(counts, at), 1.0) for at in range(2))
    grid = build.stack([build.Expand(each, build.vector(cells)) for each in (columns, build.trailing(rows, 1))], -1)
    centers = build.reshape(
        build.Mul(build.Add(grid, offset), steps if any(steps) else build.Div(extent, counts)), -1, 1, 2
    )
    halves = np.array(sizes, np.float32).reshape(-1, 2) / 2
    corners = [build.Div(build.Add(centers, sign * halves), extent) for sign in (-1, 1)]
    boxes = build.Clip(build.concat(corners, -1), 0.0, 1.0) if clip else build.concat(corners, -1)
    variances = build.Expand(list(variance) or [0.1], build.Shape(boxes))
    return build.reshape(build.stack([boxes, variances], 0), 2, -1)


@LAYERS.of("DetectionOutput")
def detections(
    build: Scope,
    shifts: Value,
    scores: Value,
    priors: Value,
    *,
    keep_top_k: list[int],
    nms_threshold: float,
    background_label_id: int = 0,
    top_k: int = -1,
    confidence_threshold: float = 0,
    code_type: str = "corner",
    variance_encoded_in_target: bool = False,
    share_location: bool = True,
    normalized: bool = False,
    decrease_label_id: bool = False,
    clip_before_nms: bool = False,
    clip_after_nms: bool = False,
) -> Value:
    if not share_location or not normalized or decrease_label_id:
        raise ModelError("only normalized boxes that all classes share are supported, without decrease_label_id")
    by_corners = {"corner": True, "center_size": False}[code_type.removeprefix("caffe.priorboxparameter.")]
    boxes = _decoded(build, build.reshape(shifts, 0, -1, 4), priors, by_corners, variance_encoded_in_target)
    boxes = build.Clip(boxes, 0.0, 1.0) if clip_before_nms else boxes
    scores = build.move_axis(build.reshape(scores, 0, build.size(boxes, 1), -1), 1, 2)
    thresholds = (np.array([each], np.float32) for each in (nms_threshold, confidence_threshold))
    candidates = candidates_of(build, scores, background_label_id, top_k)
    extents = without_swaps(build, *build.split(boxes, [2, 2], -1)) if by_corners else boxes
    picks = build.NonMaxSuppression(extents, candidates, build.sizes(scores, 2), *thresholds)
    picks = best_in_each_image(build, picks, scores, keep_top_k[0])
    corners = build.GatherND(boxes, build.Gather(picks, [0, 2], axis=1))
    columns = [
        build.cast(build.Gather(picks, [0, 1], axis=1), boxes.dtype),
        build.trailing(build.GatherND(scores, picks), 1),
        build.Clip(corners, 0.0, 1.0) if clip_after_nms else corners,
    ]
    # A row that starts with -1 ends them, if there is room for it, and zeros follow.
    per_class = top_k if top_k > 0 else build.size(scores, 2)
    room = build.Mul(
        build.sizes(scores, 0, 1), keep_top_k[0] if keep_top_k[0] > 0 else build.Mul(build.size(scores, 1), per_class)
    )
    rows = build.Concat(build.concat(columns, 1), build.constant([[-1] + [0] * 6], boxes.dtype), axis=0)
    rows = build.Slice(build.Pad(rows, build.vector(0, 0, room, 0)), [0], room)
    return build.reshape(rows, 1, 1, room, 7)


def _decoded(build: Scope, shifts: Value, priors: Value, by_corners: bool, are_scaled: bool) -> Value:
    anchors = build.reshape(build.Gather(priors, 0, axis=1), 0, -1, 4)
    if not are_scaled:
        shifts = build.Mul(shifts, build.reshape(build.Gather(priors, 1, axis=1), 0, -1, 4))
    if by_corners:
        return build.Add(anchors, shifts)
    (low, high), (move, growth) = (build.split(each, [2, 2], -1) for each in (anchors, shifts))
    sides = build.Sub(high, low)
    center = build.Add(build.Mul(move, sides), build.Mul(build.Add(low, high), 0.5))
    half = build.Mul(build.Mul(build.Exp(growth), sides), 0.5)
    return build.Concat(build.Sub(center, half), build.Add(center, half), axis=-1)


@LAYERS.of("RegionYolo")
def yolo_regions(
    build: Scope,
    x: Value,
    *,
    coords: int,
    classes: int,
    axis: int,
    end_axis: int,
    do_softmax: bool = True,
) -> Value:
    entries = build.reshape(x, 0, -1, coords + 1 + classes, build.sizes(x, 2))
    center, size, presence, scores = build.split(entries, [2, coords - 2, 1, classes], 2)
    scores = build.Softmax(scores, axis=2) if do_softmax else build.Sigmoid(scores)
    y = build.merge_axes(build.concat([build.Sigmoid(center), size, build.Sigmoid(presence), scores], 2), 1, 3)
    return build.merge_axes(y, checked_axis(axis, 4), checked_axis(end_axis, 4) + 1) if do_softmax else y
