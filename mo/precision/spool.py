"""Reads weights a few rows at a time, and keeps what is made of them on disk."""

from __future__ import annotations

import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator

import numpy as np

from mo.ir import Array, Tensor, dtypes
from mo.ir.tensor import CHUNK_BYTES, from_bytes


def row_blocks(tensor: Tensor, multiple: int = 1) -> Iterator[tuple[slice, Array]]:
    """Consecutive rows as float32, with their place. All blocks but the last have a multiple of `multiple` rows."""
    count = tensor.shape[0]
    step = max(1, CHUNK_BYTES * count // tensor.nbytes // multiple) * multiple
    whole = None if tensor.streams else tensor.array()
    for start in range(0, count, step):
        rows = slice(start, min(start + step, count))
        block = tensor.rows(rows.start, rows.stop) if whole is None else whole[rows]
        yield rows, np.ascontiguousarray(block, np.float32)


def largest(tensor: Tensor) -> float:
    """The largest magnitude, which is not finite if any element is not."""
    return float(np.max([np.abs(block).max() for _, block in row_blocks(tensor)]))


def packed(codes: Array) -> Array:
    """Each two 4-bit codes along the last axis in one byte, the first in its low half."""
    return np.asarray(codes[..., 0::2] | codes[..., 1::2] << 4)


class Spool:
    """A temporary file without a name, which lasts as long as any tensor in it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        self._end = 0
        weakref.finalize(self, self._file.close)

    def store(self, dtype: int, shape: tuple[int, ...], blocks: Iterable[Array]) -> Tensor:
        """`blocks` hold the elements in order. Those of a 4-bit type are uint8, in even numbers but for the last."""
        start = self._end
        for block in blocks:
            flat = np.ravel(block)
            if dtypes.bits(dtype) == 4:
                flat = packed(np.pad(flat, (0, flat.size % 2)))
            with self._lock:
                self._file.seek(self._end)
                self._end += self._file.write(flat.data)
        return _Spooled(self, start, dtype, shape)

    def whole(self, array: Array) -> Tensor:
        return self.store(dtypes.of(array.dtype), array.shape, [array])

    def read(self, offset: int, length: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(length)


class _Spooled(Tensor):
    __slots__ = ("_offset", "_spool")

    streams = False

    def __init__(self, spool: Spool, offset: int, dtype: int, shape: tuple[int, ...]) -> None:
        super().__init__(dtype, shape)
        self._spool, self._offset = spool, offset

    def array(self) -> Array:
        return from_bytes(self._spool.read(self._offset, self.nbytes), self.dtype, self.shape)

    def chunks(self) -> Iterator[bytes]:
        for start in range(0, self.nbytes, CHUNK_BYTES):
            yield self._spool.read(self._offset + start, min(CHUNK_BYTES, self.nbytes - start))
