"""Picks the reader for whatever the user calls a model."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TypeAlias

import onnx

from mo.errors import ModelError
from mo.formats.onnx.reader import from_proto, read_onnx
from mo.ir import Graph
from mo.ir.inference import infer_graph
from mo.rewriting.driver import lower_only

PathLike: TypeAlias = "str | os.PathLike[str]"
ModelLike: TypeAlias = "onnx.ModelProto | PathLike"

_PADDLE_SUFFIXES = (".pdmodel", ".json", ".pdiparams")


def is_paddle(path: Path) -> bool:
    return os.path.isdir(path) or path.suffix.lower() in _PADDLE_SUFFIXES


def _refuse_other_folders(path: Path) -> None:
    if (path / "saved_model.pb").is_file():
        raise ModelError(f"{path} is a TensorFlow SavedModel; export it to ONNX first")
    if not any(path.glob("*.pd*")) and (inner := min(path.glob("*.onnx"), default=None)):
        raise ModelError(f"{path} is a folder; name the model in it, such as {inner}")


def read_model(model: ModelLike, *, literal: bool = False) -> Graph:
    """The graph, not yet inferred. `literal` keeps an ONNX file's Constant nodes as nodes."""
    if isinstance(model, onnx.ModelProto):
        return from_proto(model, literal=literal)
    path = Path(model)
    try:
        if is_paddle(path):
            _refuse_other_folders(path)
            from mo.formats.paddle import read_paddle

            return read_paddle(path)
        return read_onnx(path, literal=literal)
    except OSError as error:
        raise ModelError(f"cannot read {error.filename or path}: {error.strerror}") from error


def read_annotated(model: ModelLike, *, writable: bool) -> Graph:
    """The inferred graph, node for node as its file has it, with a name for every tensor.

    A Paddle model's is its plain translation. To be `writable`, it has the operators that ONNX lacks lowered.
    """
    graph = read_model(model, literal=True)
    translated = not isinstance(model, onnx.ModelProto) and is_paddle(Path(model))
    if translated or (writable and not all(node.op.standard for scope in graph.scopes() for node in scope)):
        lower_only(graph)
    infer_graph(graph)
    for number, node in enumerate(graph.walk()):
        for value in node.outputs:
            if value.name is None:
                value.name = f"{node.op.name.lower()}_{number}" + f"_{value.index}" * bool(value.index)
    return graph
