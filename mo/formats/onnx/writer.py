"""Writes a graph as an ONNX file, streaming the weights from wherever they are."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TypeAlias

import onnx

from mo.formats.onnx.wire import GRAPH_FIELD, INITIALIZER_FIELD, RAW_DATA_FIELD, point_to
from mo.formats.protobuf import field_header
from mo.formats.staging import Staging, staged, utf8_name
from mo.formats.streaming import Part, write_parts
from mo.ir import Graph, Tensor
from mo.options import Options
from mo.protos.encoding import Encoder, Shapes
from mo.rewriting.target import Target

Weights: TypeAlias = "list[tuple[onnx.TensorProto, Tensor]]"

_PROTOBUF_LIMIT = (1 << 31) - (1 << 20)
_PAGE = 4096  # runtimes can map external data that starts on a page


class OnnxWriter:
    suffix = ".onnx"

    def target(self, base: Target) -> Target:
        return base

    def write(self, graph: Graph, draft: Path, options: Options) -> list[Path]:
        data_path(draft).unlink(missing_ok=True)
        write_onnx(graph, draft, external_data=options.external_data)
        return [file for file in (data_path(draft), draft) if file.exists()]

    def put_in_place(self, staging: Staging) -> None:
        """Wherever this is cut short, the destination is a whole model: the old one or the new."""
        data, final_data = data_path(staging.draft), data_path(staging.destination)
        if data.exists() and os.path.lexists(final_data):
            _swap(staging, data, final_data)
            return
        if data.exists():
            os.replace(data, final_data)
        os.replace(staging.draft, staging.destination)


def _swap(staging: Staging, data: Path, final_data: Path) -> None:
    """The old model may need the old data, and two files cannot be swapped at once.

    So the new model first arrives with its data under a spare name, and stays so if the proper name is not to be had.
    """
    spare = staging.unused_name(".{}.data")
    staging.prepare(interim := _repointed(staging.draft, spare))
    os.replace(data, spare)
    os.replace(interim, staging.destination)
    if staging.is_needed(final_data) or final_data.is_dir():
        return
    try:
        os.link(spare, data)
    except OSError:  # a file system without hard links
        return
    os.replace(data, final_data)
    os.replace(staging.draft, staging.destination)
    spare.unlink()


def _repointed(draft: Path, data: Path) -> Path:
    """A copy of the model that looks for its weights in `data`."""
    model = onnx.ModelProto.FromString(draft.read_bytes())
    for tensor in model.graph.initializer:
        for entry in tensor.external_data:
            if entry.key == "location":
                entry.value = data.name
    copy = draft.with_name(draft.name + ".interim")
    copy.write_bytes(model.SerializeToString())
    return copy


def data_path(path: Path) -> Path:
    return path.with_name(utf8_name(path) + ".data")


def save_onnx(graph: Graph, path: Path, *, external_data: bool = False, shapes: Shapes = Shapes.MAIN_GRAPH) -> None:
    with staged(path, graph.model.files, OnnxWriter().put_in_place) as draft:
        write_onnx(graph, draft, external_data=external_data, shapes=shapes)


def write_onnx(graph: Graph, path: Path, *, external_data: bool = False, shapes: Shapes = Shapes.MAIN_GRAPH) -> None:
    """Write straight to `path`, and to `data_path(path)` if asked to or past protobuf's 2 GB."""
    encoder = Encoder(graph, shapes)
    model, weights = encoder.proto, encoder.large
    inline_size = model.ByteSize() + sum(header.ByteSize() + 20 + tensor.nbytes for header, tensor in weights)
    if weights and (external_data or inline_size > _PROTOBUF_LIMIT):
        write_parts(data_path(path), _external(weights, data_path(path).name))
        model.graph.initializer.extend(header for header, _ in weights)
        path.write_bytes(model.SerializeToString())
    else:
        write_parts(path, _inline(model, weights))


def _external(weights: Weights, location: str) -> list[Part]:
    """The data file. Each header is pointed to its place there."""
    parts: list[Part] = []
    end = 0
    for header, tensor in weights:
        padding = -end % (_PAGE if tensor.nbytes >= 16 * _PAGE else 64)
        point_to(header, location, end + padding, tensor.nbytes)
        parts += [bytes(padding), tensor]
        end += padding + tensor.nbytes
    return parts


def _inline(model: onnx.ModelProto, weights: Weights) -> list[Part]:
    # A message's fields may come in any order, so the weights simply follow the rest of the graph.
    graph: list[Part] = [model.graph.SerializeToString()]
    for header, tensor in weights:
        head = header.SerializeToString() + field_header(RAW_DATA_FIELD, tensor.nbytes)
        graph += [field_header(INITIALIZER_FIELD, len(head) + tensor.nbytes) + head, tensor]
    length = sum(part.nbytes if isinstance(part, Tensor) else len(part) for part in graph)
    # The model's own fields keep the order of their numbers, by which OpenVINO recognizes the format.
    fields = model.ListFields()
    before = onnx.ModelProto(**{field.name: held for field, held in fields if field.number < GRAPH_FIELD})
    after = onnx.ModelProto(**{field.name: held for field, held in fields if field.number > GRAPH_FIELD})
    return [before.SerializeToString(), field_header(GRAPH_FIELD, length), *graph, after.SerializeToString()]
