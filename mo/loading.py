"""Picks the reader for whatever the user calls a model."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TypeAlias

import onnx

from mo.errors import ModelError
from mo.graph import Graph
from mo.onnx_io.reader import from_proto, read_onnx

PathLike: TypeAlias = "str | os.PathLike[str]"
ModelLike: TypeAlias = "onnx.ModelProto | PathLike"

_PADDLE_SUFFIXES = (".pdmodel", ".json", ".pdiparams")


def is_paddle(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in _PADDLE_SUFFIXES


def read_model(model: ModelLike, *, literal: bool = False) -> Graph:
    """The graph, not yet inferred. `literal` keeps an ONNX file's Constant nodes as nodes."""
    if isinstance(model, onnx.ModelProto):
        return from_proto(model, literal=literal)
    path = Path(model)
    try:
        if is_paddle(path):
            from mo.paddle import read_paddle

            return read_paddle(path)
        return read_onnx(path, literal=literal)
    except OSError as error:
        raise ModelError(f"cannot read {error.filename or path}: {error.strerror}") from error
