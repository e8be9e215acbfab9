"""The functions that `mo` exports. None of them changes the model or graph that it is given."""

from __future__ import annotations

from pathlib import Path
from typing import Any, overload

import onnx

from mo import catalogue
from mo.edits import names_tensors
from mo.errors import UsageError
from mo.formats.loading import ModelLike, PathLike, read_annotated, read_model
from mo.formats.onnx.writer import save_onnx
from mo.ir import Graph
from mo.ir.inference import infer_graph
from mo.options import Options
from mo.pipeline import convert as pipeline
from mo.pipeline.extensions import load_extensions
from mo.pipeline.result import Conversion
from mo.pipeline.steps import new_job, run_steps
from mo.protos import encoding
from mo.protos.encoding import Shapes
from mo.rewriting import driver as optimizer
from mo.rewriting.rule import Settings
from mo.targets import PORTABLE
from mo.verification.verdict import Verdict

_COMPARING = frozenset({"verify_with", "rtol", "atol", "custom_ops_library"})
_AFTER_REWRITING = _COMPARING | {"verify", "strict", "expect", "external_data"}


def convert_model(model: ModelLike, destination: PathLike, /, **options: Any) -> Conversion:
    """Do what `mo convert` does. Each of its flags is a keyword; `output`, like `--output`, names tensors."""
    chosen = Options(**options)
    load_extensions(chosen.extensions)
    return pipeline.convert(model, Path(destination), chosen)


def verify(reference: ModelLike, other: ModelLike, /, **options: Any) -> Verdict:
    """Do what `mo verify` does. A mismatch is a verdict, not an exception."""
    from mo.verification import verify_models

    if foreign := options.keys() - _COMPARING:
        raise UsageError(f"verify() takes no option {min(foreign)!r}")
    load_extensions()
    return verify_models(reference, other, Options(**options))


def load(model: ModelLike) -> Graph:
    """The model as an inferred graph. Its weights stay on disk."""
    infer_graph(graph := _working_graph(model))
    return graph


def save(graph: Graph, path: PathLike, *, external_data: bool = False) -> None:
    """Write the graph as ONNX, with the operators that ONNX lacks lowered."""
    save_onnx(_lowered(graph), Path(path), external_data=external_data)


def to_proto(graph: Graph) -> onnx.ModelProto:
    """What `save` would write, with all its weights in memory."""
    return encoding.to_proto(_lowered(graph))


@overload
def optimize(model: Graph, /, **options: Any) -> Graph: ...
@overload
def optimize(model: ModelLike, /, **options: Any) -> onnx.ModelProto: ...
def optimize(model: Graph | ModelLike, /, **options: Any) -> Graph | onnx.ModelProto:
    """The model after its edits and every rule, unverified. A graph gives a new graph, all else a ModelProto."""
    if foreign := options.keys() & _AFTER_REWRITING:
        raise UsageError(f"optimize() neither writes nor verifies; {min(foreign)!r} is an option of convert_model()")
    chosen = Options(**options)
    load_extensions(chosen.extensions)
    with catalogue.fixed():
        run_steps(new_job(graph := _working_graph(model, literal=names_tensors(chosen)), chosen))
    return graph if isinstance(model, Graph) else encoding.to_proto(graph)


@overload
def fold_constants(model: Graph, /, *, fold_limit: int | None = None) -> Graph: ...
@overload
def fold_constants(model: ModelLike, /, *, fold_limit: int | None = None) -> onnx.ModelProto: ...
def fold_constants(model: Graph | ModelLike, /, *, fold_limit: int | None = None) -> Graph | onnx.ModelProto:
    """The model with constants folded, and with dead and duplicate nodes removed."""
    load_extensions()
    with catalogue.fixed():
        optimizer.rewrite(graph := _working_graph(model), optimizer.folding_rules(), Settings(PORTABLE, fold_limit))
    return graph if isinstance(model, Graph) else encoding.to_proto(graph)


@overload
def infer_shapes(model: Graph, /) -> Graph: ...
@overload
def infer_shapes(model: ModelLike, /) -> onnx.ModelProto: ...
def infer_shapes(model: Graph | ModelLike, /) -> Graph | onnx.ModelProto:
    """The same graph, with every tensor's type and shape."""
    load_extensions()
    if not isinstance(model, Graph):
        return encoding.to_proto(read_annotated(model, writable=True), Shapes.ALL)
    infer_graph(graph := model.copy())
    return graph


def _working_graph(model: Graph | ModelLike, *, literal: bool = False) -> Graph:
    load_extensions()
    return model.copy() if isinstance(model, Graph) else read_model(model, literal=literal)


def _lowered(graph: Graph) -> Graph:
    optimizer.lower_only(lowered := _working_graph(graph))
    return lowered
