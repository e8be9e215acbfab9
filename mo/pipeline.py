"""The path of a model: read, edit, rewrite, write, verify."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from mo.conversion import Conversion, Summary
from mo.graph import Graph
from mo.loading import ModelLike, read_model
from mo.onnx_io.staging import staged
from mo.onnx_io.writer import write_onnx
from mo.optimizer import default_fold_limit, freeze_defaults, retarget, rewrite
from mo.options import Options, names
from mo.rewriter import Trace
from mo.rule import Settings, rules_without


def optimize_graph(graph: Graph, options: Options, trace: Trace | None = None) -> Settings:
    if options.freeze_defaults:
        freeze_defaults(graph)
    if options.opset is not None:
        retarget(graph, options.opset)
    limit = default_fold_limit(graph) if options.fold_limit is None else options.fold_limit
    settings = Settings(limit, frozenset(names(options.avoid)))
    rewrite(graph, rules_without(names(options.skip)), settings, trace)
    return settings


def convert(
    model: ModelLike,
    output: Path,
    options: Options,
    *,
    profile: bool = False,
    on_stage: Callable[[str], None] = lambda stage: None,
) -> Conversion:
    graph, trace = read_model(model), Trace()
    before = Summary.of(graph, 0)
    settings = optimize_graph(graph, options, trace)
    with staged(output) as draft:
        write_onnx(graph, draft, external_data=options.external_data)
    after = Summary.of(graph, output.stat().st_size)
    return Conversion(output, before, after, None, trace.fired(), settings.left_unfolded)
