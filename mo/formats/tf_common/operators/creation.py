"""Constants, and tensors made from sizes."""

import math

import numpy as np
from onnx import TensorProto

from mo.errors import ModelError
from mo.formats.indexing import is_class
from mo.formats.tf_common.arguments import Scalar, Vector
from mo.formats.tf_common.node_defs import Repeated
from mo.formats.tf_common.scope import Complex, Held, Scope
from mo.formats.tf_common.translation import translates
from mo.ir import Tensor, Value, dtypes
from mo.ir.tensor import elementwise


@translates("Const")
def constant(build: Scope, *, value: object) -> Held:
    if isinstance(value, Repeated):
        listed = build.constant(value.values)
        if value.values.size == 1:
            return build.Expand(listed, build.vector(*value.shape))
        whole = build.Pad(listed, [0, math.prod(value.shape) - value.values.size], mode="edge")
        return build.reshape(whole, *value.shape)
    if not isinstance(value, Tensor):
        raise ModelError("its value is no tensor")
    if value.dtype == TensorProto.COMPLEX64:
        return Complex(*(build.constant(elementwise(part, value, dtype=dtypes.FLOAT)) for part in (np.real, np.imag)))
    name = build.operation.outputs[0]
    if name in build.names:  # in a function that is called twice
        return build.constant(value)
    build.names.add(name)
    return build.graph.constant(value, name=name)


@translates("Shape SHAPE VariableShape")
def shape(build: Scope, x: Held, *, out_type: int = dtypes.INT32) -> Value:
    return build.cast(build.Shape(x.real if isinstance(x, Complex) else x), out_type)


@translates("ShapeN")
def shapes(build: Scope, *tensors: Value, out_type: int = dtypes.INT32) -> list[Value]:
    return [shape(build, x, out_type=out_type) for x in tensors]


@translates("Size")
def size(build: Scope, x: Value, *, out_type: int = dtypes.INT32) -> Value:
    return build.cast(build.Size(x), out_type)


@translates("Rank RANK")
def rank(build: Scope, x: Value) -> Value:
    return build.constant(x.rank, dtypes.INT32)


@translates("BroadcastArgs BROADCAST_ARGS")
def broadcast_shapes(build: Scope, first: Value, second: Vector) -> Value:
    both = build.Expand(build.fill(build.vector(first), 0, dtypes.FLOAT), second)
    return build.cast(build.Shape(both), first.dtype)


@translates("Fill FILL")
def fill(build: Scope, sizes: Vector, value: Scalar) -> Value:
    return build.Expand(value, sizes)


@translates("ZerosLike ZEROS_LIKE")
def zeros_like(build: Scope, x: Value) -> Value:
    return build.fill(build.Shape(x), 0, x.dtype)


@translates("OnesLike")
def ones_like(build: Scope, x: Value) -> Value:
    return build.fill(build.Shape(x), 1, x.dtype)


@translates("Range RANGE")
def steps(build: Scope, start: Scalar, limit: Scalar, delta: Scalar) -> Value:
    return build.Range(start, limit, delta)


@translates("LinSpace")
def even_steps(build: Scope, start: Scalar, stop: Scalar, count: Scalar) -> Value:
    count = build.cast(count, start.dtype)
    step = build.Div(build.Sub(stop, start), build.Max(build.Sub(count, 1), 1))
    return build.Add(build.Mul(build.Range(0, count, 1), step), start)


@translates("OneHot ONE_HOT")
def one_hot(build: Scope, indices: Value, depth: Scalar, on: Scalar, off: Scalar, *, axis: int = -1) -> Value:
    """An index outside the depth, negative ones too, marks no place."""
    if indices.dtype not in dtypes.INDICES:
        indices = build.cast(indices, dtypes.INT32)
    return build.select(is_class(build, indices, depth, axis), on, off)


@translates("RandomUniform RANDOM_UNIFORM")
def uniform(build: Scope, sizes: Vector, *, dtype: int = dtypes.FLOAT) -> Value:
    return build.RandomUniformLike(build.fill(sizes, 0, dtype))


@translates("RandomStandardNormal RANDOM_STANDARD_NORMAL")
def normal(build: Scope, sizes: Vector, *, dtype: int = dtypes.FLOAT) -> Value:
    return build.RandomNormalLike(build.fill(sizes, 0, dtype))


@translates("RandomUniformInt")
def uniform_integers(build: Scope, sizes: Vector, low: Scalar, high: Scalar) -> Value:
    count = build.Sub(high, low)
    drawn = build.Mul(uniform(build, sizes, dtype=dtypes.DOUBLE), build.cast(count, dtypes.DOUBLE))
    return build.Add(build.Min(build.cast(drawn, low.dtype), build.Sub(count, 1)), low)


@translates("Multinomial MULTINOMIAL")
def sample(build: Scope, logits: Value, count: int, *, output_dtype: int = dtypes.INT64) -> Value:
    return build.Multinomial(build.cast(logits, dtypes.FLOAT), sample_size=count, dtype=output_dtype)
