"""Cases for the layers of paddle.nn and their functional forms."""

from collections.abc import Callable
from functools import partial
from typing import Any

import paddle
import paddle.nn.functional as F
from paddle import nn

from .recording import PIR, case, floats, given, ints, layer, weight

ROWS, WIDE = floats(-2, 4), floats(-2, 4, 5, low=-8, high=8)
LINE, IMAGE, VOLUME = floats(-1, 4, -7), floats(-1, 4, -7, -8), floats(-1, 4, -4, 5, 6)
FIXED, LAST = floats(2, 4, 6, 8), floats(-1, -7, -8, 4)
STEPS = floats(-2, -3, 4)


def variants(function: Callable[..., Any], *options: dict[str, Any]) -> Callable[..., list[Any]]:
    """A model with one output for each set of options."""
    return lambda *xs: [function(*xs, **each) for each in options]


# Activations
PLAIN = """celu elu gelu hardshrink hardsigmoid hardswish hardtanh leaky_relu log_sigmoid
    log_softmax mish relu relu6 selu sigmoid silu softmax softplus softshrink softsign swish
    tanhshrink thresholded_relu"""
case("activations", lambda x: [getattr(F, name)(x) for name in PLAIN.split()], WIDE)
case(
    "activation_options",
    lambda x: [
        *(f(x, 0.7) for f in (F.celu, F.elu, F.hardshrink, F.leaky_relu, F.softshrink)),
        *(f(x, 1) for f in (F.softmax, F.log_softmax, F.glu, F.thresholded_relu)),
        *(F.gelu(x, True), F.hardsigmoid(x, 0.2, 0.4), F.hardtanh(x, -2, 3)),
        *(F.selu(x, 1.5, 2.0), F.softplus(x, 2, 3)),
    ],
    WIDE,
)
case("activations_far", lambda x: [F.log_sigmoid(x), F.softplus(x), F.mish(x)], given([-200, 200], "float32"))
case("rrelu", partial(F.rrelu, training=False), WIDE, when=PIR)
case("prelu", lambda x: [F.prelu(x, weight(1)), F.prelu(x, weight(4))], IMAGE)
case("prelu_last", lambda x: F.prelu(x, weight(4), "NHWC"), LAST)
case("maxout", lambda x: [F.maxout(x, 2), F.maxout(x, 4, -1)], FIXED)
case("swiglu", lambda x, y: [F.swiglu(x), F.swiglu(x, y)], ROWS, ROWS, when=PIR)
layer("dropout", lambda: nn.Sequential(nn.Dropout(0.3), nn.Dropout2D(), nn.AlphaDropout(), nn.ReLU()), IMAGE)
layer("dropout_downscale", lambda: nn.Dropout(0.3, mode="downscale_in_infer"), ROWS)

# Dense layers
layer("linear", lambda: nn.Linear(4, 3), STEPS)
layer("bilinear", lambda: nn.Bilinear(4, 3, 2), ROWS, floats(-2, 3))
layer("embedding", lambda: nn.Embedding(6, 3), ints(-2, 4, high=6))
case("embedding_padding", lambda i: F.embedding(i, weight(4, 3), 1), ints(-2, 5, high=4, dtype="int32"))
layer("cosine_similarity", nn.CosineSimilarity, ROWS, ROWS)
layer("pairwise_distance", nn.PairwiseDistance, ROWS, ROWS)
layer("attention", lambda: nn.MultiHeadAttention(4, 2), STEPS)
layer("transformer", lambda: nn.Transformer(4, 2, 1, 1, 8), STEPS, floats(-2, 2, 4))
case(
    "scaled_dot_product",
    lambda *xs: F.scaled_dot_product_attention(*xs, is_causal=True, training=False),
    *[floats(2, 3, 2, 4)] * 3,
    when=PIR,
)

# Convolutions
layer("conv1d", lambda: nn.Conv1D(4, 2, 3, 2, 1), LINE)
layer("conv2d", lambda: nn.Conv2D(4, 6, (3, 2), (2, 1), (1, 2), (1, 2), 2), IMAGE)
layer("conv2d_uneven", lambda: nn.Conv2D(4, 2, 3, padding=[0, 1, 2, 0]), IMAGE)
layer("conv2d_same", lambda: nn.Conv2D(4, 2, 4, 2, "SAME"), IMAGE)
layer("conv2d_same_dilated", lambda: nn.Conv2D(4, 2, 3, 1, "SAME", 2), IMAGE)
layer("conv2d_valid", lambda: nn.Conv2D(4, 2, 3, 2, "VALID"), IMAGE)
layer("conv2d_reflect", lambda: nn.Conv2D(4, 2, 3, padding=1, padding_mode="reflect"), IMAGE)
layer("conv2d_depthwise", lambda: nn.Conv2D(4, 8, 3, groups=4), IMAGE)
layer("conv2d_last", lambda: nn.Conv2D(4, 2, 3, 2, 1, data_format="NHWC"), LAST)
layer("conv3d", lambda: nn.Conv3D(4, 2, 2, (1, 2, 1), (1, 0, 1)), VOLUME)
layer("conv1d_transpose", lambda: nn.Conv1DTranspose(4, 2, 3, 2, 1), LINE)
layer("conv2d_transpose", lambda: nn.Conv2DTranspose(4, 2, 3, 2, 1, 1, groups=2), IMAGE)
layer("conv2d_transpose_same", lambda: nn.Conv2DTranspose(4, 2, 3, 2, "SAME"), FIXED)
layer("conv2d_transpose_depthwise", lambda: nn.Conv2DTranspose(4, 4, 2, 2, groups=4), IMAGE)
layer("conv2d_transpose_last", lambda: nn.Conv2DTranspose(4, 2, 3, dilation=2, data_format="NHWC"), LAST)
case(
    "conv2d_transpose_sized", lambda x: F.conv2d_transpose(x, weight(4, 2, 3, 3), stride=2, output_size=[14, 17]), FIXED
)
layer("conv3d_transpose", lambda: nn.Conv3DTranspose(4, 1, 2, (1, 2, 1)), VOLUME)
case("unfold", lambda x: [F.unfold(x, [2, 3]), F.unfold(x, 2, 2, [1, 0, 0, 2], 2)], IMAGE)
case("fold", lambda x: F.fold(x, [4, 5], 2, [2, 1], [1, 0]), floats(2, 8, 12))

# Pooling
WINDOWS = (
    {"kernel_size": 2},
    {"kernel_size": 3, "stride": 2, "padding": 1},
    {"kernel_size": 3, "stride": 2, "ceil_mode": True},
    {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True},
    {"kernel_size": 3, "stride": 2, "padding": "SAME"},
    {"kernel_size": 3, "stride": 1, "padding": "VALID"},
)
for rank, data in enumerate((LINE, IMAGE, VOLUME), 1):
    average, largest = getattr(F, f"avg_pool{rank}d"), getattr(F, f"max_pool{rank}d")
    case(f"avg_pool{rank}d", variants(average, *WINDOWS), data)
    case(f"max_pool{rank}d", variants(largest, *WINDOWS), data)
case("avg_pool_inclusive", variants(partial(F.avg_pool2d, exclusive=False), *WINDOWS), IMAGE)
case("pool_last", lambda x: [f(x, 3, 2, 1, data_format="NHWC") for f in (F.max_pool2d, F.avg_pool2d)], LAST)
case("pool_in_padding", lambda x: F.max_pool2d(x, 2, 2, 1, ceil_mode=True), floats(1, 1, 4, 6))
case("pool_larger_than_input", lambda x: F.avg_pool2d(x, 7, 7, ceil_mode=True), floats(1, 2, 5, 9))
case("pool_overhanging", lambda x: [F.avg_pool2d(x, 7), F.max_pool2d(x, 7)], floats(1, 2, -5, -6))
case("avg_pool_uneven", lambda x: F.avg_pool2d(x, 3, 2, [0, 1, 1, 2], exclusive=False), IMAGE)
case("pool_wide_padding", lambda x: F.max_pool2d(x, 2, 2, 2), IMAGE)
case("fractional_pool", lambda x: [F.fractional_max_pool2d(x, 3, k, 0.3) for k in (None, 2)], IMAGE, when=PIR)
case("fractional_pool3d", lambda x: F.fractional_max_pool3d(x, 3, random_u=0.7), VOLUME, when=PIR)
case("max_pool_mask", lambda x: F.max_pool2d(x, 3, 2, 1, return_mask=True), IMAGE)
case("max_unpool", lambda x: F.max_unpool2d(*F.max_pool2d(x, 2, return_mask=True), 2), FIXED)
case("max_unpool3d", lambda x: F.max_unpool3d(*F.max_pool3d(x, 2, return_mask=True), 2), floats(1, 2, 2, 4, 4))
case("lp_pool", lambda x: [F.lp_pool2d(x.abs(), p, 3, 2, ceil_mode=True) for p in (1, 2, 3)], IMAGE, when=PIR)
SIZES = [{"output_size": size} for size in (1, (3, 4), (4, 3), (7, 1))]
case("adaptive_avg", variants(F.adaptive_avg_pool2d, *SIZES), FIXED)
case("adaptive_max", variants(F.adaptive_max_pool2d, *SIZES), FIXED)
case("adaptive_avg_dynamic", variants(F.adaptive_avg_pool2d, *SIZES), IMAGE)
case("adaptive_max_dynamic", variants(F.adaptive_max_pool2d, *SIZES), IMAGE)
case("adaptive_max_mask", lambda x: F.adaptive_max_pool2d(x, (3, 2), True), FIXED)
case("adaptive_1d", lambda x: [F.adaptive_avg_pool1d(x, 3), F.adaptive_max_pool1d(x, 3)], LINE)
case("adaptive_3d", lambda x: [F.adaptive_avg_pool3d(x, 2), F.adaptive_max_pool3d(x, 2)], VOLUME)
case("adaptive_last", lambda x: F.adaptive_avg_pool2d(x, 1, "NHWC"), LAST)

# Normalization
layer("batch_norm1d", lambda: nn.BatchNorm1D(4), ROWS)
layer("batch_norm2d", lambda: nn.BatchNorm2D(4, epsilon=1e-3), IMAGE)
layer("batch_norm3d", lambda: nn.BatchNorm3D(4), VOLUME)
layer("batch_norm_last", lambda: nn.BatchNorm2D(4, data_format="NHWC"), LAST)
layer("batch_norm_bare", lambda: nn.BatchNorm2D(4, weight_attr=False, bias_attr=False), IMAGE)
layer("batch_norm_with_act", lambda: nn.BatchNorm(4, act="relu"), IMAGE)
layer("batch_norm_of_batch", lambda: nn.BatchNorm2D(4, use_global_stats=False), IMAGE, when=PIR)
layer("layer_norm", lambda: nn.LayerNorm([4, 5]), WIDE)
layer("layer_norm_bare", lambda: nn.LayerNorm(5, weight_attr=False, bias_attr=False), WIDE)
layer("instance_norm", lambda: nn.InstanceNorm2D(4), IMAGE)
layer("instance_norm_bare", lambda: nn.InstanceNorm1D(4, weight_attr=False, bias_attr=False), LINE)
layer("group_norm", lambda: nn.GroupNorm(2, 4), IMAGE)
layer("group_norm_last", lambda: nn.GroupNorm(2, 4, bias_attr=False, data_format="NHWC"), LAST)
layer("local_response_norm", lambda: nn.LocalResponseNorm(3, 0.1), FIXED)
layer("spectral_norm", lambda: nn.SpectralNorm([2, 4, 6, 8], 1, 2), FIXED)
layer("weight_norm", lambda: nn.utils.weight_norm(nn.Conv2D(4, 2, 3)), IMAGE)
case("normalize", lambda x: [F.normalize(x), F.normalize(x, 1, -1)], WIDE)

# Resampling and rearranging
TARGETS = (
    {"size": [5, 13]},
    {"scale_factor": 2},
    {"scale_factor": [0.63, 1.37]},
)
for mode, options in {
    "nearest": {},
    "bilinear": {},
    "bilinear_corners": {"align_corners": True},
    "bilinear_asymmetric": {"align_mode": 1},
    "bicubic": {},
    "bicubic_corners": {"align_corners": True},
}.items():
    resize = partial(F.interpolate, mode=mode.split("_")[0], **options)
    case(f"resize_{mode}", variants(resize, *TARGETS), floats(-1, 2, -7, -8))
case("resize_tensor", lambda x, n: [F.interpolate(x, n), F.interpolate(x, [n[0], 3])], IMAGE, given([4, 9], "int32"))
case("resize_scale_tensor", lambda x, s: F.interpolate(x, scale_factor=s), IMAGE, given([2, 3], "float32"))
case("resize_last", lambda x: F.interpolate(x, scale_factor=2, mode="bilinear", data_format="NHWC"), LAST)
case("resize_linear", lambda x: F.interpolate(x, [9], mode="linear", data_format="NCW"), LINE)
case("resize_trilinear", lambda x: F.interpolate(x, [3, 7, 4], mode="trilinear", data_format="NCDHW"), VOLUME)
case("resize_to_one", lambda x: F.interpolate(x, [1, 3], mode="bilinear"), IMAGE)
case("resize_area", lambda x: F.interpolate(x, [3, 3], mode="area"), FIXED)
MODES = [{"mode": mode} for mode in ("constant", "reflect", "replicate", "circular")]
case("pad1d", variants(partial(F.pad, pad=[1, 2], data_format="NCL"), *MODES), LINE)
case("pad2d", variants(partial(F.pad, pad=[1, 2, 0, 3], value=1.5), *MODES), IMAGE)
case("pad2d_last", lambda x: F.pad(x, [1, 2, 0, 3], "reflect", data_format="NHWC"), LAST)
case("pad3d", lambda x: F.pad(x, [1, 0, 0, 2, 1, 1], data_format="NCDHW"), VOLUME)
case("pad_tensor", F.pad, IMAGE, given([1, 2, 0, 3], "int32"))
case("shuffles", lambda x: [F.pixel_shuffle(x, 2), F.channel_shuffle(x, 2)], floats(-1, 8, -2, -3))
case("pixel_unshuffle", lambda x: F.pixel_unshuffle(x, 2), FIXED)
case(
    "shuffles_last", lambda x: [f(x, 2, "NHWC") for f in (F.pixel_shuffle, F.pixel_unshuffle, F.channel_shuffle)], FIXED
)
case("temporal_shift", lambda x: F.temporal_shift(x, 3), floats(6, 8, 2, 2))
layer("unflatten", lambda: nn.Unflatten(1, [2, 2]), FIXED)

# Recurrent layers
for kind in (nn.SimpleRNN, nn.GRU, nn.LSTM):
    name = kind.__name__.lower()
    layer(name, partial(kind, 4, 3), STEPS)
    layer(f"{name}_deep", partial(kind, 4, 3, 2, "bidirect", time_major=True), STEPS)
layer("simplernn_relu", lambda: nn.SimpleRNN(4, 3, activation="relu"), STEPS)
case("cells", lambda x, h: [nn.LSTMCell(4, 4)(x, (h, h))[0], nn.GRUCell(4, 4)(x, h)[0]], ROWS, ROWS)
layer("cell_loop", lambda: nn.RNN(nn.GRUCell(4, 3)), STEPS)
layer("cell_loop_both_ways", lambda: nn.BiRNN(nn.LSTMCell(4, 3), nn.LSTMCell(4, 3)), STEPS)


class PaddedSequences(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(4, 3, direction="bidirect")

    def forward(self, x: Any, hidden: Any, cell: Any, lengths: Any) -> Any:
        return self.lstm(x, (hidden, cell), lengths)


layer("lstm_lengths", PaddedSequences, floats(2, 4, 4), *[floats(2, 2, 3)] * 2, given([4, 2]))

# Losses, which some models score with
CHANCES, LABELS = floats(-2, 4, low=0.1, high=0.9), ints(-2, high=4)
case("regression_losses", lambda x, y: [f(x, y) for f in (F.mse_loss, F.l1_loss, F.smooth_l1_loss)], ROWS, ROWS)
case(
    "binary_losses",
    lambda x, y: [F.binary_cross_entropy(x, y), F.binary_cross_entropy_with_logits(x, y)],
    CHANCES,
    CHANCES,
)
case("weighted_loss", lambda x, y: F.binary_cross_entropy_with_logits(x, y, pos_weight=y[0] * 3), ROWS, CHANCES)
case("kl_div", lambda x, y: [F.kl_div(x, y, how) for how in ("none", "batchmean")], ROWS, CHANCES)
case(
    "cross_entropy",
    lambda x, i: [F.cross_entropy(x, i), F.cross_entropy(x, i, ignore_index=1, reduction="none")],
    ROWS,
    LABELS,
)
case("cross_entropy_soft", lambda x, y: F.cross_entropy(x, y, soft_label=True), ROWS, CHANCES)
case("nll_loss", lambda x, i: [F.nll_loss(x, i), F.nll_loss(x, i, paddle.abs(weight(4)), 1, "none")], ROWS, LABELS)
case("label_smooth", F.label_smooth, CHANCES)
