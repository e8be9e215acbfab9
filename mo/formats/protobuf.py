"""Protobuf without generated code: schemas from a table, and enough of its framing to step over weights."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, BinaryIO, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from mo.errors import ModelError

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5
_WORTH_SKIPPING = 4096 + 512  # bytes; more than a small tensor and its header take
_DEEPEST = 100  # protobuf's own limit


def message_classes(messages: Mapping[str, str]) -> dict[str, Any]:
    """Each message is its fields, "number type name, ...". A star marks a repeated type; enums are read as numbers."""
    file = descriptor_pb2.FileDescriptorProto(name="messages.proto")
    for message_name, fields in messages.items():
        message = file.message_type.add(name=message_name)
        for number, spelling, name in map(str.split, fields.split(",")):
            field = message.field.add(name=name, number=int(number))
            kind = spelling.removesuffix("*")
            field.label = field.LABEL_OPTIONAL if kind == spelling else field.LABEL_REPEATED
            if kind in messages:
                field.type, field.type_name = field.TYPE_MESSAGE, kind
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in messages}


class FramingError(ModelError):
    """The bytes are not a protobuf message."""


def field_header(number: int, length: int) -> bytes:
    return _varint(number << 3 | _DELIMITED) + _varint(length)


def _varint(number: int) -> bytes:
    groups = bytearray()
    while number > 0x7F:
        groups.append(number & 0x7F | 0x80)
        number >>= 7
    groups.append(number)
    return bytes(groups)


class Field(NamedTuple):
    """Where in the file its header starts, its content starts, and it ends."""

    number: int
    head: int
    body: int
    stop: int


class Stripper(ABC):
    """Reads a message without the data of its large tensors."""

    routes: Mapping[str, Mapping[int, str]]  # the fields that lead from each kind of message towards a "tensor"

    def __init__(self, file: BinaryIO) -> None:
        self.file = file

    def strip(self, kind: str) -> bytes:
        """The whole file, which holds a message of this kind."""
        return self._message(kind, 0, self.file.seek(0, 2), 0)

    @abstractmethod
    def tensor(self, start: int, end: int, large: list[Field]) -> bytes:
        """What stands for the tensor that lies between these offsets."""

    def _message(self, kind: str, start: int, end: int, depth: int) -> bytes:
        if depth > _DEEPEST:
            raise FramingError("its graphs are nested too deeply")
        fields = self._large_fields(start, end)
        if kind == "tensor":
            return self.tensor(start, end, fields)
        parts, copied = [], start
        for number, head, body, stop in fields:
            if inner := self.routes[kind].get(number):
                stripped = self._message(inner, body, stop, depth + 1)
                parts += [self.read(copied, head), field_header(number, len(stripped)), stripped]
                copied = stop
        return b"".join([*parts, self.read(copied, end)])

    def read(self, start: int, stop: int) -> bytes:
        self.file.seek(start)
        return self.file.read(stop - start)

    def _large_fields(self, position: int, end: int) -> list[Field]:
        found = []
        window, base = b"", position
        while position < end:
            if position + 20 > base + len(window):
                window, base = self.read(position, position + 4096) + bytes(20), position
                window = window if base + 4096 >= end else window[:-20]
            key, at = decode_varint(window, position - base)
            wire_type, length = key & 7, 0
            if key < 8 or wire_type not in (_VARINT, _FIXED64, _DELIMITED, _FIXED32):
                raise FramingError("it is not a protobuf message")
            if wire_type in (_VARINT, _DELIMITED):
                number, at = decode_varint(window, at)
                length = number if wire_type == _DELIMITED else 0
            else:
                length = 8 if wire_type == _FIXED64 else 4
            stop = base + at + length
            if stop > end:
                raise FramingError("it is truncated")
            if length > _WORTH_SKIPPING:
                found.append(Field(key >> 3, position, base + at, stop))
            position = stop
        return found


def decode_varint(data: bytes, at: int) -> tuple[int, int]:
    number = data[at]
    if number < 0x80:
        return number, at + 1
    number &= 0x7F
    for count in range(1, 10):
        byte = data[at + count]
        number |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return number, at + count + 1
    raise FramingError("it is not a protobuf message")
