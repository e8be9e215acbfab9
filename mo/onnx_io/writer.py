"""Writes a graph as an ONNX file, streaming the weights from wherever they are."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import onnx

from mo.encoding import Encoder, Shapes
from mo.graph import Graph
from mo.onnx_io.wire import GRAPH_FIELD, INITIALIZER_FIELD, RAW_DATA_FIELD, field_header, point_to
from mo.tensor import Tensor

_PROTOBUF_LIMIT = (1 << 31) - (1 << 20)
_PIECES_AHEAD = 4
_PAGE = 4096  # runtimes can map external data that starts on a page


def data_path(path: Path) -> Path:
    return path.with_name(path.name + ".data")


def write_onnx(graph: Graph, path: Path, *, external_data: bool = False, shapes: Shapes = Shapes.MAIN_GRAPH) -> None:
    """Write straight to `path`, and to `data_path(path)` if asked to or past protobuf's 2 GB."""
    encoder = Encoder(graph, shapes)
    model, weights = encoder.proto, encoder.large
    inline_size = model.ByteSize() + sum(header.ByteSize() + 20 + tensor.nbytes for header, tensor in weights)
    if weights and (external_data or inline_size > _PROTOBUF_LIMIT):
        _write_data(weights, data_path(path))
        model.graph.initializer.extend(header for header, _ in weights)
        path.write_bytes(model.SerializeToString())
    else:
        _write_inline(model, weights, path)


def _write_data(weights: list[tuple[onnx.TensorProto, Tensor]], path: Path) -> None:
    with path.open("wb") as file, closing(_chunks(weights)) as chunks:
        for header, tensor in weights:
            file.write(bytes(-file.tell() % (_PAGE if tensor.nbytes >= 16 * _PAGE else 64)))
            point_to(header, path.name, file.tell(), tensor.nbytes)
            _stream(tensor, chunks, file)


def _write_inline(model: onnx.ModelProto, weights: list[tuple[onnx.TensorProto, Tensor]], path: Path) -> None:
    # A message's fields may come in any order, so the weights simply follow the rest of the graph.
    structure = model.graph.SerializeToString()
    model.ClearField("graph")
    heads = []
    for header, tensor in weights:
        head = header.SerializeToString() + field_header(RAW_DATA_FIELD, tensor.nbytes)
        heads.append(field_header(INITIALIZER_FIELD, len(head) + tensor.nbytes) + head)
    length = len(structure) + sum(map(len, heads)) + sum(tensor.nbytes for _, tensor in weights)
    with path.open("wb") as file, closing(_chunks(weights)) as chunks:
        file.writelines([model.SerializeToString(), field_header(GRAPH_FIELD, length), structure])
        for head, (_, tensor) in zip(heads, weights, strict=True):
            file.write(head)
            _stream(tensor, chunks, file)


def _chunks(weights: list[tuple[onnx.TensorProto, Tensor]]) -> Generator[bytes | memoryview]:
    """Every tensor's data in turn. The next piece is read or computed while the last is written."""
    pieces = chain.from_iterable(tensor.chunks() for _, tensor in weights)
    with ThreadPoolExecutor(1) as helper:
        ahead = deque(helper.submit(next, pieces, None) for _ in range(_PIECES_AHEAD))
        while (piece := ahead.popleft().result()) is not None:
            ahead.append(helper.submit(next, pieces, None))
            yield piece


def _stream(tensor: Tensor, chunks: Iterator[bytes | memoryview], file: BinaryIO) -> None:
    left = tensor.nbytes
    while left > 0:
        left -= file.write(next(chunks))
    if left:
        raise AssertionError(f"{tensor} gave {-left} bytes too many")
