"""The part of Paddle's protobuf schema that inference needs, built without protoc."""

from typing import Any

from google.protobuf.message import DecodeError

from mo.errors import ModelError
from mo.formats.protobuf import message_classes

_MESSAGES = {
    "Program": "1 Block* blocks, 4 Version version",
    "Version": "1 int64 number",
    "Block": "3 Variable* variables, 4 Operation* operations",
    "Variable": "1 bytes name, 2 VariableType type, 3 bool persistable",
    "VariableType": "1 int32 kind, 3 Holder tensor, 4 Holder array",
    "Holder": "1 Tensor tensor",
    "Tensor": "1 int32 dtype, 2 int64* dims",
    "Operation": "1 Slot* inputs, 2 Slot* outputs, 3 bytes type, 4 Attribute* attributes",
    "Slot": "1 bytes name, 2 bytes* variables",
    "Scalar": "1 int32 kind, 2 bool bool, 3 int64 long, 4 double double",
    "Attribute": """1 bytes name, 2 int32 kind, 3 int32 int, 4 float float, 5 bytes string,
        6 int32* ints, 7 float* floats, 8 bytes* strings, 10 bool bool, 11 bool* bools,
        12 int32 block, 13 int64 long, 14 int32* blocks, 15 int64* longs, 16 double* doubles,
        17 bytes variable, 18 bytes* variables, 19 double double, 20 Scalar scalar,
        21 Scalar* scalars""",
}
_CLASSES = message_classes(_MESSAGES)


def parse(message_name: str, data: bytes) -> Any:
    try:
        return _CLASSES[message_name].FromString(data)
    except DecodeError as error:
        raise ModelError(f"not a valid Paddle {message_name.lower()} description") from error
