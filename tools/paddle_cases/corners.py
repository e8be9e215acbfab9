"""Cases at the edges of an operator's domain, where Paddle and ONNX part."""

from itertools import product
from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn

from .recording import PIR, append_legacy, case, floats, given, layer, weight

IMAGE = floats(1, 2, -7, -9)

case(
    "same_with_wide_stride",
    lambda x: [
        *(F.conv2d(x, weight(2, 2, *size), stride=4, padding="SAME") for size in ((1, 1), (2, 3))),
        F.max_pool2d(x, (2, 3), 5, "SAME"),
        *(F.avg_pool2d(x, (3, 2), (4, 5), "SAME", exclusive=each) for each in (True, False)),
    ],
    IMAGE,
)
case(
    "average_of_padding_alone",
    lambda x: [F.avg_pool2d(x, 2, 2, 1, ceil_mode=True, exclusive=False), F.avg_pool2d(x, 2, 3, 1, ceil_mode=True)],
    floats(1, 2, 5, 7),
)
case("lp_pool_of_infinity", lambda x: F.lp_pool2d(x, float("inf"), 2), IMAGE, when=PIR)
case(
    "close_to_zero",
    lambda x: [paddle.log1p(x) / x, paddle.expm1(x) / x],
    given([1e-20, -1e-8, 2e-6, 1e-3, -0.036, 0.038, -0.9, 30], "float32"),
)
case(
    "real_functions_of_integers",
    lambda x: [f(x) for f in (paddle.log, paddle.log2, paddle.log10, paddle.log1p, paddle.exp, paddle.expm1)],
    given([1, 2, 9]),
)
RANGES = [(0, 0.6, 0.2), (0, 0.3, 0.1), (1, 1.3, 0.1), (0.5, -0.7, -0.3), (0, 2.1, 0.7), (0, 2.7, 0.9), (0, 0.09, 0.01)]
case("lengths_of_ranges", lambda x: [x + paddle.arange(*bounds, dtype="float32") for bounds in RANGES], floats(1))
case(
    "search_across_types",
    lambda edges, x: [paddle.searchsorted(edges, x), paddle.searchsorted(edges, x, right=True)],
    given([-1, 1, 2]),
    given([-1.5, -0.5, 1, 1.5, 2.5], "float32"),
)
case(
    "uneven_ellipses",
    lambda x, y, z: [paddle.einsum("...ij,...j->...i", x, y), paddle.einsum("...j,...ij->...", z, x)],
    floats(2, 4, 2, 3),
    floats(3),
    floats(4, 3),
)
case("squeeze_of_open_size", lambda x: paddle.squeeze(x), floats(-2, 1, 4))
case("cross_behind_open_size", lambda x, y: paddle.cross(x, y), floats(-2, 3), floats(-2, 3))
case(
    "nearest_at_ties",
    lambda x, grid: [
        F.grid_sample(x, grid, "nearest", padding, corners)
        for padding, corners in product(("zeros", "border", "reflection"), (True, False))
    ],
    floats(1, 1, 5, 4),
    given(np.stack(np.meshgrid(*[np.arange(-8, 9) / 4] * 2), -1)[None], "float32"),
)


def suppressed(boxes: Any, scores: Any) -> Any:
    if PIR:
        return paddle._C_ops.multiclass_nms3(boxes, scores, None, 0.1, -1, -1, 0.4, True, 1.0, -1)[0]
    limits = {"score_threshold": 0.1, "nms_top_k": -1, "keep_top_k": -1, "nms_threshold": 0.4, "background_label": -1}
    types = {"Out": "float32", "Index": "int32", "NmsRoisNum": "int32"}
    return append_legacy("multiclass_nms3", {"BBoxes": boxes, "Scores": scores}, types, limits)[0]


LINES = [[0, 0, 0, 2], [0, 1, 0, 3], [0, 3, 0, 4], [0, 5, 0, 6], [5, 5, 5, 5], [5, 5, 5, 5], [4, 5, 6, 5], [1, 0, 1, 2]]
AREAS = [[0, 0, 6, 6], [0, 0, 6, 5], [6, 0, 0, 6]]
case("boxes_without_area", suppressed, given([LINES + AREAS], "float32"), floats(1, 4, 11, low=0, high=1))


class FromState(nn.Layer):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(3, 4, direction="bidirect")

    def forward(self, x: Any, state: Any, lengths: Any) -> Any:
        y, (hidden, cell) = self.lstm(x, (state, state * 2), lengths)
        return y, hidden, cell


layer("sequence_of_no_steps", FromState, floats(3, 2, 3), floats(2, 3, 4), given([2, 0, 1]))


class Returns(nn.Layer):  # type: ignore[misc]
    def forward(self, x: Any) -> Any:
        if x.min() > 0:
            return -x
        shifted = x + 3
        if shifted.sum() > 50:
            return shifted
        return shifted * x


for _name, _range in {"first": (1, 2), "second": (-1, 40), "last": (-2, -1)}.items():
    layer(f"return_{_name}", Returns, given(np.linspace(*_range, 6), "float32"))
