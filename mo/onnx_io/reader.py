"""Reads an ONNX model into a graph whose large tensors still lie in their files."""

from __future__ import annotations

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from mo import dtypes
from mo.decoding import Decoder, OpenExternal, opsets_of
from mo.errors import ModelError
from mo.graph import Graph
from mo.onnx_io.wire import FramingError, skeleton
from mo.tensor import FileTensor, Source, Tensor, settled

OLDEST_OPSET = 7
_THIS_FILE = "\0"  # no real location can be this


def read_onnx(path: Path, *, literal: bool = False) -> Graph:
    files = _Files(path)
    try:
        with open(files.model.open(), "rb") as file:
            proto = onnx.ModelProto.FromString(skeleton(file, _THIS_FILE))
    except (FramingError, DecodeError) as error:
        raise ModelError(f"{path} is not an ONNX model: {error}") from error
    return from_proto(proto, files.tensor, literal=literal)


def from_proto(proto: onnx.ModelProto, open_external: OpenExternal | None = None, *, literal: bool = False) -> Graph:
    if not proto.HasField("graph"):
        raise ModelError("the model is empty: it has no graph")
    graph = Graph()
    model = graph.model
    model.opsets = opsets_of(proto.opset_import)
    if model.opset < OLDEST_OPSET:
        raise ModelError(f"the model has opset {model.opset}; the oldest that mo reads is {OLDEST_OPSET}")
    apart = ("graph", "opset_import", "functions", "training_info")
    model.header = onnx.ModelProto(
        **{field.name: value for field, value in proto.ListFields() if field.name not in apart}
    )
    model.functions = {(function.domain, function.name, function.overload): function for function in proto.functions}
    decoder = Decoder(model.opsets, literal=literal)
    decoder.open_external = open_external or decoder.open_external
    decoder.fill(graph, proto.graph)
    return graph


class _Files:
    """The model's file and its external data."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = Source(path)
        self._sources = {_THIS_FILE: self.model}

    def tensor(self, proto: onnx.TensorProto) -> Tensor:
        entries = {entry.key: entry.value for entry in proto.external_data}
        location = entries.get("location", "")
        if location not in self._sources:
            self._sources[location] = Source(self._locate(location))
        source = self._sources[location]
        offset, length = entries.get("offset", "0"), entries.get("length")
        if not offset.isdecimal() or proto.data_type == dtypes.STRING:
            raise ModelError(f"tensor {proto.name!r} has malformed external data")
        tensor = FileTensor(source, int(offset), proto.data_type, tuple(proto.dims))
        if length not in (None, "0", str(tensor.nbytes)):
            raise ModelError(f"the data of tensor {proto.name!r} does not fit its shape {list(tensor.shape)}")
        if tensor.offset + tensor.nbytes > source.size:
            raise ModelError(f"{source.path} is truncated: it ends before tensor {proto.name!r} does")
        return settled(tensor)

    def _locate(self, location: str) -> Path:
        path = self.path.parent / location
        if "\0" in location or not path.is_file():
            raise ModelError(f"the external data file {location!r} is missing from {self.path.parent}")
        # A hub's cache links both the model and its data into one folder of blobs.
        if not any(map(path.resolve().is_relative_to, (self.path.parent.resolve(), self.path.resolve().parent))):
            raise ModelError(f"the external data file {location!r} lies outside the model's folder")
        return path
