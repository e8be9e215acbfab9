"""Operators that make a tensor from numbers or from another's shape."""

import math

import numpy as np

from mo.errors import ModelError
from mo.formats.indexing import is_class
from mo.formats.paddle.arguments import DType, Scalar, Vector
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.ir import SMALL, Array, Value, dtypes

SHAPE = "ShapeTensor|ShapeTensorList|shape"


@translates("full", "-> Out", legacy="")
def constant(build: Scope, *, shape: list[int], value: float, dtype: DType) -> Value:
    if 0 <= math.prod(shape) <= SMALL:
        return build.constant(np.full(shape, _converted(value, dtype)))
    return build.ConstantOfShape(shape, value=_converted([value], dtype))


@translates("full_with_tensor", f"ValueTensor|str_value|value {SHAPE} -> Out", legacy="fill_constant")
def filled(build: Scope, value: Scalar, shape: Vector, *, dtype: DType) -> Value:
    if value.graph is not None:
        return build.Expand(build.cast(value, dtype), shape)
    if shape.graph is None and (sizes := shape.ints) is not None:
        return constant(build, shape=sizes, value=value.scalar, dtype=dtype)
    return build.ConstantOfShape(shape, value=_converted([value.scalar], dtype))


@translates("full_like", "X value -> Out", legacy="fill_any_like")
def filled_like(build: Scope, x: Value, value: Scalar) -> Value:
    return filled(build, value, build.Shape(x), dtype=build.declared().dtype)


@translates("", legacy="fill_zeros_like")
@translates("empty_like", legacy="")
def zeros_like(build: Scope, x: Value) -> Value:
    return build.fill(build.Shape(x), 0, build.declared().dtype)


@translates("full_batch_size_like", "Input -> Out", legacy="fill_constant_batch_size_like", value="str_value")
def filled_for_batch(
    build: Scope,
    x: Value,
    *,
    shape: list[int],
    value: Scalar,
    dtype: DType,
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
) -> Value:
    sizes = build.vector(*shape[:output_dim_idx], build.size(x, input_dim_idx), *shape[output_dim_idx + 1 :])
    return filled(build, value, sizes, dtype=dtype)


@translates("empty", f"{SHAPE} -> Out")
def empty(build: Scope, shape: Vector, *, dtype: DType) -> Value:
    return build.fill(shape, 0, dtype)


@translates("full_int_array", "-> Out", legacy="")
def integers(build: Scope, *, value: list[int], dtype: DType) -> Value:
    return build.constant(value, dtype)


@translates("assign_value", "-> Out")
def listed(build: Scope, *, shape: list[int], dtype: DType) -> Value:
    return build.constant(_converted(listed_numbers(build), dtype).reshape(shape))


def listed_numbers(build: Scope) -> list[float]:
    """The operation's literal numbers, which old files keep in one attribute for each type."""
    lists = [
        held for name, held in build.operation.attributes.items() if name.endswith("values") and isinstance(held, list)
    ]
    numbers = max(lists, key=len, default=[])
    if not all(isinstance(number, int | float) for number in numbers):
        raise ModelError("its values must be numbers")
    return numbers


def _converted(numbers: float | list[float], dtype: int) -> Array:
    array = np.asarray(numbers)
    if dtype in dtypes.INTEGERS and array.dtype.kind == "f":  # PIR stores integers as floats, rounding the largest up
        least, most = dtypes.integer_range(dtype)
        array = np.reshape([int(min(max(number, least), most)) for number in array.ravel().tolist()], array.shape)
    with np.errstate(over="ignore"):
        return array.astype(dtypes.to_numpy(dtype))


@translates("assign_out", "X -> Out", legacy="")
def copy(build: Scope, x: Value) -> Value:
    return x


@translates("arange", "Start End Step -> Out", legacy="range")
def arange(build: Scope, start: Value, end: Value, step: Value) -> Value:
    dtype = build.declared().dtype
    if dtype not in dtypes.FLOATS:
        return build.Range(*(build.scalar(build.cast(bound, dtype)) for bound in (start, end, step)))
    # Range would count the elements in doubles, where Paddle rounds as the result's type does.
    precision = dtypes.DOUBLE if dtype == dtypes.DOUBLE else dtypes.FLOAT
    start, end, step = (build.scalar(build.cast(bound, precision)) for bound in (start, end, step))
    count = build.Ceil(build.Div(build.Sub(end, start), step))
    return build.cast(build.Add(build.Mul(build.Range(0, count, 1), step), start), dtype)


@translates("linspace", "Start Stop Num -> Out")
def linspace(build: Scope, start: Scalar, stop: Scalar, count: Scalar, *, dtype: DType) -> Value:
    start, stop = (build.cast(build.cast(bound, dtype), dtypes.DOUBLE) for bound in (start, stop))
    count = build.cast(count, dtypes.DOUBLE)
    steps = build.Mul(build.Range(0, count, 1), build.Sub(stop, start))
    return build.cast(build.Add(build.Div(steps, build.Max(build.Sub(count, 1), 1)), start), dtype)


@translates("eye", "num_rows num_columns -> Out")
def eye(build: Scope, rows: Scalar, columns: Scalar, *, dtype: DType) -> Value:
    down, across = (
        build.Range(0, build.cast(n, dtypes.INT64), 1) for n in (rows, rows if columns.scalar == -1 else columns)
    )
    return build.cast(build.Equal(build.trailing(down, 1), across), dtype)


@translates("meshgrid")
def meshgrid(build: Scope, axes: list[Value]) -> list[Value]:
    axes = [build.flat(each) for each in axes]
    shape = build.vector(*map(build.Shape, axes))
    return [build.Expand(build.trailing(each, len(axes) - 1 - at), shape) for at, each in enumerate(axes)]


@translates("one_hot", "X depth_tensor|depth -> Out", legacy="one_hot_v2")
def one_hot(build: Scope, x: Value, depth: Scalar) -> Value:
    return build.cast(is_class(build, x, depth), build.declared().dtype)


@translates("sequence_mask", "X MaxLenTensor|maxlen -> Y")
def sequence_mask(build: Scope, lengths: Value, longest: Scalar, *, out_dtype: DType) -> Value:
    if longest.scalar is not None and longest.scalar < 0:
        longest = build.ReduceMax(lengths, keepdims=0)
    steps = build.Range(0, build.cast(longest, lengths.dtype), 1)
    return build.cast(build.Less(steps, build.trailing(lengths, 1)), out_dtype)


@translates("shape shape64", "Input -> Out", legacy="shape")
def shape_of(build: Scope, x: Value) -> Value:
    return build.cast(build.Shape(x), dtypes.INT64 if build.operation.type == "shape64" else dtypes.INT32)


@translates("numel", "Input -> Out", legacy="size")
def element_count(build: Scope, x: Value) -> Value:
    return build.Size(x)


@translates("is_empty")
def is_empty(build: Scope, x: Value) -> Value:
    return build.Equal(build.Size(x), 0)


@translates("logspace", "Start Stop Num Base -> Out")
def logspace(build: Scope, start: Scalar, stop: Scalar, count: Scalar, base: Scalar, *, dtype: DType) -> Value:
    exponents = linspace(build, start, stop, count, dtype=dtypes.DOUBLE)
    return build.cast(build.Pow(build.cast(base, dtypes.DOUBLE), exponents), dtype)
