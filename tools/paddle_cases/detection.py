"""Cases for the operators of detection models."""

from functools import partial
from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle.vision import ops

from .layers import variants
from .recording import PIR, Input, append_legacy, case, floats, given, ints, weight

FEATURES = floats(2, 4, -6, -7)


def boxes(*shape: int, extent: float = 20) -> Input:
    def draw(rng: np.random.Generator, sizes: list[int]) -> Any:
        corner = rng.uniform(0, 0.5, [*sizes[:-1], 2])
        return np.concatenate([corner, corner + rng.uniform(0.2, 0.5, corner.shape)], -1) * extent

    return Input((*shape, 4), "float32", draw)


def deform(x: Any, offset: Any, mask: Any = None, groups: int = 1, **options: Any) -> Any:
    kernel = weight(2, 4 // groups, 3, 2)
    return ops.deform_conv2d(x, offset, kernel, weight(2), groups=groups, mask=mask, **options)


case("deform_v1", deform, floats(-1, 4, -5, -5), floats(-1, 12, -3, -4))
case(
    "deform_v2",
    partial(deform, groups=2, deformable_groups=2, stride=[2, 1], padding=[1, 2], dilation=[1, 2]),
    *(floats(2, 4, 5, 5), floats(2, 24, 3, 7), floats(2, 12, 3, 7)),
)

SAMPLINGS = [
    {"mode": mode, "padding_mode": padding, "align_corners": corners}
    for mode, padding, corners in [
        ("bilinear", "zeros", True),
        ("bilinear", "border", False),
        ("bilinear", "reflection", True),
        ("nearest", "zeros", False),
    ]
]
case("grid_sample", variants(F.grid_sample, *SAMPLINGS), FEATURES, floats(2, 3, 4, 2, low=-1.3, high=1.3))
case("grid_sample3d", F.grid_sample, floats(1, 2, 3, 4, 5), floats(1, 2, 2, 2, 3, low=-1, high=1))
case("affine_grid", lambda t: [F.affine_grid(t, [2, 1, 3, 4], corners) for corners in (True, False)], floats(2, 2, 3))

ROIS = FEATURES, boxes(5, extent=10), given([2, 3], "int32")
case(
    "roi_align",
    variants(
        partial(ops.roi_align, output_size=(2, 3), spatial_scale=0.5),
        *({}, {"aligned": False}, {"sampling_ratio": 2}),
    ),
    *ROIS,
)
case("roi_pool", partial(ops.roi_pool, output_size=2, spatial_scale=0.5), *ROIS)

case(
    "prior_box",
    variants(
        partial(ops.prior_box, min_sizes=[2.0, 4.0]),
        {},
        {"max_sizes": [5.0, 8.0], "aspect_ratios": [2.0, 3.0], "flip": True, "clip": True},
        {"max_sizes": [5.0, 8.0], "aspect_ratios": [2.0], "min_max_aspect_ratios_order": True},
        {"steps": [3.0, 4.0], "offset": 0.2},
    ),
    *(floats(1, 1, -2, -3), floats(1, 1, -9, -12)),
)

VARIANCE = [0.1, 0.1, 0.2, 0.2]
decode = partial(ops.box_coder, code_type="decode_center_size")
case(
    "box_encode",
    lambda p, t: [ops.box_coder(p, VARIANCE, t, box_normalized=n) for n in (True, False)],
    boxes(3),
    boxes(-2),
)
case(
    "box_decode",
    variants(decode, {}, {"box_normalized": False}),
    boxes(3),
    floats(3, 4, low=0.1, high=0.3),
    floats(-2, 3, 4),
)
case("box_decode_rows", lambda p, t: decode(p, VARIANCE, t, axis=1), boxes(3), floats(3, 2, 4))

yolo = partial(ops.yolo_box, anchors=[4, 6, 9, 5], class_num=2, conf_thresh=0.4, downsample_ratio=8)
SIZES = ints(-1, 2, low=20, high=60, dtype="int32")
case("yolo_box", variants(yolo, {}, {"clip_bbox": False, "scale_x_y": 1.1}), floats(-1, 14, -2, -3), SIZES)
case("yolo_box_iou", partial(yolo, iou_aware=True, iou_aware_factor=0.4), floats(-1, 16, 3, 3), SIZES)


def multiclass_nms(boxes: Any, scores: Any, **changes: Any) -> Any:
    """Paddle has the operator, but no public function for it."""
    options = {
        "score_threshold": 0.3,
        "nms_top_k": -1,
        "keep_top_k": -1,
        "nms_threshold": 0.3,
        "normalized": True,
        "nms_eta": 1.0,
        "background_label": -1,
    } | changes
    if PIR:
        return paddle._C_ops.multiclass_nms3(boxes, scores, None, *options.values())
    outputs = {"Out": "float32", "Index": "int32", "NmsRoisNum": "int32"}
    return append_legacy("multiclass_nms3", {"BBoxes": boxes, "Scores": scores}, outputs, options)


CANDIDATES = boxes(-1, 12, extent=8), floats(-1, 3, 12, low=0, high=1)
case(
    "multiclass_nms",
    variants(
        multiclass_nms,
        *({}, {"normalized": False}, {"background_label": 1}),
        *({"nms_top_k": 4}, {"keep_top_k": 5}, {"keep_top_k": 50, "score_threshold": 0.9}),
    ),
    *CANDIDATES,
)
case("multiclass_nms_nothing", partial(multiclass_nms, score_threshold=2.0, keep_top_k=5), *CANDIDATES)
case(
    "matrix_nms",
    variants(
        partial(ops.matrix_nms, score_threshold=0.3, post_threshold=0.25, return_index=True),
        {"nms_top_k": -1, "keep_top_k": -1},
        {"nms_top_k": 5, "keep_top_k": 6, "background_label": -1, "normalized": False},
        {"nms_top_k": 50, "keep_top_k": 50, "use_gaussian": True},
    ),
    *CANDIDATES,
)
case("nms", lambda b: ops.nms(b, 0.3), boxes(-9))
