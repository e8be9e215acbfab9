"""A model as onnxruntime gets it: the structure in memory, the weights left in their files to be mapped.

Nothing here passes through mo's graph, so a fault in reading or writing a node cannot hide on both sides.
"""

from __future__ import annotations

import copy
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import EncodeError
from numpy.typing import ArrayLike

from mo.execution.arrays import Arrays
from mo.execution.frameworks import ONNXRUNTIME
from mo.execution.mapped_weights import Weight
from mo.execution.worker import RunError
from mo.formats.onnx.wire import skeleton
from mo.formats.protobuf import field_header
from mo.ir import dtypes

_LARGE = 700 << 20  # bytes of weights, with which a conversion would near 1 GB
_MAPPED_TYPES = (dtypes.FLOAT, dtypes.FLOAT16, dtypes.DOUBLE, dtypes.INT8, dtypes.UINT8)
_THIS_FILE = "\0"  # no file has this name


@dataclass(frozen=True, eq=False)
class Runnable:
    proto: onnx.ModelProto
    folder: Path  # what the locations of external data are relative to
    optimized: bool = False  # it runs with onnxruntime's optimizer on, as it does by default
    packed: bool = False  # so is this, but it copies the weights, which are otherwise mapped from their files
    framework = ONNXRUNTIME

    @staticmethod
    def of(model: onnx.ModelProto | str | os.PathLike[str]) -> Runnable:
        """For a model that mo wrote or has read, which vouches for the places that its external data name."""
        if isinstance(model, onnx.ModelProto):
            return Runnable(copy.deepcopy(model), Path.cwd())
        path = Path(model)
        with path.open("rb") as file:
            proto = onnx.ModelProto.FromString(skeleton(file, _THIS_FILE))
        # onnxruntime follows no link out of the folder, and a hub's cache is all links.
        entries = list(_locations(proto))
        files = {name: _real_file(path, name) for name in {entry.value for entry in entries}}
        folder = Path(os.path.commonpath([file.parent for file in files.values()] or [path.resolve().parent]))
        for entry in entries:
            location = os.fsencode(files[entry.value].relative_to(folder))
            # It may not be UTF-8, which an assignment would refuse.
            entry.MergeFromString(field_header(entry.VALUE_FIELD_NUMBER, len(location)) + location)
        return Runnable(proto, folder)

    def copy(self) -> Runnable:
        return replace(self, proto=copy.deepcopy(self.proto))

    def arguments(self, library: str | None) -> tuple[object, ...]:
        """Those of its framework's `Session`."""
        try:
            serialized = self.proto.SerializeToString()
        except (EncodeError, ValueError) as error:
            raise RunError("it holds more than 2 GB in memory") from error
        weights = [] if self.packed else self._weights_to_map()
        return serialized, os.fsencode(self.folder), library, self.optimized, self.packed, weights

    def _weights_to_map(self) -> list[Weight]:
        """None unless the model is large, as reading the pages again slows each run."""
        weights, size, inputs = [], 0, {entry.name for entry in self.proto.graph.input}
        for tensor in self.proto.graph.initializer:
            place = {entry.key: entry.value for entry in tensor.external_data}
            if "location" in place and tensor.data_type in _MAPPED_TYPES and tensor.name not in inputs:
                file, dtype = self.folder / os.fsdecode(place["location"]), dtypes.to_numpy(tensor.data_type)
                offset = int(place.get("offset", 0))
                weights.append(Weight(tensor.name, os.fsencode(file), offset, dtype.str, tuple(tensor.dims)))
                size += math.prod(tensor.dims) * dtype.itemsize
        return weights if size > _LARGE else []

    def opset(self) -> int | None:
        return next((entry.version for entry in self.proto.opset_import if entry.domain in ("", "ai.onnx")), None)

    def operators(self) -> set[str]:
        return {node.op_type for graph in scopes(self.proto.graph) for node in graph.node}

    def tensors(self) -> set[str]:
        """The names of those that the main graph's nodes make."""
        return {name for node in self.proto.graph.node for name in node.output if name}

    def outputs(self) -> list[str]:
        return [end.name for end in self.proto.graph.output]

    def accepted(self, feed: Arrays) -> Arrays:
        """The part of the feed that the model has inputs for. Other tools drop those that nothing reads."""
        return {entry.name: feed[entry.name] for entry in self.proto.graph.input if entry.name in feed}

    def exposing(self, names: Iterable[str]) -> Runnable:
        """The model with these tensors as its outputs."""
        exposed = self.copy()
        del exposed.proto.graph.output[:]
        exposed.proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
        return exposed

    def fed_with(self, arrays: Arrays) -> Runnable:
        """The model with inputs like these, in place of the tensors of the same names."""
        graph = (fed := self.copy()).proto.graph
        for node in graph.node:
            node.output[:] = [f"{name}/mo_replaced" if name in arrays else name for name in node.output]
        for name, array in arrays.items():
            dtype = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
            graph.input.append(onnx.helper.make_tensor_value_info(name, dtype, array.shape))
        return fed

    def objection(self) -> str | None:
        """What the ONNX checker has against the model. Its `full_check` rejects models that run, so it stays off."""
        proto = self.copy().proto
        for entry in _locations(proto):
            entry.value = "#"  # tells the checker that the data is elsewhere
        try:
            onnx.checker.check_model(proto)
        except onnx.checker.ValidationError as error:
            return " ".join(str(error).split())
        return None


def _real_file(model: Path, location: str | bytes) -> Path:
    if location == _THIS_FILE:
        return model.resolve()
    beside = model.parent / (location := os.fsdecode(location))
    return (beside if beside.is_file() else model.resolve().parent / location).resolve()


def constant_node(name: str, value: ArrayLike) -> onnx.NodeProto:
    return onnx.helper.make_node("Constant", [], [name], value=onnx.numpy_helper.from_array(np.asarray(value)))


def scopes(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """The graph, and then the bodies within it."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.type == onnx.AttributeProto.GRAPH:
                yield from scopes(attribute.g)


def _locations(model: onnx.ModelProto) -> Iterator[onnx.StringStringEntryProto]:
    for graph in scopes(model.graph):
        held = (entry.t for node in graph.node for entry in node.attribute if entry.type == onnx.AttributeProto.TENSOR)
        for tensor in (*graph.initializer, *held):
            if tensor.data_location == onnx.TensorProto.EXTERNAL:
                yield from (entry for entry in tensor.external_data if entry.key == "location")
