"""The functions that `mo` exports."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import onnx

from mo import optimizer, pipeline
from mo.encoding import Shapes, to_proto
from mo.graph import Graph
from mo.inference import infer_graph
from mo.loading import ModelLike, PathLike, read_model
from mo.onnx_io.staging import staged
from mo.onnx_io.writer import write_onnx
from mo.options import Options
from mo.rule import Settings


def load(model: ModelLike) -> Graph:
    """The model as an inferred graph. Its weights stay on disk."""
    infer_graph(graph := read_model(model))
    return graph


def save(graph: Graph, path: PathLike, *, external_data: bool = False) -> None:
    """Write the graph as ONNX. Operators that ONNX lacks are lowered, in `graph` too."""
    optimizer.lower_only(graph)
    with staged(Path(path)) as draft:
        write_onnx(graph, draft, external_data=external_data)


def optimize(model: ModelLike, **options: Any) -> onnx.ModelProto:
    """The model after every rule, unverified."""
    pipeline.optimize_graph(graph := read_model(model), Options(**options))
    return to_proto(graph)


def fold_constants(model: ModelLike, *, fold_limit: int | None = None) -> onnx.ModelProto:
    """The model with constants folded, and with dead and duplicate nodes removed."""
    graph = read_model(model)
    limit = optimizer.default_fold_limit(graph) if fold_limit is None else fold_limit
    optimizer.rewrite(graph, optimizer.folding_rules(), Settings(limit))
    return to_proto(graph)


def infer_shapes(model: ModelLike) -> onnx.ModelProto:
    """The same graph, with every tensor's type and shape."""
    infer_graph(graph := read_model(model, literal=True))
    return to_proto(graph, Shapes.ALL)


def convert_model(model: ModelLike, output: PathLike, /, **options: Any) -> Any:
    """Do what `mo convert` does."""
    return pipeline.convert(model, Path(output), Options(**options))
