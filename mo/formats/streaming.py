"""Writes a file of bytes and tensors, without holding the tensors in memory."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from mo.ir import Tensor

Part: TypeAlias = "bytes | Tensor"  # of a file


def write_parts(path: Path, parts: Iterable[Part]) -> None:
    with path.open("wb") as file:
        for part in parts:
            if not isinstance(part, Tensor):
                file.write(part)
            elif (size := sum(map(file.write, part.chunks()))) != part.nbytes:
                raise AssertionError(f"{part} gave {size} bytes, not {part.nbytes}")
