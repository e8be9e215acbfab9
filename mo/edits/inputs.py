"""Edits to one input: its declared shape, or a value in its place."""

from __future__ import annotations

import math
from collections.abc import Container, Sequence

import numpy as np
import onnx

from mo.errors import UsageError
from mo.flags.request import InputSpec
from mo.flags.syntax import shape_text
from mo.ir import Array, Graph, Input, dtypes
from mo.ir.type_protos import DeclaredDim

_MOST_FILLED = 1 << 24  # elements that one frozen number may stand for


def unused_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_2"
    return name


def redeclared(declared: onnx.ValueInfoProto, dtype: int, dims: Sequence[DeclaredDim] | None) -> onnx.ValueInfoProto:
    copy = onnx.ValueInfoProto()
    copy.CopyFrom(declared)
    copy.type.CopyFrom(onnx.helper.make_tensor_type_proto(dtype, dims))
    return copy


def declare(entry: Input, dims: Sequence[DeclaredDim] | None, dtype: int | None = None) -> None:
    """A default value goes once it no longer fits."""
    dtype = dtype or entry.dtype
    if (default := entry.default) is not None and not (dtype == default.dtype and _fits(default.shape, dims)):
        entry.default = None
    entry.declared = redeclared(entry.declared, dtype, dims)


def _fits(shape: Sequence[int], dims: Sequence[DeclaredDim] | None) -> bool:
    if dims is None or len(shape) != len(dims):
        return dims is None
    return all(size == dim or not isinstance(dim, int) for size, dim in zip(shape, dims, strict=True))


def wanted_dims(entry: Input, shape: list[DeclaredDim]) -> list[DeclaredDim]:
    """The shape that was asked for. A `?` keeps the name that the dimension had."""
    old = entry.shape
    if old is None:
        return list(shape)
    if len(old) != len(shape):
        raise UsageError(
            f"{entry.name!r} has rank {len(old)}, as in {shape_text(old)}, "
            f"but {shape_text(shape)} has rank {len(shape)}"
        )
    return [was if dim is None and isinstance(was, str) else dim for was, dim in zip(old, shape, strict=True)]


def freeze(graph: Graph, entry: Input, spec: InputSpec, value: Array) -> Array:
    """Put a constant in the input's place, and return it."""
    name = entry.name
    dims = entry.shape if spec.shape is None else wanted_dims(entry, spec.shape)
    array = _shaped(_converted(_converted(value, spec.dtype or entry.dtype, name), entry.dtype, name), dims)
    if array is None:
        raise UsageError(f"{name!r} has the shape {shape_text(dims)}, which {value.size} values do not fill")
    graph.replace(entry.value, graph.constant(array, name=name))
    graph.inputs = [other for other in graph.inputs if other is not entry]
    return array


def _converted(value: Array, dtype: int, name: str) -> Array:
    if dtype not in dtypes.FLOATS | dtypes.INTEGERS | {dtypes.BOOL}:
        raise UsageError(f"{name!r} holds {dtypes.name(dtype)}, and only numbers and truth values can be frozen")
    with np.errstate(all="ignore"):
        result = value.astype(dtypes.to_numpy(dtype))
        kept = np.isfinite(result) == np.isfinite(value) if dtype in dtypes.FLOATS else result == value
    if not kept.all():
        raise UsageError(f"{name!r} is {dtypes.name(dtype)}, which cannot hold {value[~kept].flat[0]}")
    return result


def _shaped(value: Array, dims: list[DeclaredDim] | None) -> Array | None:
    """One number fills a fixed shape, and a flat list takes any shape that its length decides."""
    if _fits(value.shape, dims) or dims is None:
        return value
    fixed = math.prod(dim for dim in dims if isinstance(dim, int))
    shape = [dim if isinstance(dim, int) else -1 for dim in dims]
    if value.ndim > 1 or shape.count(-1) > 1:
        return None
    if -1 in shape:
        return value.reshape(shape) if fixed and value.size % fixed == 0 else None
    if value.size == fixed:
        return value.reshape(shape)
    return np.full(shape, value) if value.ndim == 0 and fixed <= _MOST_FILLED else None
