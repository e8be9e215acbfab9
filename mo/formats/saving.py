"""Picks the writer for a destination."""

from __future__ import annotations

from pathlib import Path
from pkgutil import resolve_name
from typing import Protocol

from mo.formats.staging import Staging
from mo.ir import Graph
from mo.options import Options
from mo.rewriting.target import Target


class Writer(Protocol):
    suffix: str

    def target(self, base: Target) -> Target:
        """What the graph is rewritten for, given the target that the user's options make."""

    def write(self, graph: Graph, draft: Path, options: Options) -> list[Path]:
        """Writes `draft` and whatever belongs beside it, over an earlier attempt. Lists the files."""

    def put_in_place(self, staging: Staging) -> None:
        """For `staged`. `staging.replace_files()` serves a format whose files find each other by their names."""


# Where each Writer's class is, which is imported only when it is used.
_WRITERS = {
    ".onnx": "mo.formats.onnx.writer:OnnxWriter",
    ".xml": "mo.formats.openvino.writing.writer:OpenVinoWriter",
}


def writer_for(path: Path) -> Writer:
    """By its suffix. One that no other format has means ONNX."""
    writer: Writer = resolve_name(_WRITERS.get(path.suffix.lower(), _WRITERS[".onnx"]))()
    return writer
