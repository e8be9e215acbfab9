"""TensorFlow's description of one node, which a TensorFlow Lite file may hold too."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError
from onnx import TensorProto

from mo.errors import ModelError
from mo.formats.protobuf import message_classes
from mo.ir import SMALL, Array, ArrayTensor, Tensor, dtypes
from mo.ir.tensor import FileTensor, Source, from_bytes, settled

# Fields 1000 and 1001 of a tensor are ours: where in the file its content was left.
NODE_MESSAGES = {
    "Node": "1 bytes name, 2 bytes op, 3 bytes* inputs, 5 Attribute* attributes",
    "Attribute": "1 bytes key, 2 AttributeValue value",
    "AttributeValue": """1 List list, 2 bytes text, 3 int64 integer, 4 float real, 5 bool flag, 6 int32 type,
        7 Shape shape, 8 Tensor tensor, 10 Function function""",
    "List": """2 bytes* text, 3 int64* integer, 4 float* real, 5 bool* flag, 6 int32* type, 7 Shape* shape,
        9 Function* function""",
    "Function": "1 bytes name",
    "Shape": "2 Size* sizes, 3 bool unknown_rank",
    "Size": "1 int64 size",
    "Tensor": """1 int32 type, 2 Shape shape, 4 bytes content, 5 float* floats, 6 double* doubles, 7 int32* ints,
        8 bytes* strings, 9 float* complex_parts, 10 int64* longs, 11 bool* bools, 13 int32* halves,
        16 uint32* uints, 17 uint64* ulongs, 1000 uint64 offset, 1001 uint64 length""",
}
_MESSAGES = message_classes(NODE_MESSAGES)

# Each element type, and the field that lists values of it.
_TYPES = {
    1: (dtypes.FLOAT, "floats"),
    2: (dtypes.DOUBLE, "doubles"),
    3: (dtypes.INT32, "ints"),
    4: (dtypes.UINT8, "ints"),
    5: (dtypes.INT16, "ints"),
    6: (dtypes.INT8, "ints"),
    7: (dtypes.STRING, "strings"),
    8: (TensorProto.COMPLEX64, "complex_parts"),
    9: (dtypes.INT64, "longs"),
    10: (dtypes.BOOL, "bools"),
    14: (dtypes.BFLOAT16, "halves"),
    17: (dtypes.UINT16, "ints"),
    19: (dtypes.FLOAT16, "halves"),
    22: (dtypes.UINT32, "uints"),
    23: (dtypes.UINT64, "ulongs"),
}
_REFERENCE = 100  # added to the type of a variable in TensorFlow 1
_MOST_ELEMENTS = 1 << 40


class Repeated(NamedTuple):
    """A large tensor, given by its first values. The last of them fills the rest."""

    values: Array
    shape: tuple[int, ...]


def text(data: bytes) -> str:
    return data.decode(errors="replace")


def parse(message: Any, data: bytes) -> Any:
    try:
        return message.FromString(data)
    except DecodeError as error:
        raise ModelError("it is damaged: its protobuf does not parse") from error


def parse_node(data: bytes) -> Any:
    return parse(_MESSAGES["Node"], data)


def element_type(number: int) -> int:
    if number % _REFERENCE not in _TYPES:
        raise ModelError(f"TensorFlow's element type {number} is not supported")
    return _TYPES[number % _REFERENCE][0]


def declared_shape(shape: Any) -> list[int | None] | None:
    return None if shape.unknown_rank else [None if each.size < 0 else each.size for each in shape.sizes]


def fixed_shape(shape: Any) -> tuple[int, ...]:
    sizes = tuple(each.size for each in shape.sizes)
    if min(sizes, default=0) < 0 or math.prod(filter(None, sizes)) > _MOST_ELEMENTS:
        raise ModelError(f"a tensor has the shape {list(sizes)}")
    return sizes


def _tensor(proto: Any, source: Source | None) -> Tensor | Repeated:
    dtype, shape = element_type(proto.type), fixed_shape(proto.shape)
    if length := proto.length or len(proto.content):
        if dtype == dtypes.STRING or 8 * length != math.prod(shape) * dtypes.bits(dtype):
            raise ModelError(f"{length} bytes do not make a tensor of {dtypes.name(dtype)}{list(shape)}")
        if source and proto.length and proto.offset + length <= source.size:
            return settled(FileTensor(source, proto.offset, dtype, shape))
        return ArrayTensor(from_bytes(proto.content, dtype, shape))
    values, count = _listed(proto, dtype), math.prod(shape)
    if values.size < count and count > SMALL:
        return Repeated(values, shape)
    return ArrayTensor(values[np.minimum(np.arange(count), values.size - 1)].reshape(shape))


def _listed(proto: Any, dtype: int) -> Array:
    field = _TYPES[proto.type % _REFERENCE][1]
    listed, kind = getattr(proto, field), dtypes.to_numpy(dtype)
    if field == "strings":
        return np.array([*map(text, listed)] or [""], object)
    if not listed:
        return np.zeros(1, kind)
    if field in ("halves", "complex_parts"):
        return np.array(listed).astype(np.uint16 if field == "halves" else np.float32).view(kind)
    return np.array(listed).astype(kind)


class Attributes(Mapping[str, Any]):
    """A node's attributes, each decoded when it is asked for: many are of no use, and of types that ONNX lacks."""

    def __init__(self, node: Any, source: Source | None = None) -> None:
        self._values = {text(entry.key): entry.value for entry in node.attributes}
        self._source = source

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, name: str) -> Any:
        return next((self._decoded(field.name, held) for field, held in self._values[name].ListFields()), None)

    def _decoded(self, kind: str, held: Any) -> Any:
        match kind:
            case "list":
                return [self._decoded(field.name, item) for field, items in held.ListFields() for item in items]
            case "text":
                return text(held)
            case "type":
                return element_type(held)
            case "shape":
                return declared_shape(held)
            case "tensor":
                return _tensor(held, self._source)
            case "function":
                return text(held.name)
        return held
