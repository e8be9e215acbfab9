"""Non-maximum suppression, at any batch size."""

import math

import numpy as np

from mo.errors import ModelError
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.formats.suppression import belongs, best, best_in_each_image, candidates_of, without_swaps
from mo.ir import Array, Value, dtypes


def _detections(build: Scope, picks: Value, scores: Value, boxes: Value) -> tuple[Value, Value, Value]:
    """From rows of (image, class, box): rows of (label, score, corners), each box's number, and the count by image."""
    places = build.Gather(picks, [0, 2], axis=1)
    labels = build.cast(build.Gather(picks, [1], axis=1), boxes.dtype)
    rows = build.concat([labels, build.trailing(scores, 1), build.GatherND(boxes, places)], 1)
    numbers = build.ReduceSum(build.Mul(places, build.vector(build.size(boxes, 1), 1)), [1])
    counts = build.ReduceSum(build.cast(belongs(build, picks, boxes), dtypes.INT32), [1], keepdims=0)
    return rows, build.cast(numbers, dtypes.INT32), counts


@translates(
    "multiclass_nms3", "BBoxes Scores -> Out Index NmsRoisNum", legacy="multiclass_nms3 multiclass_nms2 multiclass_nms"
)
def multiclass_nms(
    build: Scope,
    boxes: Value,
    scores: Value,
    *,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1,
    background_label: int = 0,
) -> tuple[Value, Value, Value]:
    if scores.rank != 3:
        raise ModelError("boxes that differ by class are not supported")
    if nms_eta < 1 and nms_threshold > 0.5:
        raise ModelError("an adaptive threshold (nms_eta below 1) is not supported")
    candidates = candidates_of(build, scores, background_label, nms_top_k)
    overlap, least = (np.array([each], np.float32) for each in (nms_threshold, score_threshold))
    low, high = build.split(boxes, [2, 2], -1)
    if normalized:
        candidates = _without_touching_lines(build, low, high, candidates, least)
    else:
        build.warn(
            "multiclass_nms with normalized=False counts boxes that are less than a pixel apart as overlapping, "
            "where Paddle does not; among boxes of a few pixels, it may keep others"
        )
    extents = without_swaps(build, low, high if normalized else build.Add(high, 1))
    picks = build.NonMaxSuppression(extents, candidates, build.sizes(scores, 2), overlap, least)
    picks = best_in_each_image(build, picks, scores, keep_top_k)
    return _detections(build, picks, build.GatherND(scores, picks), boxes)


def _without_touching_lines(build: Scope, low: Value, high: Value, scores: Value, least: Array) -> Value:
    """Boxes without area, as clipping leaves them, overlap by 0 / 0 where they touch; Paddle keeps only the best."""
    is_line = build.move_axis(build.Equal(build.ReduceMin(build.Sub(high, low), [-1]), 0), 1, 2)
    widened = build.Concat(low, build.Add(high, build.Max(build.Mul(build.Abs(high), 2.0**-22), 1e-15)), axis=-1)
    lines = build.Where(is_line, scores, -math.inf)
    kept = build.NonMaxSuppression(widened, lines, build.sizes(scores, 2), np.zeros(1, np.float32), least)
    return build.ScatterND(build.Where(is_line, -math.inf, scores), kept, build.GatherND(scores, kept))


@translates("matrix_nms", "BBoxes Scores -> Out Index RoisNum")
def matrix_nms(
    build: Scope,
    boxes: Value,
    scores: Value,
    *,
    score_threshold: float,
    post_threshold: float = 0,
    nms_top_k: int,
    keep_top_k: int,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2,
    background_label: int = 0,
    normalized: bool = True,
) -> tuple[Value, Value, Value]:
    ranked, order = best(build, candidates_of(build, scores, background_label), nms_top_k)
    candidates = build.GatherND(boxes, build.trailing(order, 1), batch_dims=1)
    # [image, class, better box, box]
    overlaps = build.Trilu(_overlaps(build, candidates, border=0 if normalized else 1), 1)
    suppressed = build.move_axis(build.ReduceMax(overlaps, [2]), 3, 2)
    if use_gaussian:
        decay = build.Exp(
            build.Mul(build.Sub(build.Mul(suppressed, suppressed), build.Mul(overlaps, overlaps)), gaussian_sigma)
        )
    else:
        decay = build.Div(build.Sub(1, overlaps), build.Sub(1, suppressed))
    decayed = build.Mul(ranked, build.ReduceMin(build.Where(build.Less(decay, 1), decay, 1), [2], keepdims=0))
    decayed = build.Where(build.Greater(ranked, score_threshold), decayed, -math.inf)

    values, places = best(build, build.Flatten(decayed, axis=1), keep_top_k)
    images = build.Expand(build.trailing(build.positions(boxes, 0), 1), build.Shape(places))
    classes = build.Div(places, build.size(order, 2))
    picks = build.stack([images, classes, build.GatherElements(build.Flatten(order, axis=1), places, axis=1)], 2)
    kept = build.flat(build.Greater(values, post_threshold))
    return _detections(
        build, build.Compress(build.Flatten(picks, axis=2), kept, axis=0), build.Compress(values, kept), boxes
    )


def _overlaps(build: Scope, boxes: Value, border: int) -> Value:
    """Intersection over union, for every pair along the last axis but one."""

    def area(low: Value, high: Value) -> Value:
        sides = build.Sub(high, low)
        return build.ReduceProd(build.Where(build.Less(sides, 0), 0, build.Add(sides, border)), [-1], keepdims=0)

    first, second = (build.split(build.Unsqueeze(boxes, [axis]), [2, 2], -1) for axis in (-2, -3))
    shared = area(build.Max(first[0], second[0]), build.Min(first[1], second[1]))
    ratio = build.Div(shared, build.Sub(build.Add(area(*first), area(*second)), shared))
    return build.Where(build.Greater(shared, 0), ratio, 0)


@translates("nms", "Boxes -> KeepBoxesIdxs", threshold="iou_threshold")
def nms(build: Scope, boxes: Value, *, threshold: float) -> Value:
    """The boxes come best first."""
    scores = build.reshape(build.Neg(build.cast(build.positions(boxes, 0), dtypes.FLOAT)), 1, 1, -1)
    picks = build.NonMaxSuppression(
        build.Unsqueeze(boxes, [0]), scores, build.sizes(boxes, 0, 1), np.array([threshold], np.float32)
    )
    return build.Gather(picks, 2, axis=1)
