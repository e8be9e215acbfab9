"""Normalization layers."""

from mo.errors import ModelError
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.ir import Value, checked_axis


def _affine(build: Scope, x: Value, shape: Value, scale: Value | None, bias: Value | None) -> tuple[Value, Value]:
    """The scale and bias in this shape, neutral where the layer has none."""
    scale, bias = (
        build.Reshape(build.cast(given, x.dtype), shape) if given else build.fill(shape, neutral, x.dtype)
        for given, neutral in ((scale, 1), (bias, 0))
    )
    return scale, bias


@translates("batch_norm sync_batch_norm", "X Mean Variance Scale Bias -> Y", layout="data_format|data_layout")
def batch_norm(
    build: Scope,
    x: Value,
    mean: Value,
    variance: Value,
    scale: Value | None,
    bias: Value | None,
    *,
    epsilon: float = 1e-5,
    layout: str = "NCHW",
    trainable_statistics: bool = False,
    use_global_stats: bool = False,
) -> Value:
    x = build.channels_first(x, layout)
    if not (scale and bias):
        scale, bias = _affine(build, mean, build.Shape(mean), scale, bias)
    if trainable_statistics and not use_global_stats:  # such a layer measures the batch even at inference
        axes = [0, *range(2, x.rank)]
        mean = build.ReduceMean(x, axes)
        centered = build.Sub(x, mean)
        mean, variance = build.flat(mean), build.ReduceMean(build.Mul(centered, centered), axes, keepdims=0)
    y = build.BatchNormalization(x, scale, bias, mean, variance, epsilon=float(epsilon))
    return build.in_layout(y, layout)


@translates("affine_channel", "X Scale Bias -> Out")
def affine_channel(build: Scope, x: Value, scale: Value, bias: Value, *, data_layout: str = "NCHW") -> Value:
    spatial = 0 if data_layout.endswith("C") else x.rank - 2
    return build.Add(build.Mul(x, build.trailing(scale, spatial)), build.trailing(bias, spatial))


@translates("layer_norm", "X Scale Bias -> Y")
def layer_norm(
    build: Scope, x: Value, scale: Value | None, bias: Value | None, *, epsilon: float = 1e-5, begin_norm_axis: int = 1
) -> Value:
    axis = checked_axis(begin_norm_axis, x.rank) - x.rank
    if not (scale and bias and axis == -1 and scale.dtype == x.dtype):
        scale, bias = _affine(build, x, build.sizes(x, axis), scale, bias)
    return build.LayerNormalization(x, scale, bias, axis=axis, epsilon=float(epsilon))


@translates("instance_norm", "X Scale Bias -> Y")
def instance_norm(build: Scope, x: Value, scale: Value | None, bias: Value | None, *, epsilon: float = 1e-5) -> Value:
    if not (scale and bias):
        scale, bias = _affine(build, x, build.sizes(x, 1, 2), scale, bias)
    return build.InstanceNormalization(x, scale, bias, epsilon=float(epsilon))


@translates("group_norm", "X Scale Bias -> Y", layout="data_format|data_layout")
def group_norm(
    build: Scope,
    x: Value,
    scale: Value | None,
    bias: Value | None,
    *,
    groups: int,
    epsilon: float = 1e-5,
    layout: str = "NCHW",
) -> Value:
    x = build.channels_first(x, layout)
    if not (scale and bias):
        scale, bias = _affine(build, x, build.sizes(x, 1, 2), scale, bias)
    return build.in_layout(build.GroupNormalization(x, scale, bias, num_groups=groups, epsilon=float(epsilon)), layout)


@translates("", legacy="norm")
def l2_normalize(build: Scope, x: Value, *, axis: int, epsilon: float = 1e-10) -> Value:
    return build.Div(x, build.Sqrt(build.Add(build.ReduceSumSquare(x, [axis]), epsilon)))


@translates("spectral_norm", "Weight U V -> Out")
def spectral_norm(
    build: Scope, weight: Value, u: Value, v: Value, *, dim: int = 0, power_iters: int = 1, eps: float = 1e-12
) -> Value:
    def unit(vector: Value) -> Value:
        return build.Div(vector, build.Add(build.ReduceL2(vector), eps))

    if power_iters > 1000:
        raise ModelError(f"{power_iters} power iterations are too many to unroll")
    matrix = build.Flatten(build.move_axis(weight, dim, 0), axis=1)
    for _ in range(power_iters):
        v = unit(build.MatMul(u, matrix))
        u = unit(build.MatMul(matrix, v))
    return build.Div(weight, build.MatMul(u, build.MatMul(matrix, v)))
