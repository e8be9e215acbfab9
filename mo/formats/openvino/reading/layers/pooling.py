"""Pooling."""

from mo.formats.indexing import numbered
from mo.formats.openvino.reading.layers.convolutions import padded
from mo.formats.openvino.reading.scope import LAYERS, DType, Scope
from mo.formats.windows import (
    adaptive_pool,
    adaptive_pool_indices,
    lowest,
    max_pool,
    may_miss_input,
    pool_padded,
    reach_of,
)
from mo.ir import Value, dtypes

_ROUNDS_UP = {"floor": None, "ceil": 1, "ceil_torch": 1}


@LAYERS.of("MaxPool")
def largest(
    build: Scope,
    x: Value,
    *,
    kernel: list[int],
    rounding_type: str = "floor",
    axis: int = 0,
    index_element_type: DType = dtypes.INT64,
) -> tuple[Value, Value]:
    source, (x, window) = x, padded(build, x, kernel, lowest(x.dtype))
    window |= {"kernel_shape": kernel, "ceil_mode": _ceil_mode(build, rounding_type)}
    # Where the indices are not read, their nodes go.
    y, indices = build.node("MaxPool", [x], window, 2).outputs
    if x is not source:
        indices = build.Gather(build.flat(padded(build, numbered(build, source), kernel)[0]), indices)
    if axis:
        indices = build.Mod(indices, build.ReduceProd(build.sizes(source, axis)))
    y = build.MaxPool(x, **window) if rounding_type == "ceil_torch" else max_pool(build, x, window)
    return y, build.cast(indices, index_element_type)


def _ceil_mode(build: Scope, rounding_type: str) -> int | None:
    return None if build.layer.attributes.get("auto_pad", "").lower().startswith("same") else _ROUNDS_UP[rounding_type]


@LAYERS.of("AvgPool")
def average(build: Scope, x: Value, *, kernel: list[int], exclude_pad: bool, rounding_type: str = "floor") -> Value:
    whole, window = padded(build, x, kernel)
    window |= {"kernel_shape": kernel, "ceil_mode": _ceil_mode(build, rounding_type)}
    if window["dilations"]:
        build.prefer_opset(19)
    if not exclude_pad and window["ceil_mode"]:  # the last window counts in full, also beyond the padding
        reach, rank = reach_of(window), len(kernel)
        if rounding_type == "ceil_torch":  # no window starts behind the input
            reach[rank:] = [min(far, size - 1) for far, size in zip(reach[rank:], kernel, strict=True)]
        window |= {"pads": reach, "ceil_mode": None}
    if whole is x and (rounding_type == "ceil_torch" or not may_miss_input(window)):
        return build.AveragePool(x, count_include_pad=not exclude_pad, **window)
    y = pool_padded(build, "AveragePool", whole, window)
    if not exclude_pad:
        return y
    ones = build.fill(build.vector(1, 1, build.sizes(x, 2)), 1, x.dtype)
    shares = pool_padded(build, "AveragePool", padded(build, ones, kernel)[0], window)
    return build.Div(y, shares)


@LAYERS.of("AdaptiveAvgPool")
def adaptive_average(build: Scope, x: Value, sizes: Value) -> Value:
    return adaptive_pool(build, x, build.integers(sizes, "output size"), "avg")


@LAYERS.of("AdaptiveMaxPool")
def adaptive_largest(
    build: Scope, x: Value, sizes: Value, *, index_element_type: DType = dtypes.INT64
) -> tuple[Value, Value]:
    listed = build.integers(sizes, "output size")
    indices = build.cast(adaptive_pool_indices(build, x, listed), index_element_type)
    return adaptive_pool(build, x, listed, "max"), indices
