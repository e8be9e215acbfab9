"""Layers that only rearrange, as emitters need them around their own. Most cost no layer on constants."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from mo.formats.openvino.writing.layers import Port, Type
from mo.formats.openvino.writing.net import Net, Operand
from mo.ir import Array, Tensor, UnknownRankError, dtypes
from mo.ir.tensor import Deferred, settled


def shape(x: Port) -> tuple[int, ...]:
    if x.shape is None:
        raise UnknownRankError
    return x.shape


def _weights(x: Port) -> Tensor | None:
    """The elements of a Const, which may be stored in a smaller type."""
    convert = x.made_by("Convert")
    return (convert.inputs[0] if convert else x).layer.tensor


def elements(x: Port) -> Array | None:
    """All of a constant."""
    tensor = _weights(x)
    return None if tensor is None else tensor.array().reshape(shape(x)).astype(dtypes.to_numpy(x.dtype), copy=False)


def _with_weights(net: Net, x: Port, tensor: Tensor, sizes: tuple[int, ...]) -> Port:
    stored = x.layer.inputs[0].layer if x.layer.inputs else x.layer
    return net.convert(net.constant(tensor, shape=sizes, name=stored.name), x.dtype)


def _taken(tensor: Tensor, sizes: tuple[int, ...], indices: tuple[int, ...], axis: int) -> Tensor:
    def compute() -> Array:
        return np.take(tensor.array().reshape(sizes), np.array(indices, np.int64), axis)

    return settled(Deferred(tensor.dtype, (*sizes[:axis], len(indices), *sizes[axis + 1 :]), compute, [tensor]))


def reshape(net: Net, operand: Operand, target: Sequence[int]) -> Port:
    """A 0 keeps the size at its position, and a -1 takes what is left."""
    x = net.port(operand)
    sizes = tuple(size or (x.shape[axis] if x.shape else -1) for axis, size in enumerate(target))
    if x.shape is not None and -1 not in x.shape and 0 not in sizes:
        sizes = tuple(math.prod(x.shape) // -math.prod(sizes) if size < 0 else size for size in sizes)
        if sizes == x.shape:
            return x
        if tensor := _weights(x):
            return _with_weights(net, x, tensor, sizes)
    return net.layer("Reshape", [x, list(target)], Type(x.dtype, sizes), special_zero=True)


def unsqueeze(net: Net, operand: Operand, axis: int) -> Port:
    x = net.port(operand)
    sizes = None if x.shape is None else (*x.shape[:axis], 1, *x.shape[axis:])
    if sizes and (tensor := _weights(x)):
        return _with_weights(net, x, tensor, sizes)
    return net.layer("Unsqueeze", [x, [axis]], Type(x.dtype, sizes))


def squeeze(net: Net, x: Port, axis: int) -> Port:
    sizes = None if x.shape is None else (*x.shape[:axis], *x.shape[axis:][1:])
    return net.layer("Squeeze", [x, [axis]], Type(x.dtype, sizes))


def scalar(net: Net, operand: Operand) -> Port:
    """ONNX often takes a vector of one element for a number."""
    return reshape(net, operand, [])


def along_channels(net: Net, vector: Operand, rank: int) -> Port:
    return reshape(net, vector, [1, -1, *[1] * (rank - 2)])


def transposition(x: Port) -> tuple[Port, list[int]] | None:
    """The source and the order, if `x` is a Transpose's result."""
    layer = x.made_by("Transpose")
    order = layer and layer.inputs[1].layer.tensor
    return (layer.inputs[0], order.array().ravel().tolist()) if layer and order else None


def transpose(net: Net, operand: Operand, order: Sequence[int]) -> Port:
    x = net.port(operand)
    sizes = tuple(-1 if x.shape is None else x.shape[axis] for axis in order)
    if earlier := transposition(x):
        x, order = earlier[0], [earlier[1][axis] for axis in order]
    if list(order) == sorted(order):
        return x
    return net.layer("Transpose", [x, list(order)], Type(x.dtype, sizes))


def take(net: Net, operand: Operand, indices: Sequence[int], axis: int = 0) -> Port:
    x = net.port(operand)
    sizes = (*shape(x)[:axis], len(indices), *shape(x)[axis + 1 :])
    if sizes == x.shape and list(indices) == list(range(len(indices))):
        return x
    if tensor := _weights(x):
        return _with_weights(net, x, tensor.derived(_taken, shape(x), tuple(indices), axis), sizes)
    return net.layer("Gather", [x, list(indices), axis], Type(x.dtype, sizes), batch_dims=0)


def pad_last_axis(net: Net, x: Port, count: int) -> Port:
    """With zeros, at its end."""
    *leading, last = shape(x)
    before, after = [0] * len(shape(x)), [*[0] * len(leading), count]
    result = Type(x.dtype, (*leading, -1 if last < 0 else last + count))
    return net.layer("Pad", [x, before, after, net.constant(0, x.dtype)], result, pad_mode="constant")


def vector(net: Net, *operands: Operand) -> Port:
    """Vectors, joined."""
    parts = [net.port(operand) for operand in operands]
    if len(tensors := [tensor for part in parts if (tensor := part.layer.tensor)]) == len(parts):
        return net.constant(np.concatenate([tensor.array().ravel() for tensor in tensors]))
    lengths = [part.shape[0] if part.shape else -1 for part in parts]
    return net.layer("Concat", parts, Type(parts[0].dtype, (-1 if -1 in lengths else sum(lengths),)), axis=0)


def sizes_of(net: Net, operand: Operand, axes: Sequence[int] | None = None) -> Port:
    """The sizes on these axes, or on all, as a vector."""
    x = net.port(operand)
    known = x.shape if axes is None else tuple(shape(x)[axis] for axis in axes)
    if known is not None and -1 not in known:
        return net.constant(known, dtypes.INT64)
    whole = net.layer("ShapeOf", [x], Type(dtypes.INT64, (-1 if x.shape is None else len(x.shape),)), output_type="i64")
    return whole if axes is None else take(net, whole, axes)
