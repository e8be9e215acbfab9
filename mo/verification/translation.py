"""Makes a model that onnxruntime can run out of one that it cannot."""

from __future__ import annotations

import tempfile
from pathlib import Path

from mo.catalogue import is_ours
from mo.formats.onnx.writer import write_onnx
from mo.ir import Graph, Op
from mo.rewriting.driver import lower_only


def plugins_in(graph: Graph) -> frozenset[str]:
    """The operators that extensions define in domains of their own, and can lower."""
    classes = {node.kind: type(node.op) for node in graph.walk() if node.op.domain}
    return frozenset(kind for kind, op in classes.items() if not is_ours(op.__module__) and op.lower is not Op.lower)


def written_for_running(graph: Graph, scratch: Path) -> Path:
    """As standard ONNX, with no rewrite that this does not need."""
    lower_only(graph, plugins_in(graph))
    write_onnx(graph, path := Path(tempfile.mkdtemp(dir=scratch), "translation.onnx"))
    return path
