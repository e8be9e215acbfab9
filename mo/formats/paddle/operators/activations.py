"""Activations that take parameters, and dropout."""

from mo.formats.paddle.arguments import Scalar
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.ir import Value, checked_axis, dtypes


@translates("relu6")
def relu6(build: Scope, x: Value, *, threshold: float = 6) -> Value:
    return build.Clip(x, 0, threshold)


@translates("hardtanh", legacy="brelu")
def hard_tanh(build: Scope, x: Value, *, t_min: float = 0, t_max: float = 24) -> Value:
    return build.Clip(x, t_min, t_max)


@translates("leaky_relu", alpha="negative_slope")
def leaky_relu(build: Scope, x: Value, *, alpha: float = 0.02) -> Value:
    return build.LeakyRelu(x, alpha=float(alpha))


@translates("rrelu")
def randomized_relu(build: Scope, x: Value, *, lower: float = 1 / 8, upper: float = 1 / 3) -> Value:
    return build.LeakyRelu(x, alpha=(lower + upper) / 2)


@translates("prelu", "X Alpha -> Out")
def prelu(build: Scope, x: Value, slope: Value, *, mode: str, data_format: str = "NCHW") -> Value:
    if mode != "element":
        slope = build.flat(slope)
    if mode == "channel" and not data_format.endswith("C"):
        slope = build.trailing(slope, x.rank - 2)
    return build.PRelu(x, slope)


@translates("elu")
def elu(build: Scope, x: Value, *, alpha: float = 1) -> Value:
    return build.Elu(x, alpha=float(alpha))


@translates("celu")
def celu(build: Scope, x: Value, *, alpha: float = 1) -> Value:
    return build.Celu(x, alpha=float(alpha))


@translates("selu")
def selu(build: Scope, x: Value, *, alpha: float, scale: float) -> Value:
    return build.Selu(x, alpha=float(alpha), gamma=float(scale))


@translates("gelu")
def gelu(build: Scope, x: Value, *, approximate: bool = False) -> Value:
    return build.Gelu(x, approximate="tanh" if approximate else None)


@translates("hardsigmoid", legacy="hard_sigmoid")
def hard_sigmoid(build: Scope, x: Value, *, slope: float = 0.2, offset: float = 0.5) -> Value:
    return build.HardSigmoid(x, alpha=float(slope), beta=float(offset))


@translates("hardswish", legacy="hard_swish")
def hard_swish(build: Scope, x: Value, *, threshold: float = 6, scale: float = 6, offset: float = 3) -> Value:
    if (threshold, scale, offset) == (6, 6, 3):
        return build.HardSwish(x)
    return build.Mul(x, build.Div(build.Clip(build.Add(x, offset), 0, threshold), scale))


@translates("", legacy="swish")
def swish(build: Scope, x: Value, *, beta: float = 1) -> Value:
    return build.Mul(x, build.Sigmoid(x if beta == 1 else build.Mul(x, beta)))


@translates("swiglu", "X Y -> Out", legacy="")
def swiglu(build: Scope, x: Value, y: Value | None) -> Value:
    if y is None:
        x, y = build.node("Split", [x], {"axis": -1, "num_outputs": 2}, 2).outputs
    return build.Mul(swish(build, x), y)


@translates("softplus")
def softplus(build: Scope, x: Value, *, beta: float = 1, threshold: float = 20) -> Value:
    scaled = x if beta == 1 else build.Mul(x, beta)
    smooth = build.Softplus(scaled) if beta == 1 else build.Div(build.Softplus(scaled), beta)
    # From 20 on, the two sides differ by less than float32 can tell.
    exact = threshold >= 20 and x.dtype != dtypes.DOUBLE
    return smooth if exact else build.Where(build.Greater(scaled, threshold), x, smooth)


@translates("hardshrink", legacy="hard_shrink")
def hard_shrink(build: Scope, x: Value, *, threshold: float = 0.5) -> Value:
    return build.Shrink(x, lambd=float(threshold))


@translates("softshrink", threshold="lambda")
def soft_shrink(build: Scope, x: Value, *, threshold: float = 0.5) -> Value:
    return build.Shrink(x, lambd=float(threshold), bias=float(threshold))


@translates("thresholded_relu")
def thresholded_relu(build: Scope, x: Value, *, threshold: float = 1, value: float = 0) -> Value:
    if value:
        return build.Where(build.Greater(x, threshold), x, value)
    return build.ThresholdedRelu(x, alpha=float(threshold))


@translates("softmax")
def softmax(build: Scope, x: Value, *, axis: int = -1) -> Value:
    return build.Softmax(x, axis=axis)


@translates("log_softmax")
def log_softmax(build: Scope, x: Value, *, axis: int = -1) -> Value:
    return build.LogSoftmax(x, axis=axis)


@translates("maxout")
def maxout(build: Scope, x: Value, *, groups: int, axis: int = 1) -> Value:
    axis = checked_axis(axis, x.rank)
    grouped = build.reshape(x, build.sizes(x, 0, axis), -1, groups, build.sizes(x, axis + 1))
    return build.ReduceMax(grouped, [axis + 1], keepdims=0)


@translates("dropout", "X Seed dropout_prob|p -> Out", mode="dropout_implementation")
def dropout(build: Scope, x: Value, seed: Value | None, rate: Scalar, *, mode: str = "downgrade_in_infer") -> Value:
    return x if mode == "upscale_in_train" else build.Mul(x, build.cast(build.Sub(1, rate), x.dtype))
