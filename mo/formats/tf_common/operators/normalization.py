"""Normalizations."""

from mo.formats.tf_common.scope import Scope
from mo.formats.tf_common.translation import translates
from mo.ir import Value


@translates("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
def batch_norm(
    build: Scope,
    x: Value,
    scale: Value,
    offset: Value,
    mean: Value,
    variance: Value,
    *,
    epsilon: float = 1e-4,
    is_training: bool = True,
    data_format: str = "NHWC",
) -> Value:
    """In training it goes by the batch's own statistics, which is also how Keras 2 normalizes a layer."""
    wide = build.images(build.cast(x, scale.dtype), data_format)
    if is_training:
        others = [0, *range(2, wide.rank)]
        centred = build.Sub(wide, build.ReduceMean(wide, others))
        spread = build.Sqrt(build.Add(build.ReduceMean(build.Mul(centred, centred), others), epsilon))
        scale, offset = (build.trailing(each, wide.rank - 2) for each in (scale, offset))
        y = build.Add(build.Mul(build.Div(centred, spread), scale), offset)
    else:
        y = build.BatchNormalization(wide, scale, offset, mean, variance, epsilon=epsilon)
    return build.cast(build.in_layout(y, data_format), x.dtype)


@translates("BatchNormWithGlobalNormalization")
def oldest_batch_norm(
    build: Scope,
    x: Value,
    mean: Value,
    variance: Value,
    offset: Value,
    scale: Value,
    *,
    variance_epsilon: float,
    scale_after_normalization: bool,
) -> Value:
    if not scale_after_normalization:
        scale = build.fill(build.Shape(scale), 1, scale.dtype)
    return batch_norm(build, x, scale, offset, mean, variance, epsilon=variance_epsilon, is_training=False)


@translates("LRN LOCAL_RESPONSE_NORMALIZATION")
def local_response(
    build: Scope, x: Value, *, depth_radius: int = 5, bias: float = 1.0, alpha: float = 1.0, beta: float = 0.5
) -> Value:
    size = 2 * depth_radius + 1
    return build.in_layout(build.LRN(build.images(x), size=size, bias=bias, alpha=alpha * size, beta=beta), "NHWC")


@translates("L2_NORMALIZATION")
def unit_length(build: Scope, x: Value) -> Value:
    return build.Div(x, build.Max(build.ReduceL2(x, [-1]), 1e-6))
