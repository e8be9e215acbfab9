"""Activations that have parameters, normalizations, and attention."""

import math
from collections.abc import Sequence

from mo.errors import ModelError
from mo.formats.openvino.reading.scope import LAYERS, Scope
from mo.ir import Value, dtypes
from mo.symbolic import surely_different


@LAYERS.of("Elu")
def elu(build: Scope, x: Value, *, alpha: float) -> Value:
    return build.Elu(x, alpha=alpha)


@LAYERS.of("Selu")
def selu(build: Scope, x: Value, alpha: Value, gain: Value) -> Value:
    return build.Selu(x, alpha=_number(build, alpha), gamma=_number(build, gain))


@LAYERS.of("HardSigmoid")
def hard_sigmoid(build: Scope, x: Value, alpha: Value, beta: Value) -> Value:
    return build.HardSigmoid(x, alpha=_number(build, alpha), beta=_number(build, beta))


def _number(build: Scope, operand: Value) -> float:
    [number] = build.numbers(operand, "factor")
    return float(number)


@LAYERS.of("Swish")
def swish(build: Scope, x: Value, beta: Value | None = None) -> Value:
    return build.Mul(x, build.Sigmoid(build.Mul(x, beta) if beta else x))


@LAYERS.of("Gelu")
def gelu(build: Scope, x: Value, *, approximation_mode: str = "erf") -> Value:
    return build.Gelu(x, approximate={"erf": None, "tanh": "tanh"}[approximation_mode])


@LAYERS.of("PReLU")
def prelu(build: Scope, x: Value, slope: Value) -> Value:
    by_channel = slope.rank == 1 and x.rank > 1 and not surely_different(slope.shape[0], x.shape[1])
    return build.PRelu(x, build.trailing(slope, x.rank - 2) if by_channel else slope)


@LAYERS.of("SoftMax")
def softmax(build: Scope, x: Value, *, axis: int = 1) -> Value:
    return build.Softmax(x, axis=axis)


@LAYERS.of("LogSoftmax")
def log_softmax(build: Scope, x: Value, *, axis: int = 1) -> Value:
    return build.LogSoftmax(x, axis=axis)


@LAYERS.of("MVN")
def standardize(
    build: Scope,
    x: Value,
    axes: Value | None = None,
    *,
    eps: float,
    normalize_variance: bool = True,
    eps_mode: str = "inside_sqrt",
    across_channels: bool = False,
    reduction_axes: Sequence[int] = (),
) -> Value:
    chosen = build.axes(axes, x.rank) if axes else list(reduction_axes or range(1 if across_channels else 2, x.rank))
    centered = build.Sub(x, build.ReduceMean(x, chosen) if chosen else x)
    if not normalize_variance or not chosen:
        return centered
    variance = build.ReduceMean(build.Pow(centered, build.constant(2, x.dtype)), chosen)
    if {"inside_sqrt": True, "outside_sqrt": False}[eps_mode]:
        return build.Div(centered, build.Sqrt(build.Add(variance, eps)))
    return build.Div(centered, build.Add(build.Sqrt(variance), eps))


@LAYERS.of("NormalizeL2")
def normalize(build: Scope, x: Value, axes: Value, *, eps: float, eps_mode: str) -> Value:
    if not (chosen := build.axes(axes, x.rank)):
        return build.Abs(build.Sign(x))
    return build.Div(
        x, build.Sqrt({"add": build.Add, "max": build.Max}[eps_mode](build.ReduceSumSquare(x, chosen), eps))
    )


@LAYERS.of("GRN")
def normalize_channels(build: Scope, x: Value, *, bias: float) -> Value:
    return normalize(build, x, build.vector(1), eps=bias, eps_mode="add")


@LAYERS.of("LRN")
def local_response(build: Scope, x: Value, axes: Value, *, alpha: float, beta: float, bias: float, size: int) -> Value:
    chosen = sorted(build.axes(axes, x.rank))
    if chosen == [1]:
        return build.LRN(x, alpha=alpha, beta=beta, bias=bias, size=size)
    if chosen != list(range(2, x.rank)) or not size % 2:
        raise ModelError("it must work across channels, or on a centered window within each")
    window = {"kernel_shape": [size] * len(chosen), "pads": [size // 2] * 2 * len(chosen)}
    mean = build.AveragePool(build.Mul(x, x), count_include_pad=1, **window)
    return build.Div(x, build.Pow(build.Add(build.Mul(mean, alpha), bias), build.constant(beta, x.dtype)))


@LAYERS.of("BatchNormInference")
def batch_norm(
    build: Scope, x: Value, scale: Value, bias: Value, mean: Value, variance: Value, *, epsilon: float
) -> Value:
    if x.rank == 1:  # before opset 5 the data comes third
        x, scale, bias = bias, x, scale
    return build.BatchNormalization(x, scale, bias, mean, variance, epsilon=epsilon)


@LAYERS.of("GroupNormalization")
def group_norm(build: Scope, x: Value, scale: Value, bias: Value, *, num_groups: int, epsilon: float) -> Value:
    return build.GroupNormalization(x, scale, bias, num_groups=num_groups, epsilon=epsilon)


@LAYERS.of("ScaledDotProductAttention")
def attention(
    build: Scope,
    query: Value,
    key: Value,
    value: Value,
    mask: Value | None = None,
    scale: Value | None = None,
    *,
    causal: bool = False,
) -> Value:
    scale = scale or build.Reciprocal(build.Sqrt(build.cast(build.size(query, -1), query.dtype)))
    scores = build.Mul(build.MatMul(query, build.move_axis(key, -1, -2)), build.scalar(scale))
    if causal:
        mask = build.LessOrEqual(build.positions(key, -2), build.trailing(build.positions(query, -2), 1))
    if mask and mask.dtype == dtypes.BOOL:
        scores = build.Where(mask, scores, -math.inf)
    elif mask:
        scores = build.Add(scores, mask)
    return build.MatMul(build.Softmax(scores, axis=-1), value)
