"""Picks the reader for whatever the user calls a model."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple, Protocol, TypeAlias

import onnx

from mo.errors import ModelError
from mo.formats.onnx.reader import from_proto, read_onnx
from mo.formats.signatures import HEAD_BYTES, LENGTH
from mo.ir import Graph
from mo.ir.inference import infer_graph
from mo.options import Options
from mo.rewriting.driver import lower_only

PathLike: TypeAlias = "str | os.PathLike[str]"
ModelLike: TypeAlias = "onnx.ModelProto | PathLike"

ONNX = "ONNX"  # the format of whatever no other claims


class Reader(Protocol):
    def __call__(self, path: Path, options: Options, /) -> Graph:
        """Translates a model, starting from `translating.new_graph`. Large weights stay in their files."""


class _Format(NamedTuple):
    reader: str  # where its Reader is, which is imported only when it is used
    start: bytes  # a pattern for the start of its files
    suffixes: tuple[str, ...]  # for the files that do not start so, such as weights or a damaged model
    takes_folders: bool = False


_FORMATS = {
    "Paddle": _Format(
        "mo.formats.paddle:read_paddle",
        rb'\s*\{.*"base_code"|\x0a' + LENGTH + rb"\x08\x00\x10",
        (".pdmodel", ".pdiparams"),
        takes_folders=True,
    ),
    "TensorFlow Lite": _Format("mo.formats.tflite:read_tflite", rb".{4}TFL3", (".tflite",)),
    "TensorFlow": _Format(
        "mo.formats.tensorflow:read_tensorflow",
        rb"\x08\x01\x12%b\x0a|\x0a%b\x0a%b[ -~]+\x12|model_checkpoint_path:" % (LENGTH, LENGTH, LENGTH),
        (".index", ".meta", ".data-00000-of-00001"),
        takes_folders=True,
    ),
    "OpenVINO": _Format("mo.formats.openvino.reading:read_openvino", rb"(<\?xml[^>]*>)?\s*<net ", (".xml",)),
}


def format_of(model: ModelLike) -> str:
    """The name that its graph will have as `source_format`."""
    if isinstance(model, onnx.ModelProto):
        return ONNX
    with _reading(path := Path(model)):
        return _format_of_folder(path) if path.is_dir() else _format_of_file(path)


def _format_of_file(path: Path) -> str:
    if not path.is_file():  # opening a pipe would wait for ever
        path.stat()
        raise ModelError(f"{path} is not a regular file")
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    by_content = [name for name, each in _FORMATS.items() if re.match(each.start, head, re.DOTALL)]
    by_suffix = [name for name, each in _FORMATS.items() if path.suffix.lower() in each.suffixes]
    return [*by_content, *by_suffix, ONNX][0]


def _format_of_folder(path: Path) -> str:
    files = {file: _format_of_file(file) for file in sorted(path.iterdir()) if file.is_file()}
    for name, each in _FORMATS.items():
        if each.takes_folders and name in files.values():
            return name
    if model := next((file for file, name in files.items() if name != ONNX or file.suffix == ".onnx"), None):
        raise ModelError(f"{path} is a folder; name the model in it, such as {model}")
    raise ModelError(f"{path} is a folder, and holds no model")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ModelError(f"cannot read {error.filename or path}: {error.strerror}") from error


def read_model(model: ModelLike, options: Options | None = None, *, literal: bool = False) -> Graph:
    """The graph, not yet inferred. `literal` keeps an ONNX file's Constant nodes as nodes."""
    if isinstance(model, onnx.ModelProto):
        return from_proto(model, literal=literal)
    with _reading(path := Path(model)):
        if (name := format_of(path)) == ONNX:
            return read_onnx(path, literal=literal)
        read: Reader = resolve_name(_FORMATS[name].reader)
        return read(path, options or Options())


def read_annotated(model: ModelLike, options: Options | None = None, *, writable: bool) -> Graph:
    """The inferred graph, node for node as its file has it, with a name for every tensor.

    That of another format is its plain translation. To be `writable`, it has the operators that ONNX lacks lowered.
    """
    graph = read_model(model, options, literal=True)
    translated = graph.model.source_format != ONNX
    if translated or (writable and not all(node.op.standard for scope in graph.scopes() for node in scope)):
        lower_only(graph)
    infer_graph(graph)
    for number, node in enumerate(graph.walk()):
        for value in node.outputs:
            if value.name is None:
                value.name = f"{node.op.name.lower()}_{number}" + f"_{value.index}" * bool(value.index)
    return graph
