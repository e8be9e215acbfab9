"""Steps over an ONNX model's weights without reading them."""

from __future__ import annotations

from typing import BinaryIO

import onnx

from mo.formats.protobuf import Field, Stripper
from mo.ir import dtypes

GRAPH_FIELD = onnx.ModelProto.GRAPH_FIELD_NUMBER
INITIALIZER_FIELD = onnx.GraphProto.INITIALIZER_FIELD_NUMBER
RAW_DATA_FIELD = onnx.TensorProto.RAW_DATA_FIELD_NUMBER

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


def point_to(tensor: onnx.TensorProto, location: str, offset: int, length: int) -> None:
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in (("location", location), ("offset", offset), ("length", length)):
        tensor.external_data.add(key=key, value=str(value))


def skeleton(file: BinaryIO, location: str) -> bytes:
    """The serialized model, with each large tensor turned into external data at `location`: this very file."""
    return _Stripper(file, location).strip("model")


class _Stripper(Stripper):
    routes = _ROUTES

    def __init__(self, file: BinaryIO, location: str) -> None:
        super().__init__(file)
        self.location = location

    def tensor(self, start: int, end: int, large: list[Field]) -> bytes:
        data = [field for field in large if field.number in _DATA_FIELDS]
        if len(data) == 1:
            number, head, body, stop = data[0]
            tensor = onnx.TensorProto.FromString(self.read(start, head) + self.read(stop, end))
            alone = not (tensor.raw_data or tensor.float_data or tensor.double_data or tensor.external_data)
            if alone and _DATA_FIELDS[number] in (None, tensor.data_type):
                point_to(tensor, self.location, body, stop - body)
                return tensor.SerializeToString()
        return self.read(start, end)
