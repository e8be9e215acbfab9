"""Reads an ONNX model into a graph whose large tensors still lie in their files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import onnx
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError, Message

from mo.errors import ModelError
from mo.formats.onnx.wire import skeleton
from mo.formats.protobuf import FramingError
from mo.formats.signatures import HEAD_BYTES, identify
from mo.ir import Graph, Tensor, dtypes
from mo.ir.schemas import signature
from mo.ir.tensor import FileTensor, Source, settled
from mo.protos.decoding import Decoder, OpenExternal, doc_string_of, embed_data, no_files, opsets_of

OLDEST_OPSET = 7
_THIS_FILE = "\0"  # no real location can be this


def read_onnx(path: Path, *, literal: bool = False) -> Graph:
    files = _Files(path)
    with files.model.open() as file:
        try:
            proto = _parse(skeleton(file, _THIS_FILE))
        except (FramingError, DecodeError) as error:
            file.seek(0)
            raise ModelError(f"{path} {_diagnosis(file.read(HEAD_BYTES), error)}") from error
    graph = from_proto(proto, files.tensor, literal=literal)
    graph.model.files = files.paths()
    return graph


def _parse(data: bytes) -> onnx.ModelProto:
    is_valid = _has_valid_text(data)  # first, so that the two copies are not in memory at once
    proto = onnx.ModelProto.FromString(data)
    if not proto.HasField("graph"):
        raise FramingError("it has no graph")
    if not is_valid:
        raise FramingError("a name in it is not valid UTF-8")
    return proto


def _has_valid_text(data: bytes) -> bool:
    try:
        _strict_model().FromString(data)
    except DecodeError:
        return False
    return True


@cache
def _strict_model() -> type[Message]:
    """ModelProto as proto3, whose parser checks text. ONNX's own hands out bytes for a name that is not UTF-8."""
    schema = descriptor_pb2.FileDescriptorProto.FromString(onnx.ModelProto.DESCRIPTOR.file.serialized_pb)
    schema.syntax = "proto3"
    for field in (field for message in schema.message_type for field in message.field):
        if field.name == "doc_string":  # harmless, and often in the exporter's local encoding
            field.type = field.TYPE_BYTES
    pool = descriptor_pool.DescriptorPool()
    pool.Add(schema)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(onnx.ModelProto.DESCRIPTOR.full_name))


def _diagnosis(head: bytes, error: Exception) -> str:
    if what := identify(head):
        return f"is not an ONNX model: it is {what}"
    if not head.startswith(b"\x08"):  # the IR version, which every exporter writes first
        return "is not an ONNX model"
    if isinstance(error, FramingError):
        return f"is a damaged ONNX model: {error}"
    return "is a damaged ONNX model, or nests its bodies more than 31 deep"


def from_proto(proto: onnx.ModelProto, open_external: OpenExternal = no_files, *, literal: bool = False) -> Graph:
    if not proto.HasField("graph"):
        raise ModelError("the model is empty: it has no graph")
    if not proto.opset_import:
        raise ModelError("the model imports no opset; it may be truncated")
    graph = Graph()
    model = graph.model
    model.opsets = opsets_of(proto.opset_import)
    if model.opset < OLDEST_OPSET and (standard := list(_standard_nodes(proto.graph))):
        if changed := next((node for node in standard if not _reads_as_oldest(node, model.opset)), None):
            raise ModelError(
                f"the model has {changed.op_type} at opset {model.opset}; the oldest that mo reads is {OLDEST_OPSET}"
            )
        model.opsets[""] = OLDEST_OPSET
    if model.opset > (newest := onnx.defs.onnx_opset_version()):
        raise ModelError(f"the model has opset {model.opset}, but the installed onnx package ends at {newest}")
    model.header = _header(proto)
    for function in proto.functions:
        embed_data(function, open_external)
        model.functions[function.domain, function.name, function.overload] = function
    Decoder(model.opsets, open_external, literal=literal).fill(graph, proto.graph)
    return graph


def _standard_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        if node.domain in ("", "ai.onnx"):
            yield node
        else:
            for attribute in node.attribute:
                yield from _standard_nodes(attribute.g)


def _reads_as_oldest(node: onnx.NodeProto, opset: int) -> bool:
    then, later = (signature("", node.op_type, version) for version in (opset, OLDEST_OPSET))
    has_bodies = any(attribute.HasField("g") for attribute in node.attribute)
    return then is not None and later is not None and then.since == later.since and not has_bodies


def _header(proto: onnx.ModelProto) -> onnx.ModelProto:
    apart = ("graph", "opset_import", "functions", "training_info", "doc_string")
    fields = {field.name: value for field, value in proto.ListFields() if field.name not in apart}
    return onnx.ModelProto(doc_string=doc_string_of(proto), **fields)


class _Files:
    """The model's file and its external data."""

    def __init__(self, path: Path) -> None:
        self.model = Source(path)
        self._sources = {_THIS_FILE: self.model}

    def paths(self) -> list[Path]:
        return list(dict.fromkeys(source.path for source in self._sources.values()))

    def tensor(self, proto: onnx.TensorProto) -> Tensor:
        entries = {entry.key: entry.value for entry in proto.external_data}
        location, offset, length = entries.get("location"), entries.get("offset", "0"), entries.get("length")
        if not location or not re.fullmatch("[0-9]{1,20}", offset) or proto.data_type == dtypes.STRING:
            raise ModelError(f"tensor {proto.name!r} has malformed external data")
        if location not in self._sources:
            self._sources[location] = Source(self._locate(location))
        source = self._sources[location]
        tensor = FileTensor(source, int(offset), proto.data_type, tuple(proto.dims))
        if length not in (None, "0", str(tensor.nbytes)):
            raise ModelError(f"the data of tensor {proto.name!r} does not fit its shape {list(tensor.shape)}")
        if tensor.offset + tensor.nbytes > source.size:
            raise ModelError(f"{source.path} is truncated: it ends before tensor {proto.name!r} does")
        return settled(tensor)

    def _locate(self, location: str) -> Path:
        # A hub's cache links both the model and its data into one folder of blobs.
        folders = (self.model.path.parent, self.model.path.resolve().parent)
        path = next((folder / location for folder in folders if os.path.isfile(folder / location)), None)
        if path is None:
            raise ModelError(f"the external data file {location!r} is missing from {folders[0]}")
        if not any(path.resolve().is_relative_to(folder.resolve()) for folder in folders):
            raise ModelError(f"the external data file {location!r} lies outside the model's folder")
        return path
