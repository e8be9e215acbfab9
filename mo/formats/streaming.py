"""Writes a file of bytes and tensors, without holding the tensors in memory."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import TypeAlias

from mo.ir import Tensor
from mo.ir.tensor import CHUNK_BYTES

Part: TypeAlias = "bytes | Tensor"  # of a file
Piece: TypeAlias = "bytes | memoryview"

_BATCHES_AHEAD = 4


def write_parts(path: Path, parts: Iterable[Part]) -> None:
    """The next batches are read or computed while the last is written."""
    pieces = chain.from_iterable(_data(part) if isinstance(part, Tensor) else [part] for part in parts)
    with path.open("wb") as file, ThreadPoolExecutor(1) as helper:
        ahead = deque(helper.submit(_batch, pieces) for _ in range(_BATCHES_AHEAD))
        while batch := ahead.popleft().result():
            ahead.append(helper.submit(_batch, pieces))
            file.writelines(batch)


def _data(tensor: Tensor) -> Iterator[Piece]:
    size = 0
    for chunk in tensor.chunks():
        size += len(chunk)
        yield chunk
    if size != tensor.nbytes:
        raise AssertionError(f"{tensor} gave {size} bytes, not {tensor.nbytes}")


def _batch(pieces: Iterator[Piece]) -> list[Piece]:
    batch, size = [], 0
    while size < CHUNK_BYTES and (piece := next(pieces, None)) is not None:
        batch.append(piece)
        size += len(piece)
    return batch
