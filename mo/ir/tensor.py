"""Constant tensors. Large ones stay on disk, or stay a recipe, until someone needs their values."""

from __future__ import annotations

import math
import os
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import numpy_helper

from mo.errors import ModelError
from mo.ir import dtypes

Array: TypeAlias = NDArray[Any]
_T = TypeVar("_T")

SMALL = 1024  # elements; tensors up to this size are simply held and computed in memory
_LONGEST_READ = 1 << 30  # bytes; macOS refuses a read of 2 GB
_DEEPEST_RECIPE = 40  # each level takes a few frames of the stack
CHUNK_BYTES = 1 << 19  # small enough to stay in the processor's cache between reading and writing


class DeclinedError(Exception):
    """An operator would not compute a deferred value after all."""


class Tensor(ABC):
    """An immutable constant."""

    __slots__ = ("_derived", "dtype", "shape", "size")

    work = 0  # bytes that are computed on the way to the value
    depth = 0  # recipes nested in this one
    certain = True  # computing it cannot raise DeclinedError
    streams = True  # `rows` costs only the rows asked for

    def __init__(self, dtype: int, shape: tuple[int, ...]) -> None:
        self.dtype = dtype
        self.shape = shape
        self.size = math.prod(shape)
        self._derived: dict[Hashable, Any] = {}

    @property
    def nbytes(self) -> int:
        """The size of the dense data in a file."""
        return (self.size * dtypes.bits(self.dtype) + 7) // 8

    @abstractmethod
    def array(self) -> Array:
        """The whole value, which the caller must not change."""

    def derived(self, function: Callable[..., _T], *arguments: Hashable) -> _T:
        """`function(self, *arguments)`, computed once. Rules ask the same of a constant each time they are tried."""
        if (key := (function, *arguments)) not in self._derived:
            self._derived[key] = function(self, *arguments)
        result: _T = self._derived[key]
        return result

    def rows(self, start: int, stop: int) -> Array:
        """`array()[start:stop]`."""
        return self.array()[start:stop]

    def blocks(self) -> Iterator[Array]:
        """The value in consecutive pieces along axis 0, each small where that saves memory."""
        if not self.streams or not self.shape or self.nbytes <= CHUNK_BYTES:
            yield self.array()
            return
        count = self.shape[0]
        step = max(1, CHUNK_BYTES * count // self.nbytes)
        for start in range(0, count, step):
            yield self.rows(start, min(start + step, count))

    def chunks(self) -> Iterator[bytes | memoryview]:
        """The bytes of `raw_data`, in pieces."""
        if not dtypes.is_plain(self.dtype):
            yield numpy_helper.from_array(self.array()).raw_data
            return
        for block in self.blocks():
            yield np.ascontiguousarray(block).reshape(-1).view(np.uint8).data

    def reshaped(self, shape: tuple[int, ...]) -> Tensor:
        return self if shape == self.shape else Deferred(self.dtype, shape, lambda: self.array().reshape(shape), [self])

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        """What rules have derived from it is keyed by their functions, and is not pickled."""
        slots = (name for kind in type(self).__mro__ for name in vars(kind).get("__slots__", ()))
        return None, {**{name: getattr(self, name) for name in slots}, "_derived": {}}

    def __repr__(self) -> str:
        return f"{dtypes.name(self.dtype)}{list(self.shape)}"


class ArrayTensor(Tensor):
    """A value in memory."""

    __slots__ = ("_array",)

    def __init__(self, value: ArrayLike, dtype: int | None = None) -> None:
        array = np.asarray(value, None if dtype is None else dtypes.to_numpy(dtype))
        super().__init__(dtypes.of(array.dtype), array.shape)
        self._array = array.astype(object) if array.dtype.kind in "US" else array

    @property
    def nbytes(self) -> int:
        return sum(len(str(text)) + 2 for text in self._array.flat) if self.dtype == dtypes.STRING else super().nbytes

    def array(self) -> Array:
        return self._array

    def reshaped(self, shape: tuple[int, ...]) -> Tensor:
        return ArrayTensor(self._array.reshape(shape))


class Source:
    """A file that holds weights. While it is kept open, its contents outlive being replaced under the same name."""

    # Some models have one file for each tensor. Windows cannot replace an open file, nor read one at a given offset.
    _MOST_KEPT_OPEN = 0 if os.name == "nt" else 64
    _kept: weakref.WeakSet[Source] = weakref.WeakSet()

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._descriptor: int | None = None
        self._identity = self._identify(path.stat())
        self.size = self._identity[0]
        if len(self._kept) < self._MOST_KEPT_OPEN:
            self._descriptor = os.open(path, os.O_RDONLY)
            self._kept.add(self)
            weakref.finalize(self, os.close, self._descriptor)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_descriptor": None}

    @staticmethod
    def _identify(status: os.stat_result) -> tuple[int, int, int]:
        return status.st_size, status.st_mtime_ns, status.st_ino

    def _require_unchanged(self, descriptor: int) -> None:
        if self._identify(os.fstat(descriptor)) != self._identity:
            raise ModelError(f"{self.path} changed after the model was read")

    @contextmanager
    def open(self) -> Iterator[BufferedReader]:
        """The file under its name, with a position of the caller's own."""
        try:
            file = self.path.open("rb")
        except OSError as error:
            raise ModelError(f"cannot read {self.path}: {error.strerror}") from error
        with file:
            self._require_unchanged(file.fileno())
            yield file

    def read(self, offset: int, length: int) -> NDArray[np.uint8]:
        data, done = np.empty(length, np.uint8), 0
        while done < length:
            if not (count := self._read_into(data[done:].data, offset + done)):
                raise ModelError(f"{self.path} is truncated")
            done += count
        return data

    def _read_into(self, buffer: memoryview, offset: int) -> int:
        if self._descriptor is not None:  # threads and forked processes share its position, so that is never used
            self._require_unchanged(self._descriptor)
            return os.preadv(self._descriptor, [buffer[:_LONGEST_READ]], offset)
        with self.open() as file:
            file.seek(offset)
            return file.readinto(buffer)


class FileTensor(Tensor):
    """Little-endian, row-major bytes in a file."""

    __slots__ = ("offset", "source")

    def __init__(self, source: Source, offset: int, dtype: int, shape: tuple[int, ...]) -> None:
        super().__init__(dtype, shape)
        self.source = source
        self.offset = offset

    def array(self) -> Array:
        return from_bytes(self.source.read(self.offset, self.nbytes).data, self.dtype, self.shape)

    def rows(self, start: int, stop: int) -> Array:
        return self.row_range(start, stop).array() if dtypes.is_plain(self.dtype) else super().rows(start, stop)

    def row_range(self, start: int, stop: int) -> FileTensor:
        offset = self.offset + start * (self.nbytes // max(self.shape[0], 1))
        return FileTensor(self.source, offset, self.dtype, (stop - start, *self.shape[1:]))

    def chunks(self) -> Iterator[bytes | memoryview]:
        for start in range(0, self.nbytes, CHUNK_BYTES):
            yield self.source.read(self.offset + start, min(CHUNK_BYTES, self.nbytes - start)).data

    def reshaped(self, shape: tuple[int, ...]) -> Tensor:
        return FileTensor(self.source, self.offset, self.dtype, shape)


class Deferred(Tensor):
    """A recipe over other tensors, run each time the value is needed. `by_rows(start, stop)` lets it stream."""

    __slots__ = ("_by_rows", "_compute", "certain", "depth", "streams", "work")

    def __init__(
        self,
        dtype: int,
        shape: tuple[int, ...],
        compute: Callable[[], Array],
        operands: list[Tensor],
        *,
        by_rows: Callable[[int, int], Array] | None = None,
        certain: bool = True,
    ) -> None:
        super().__init__(dtype, shape)
        for operand in operands:
            if isinstance(operand, Deferred) and operand.depth >= _DEEPEST_RECIPE:
                operand._compute_once()
        self._compute = compute
        self._by_rows = by_rows
        self.streams = by_rows is not None and all(operand.streams for operand in operands)
        self.certain = certain and all(operand.certain for operand in operands)
        self.depth = 1 + max((operand.depth for operand in operands), default=0)
        self.work = self.nbytes + sum(operand.work for operand in operands)

    def __reduce__(self) -> tuple[Any, ...]:
        """A recipe is a closure, so its outcome is pickled instead."""
        try:
            return ArrayTensor, (self.array(),)
        except DeclinedError:
            return partial(Deferred, certain=False), (self.dtype, self.shape, _decline, [])

    def _compute_once(self) -> None:
        """Puts the outcome in the recipe's place, so that further recipes can build on it."""
        try:
            held = ArrayTensor(self.array())
            self._compute, self._by_rows, self.certain, self.streams = held.array, held.rows, True, True
        except DeclinedError:
            self._compute, self._by_rows, self.streams = _decline, None, False
        self.depth = self.work = 0

    def array(self) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self._compute(), dtypes.to_numpy(self.dtype))

    def rows(self, start: int, stop: int) -> Array:
        if self._by_rows is None:
            return super().rows(start, stop)
        with np.errstate(all="ignore"):
            return np.asarray(self._by_rows(start, stop), dtypes.to_numpy(self.dtype))


def _decline() -> Array:
    raise DeclinedError


class SparseTensor(Tensor):
    """A sparse initializer, which is written back as it was read."""

    __slots__ = ("proto", "work")

    streams = False

    def __init__(self, proto: onnx.SparseTensorProto) -> None:
        super().__init__(proto.values.data_type, tuple(proto.dims))
        self.proto = proto
        self.work = self.nbytes

    def array(self) -> Array:
        values, indices = numpy_helper.to_array(self.proto.values), numpy_helper.to_array(self.proto.indices)
        dense = np.full(self.shape, "" if self.dtype == dtypes.STRING else 0, values.dtype)
        try:
            dense.flat[indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), self.shape)] = values
        except (IndexError, ValueError) as error:
            raise ModelError(f"sparse tensor {self.proto.values.name!r} has indices outside its shape") from error
        return dense


def filling(tensor: Tensor) -> Any:
    """The one number that fills a tensor, if there is one and looking is cheap. Else None."""
    if not tensor.size or not tensor.certain or tensor.dtype == dtypes.STRING:
        return None
    if tensor.size == 1:
        return tensor.array().item()
    if tensor.size > SMALL and not tensor.streams:
        return None
    first = None
    for block in tensor.blocks():
        first = block.flat[0] if first is None else first
        if not (block == first).all():
            return None
    return np.asarray(first).item()


def digest(tensor: Tensor) -> Hashable:
    if tensor.dtype == dtypes.STRING:
        return tuple(tensor.array().flat)
    from hashlib import sha256  # slow to load, and few models have weights that get this far

    hashed = sha256()
    for chunk in tensor.chunks():
        hashed.update(chunk)
    return hashed.digest()


def from_bytes(data: bytes | memoryview, dtype: int, shape: tuple[int, ...]) -> Array:
    if dtypes.is_plain(dtype):
        return np.frombuffer(data, dtypes.to_numpy(dtype)).reshape(shape)
    return numpy_helper.to_array(onnx.TensorProto(data_type=dtype, dims=shape, raw_data=bytes(data)))


def as_tensor(value: Tensor | ArrayLike, dtype: int | None = None) -> Tensor:
    return value if isinstance(value, Tensor) else ArrayTensor(value, dtype)


def elementwise(function: Callable[..., Array], *operands: Tensor | ArrayLike, dtype: int | None = None) -> Tensor:
    """`function` over broadcast operands, in the first one's type by default. A large result streams when written."""
    tensors = [as_tensor(operand) for operand in operands]
    shape = np.broadcast_shapes(*(tensor.shape for tensor in tensors))

    def by_rows(start: int, stop: int) -> Array:
        spans = [len(tensor.shape) == len(shape) and tensor.shape[0] != 1 for tensor in tensors]
        return function(*(t.rows(start, stop) if span else t.array() for t, span in zip(tensors, spans, strict=True)))

    def whole() -> Array:
        return function(*(tensor.array() for tensor in tensors))

    return settled(Deferred(dtype or tensors[0].dtype, shape, whole, tensors, by_rows=by_rows))


def concatenate(parts: list[Tensor], axis: int) -> Tensor:
    first = parts[0].shape
    axis %= len(first)
    shape = (*first[:axis], sum(part.shape[axis] for part in parts), *first[axis + 1 :])

    def by_rows(start: int, stop: int) -> Array:
        if axis:
            return np.concatenate([part.rows(start, stop) for part in parts], axis)
        pieces = []
        for part in parts:
            count = part.shape[0]
            if start < count and stop > 0:
                pieces.append(part.rows(max(start, 0), min(stop, count)))
            start, stop = start - count, stop - count
        return np.concatenate(pieces)

    def whole() -> Array:
        return np.concatenate([part.array() for part in parts], axis)

    return settled(Deferred(parts[0].dtype, shape, whole, parts, by_rows=by_rows))


def transposed(tensor: Tensor, perm: tuple[int, ...]) -> Tensor:
    shape = tuple(tensor.shape[axis] for axis in perm)
    moved = [axis for axis in perm if tensor.shape[axis] != 1]
    if moved == sorted(moved):
        return tensor.reshaped(shape)
    return settled(Deferred(tensor.dtype, shape, lambda: tensor.array().transpose(perm), [tensor]))


def settled(tensor: Tensor) -> Tensor:
    """A small tensor in memory, where it is cheapest to keep; a large one as it is."""
    if tensor.size <= SMALL and tensor.certain and not isinstance(tensor, ArrayTensor):
        return ArrayTensor(tensor.array())
    return tensor
