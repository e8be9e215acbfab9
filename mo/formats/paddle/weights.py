"""Finds each weight in a .pdiparams file, without reading the numbers."""

import math
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from mo.errors import ModelError
from mo.formats.paddle import proto
from mo.formats.paddle.legacy import read_declared
from mo.formats.paddle.program import Declared
from mo.ir import dtypes

# Version, count of LoD levels, version again, length of the description.
_HEADER = struct.Struct("<IQII")
_LONGEST_DESCRIPTION = 1024


def locate_weights(path: Path, weights: Mapping[str, Declared]) -> dict[str, int]:
    """The offset of each weight's first element. Records are nameless, but sorted by name."""
    if not weights:
        return {}
    if not path.is_file():
        raise ModelError(f"the weights file {path} is missing")
    size, offsets = path.stat().st_size, {}
    with path.open("rb") as file:
        for name, declared in sorted(weights.items()):
            try:
                offsets[name] = _skip_record(file, declared, size)
            except EOFError:
                raise ModelError(f"the weights file {path} is cut short at {name}") from None
            except ModelError as error:
                raise ModelError(f"{path} does not match the model at {name}: {error}") from error
        if extra := size - file.tell():
            raise ModelError(f"{path} does not match the model: {extra} bytes are left over")
    return offsets


def _skip_record(file: BinaryIO, declared: Declared, file_size: int) -> int:
    *zeros, length = _HEADER.unpack(_read(file, _HEADER.size))
    if any(zeros) or length > _LONGEST_DESCRIPTION:
        raise ModelError("no tensor starts here")
    stored = read_declared(proto.parse("Tensor", _read(file, length)))
    if stored != declared or any(size < 0 for size in stored.shape):
        raise ModelError(f"it holds {stored}, and the model needs {declared}")
    offset = file.tell()
    end = offset + math.prod(stored.shape) * dtypes.bits(stored.dtype) // 8
    if end > file_size:
        raise EOFError
    file.seek(end)
    return offset


def _read(file: BinaryIO, count: int) -> bytes:
    if len(data := file.read(count)) < count:
        raise EOFError
    return data
