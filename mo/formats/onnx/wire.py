"""Protobuf's framing, which is enough to step over a model's weights without reading them."""

from __future__ import annotations

from typing import BinaryIO

import onnx

from mo.errors import ModelError
from mo.ir import dtypes

GRAPH_FIELD = onnx.ModelProto.GRAPH_FIELD_NUMBER
INITIALIZER_FIELD = onnx.GraphProto.INITIALIZER_FIELD_NUMBER
RAW_DATA_FIELD = onnx.TensorProto.RAW_DATA_FIELD_NUMBER

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5
_WORTH_SKIPPING = 4096 + 512  # bytes; more than a small tensor and its header take
_DEEPEST = 100  # protobuf's own limit

# The fields that lead from each message towards tensors.
_ROUTES: dict[str, dict[int, str]] = {
    "model": {GRAPH_FIELD: "graph"},
    "graph": {onnx.GraphProto.NODE_FIELD_NUMBER: "node", INITIALIZER_FIELD: "tensor"},
    "node": {onnx.NodeProto.ATTRIBUTE_FIELD_NUMBER: "attribute"},
    "attribute": {onnx.AttributeProto.T_FIELD_NUMBER: "tensor", onnx.AttributeProto.G_FIELD_NUMBER: "graph"},
}
# Packed floats and doubles have the same bytes as raw data.
_DATA_FIELDS = {
    RAW_DATA_FIELD: None,
    onnx.TensorProto.FLOAT_DATA_FIELD_NUMBER: dtypes.FLOAT,
    onnx.TensorProto.DOUBLE_DATA_FIELD_NUMBER: dtypes.DOUBLE,
}


class FramingError(ModelError):
    """The bytes are not a protobuf message."""


class TruncatedError(FramingError):
    """A field runs past the end of what holds it."""


def field_header(number: int, length: int) -> bytes:
    return _varint(number << 3 | _DELIMITED) + _varint(length)


def _varint(number: int) -> bytes:
    groups = bytearray()
    while number > 0x7F:
        groups.append(number & 0x7F | 0x80)
        number >>= 7
    groups.append(number)
    return bytes(groups)


def point_to(tensor: onnx.TensorProto, location: str, offset: int, length: int) -> None:
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in (("location", location), ("offset", offset), ("length", length)):
        tensor.external_data.add(key=key, value=str(value))


def skeleton(file: BinaryIO, location: str) -> bytes:
    """The serialized model, with each large tensor turned into external data at `location`: this very file."""
    end = file.seek(0, 2)
    return _Stripper(file, location).message("model", 0, end, 0)


class _Stripper:
    def __init__(self, file: BinaryIO, location: str) -> None:
        self.file = file
        self.location = location

    def message(self, kind: str, start: int, end: int, depth: int) -> bytes:
        if depth > _DEEPEST:
            raise FramingError("its graphs are nested too deeply")
        fields = self._large_fields(start, end)
        if kind == "tensor":
            return self._tensor(start, end, fields)
        parts, copied = [], start
        for number, head, body, stop in fields:
            if inner := _ROUTES[kind].get(number):
                stripped = self.message(inner, body, stop, depth + 1)
                parts += [self._read(copied, head), field_header(number, len(stripped)), stripped]
                copied = stop
        return b"".join([*parts, self._read(copied, end)])

    def _tensor(self, start: int, end: int, fields: list[tuple[int, int, int, int]]) -> bytes:
        data = [field for field in fields if field[0] in _DATA_FIELDS]
        if len(data) == 1:
            number, head, body, stop = data[0]
            tensor = onnx.TensorProto.FromString(self._read(start, head) + self._read(stop, end))
            alone = not (tensor.raw_data or tensor.float_data or tensor.double_data or tensor.external_data)
            if alone and _DATA_FIELDS[number] in (None, tensor.data_type):
                point_to(tensor, self.location, body, stop - body)
                return tensor.SerializeToString()
        return self._read(start, end)

    def _read(self, start: int, stop: int) -> bytes:
        self.file.seek(start)
        return self.file.read(stop - start)

    def _large_fields(self, position: int, end: int) -> list[tuple[int, int, int, int]]:
        """Each one's number, and where its header starts, its content starts, and it ends."""
        found = []
        window, base = b"", position
        while position < end:
            if position + 20 > base + len(window):
                window, base = self._read(position, position + 4096) + bytes(20), position
                window = window if base + 4096 >= end else window[:-20]
            key, at = _decode_varint(window, position - base)
            wire_type, length = key & 7, 0
            if key < 8 or wire_type not in (_VARINT, _FIXED64, _DELIMITED, _FIXED32):
                raise FramingError("it is not a protobuf message")
            if wire_type in (_VARINT, _DELIMITED):
                number, at = _decode_varint(window, at)
                length = number if wire_type == _DELIMITED else 0
            else:
                length = 8 if wire_type == _FIXED64 else 4
            stop = base + at + length
            if stop > end:
                raise TruncatedError("it is truncated")
            if length > _WORTH_SKIPPING:
                found.append((key >> 3, position, base + at, stop))
            position = stop
        return found


def _decode_varint(data: bytes, at: int) -> tuple[int, int]:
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
