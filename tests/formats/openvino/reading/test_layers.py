"""Each layer gives what OpenVINO's CPU plugin does."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pytest

from mo.formats.openvino.reading.scope import LAYERS

rng = np.random.default_rng(0)


class Fed(NamedTuple):
    """An input of the model. Every other operand is a constant."""

    array: np.ndarray
    is_open: bool = True  # its sizes are not declared


def drawn(*shape, low=-2, high=2):
    return rng.uniform(low, high, shape).astype("f")


def fed(*shape, low=-2, high=2):
    return Fed(drawn(*shape, low=low, high=high))


def fixed(array):
    return Fed(np.asarray(array), is_open=False)


def i32(numbers):
    return np.array(numbers, np.int32)


CASES = []


def case(kinds, *operands, **attributes):
    CASES.extend((kind, operands, attributes) for kind in kinds.split())


def window(kernel=None, strides=(2, 2), begin=(0, 0), end=(0, 0), **more):
    said = {"strides": strides, "pads_begin": begin, "pads_end": end, "dilations": [1] * len(strides)}
    return said | {"auto_pad": "explicit"} | ({"kernel": kernel, "rounding_type": "floor"} if kernel else {}) | more


X, IMAGE, VOLUME = fed(3, 4, 5), fed(2, 4, 7, 9), fed(2, 8, 2, 4, 6)
WHOLE, DIVISORS = Fed(i32([[7, -7, 0, 12], [-9, 9, -1, 5]])), fixed(i32([2, -2, 3, -5]))
TRUTH, OTHER_TRUTH = Fed(np.array([True, True, False, False])), Fed(np.array([True, False, True, False]))
HALVES, ODD = Fed(np.arange(-7, 8, dtype="f") / 2), Fed(np.float32([np.nan, np.inf, -np.inf, 1]))

# Element by element
case("Abs-1 Asinh-4 Atan-1 Cos-1 Cosh-1 Erf-1 Exp-1 Sign-1 Sin-1 Sinh-1 Sigmoid-1 Tanh-1 Negative-1 Identity-16", X)
case("ReLU-1 Mish-4 SoftPlus-4 SoftSign-9 HSwish-4 HSigmoid-5 Swish-4 Gelu-2 Floor-1 Ceiling-1", X)
case("Acos-1 Asin-1 Atanh-4 Log-1 Sqrt-1 Tan-1", fed(6, low=0.1, high=0.9))
case("Acosh-4", fed(6, low=1, high=3))
case("IsNaN-10 IsFinite-10", ODD)
case("IsInf-10", ODD, detect_negative=False, detect_positive=True)
case("Add-1 Subtract-1 Multiply-1 Maximum-1 Minimum-1 SquaredDifference-1 Mod-1 FloorMod-1", X, fed(4, 1))
case("Equal-1 NotEqual-1 Less-1 LessEqual-1 Greater-1 GreaterEqual-1", WHOLE, i32([7, 9, 0, 6]))
case("Mod-1 FloorMod-1 BitwiseAnd-13 BitwiseOr-13 BitwiseXor-13", WHOLE, DIVISORS)
case("Divide-1", WHOLE, DIVISORS, m_pythondiv=True)
case("BitwiseLeftShift-15 BitwiseRightShift-15", WHOLE, i32([0, 1, 2, 3]))
case("BitwiseNot-13", WHOLE)
case("BitwiseNot-13 LogicalNot-1", TRUTH)
case("LogicalAnd-1 LogicalOr-1 LogicalXor-2 BitwiseXor-13", TRUTH, OTHER_TRUTH)
case("Power-1 Maximum-1", Fed(np.int16([3, -2, 0])), np.int16(2))
case("Add-1", fixed(X.array), drawn(4), **{"auto_broadcast": "pdpd", "auto_broadcast.auto_broadcast_axis": 1})
case("Power-1", fed(5, low=0.1), fed(5))
case("Select-1", TRUTH, OTHER_TRUTH, TRUTH)
case("Select-1", TRUTH, Fed(np.int8([1, -2, 3, 4])), np.int8(-7))
case("Convert-1", HALVES, destination_type="i32")
case("ConvertLike-1", WHOLE, 1.0)
for mode in ("half_to_even", "half_away_from_zero"):
    case("Round-5", HALVES, mode=mode)
case("Clamp-1", WHOLE, min=-1.5, max=1e30)
case("Clamp-1", X, min=-1e300, max=0.5)

# Activations and normalizations
case("Elu-1", X, alpha=0.3)
case("Selu-1", X, [1.5], [0.7])
case("HardSigmoid-1", X, 0.3, 0.6)
case("Swish-4", X, 0.6)
case("Gelu-7", X, approximation_mode="TANH")
case("PReLU-1", fixed(drawn(2, 3, 3)), drawn(3))
case("PReLU-1", fixed(drawn(2, 3, 4)), drawn(4))
case("PReLU-1", fed(2, 3, 3), drawn(3))
case("SoftMax-1 SoftMax-8 LogSoftmax-5", X, axis=1)
for mode in ("inside_sqrt", "outside_sqrt"):
    case("MVN-6", IMAGE, [2, 3], eps=0.2, eps_mode=mode, normalize_variance=True)
case("MVN-2", IMAGE, eps=0.2, across_channels=True, normalize_variance=True)
for mode in ("add", "max"):
    case("NormalizeL2-1", IMAGE, [1], eps=3, eps_mode=mode)
case("GRN-1", IMAGE, bias=0.5)
for axes in ([1], [2, 3]):
    case("LRN-1", fixed(IMAGE.array), axes, alpha=0.4, beta=0.7, bias=2, size=3)
case("BatchNormInference-5", IMAGE, *drawn(4, 4, low=0.5), epsilon=0.1)
case("GroupNormalization-12", fixed(IMAGE.array), *drawn(2, 4), num_groups=2, epsilon=0.1)
HEADS = fed(1, 2, 3, 4), fed(1, 2, 3, 4), fed(1, 2, 3, 4)
case("ScaledDotProductAttention-13", *HEADS, causal=True)
case("ScaledDotProductAttention-13", *HEADS, fed(3, 3), 0.3, causal=False)
case("ScaledDotProductAttention-13", *HEADS, Fed(np.tri(3, dtype=bool).T), causal=False)

# Reductions and products
REDUCTIONS = "ReduceSum-1 ReduceMean-1 ReduceProd-1 ReduceMin-1 ReduceMax-1 ReduceL1-4 ReduceL2-4"
case(REDUCTIONS, X, i32([0, -1]), keep_dims=True)
case("ReduceMax-1", X, i32([]), keep_dims=False)
case("ReduceSum-1", X, 1, keep_dims=False)
case("ReduceLogicalAnd-1 ReduceLogicalOr-1", Fed(np.tri(3, k=0, dtype=bool)), [0], keep_dims=False)
case("ReduceLogicalAnd-1 ReduceLogicalOr-1", Fed(np.zeros((2, 0), bool)), [1], keep_dims=False)
for dtype in ("int8", "uint8", "int16", "int32", "int64"):  # ONNX or onnxruntime lacks some for each operator
    numbers = fixed(np.array([[3, 1, 3, -2], [1, 15, 0, 8]]).astype(dtype) // 3)
    case("ReduceSum-1 ReduceProd-1 ReduceMax-1", numbers, [0], keep_dims=False)
    case("CumSum-3", numbers, 1, exclusive=False, reverse=False)
    case("Unique-10", numbers, outputs=4, sorted=True, index_element_type="i32", count_element_type="i64")
    case("NonZero-3", numbers, output_type="i32")
    case("Clamp-1", numbers, min=0, max=2)
    case("ReLU-1", numbers)
case("CumSum-3", X, 0, exclusive=True, reverse=False)
case("CumSum-3", X, -1, exclusive=False, reverse=True)
case("MatMul-1", X, drawn(2, 4), transpose_a=True, transpose_b=True)
case("Einsum-7", X, X, equation="aBc,abc->Bb")
for mode, sort in (("max", "value"), ("min", "index")):
    case("TopK-11", X, 3, outputs=2, axis=1, mode=mode, sort=sort, index_element_type="i64", stable=True)
case("NonZero-3", WHOLE, output_type="i32")
case(
    "Unique-10",
    fixed(np.float32([3, 1, 3, 2, 1])),
    outputs=4,
    sorted=True,
    index_element_type="i32",
    count_element_type="i64",
)
for right in (True, False):
    case("Bucketize-3", HALVES, i32([-1, 0, 2]), with_right_bound=right, output_type="i32")
for kind, sizes in product(("DFT-7", "IDFT-7", "IRDFT-9"), ([], [[3, 4]], [[2, 5]])):
    case(kind, fixed(drawn(2, 3, 5, 2)), [1, -1], *sizes)
case("DFT-7", fixed(drawn(3, 5, 2)), [0, 1], [-1, 7])
case("RDFT-9", fixed(X.array), [1, 2])
case("RDFT-9", fixed(X.array), [-1], [4])
for signal, transposed in ((drawn(2, 20), True), (drawn(20), False)):
    case("STFT-15", fixed(signal), drawn(5), 8, 3, transpose_frames=transposed)
TABLE, ROWS = drawn(5, 2), fixed([4, 0, 2, 2])
case("EmbeddingBagPackedSum-3", TABLE, fixed([[4, 0], [2, 2]]), drawn(2, 2))
case("EmbeddingBagPacked-15", TABLE, fixed([[4, 0], [2, 2]]), reduction="mean")
case("EmbeddingBagOffsetsSum-3", TABLE, ROWS, [0, 1, 1], 3, drawn(4))
case("EmbeddingBagOffsets-15", TABLE, ROWS, [0, 1, 1], reduction="mean")
case("EmbeddingSegmentsSum-3", TABLE, ROWS, [0, 0, 2, 2], 4, 1)

# Shapes
case("ShapeOf-3", X, output_type="i32")
case("Range-4", fixed(i32(7)), -3, i32(-2), output_type="i64")
case("Range-1", fixed(np.float32(0.5)), 3.0, 0.75)
case("Eye-9", fixed(i32(3)), i32(4), i32(1), i32([2]), output_type="f32")
case("Reshape-1", X, i32([0, -1, 2]), special_zero=True)
case("Reshape-1", fed(0, 4), fixed([2, 0]), special_zero=False)
case("Squeeze-1", fixed(drawn(1, 3, 1)), [0, 1])
case("Squeeze-1", fixed(drawn(1, 3, 1)))
case("Unsqueeze-1", X, [-1, 0])
case("Transpose-1", X, i32([]))
case("Concat-1", X, fed(3, 2, 5), axis=-2)
case("Split-1", X, 1, outputs=2, num_splits=2)
case("VariadicSplit-1", X, -1, [1, -1, 2], outputs=3)
case("Broadcast-3", X, [2, 1, 1, 1], mode="bidirectional")
case("Broadcast-3", fixed(drawn(3, 2)), [3, 4, 2], [0, 2], mode="explicit")
case("Tile-1", X, [2, 1])
case("Tile-1", WHOLE, [2, 1, 3])
for mode in ("edge", "reflect", "symmetric"):
    case("Pad-12", X, [0, 2, -1], [1, 0, 3], pad_mode=mode)
case("Pad-1", X, [0, 2, 1], [1, 0, 3], 7.0, pad_mode="constant")
for mode, x in product(("blocks_first", "depth_first"), (fed(2, 8, 4, 6), VOLUME)):
    case("DepthToSpace-1 SpaceToDepth-1", x, mode=mode, block_size=2)
case("ShuffleChannels-3", VOLUME, axis=-1, group=3)
case("SpaceToBatch-2", IMAGE, [1, 1, 2, 3], [0, 0, 1, 2], [0, 0, 0, 1])
case("BatchToSpace-2", fed(12, 2, 3, 2), [1, 1, 2, 3], [0, 0, 1, 2], [0, 0, 0, 1])

# Indexing
case("Slice-8", X, [-1, 1], [-99, 99], [-2, 2], [2, 0])
case("Slice-8", X, fixed([1, -9]), [3, -99], [1, -1])
MASKS = {
    "begin_mask": [1, 0, 0, 0],
    "end_mask": [0, 0, 0, 0],
    "new_axis_mask": [0, 1, 0, 0],
    "ellipsis_mask": [0, 0, 1, 0],
}
case("StridedSlice-1", X, [9, 0, 0, -2], [0, 0, 0, 0], [-1, 1, 1, 1], **MASKS, shrink_axis_mask=[0, 0, 0, 1])
case("StridedSlice-1", X, [0, -9], [3, -99], [1, -1], **dict.fromkeys([*MASKS, "shrink_axis_mask"], (0, 0)))
case("SliceScatter-15", X, fed(3, 2, 5), [3], [0], [-2], [1])
case("Gather-8", X, Fed(i32([[0, -4], [4, -5]])), 1, batch_dims=0)
case("Gather-8", X, Fed(i32([[0, -4], [7, 1], [4, -6]])), 2, batch_dims=1)
case("Gather-1", X, 2, [1])
case("GatherElements-6", WHOLE, Fed(i32([[3, 0], [1, 1]])), axis=1)
case("GatherND-5 GatherND-8", fixed(X.array), rng.integers(0, 5, (3, 4, 2, 1)), batch_dims=2)
case("ScatterUpdate-3", X, [[3], [0]], fed(3, 2, 1, 5), 1)
case("ScatterNDUpdate-4", X, [[2, 1], [0, 3]], fed(2, 5))
for reduction in ("sum", "sub", "max"):
    case("ScatterNDUpdate-15", X, [[2, 1], [2, 1]], fed(2, 5), reduction=reduction)
for reduction, kept in product(("sum", "prod", "min", "mean"), (True, False)):
    case(
        "ScatterElementsUpdate-12",
        fed(2, 4),
        [[0, 0, 3], [1, 2, 1]],
        fed(2, 3),
        1,
        reduction=reduction,
        use_init_val=kept,
    )
case("OneHot-1", WHOLE, 8, 3.0, -1.0, axis=1)
case("OneHot-16", WHOLE, 8, 3.0, -1.0, axis=-1, negative_indices_mode="normalize")
case("Roll-7", X, [7, -1], [0, 2])
case("Reverse-1", fixed(X.array), [0, 2], mode="index")
case("ReverseSequence-1", X, i32([1, 3, 2, 3]), batch_axis=1, seq_axis=0)

# Windows
case("Convolution-1", IMAGE, drawn(3, 4, 2, 3), **window(begin=[2, 0], end=[0, 1], dilations=[2, 1]))
for auto_pad in ("same_upper", "same_lower"):
    case("Convolution-1", IMAGE, drawn(3, 4, 2, 3), **window(strides=[4, 2], dilations=[1, 2], auto_pad=auto_pad))
    case("ConvolutionBackpropData-1", fixed(drawn(1, 4, 3, 4)), drawn(4, 2, 3, 3), [6, 8], **window(auto_pad=auto_pad))
    case(
        "MaxPool-8",
        fixed(IMAGE.array),
        outputs=2,
        **window([2, 3], [3, 5], auto_pad=auto_pad),
        axis=0,
        index_element_type="i64",
    )
    for exclude in (True, False):
        case("AvgPool-1", IMAGE, **window([2, 3], [3, 5], auto_pad=auto_pad), **{"exclude-pad": exclude})
case("GroupConvolution-1", IMAGE, drawn(2, 3, 2, 3, 3), **window(auto_pad="valid", begin=[1, 1]))
case("GroupConvolutionBackpropData-1", IMAGE, drawn(2, 2, 3, 3, 2), **window(end=[1, 0], output_padding=[0, 1]))
case("ConvolutionBackpropData-1", fixed(IMAGE.array), drawn(4, 2, 3, 3), **window(auto_pad="same_upper"))
OFFSETS = fixed(drawn(1, 2, 4, 5)), fixed(drawn(1, 16, 3, 4)), drawn(2, 2, 2, 2)
case("DeformableConvolution-1", *OFFSETS, **window(strides=[1, 1]), group=1, deformable_group=2)
case(
    "DeformableConvolution-8",
    *OFFSETS,
    fixed(drawn(1, 8, 3, 4)),
    **window(strides=[1, 1]),
    group=1,
    deformable_group=2,
    bilinear_interpolation_pad=True,
)
case("Col2Im-15", fed(2, 8, 6), [4, 5], [2, 2], **window(begin=[1, 0], end=[1, 0]))
for rounding, (kernel, pads) in product(("floor", "ceil", "ceil_torch"), (([3, 2], [1, 0]), ([2, 2], [1, 1]))):
    shape = window(kernel, begin=pads, end=pads, rounding_type=rounding)
    if (rounding, kernel) != ("ceil", [2, 2]):  # a window of nothing but padding has no largest element
        case("MaxPool-14", IMAGE, outputs=2, **shape, axis=2, index_element_type="i32")
    for exclude in (True, False):
        case("AvgPool-14", fed(1, 2, 7, 9), **shape, **{"exclude-pad": exclude})
case("AvgPool-16", IMAGE, **window([2, 2], dilations=[2, 3]), **{"exclude-pad": True})
case("AdaptiveAvgPool-8", IMAGE, [3, 4])
case("AdaptiveMaxPool-8", IMAGE, [3, 4], outputs=2, index_element_type="i32")


def resize(kind, *operands, mode, coordinates="half_pixel", **more):
    by = "scales" if isinstance(operands[0][0], float) else "sizes"
    said = {"mode": mode, "shape_calculation_mode": by, "coordinate_transformation_mode": coordinates}
    usual = {"nearest_mode": "round_prefer_floor", "antialias": False, "pads_begin": [0], "pads_end": [0]}
    case(kind, IMAGE, *operands, **said, **usual | {"cube_coeff": -0.5} | more)


for mode, target in product(
    ("linear", "linear_onnx", "cubic", "bilinear_pillow", "bicubic_pillow"), ([3, 4], [2.0, 1.5])
):
    resize("Interpolate-11", target, [2, 3], mode=mode)
for target in ([4, 20], [0.5, 2.0], [0.4, 0.7]):
    resize("Interpolate-11", target, [3, 2], mode="nearest", coordinates="asymmetric", nearest_mode="simple")
resize("Interpolate-11", [3, 4], [2, 3], mode="linear", antialias=True)
resize(
    "Interpolate-4", [2, 4, 10, 5], [1.0] * 4, mode="nearest", coordinates="tf_half_pixel_for_nn", nearest_mode="floor"
)
resize("Interpolate-11", [9, 5], [2, 3], mode="linear_onnx", coordinates="align_corners", pads_end=[0, 0, 1, 2])
for mode, corners in product(("nearest", "linear"), (True, False)):
    case(
        "Interpolate-1",
        fixed(IMAGE.array),
        [12, 5],
        axes=[2, 3],
        mode=mode,
        align_corners=corners,
        antialias=False,
        pads_begin=[0],
        pads_end=[0],
    )
case("GridSample-9", IMAGE, fed(2, 3, 3, 2), align_corners=True, mode="bilinear", padding_mode="reflection")
for aligned in ("asymmetric", "half_pixel_for_nn", "half_pixel"):
    pooled = {"pooled_h": 2, "pooled_w": 3, "sampling_ratio": 2, "spatial_scale": 0.7, "mode": "avg"}
    case("ROIAlign-9", IMAGE, [[1.0, 0.5, 6, 7], [2, 3, 9, 5]], i32([1, 0]), **pooled, aligned_mode=aligned)

# Quantization
for levels, ranges in (
    (256, [-1.28, 1.27, 0.0, 255.0]),
    (255, [-1.0, 1.0] * 2),
    (7, [-0.3, 1.1, 4.0, -2.0]),
    (2, [0.2, 0.3, -1.0, 1.0]),
):
    case("FakeQuantize-1", fixed(X.array), *ranges, levels=levels)
HIGH = drawn(4, 1, low=1)
case("FakeQuantize-1", fixed(X.array), -HIGH, HIGH, -HIGH, HIGH, levels=255)

# Recurrent layers
for kind, gates, functions in (("LSTM", 4, "sigmoid,tanh,tanh"), ("GRU", 3, "sigmoid,tanh"), ("RNN", 1, "relu")):
    biases, states = 2 * gates + 2 * (kind == "GRU"), 1 + (kind == "LSTM")
    said = {"hidden_size": 2, "activations": functions, "clip": 0, "linear_before_reset": kind == "GRU"}
    weights = drawn(2, 2 * gates, 5), drawn(2, 2 * gates, 2), drawn(2, biases)
    starts = [fixed(drawn(3, 2, 2)) for _ in range(states)]
    case(
        f"{kind}Sequence-5",
        fixed(X.array),
        *starts,
        i32([4, 2, 3]),
        *weights,
        outputs=1 + states,
        direction="bidirectional",
        **said,
    )
    starts = [fixed(drawn(3, 2)) for _ in range(states)]
    case(f"{kind}Cell-4", fixed(drawn(3, 5)), *starts, *(each[0] for each in weights), outputs=states, **said)

# Detection
CORNERS = drawn(2, 9, 2, low=0, high=0.5)
BOXES = np.concatenate([CORNERS, CORNERS + drawn(2, 9, 2, low=0.3, high=0.5)], -1)
for encoding, by_score in (("corner", True), ("center", False)):
    said = {"box_encoding": encoding, "sort_result_descending": by_score, "output_type": "i32"}
    case("NonMaxSuppression-9", fixed(BOXES), fed(2, 2, 9), [3], [0.4], [0.1], outputs=3, **said)
for step, in_order in ((0, True), (7, False)):
    sizes = {"min_size": [8, 11], "max_size": [14, 20], "aspect_ratio": [2, 3], "flip": True, "scale_all_sizes": True}
    said = {"clip": in_order, "step": step, "offset": 0.3, "variance": [0.1, 0.1, 0.2, 0.2]}
    case("PriorBox-8", [2, 3], [24, 40], **sizes, **said, min_max_aspect_ratios_order=in_order)
    case("PriorBoxClustered-1", [2, 3], [24, 40], width=[6, 11], height=[9, 5], **said)
PRIORS = np.stack([BOXES[0], np.full((9, 4), 0.2, "f")]).reshape(1, 2, 36)
for code, keep, clipped in (("CENTER_SIZE", 4, "clip_before_nms"), ("CORNER", -1, "clip_after_nms")):
    said = {"top_k": 5, "keep_top_k": keep, "nms_threshold": 0.4, "confidence_threshold": 0.3, "normalized": True}
    said |= {"code_type": f"caffe.PriorBoxParameter.{code}", clipped: True, "background_label_id": 1}
    case(
        "DetectionOutput-8", fixed(drawn(2, 36, low=-0.5, high=0.5)), fixed(drawn(2, 27, low=0, high=1)), PRIORS, **said
    )
for softmax in (True, False):
    said = {"coords": 4, "classes": 3, "num": 2, "mask": [0, 1], "anchors": [1, 2, 3, 4], "axis": 1, "end_axis": 3}
    case("RegionYolo-1", fixed(drawn(1, 16, 2, 3)), do_softmax=softmax, **said)


@pytest.mark.parametrize(("kind", "operands", "attributes"), CASES, ids=[kind for kind, *_ in CASES])
def test_matches_openvino(net, assert_reads, kind, operands, attributes):
    ports = [
        net.input(each.array, ["?"] * each.array.ndim * each.is_open) if isinstance(each, Fed) else net.constant(each)
        for each in operands
    ]
    net.results(net.layer(kind, *ports, **attributes))
    assert_reads(net)


def test_every_layer_has_a_case():
    elsewhere = {"Const", "If", "Loop", "TensorIterator", "RandomUniform"}
    assert {kind.split("-")[0] for kind, *_ in CASES} | elsewhere == LAYERS.all().keys()


@pytest.mark.parametrize("overlap", [0.0, 0.5, 1.0])
def test_a_box_that_overlaps_by_just_the_threshold_is_dropped(net, assert_reads, overlap):
    boxes = net.input([[[0.0, 0, 1, 1], [0, 0, 1, 2], [5, 5, 6, 6], [0, 0, 1, 1]]])
    how = {"box_encoding": "corner", "sort_result_descending": False, "output_type": "i64", "outputs": 3}
    net.results(
        net.layer("NonMaxSuppression-9", boxes, net.input([[[0.9, 0.8, 0.7, 0.6]]]), [9], [overlap], [0.0], **how)
    )
    assert_reads(net)


def test_a_detection_with_swapped_corners_overlaps_nothing(net, assert_reads):
    priors = [[[0, 0, 0.25, 0.25, 0.25, 0.25, 0, 0], [1] * 8]]
    how = {"keep_top_k": 3, "top_k": 3, "nms_threshold": 0.5, "confidence_threshold": 0.1, "normalized": True}
    how |= {"code_type": "caffe.PriorBoxParameter.CORNER", "background_label_id": 0, "share_location": True}
    net.results(net.layer("DetectionOutput-8", net.input([[0.0] * 8]), net.input([[0, 0.9, 0, 0.8]]), priors, **how))
    assert_reads(net)
