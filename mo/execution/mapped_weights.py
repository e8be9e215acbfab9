"""Keeps a large model's weights out of a worker's memory: pages are read as kernels need them, and soon let go."""

from __future__ import annotations

import math
import mmap
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

_INTERVAL = 0.015  # seconds, in which kernels get through a few hundred megabytes at most


class Weight(NamedTuple):
    name: str
    file: bytes
    offset: int
    dtype: str
    shape: tuple[int, ...]


class MappedWeights:
    """The maps are read-only, so unlike onnxruntime's own they do not count as memory that the process allocated."""

    def __init__(self, weights: list[Weight]) -> None:
        self._maps = {}
        for path in {weight.file for weight in weights}:
            with open(path, "rb") as file:
                self._maps[path] = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self.arrays: dict[str, Any] = {
            name: np.frombuffer(self._maps[file], dtype, math.prod(shape), offset).reshape(shape)
            for name, file, offset, dtype, shape in weights
        }

    @contextmanager
    def in_use(self) -> Iterator[None]:
        if not self._maps or not hasattr(mmap, "MADV_DONTNEED"):  # Windows trims a process's pages by itself
            yield
            return
        done = threading.Event()
        (thread := threading.Thread(target=self._let_go, args=[done])).start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _let_go(self, done: threading.Event) -> None:
        while not done.wait(_INTERVAL):
            for each in self._maps.values():
                each.madvise(mmap.MADV_DONTNEED)  # the pages stay in the system's cache while it has room
