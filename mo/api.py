"""The functions that `mo` exports. None of them changes the model or graph that it is given."""

from __future__ import annotations

import warnings
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, overload

import onnx

from mo import catalogue
from mo.errors import UsageError, VerificationError
from mo.formats.loading import ModelLike, PathLike, read_annotated, read_model
from mo.ir import Graph
from mo.ir.inference import infer_graph
from mo.ir.provenance import name_nodes
from mo.options import Options
from mo.pipeline import convert as pipeline
from mo.pipeline.advice import failures_of
from mo.pipeline.extensions import load_extensions
from mo.pipeline.onnxsim_keywords import as_options
from mo.pipeline.result import Conversion
from mo.pipeline.steps import run_steps
from mo.protos import encoding
from mo.protos.encoding import Shapes
from mo.rewriting import driver as optimizer
from mo.rewriting.rule import Settings
from mo.targets import PORTABLE
from mo.verification.verdict import Verdict

_COMPARING = frozenset({"verify_with", "rtol", "atol", "custom_ops_library"})
_READING = frozenset({"signature", "saved_model_tags"})
_AFTER_REWRITING = _COMPARING | {"verify", "strict", "expect", "external_data", "why", "dump"}


def convert_model(model: Graph | ModelLike, destination: PathLike | None = None, /, **options: Any) -> Conversion:
    """Do what `mo convert` does. Its flags that shape or check the result are keywords; `output` names tensors.

    Without a destination nothing is written, and the result's `model` holds the ModelProto.
    """
    chosen = Options(**options)
    load_extensions(chosen.extensions)
    if destination is not None:
        return pipeline.convert(model, Path(destination), chosen)
    with TemporaryDirectory(prefix="mo-") as scratch:
        conversion = pipeline.convert(model, path := Path(scratch, "result.onnx"), chosen)
        return replace(conversion, output=None, model=onnx.load(path))


def simplify(model: Graph | ModelLike, *arguments: Any, **keywords: Any) -> tuple[onnx.ModelProto, bool]:
    """Takes onnxsim's keywords, and returns the result and whether verification passed, which always runs."""
    notes: list[str] = []
    graph = _working_graph(model, Options(**{name: keywords[name] for name in _READING & keywords.keys()}))
    options = as_options(arguments, keywords, graph, notes)
    try:
        conversion = convert_model(model, **options)
    except VerificationError as error:
        warnings.warn(f"the source is returned: {error}", stacklevel=2)
        return to_proto(graph), False
    assert conversion.model is not None
    if (verdict := conversion.verdict) is not None and not verdict:
        notes.append(f"{verdict.status.value}: {verdict.detail}")
    for note in (*notes, *conversion.warnings):
        warnings.warn(note, stacklevel=2)
    return conversion.model, bool(verdict)


def verify(reference: Graph | ModelLike, other: Graph | ModelLike, /, **options: Any) -> Verdict:
    """Do what `mo verify` does. A mismatch is a verdict, not an exception."""
    from mo.verification.compare_models import verify_models
    from mo.verification.translation import written_for_running

    if foreign := options.keys() - _COMPARING - _READING:
        raise UsageError(f"verify() takes no option {min(foreign)!r}")
    load_extensions()
    with TemporaryDirectory(prefix="mo-") as scratch:
        files = [
            written_for_running(x.copy(), Path(scratch)) if isinstance(x, Graph) else x for x in (reference, other)
        ]
        return verify_models(files[0], files[1], Options(**options))


def load(model: Graph | ModelLike, **options: Any) -> Graph:
    """The model as an inferred graph. Its weights stay on disk. `signature` and `saved_model_tags` choose within it."""
    if foreign := options.keys() - _READING:
        raise UsageError(f"load() takes no option {min(foreign)!r}")
    infer_graph(graph := _working_graph(model, Options(**options)))
    return graph


def save(graph: Graph, path: PathLike, *, external_data: bool = False) -> None:
    """Write the graph in the format that the suffix names, with no more rewriting than that needs."""
    convert_model(graph, path, only="lowering", verify=False, external_data=external_data)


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
        job = run_steps(pipeline.read_job(model, chosen))
        failures = list(failures_of(job))
    for failure in failures:
        warnings.warn(failure, stacklevel=2)
    name_nodes(graph := job.graph)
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


def _working_graph(model: Graph | ModelLike, options: Options | None = None) -> Graph:
    load_extensions()
    return model.copy() if isinstance(model, Graph) else read_model(model, options)


def _lowered(graph: Graph) -> Graph:
    optimizer.lower_only(lowered := _working_graph(graph))
    name_nodes(lowered)
    return lowered
