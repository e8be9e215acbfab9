"""Writes a file of bytes and tensors, without holding the tensors in memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeAlias

from mo.ir import Tensor
from mo.ir.tensor import CHUNK_BYTES

Part: TypeAlias = "bytes | Tensor"  # of a file


def write_parts(path: Path, parts: Iterable[Part]) -> None:
    """Each batch is read or computed while the last is written."""
    with path.open("wb") as file, ThreadPoolExecutor(1) as helper:
        writing = helper.submit(file.flush)
        for batch in _batches(parts):
            earlier, writing = writing, helper.submit(file.writelines, batch)
            earlier.result()
        writing.result()


def _batches(parts: Iterable[Part]) -> Iterator[list[bytes | memoryview]]:
    """Small pieces go together, as handing one to the other thread takes longer than writing it."""
    batch, size = [], 0
    for part in parts:
        for piece in _data(part) if isinstance(part, Tensor) else [part]:
            batch.append(piece)
            if (size := size + len(piece)) >= CHUNK_BYTES // 2:
                yield batch
                batch, size = [], 0
    yield batch


def _data(tensor: Tensor) -> Iterator[bytes | memoryview]:
    size = 0
    for chunk in tensor.chunks():
        size += len(chunk)
        yield chunk
    if size != tensor.nbytes:
        raise AssertionError(f"{tensor} gave {size} bytes, not {tensor.nbytes}")
