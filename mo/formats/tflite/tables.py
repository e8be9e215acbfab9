"""FlatBuffers tables by slot number, which needs no generated code."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from mmap import mmap
from typing import Any

import numpy as np
from flatbuffers import number_types
from flatbuffers import table as flat

from mo.errors import ModelError
from mo.ir import Array

INT8, UINT8, INT32 = number_types.Int8Flags, number_types.Uint8Flags, number_types.Int32Flags
UINT32, UINT64, FLOAT = number_types.Uint32Flags, number_types.Uint64Flags, number_types.Float32Flags
DAMAGED = "it is truncated or damaged; copy or download it again"


@contextmanager
def _within_file() -> Iterator[None]:
    try:
        yield
    except (struct.error, TypeError) as error:  # the library's complaints about an offset
        raise ModelError(DAMAGED) from error


class Table:
    """One that the file leaves out has every default, and is false."""

    def __init__(self, data: mmap, reference: int | None) -> None:
        """`reference` is where the offset to the table lies."""
        self._data = data
        with _within_file():
            self._table = None if reference is None else flat.Table(data, flat.Table(data, 0).Indirect(reference))

    def __bool__(self) -> bool:
        return self._table is not None

    def _place(self, slot: int) -> int | None:
        offset = self._table and self._table.Offset(4 + 2 * slot)
        return self._table.Pos + offset if self._table and offset else None

    def number(self, slot: int, kind: Any = INT32, default: float = 0) -> Any:
        with _within_file():
            place = self._place(slot)
            return self._table.Get(kind, place) if self._table and place else default

    def table(self, slot: int) -> Table:
        with _within_file():
            return Table(self._data, self._place(slot))

    def span(self, slot: int, item_bytes: int = 1) -> tuple[int, int]:
        """Where a vector's items start, and how many there are."""
        with _within_file():
            if not (place := self._place(slot)) or not self._table:
                return 0, 0
            head = self._table.Indirect(place)
            start, count = head + 4, self._table.Get(UINT32, head)
        if start + count * item_bytes > len(self._data):
            raise ModelError(DAMAGED)
        return start, count

    def tables(self, slot: int) -> list[Table]:
        start, count = self.span(slot, 4)
        return [Table(self._data, start + 4 * at) for at in range(count)]

    def bytes(self, slot: int, item_bytes: int = 1) -> bytes:
        start, count = self.span(slot, item_bytes)
        return self._data[start : start + count * item_bytes]

    def array(self, slot: int, kind: str) -> Array:
        return np.frombuffer(self.bytes(slot, np.dtype(kind).itemsize), kind)

    def ints(self, slot: int) -> list[int]:
        numbers: list[int] = self.array(slot, "<i4").tolist()
        return numbers

    def text(self, slot: int) -> str:
        return self.bytes(slot).decode(errors="replace")
