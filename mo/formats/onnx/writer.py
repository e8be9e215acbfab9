"""Writes a graph as an ONNX file, streaming the weights from wherever they are."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import onnx

from mo.formats.onnx.wire import GRAPH_FIELD, INITIALIZER_FIELD, RAW_DATA_FIELD, field_header, point_to
from mo.ir import Graph, Tensor
from mo.ir.tensor import CHUNK_BYTES
from mo.protos.encoding import Encoder, Shapes

Weights: TypeAlias = "list[tuple[onnx.TensorProto, Tensor]]"
Part: TypeAlias = "bytes | Tensor"  # of a file
Piece: TypeAlias = "bytes | memoryview"

_PROTOBUF_LIMIT = (1 << 31) - (1 << 20)
_BATCHES_AHEAD = 4
_PAGE = 4096  # runtimes can map external data that starts on a page


def data_path(path: Path) -> Path:
    return path.with_name(path.name + ".data")


def write_onnx(graph: Graph, path: Path, *, external_data: bool = False, shapes: Shapes = Shapes.MAIN_GRAPH) -> None:
    """Write straight to `path`, and to `data_path(path)` if asked to or past protobuf's 2 GB."""
    encoder = Encoder(graph, shapes)
    model, weights = encoder.proto, encoder.large
    inline_size = model.ByteSize() + sum(header.ByteSize() + 20 + tensor.nbytes for header, tensor in weights)
    if weights and (external_data or inline_size > _PROTOBUF_LIMIT):
        _write(data_path(path), _external(weights, data_path(path).name))
        model.graph.initializer.extend(header for header, _ in weights)
        path.write_bytes(model.SerializeToString())
    else:
        _write(path, _inline(model, weights))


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
    model.ClearField("graph")
    for header, tensor in weights:
        head = header.SerializeToString() + field_header(RAW_DATA_FIELD, tensor.nbytes)
        graph += [field_header(INITIALIZER_FIELD, len(head) + tensor.nbytes) + head, tensor]
    length = sum(part.nbytes if isinstance(part, Tensor) else len(part) for part in graph)
    return [model.SerializeToString(), field_header(GRAPH_FIELD, length), *graph]


def _write(path: Path, parts: list[Part]) -> None:
    """The next batches are read or computed while the last is written."""
    pieces = chain.from_iterable(_data(part) if isinstance(part, Tensor) else [part] for part in parts)
    with path.open("wb") as file, ThreadPoolExecutor(1) as helper:
        ahead = deque(helper.submit(_batch, pieces) for _ in range(_BATCHES_AHEAD))
        while batch := ahead.popleft().result():
            ahead.append(helper.submit(_batch, pieces))
            file.writelines(batch)


def _data(tensor: Tensor) -> Iterator[Piece]:
    size = 0
    for chunk in tensor.chunks():
        size += len(chunk)
        yield chunk
    if size != tensor.nbytes:
        raise AssertionError(f"{tensor} gave {size} bytes, not {tensor.nbytes}")


def _batch(pieces: Iterator[Piece]) -> list[Piece]:
    batch, size = [], 0
    while size < CHUNK_BYTES and (piece := next(pieces, None)) is not None:
        batch.append(piece)
        size += len(piece)
    return batch
