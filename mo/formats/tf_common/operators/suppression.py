"""Non-maximum suppression, and the post-processing of detectors."""

import math

import numpy as np

from mo.errors import ModelError
from mo.formats.suppression import inclusive_limits
from mo.formats.tf_common.arguments import Scalar, Vector
from mo.formats.tf_common.scope import Scope
from mo.formats.tf_common.translation import translates
from mo.ir import Value, dtypes
from mo.ir.builder import Operand


def _padded(build: Scope, x: Value, length: Value | int) -> Value:
    return build.pad_axis(x, 0, build.Sub(length, build.size(x, 0)))


@translates("NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3")
def suppress(
    build: Scope, boxes: Value, scores: Value, most: Vector, iou_threshold: Scalar, least_score: Value | None
) -> Value:
    boxes, scores, overlap = (build.cast(each, dtypes.FLOAT) for each in (boxes, scores, iou_threshold))
    if build.operation.type.isupper():  # TensorFlow Lite's
        most, overlap = inclusive_limits(build, most, overlap)
    least = least_score and build.cast(least_score, dtypes.FLOAT)
    kept = build.NonMaxSuppression(build.Unsqueeze(boxes, [0]), build.Unsqueeze(scores, [0, 1]), most, overlap, least)
    return build.cast(build.Gather(kept, 2, axis=1), dtypes.INT32)


@translates("NonMaxSuppressionV5 NON_MAX_SUPPRESSION_V5")
def suppress_with_scores(
    build: Scope,
    boxes: Value,
    scores: Value,
    most: Vector,
    overlap: Value,
    least_score: Value,
    sigma: float = 0.0,
    *,
    pad_to_max_output_size: bool = False,
) -> list[Value]:
    if sigma > 0:
        raise ModelError("soft suppression is not supported")
    kept = suppress(build, boxes, scores, most, overlap, least_score)
    found = [kept, build.Gather(scores, kept)]
    count = build.cast(build.size(kept, 0), dtypes.INT32)
    return [*(_padded(build, each, most) if pad_to_max_output_size else each for each in found), count]


@translates("NonMaxSuppressionV4 NON_MAX_SUPPRESSION_V4")
def suppress_and_count(
    build: Scope,
    boxes: Value,
    scores: Value,
    most: Vector,
    overlap: Value,
    least_score: Value,
    *,
    pad_to_max_output_size: bool = False,
) -> list[Value]:
    return suppress_with_scores(
        build, boxes, scores, most, overlap, least_score, pad_to_max_output_size=pad_to_max_output_size
    )[::2]


def _survivors(build: Scope, boxes: Value, scores: Value, limits: list[Operand]) -> Value:
    """The scores, [batch, classes, boxes], with minus infinity for each box that suppression drops in a class."""
    kept = build.NonMaxSuppression(boxes, scores, *limits)
    return build.ScatterND(build.fill(build.Shape(scores), -math.inf, dtypes.FLOAT), kept, build.GatherND(scores, kept))


@translates("CombinedNonMaxSuppression")
def suppress_by_class(
    build: Scope,
    boxes: Value,
    scores: Value,
    per_class: Vector,
    most: Vector,
    overlap: Scalar,
    least_score: Scalar,
    *,
    pad_per_class: bool = False,
    clip_boxes: bool = True,
) -> list[Value]:
    """`boxes` are [batch, boxes, 1 or classes, 4], and `scores` [batch, boxes, classes]."""
    build.assume_rank(boxes, 4)
    build.assume_rank(scores, 3)
    spare = build.Max(build.Sub(1, build.size(boxes, 1)), 0)  # the places left empty need some box to point at
    boxes, scores = build.pad_axis(boxes, 1, spare), build.pad_axis(scores, 1, spare, -math.inf)
    boxes, scores = build.transposed(boxes, 0, 2, 1, 3), build.transposed(scores, 0, 2, 1)
    batch, classes, count = (build.size(scores, axis) for axis in range(3))
    sets = build.size(boxes, 1)  # each set of boxes is suppressed as an image of its own
    grouped = build.reshape(scores, build.Mul(batch, sets), build.Div(classes, sets), count)
    left = _survivors(build, build.reshape(boxes, -1, count, 4), grouped, [per_class, overlap, least_score])
    most = build.Min(most, build.Mul(per_class, classes)) if pad_per_class else most
    candidates = build.pad_axis(build.reshape(left, batch, build.Mul(classes, count)), 1, most, -math.inf)
    best, places = build.node("TopK", [candidates, most], outputs=2).outputs
    valid = build.Greater(best, -math.inf)
    rows = build.trailing(build.Mod(places, total := build.Mul(sets, count)), 1)
    chosen = build.GatherND(build.reshape(boxes, batch, total, 4), rows, batch_dims=1)
    return [
        build.Where(build.trailing(valid, 1), build.Clip(chosen, 0, 1) if clip_boxes else chosen, 0),
        build.Where(valid, best, 0),
        build.Where(valid, build.cast(build.Div(places, count), dtypes.FLOAT), 0),
        build.ReduceSum(build.cast(valid, dtypes.INT32), [1], keepdims=0),
    ]


def _decoded(build: Scope, encodings: Value, anchors: Value, scales: list[float]) -> Value:
    """Corners, from rows of (y, x, height, width) that are relative to the anchors'."""
    shifts, growths = build.split(build.Div(build.Slice(encodings, [0], [4], [2]), scales), [2, 2], 2)
    centres, sizes = build.split(anchors, [2, 2], 1)
    middle, half = build.Add(build.Mul(shifts, sizes), centres), build.Mul(build.Exp(growths), build.Mul(sizes, 0.5))
    return build.concat([build.Sub(middle, half), build.Add(middle, half)], 2)


@translates("TFLite_Detection_PostProcess")
def detect(
    build: Scope,
    encodings: Value,
    scores: Value,
    anchors: Value,
    *,
    max_detections: int,
    num_classes: int,
    nms_score_threshold: float,
    nms_iou_threshold: float,
    y_scale: float,
    x_scale: float,
    h_scale: float,
    w_scale: float,
    max_classes_per_detection: int = 1,
    detections_per_class: int = 100,
    use_regular_nms: bool = False,
) -> list[Value]:
    """For one image. The scores may start with a column for the background."""
    if max_classes_per_detection != 1:
        raise ModelError("several classes for each detection are not supported")
    boxes = _decoded(build, encodings, anchors, [y_scale, x_scale, h_scale, w_scale])
    scores = build.transposed(build.Slice(scores, [-num_classes], build.sizes(scores, 2), [2]), 0, 2, 1)
    least = np.nextafter(np.float32(nms_score_threshold), np.float32(-math.inf))  # the threshold itself passes
    if use_regular_nms:
        kept = build.NonMaxSuppression(boxes, scores, [detections_per_class], nms_iou_threshold, least)
        count = build.Min(build.sizes(kept, 0, 1), max_detections)
        best, order = build.node("TopK", [build.GatherND(scores, kept), count], outputs=2).outputs
        _, classes, rows = build.node("Unbind", [build.Gather(kept, order)], {"axis": 1}, 3).outputs
    else:
        top, classes = build.node("TopK", [scores, [1]], {"axis": 1}, 2).outputs
        rows = build.Gather(build.NonMaxSuppression(boxes, top, [max_detections], nms_iou_threshold, least), 2, axis=1)
        count, best, classes = build.Shape(rows), *(build.Gather(build.flat(each), rows) for each in (top, classes))
    found = [build.Gather(build.Squeeze(boxes, [0]), rows), build.cast(classes, dtypes.FLOAT), best]
    padded = [build.Unsqueeze(_padded(build, each, max_detections), [0]) for each in found]
    return [*padded, build.cast(count, dtypes.FLOAT)]
