"""The values of variables, from the checkpoint in a SavedModel. Its index is a LevelDB table."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from mo.errors import ModelError
from mo.formats.protobuf import decode_varint
from mo.formats.tensorflow.proto import MESSAGES
from mo.formats.tf_common.node_defs import element_type, fixed_shape, parse
from mo.ir import Array, Tensor, dtypes
from mo.ir.tensor import Deferred, FileTensor, Source, settled

_FOOTER_BYTES = 48
_MAGIC = bytes.fromhex("57fb808b247547db")
_ALL = -1  # the length of a part that spans its axis
_Box: TypeAlias = tuple[tuple[int, int], ...]  # a start and a length for each axis


def _varints(data: bytes, at: int, count: int) -> tuple[list[int], int]:
    numbers = []
    for _ in range(count):
        number, at = decode_varint(data, at)
        numbers.append(number)
    return numbers, at


def _block_entries(table: bytes, offset: int, size: int) -> Iterator[tuple[bytes, bytes]]:
    """Each key says how much of the one before it repeats. The block ends in offsets for searching."""
    if table[offset + size]:
        raise ModelError("it is compressed")
    block, at, key = table[offset : offset + size], 0, b""
    end = size - 4 - 4 * int.from_bytes(block[-4:], "little")
    while at < end:
        (shared, fresh, length), at = _varints(block, at, 3)
        key, value = key[:shared] + block[at : at + fresh], block[at + fresh : at + fresh + length]
        at += fresh + length
        yield key, value


def _entries(table: bytes) -> dict[bytes, bytes]:
    if not table.endswith(_MAGIC):
        raise ModelError("it is truncated; copy or download it again")
    try:
        (_, _, *index), _ = _varints(table[-_FOOTER_BYTES:], 0, 4)
        places = [_varints(handle, 0, 2)[0] for _, handle in _block_entries(table, *index)]
        return {key: value for place in places for key, value in _block_entries(table, *place)}
    except IndexError as error:
        raise ModelError("it is damaged") from error


def _in_order(number: int) -> bytes:
    """A code that sorts as the numbers do: as many 1 bits as it has bytes, then the number."""
    length = number.bit_length() // 7 + 1
    return ((((1 << length) - 1) << 7 * length) + number).to_bytes(length, "big")


def _part_key(name: bytes, box: _Box) -> bytes:
    return b"\0" + name + b"\0\1\1" + bytes([len(box)]) + b"".join(_in_order(n) for extent in box for n in extent)


def _slices(box: _Box) -> tuple[slice, ...]:
    return tuple(slice(None) if length == _ALL else slice(start, start + length) for start, length in box)


def _sizes(box: _Box, shape: tuple[int, ...]) -> tuple[int, ...]:
    if len(box) != len(shape) or any(start < 0 or length < _ALL for start, length in box):
        raise ModelError("a part of it does not fit its shape")
    return tuple(len(range(size)[part]) for size, part in zip(shape, _slices(box), strict=True))


class Checkpoint:
    def __init__(self, prefix: Path) -> None:
        self._prefix = prefix
        self._sources: dict[Path, Source] = {}
        self._index = _existing(prefix.with_suffix(".index"))
        try:
            self._entries = _entries(self._index.read_bytes())
            self._header = parse(MESSAGES["CheckpointHeader"], self._entries.get(b"", b""))
        except ModelError as error:
            raise ModelError(f"the index of its variables, {self._index}: {error}") from error
        if self._header.is_big_endian:
            raise ModelError("its variables were written on a big-endian machine")

    @property
    def files(self) -> list[Path]:
        """Those that were read from."""
        return [self._index, *self._sources]

    def tensor(self, key: str, part: str) -> Tensor:
        """`part` is empty, or the whole shape and then start,length for each axis: `4 3 2,2:-`."""
        try:
            whole = self._whole(key.encode())
            if not part:
                return settled(whole)
            extents = [(0, _ALL) if each == "-" else each.partition(",")[::2] for each in part.split()[-1].split(":")]
            box = tuple((int(start), int(length)) for start, length in extents)
            return settled(
                Deferred(whole.dtype, _sizes(box, whole.shape), lambda: whole.array()[_slices(box)], [whole])
            )
        except (ModelError, ValueError, IndexError, OverflowError) as error:
            raise ModelError(f"the variable {key!r}: {error}") from error

    def _entry(self, key: bytes) -> Any:
        if key not in self._entries:
            raise ModelError(f"it is not in {self._index}")
        return parse(MESSAGES["CheckpointEntry"], self._entries[key])

    def _whole(self, key: bytes) -> Tensor:
        entry = self._entry(key)
        dtype, shape = element_type(entry.type), fixed_shape(entry.shape)
        if not entry.parts:
            return self._stored(entry, dtype, shape)
        boxes = [tuple((e.start, e.length if e.HasField("length") else _ALL) for e in p.extents) for p in entry.parts]
        parts = [self._stored(self._entry(_part_key(key, box)), dtype, _sizes(box, shape)) for box in boxes]
        if sum(part.size for part in parts) != math.prod(shape):
            raise ModelError("its parts do not make up its shape")

        def joined() -> Array:
            whole = np.zeros(shape, dtypes.to_numpy(dtype))
            for box, part in zip(boxes, parts, strict=True):
                whole[_slices(box)] = part.array()
            return whole

        return Deferred(dtype, shape, joined, parts)

    def _stored(self, entry: Any, dtype: int, shape: tuple[int, ...]) -> Tensor:
        path = self._prefix.with_suffix(f".data-{entry.shard:05}-of-{self._header.shards:05}")
        if path not in self._sources:
            self._sources[path] = Source(_existing(path))
        tensor = FileTensor(self._sources[path], entry.offset, dtype, shape)
        if dtype == dtypes.STRING or entry.size != tensor.nbytes or entry.offset < 0:
            raise ModelError(f"{entry.size} bytes do not make a tensor of numbers of the shape {list(shape)}")
        if entry.offset + entry.size > tensor.source.size:
            raise ModelError(f"{path} is truncated; copy or download it again")
        return tensor


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise ModelError(f"the variables file {path} is missing; copy the SavedModel's whole folder")
    return path
