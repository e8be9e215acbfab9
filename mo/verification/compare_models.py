"""Compares any two models."""

from __future__ import annotations

import tempfile
from dataclasses import replace
from pathlib import Path

from mo.edits.reference import Reference
from mo.execution.runnable import Runnable
from mo.execution.runtime import Runtime
from mo.formats.loading import ONNX, ModelLike, format_of, read_model
from mo.ir.inference import infer_graph
from mo.options import Options
from mo.verification.baseline import Baseline
from mo.verification.first_divergence import first_parting
from mo.verification.verdict import Verdict
from mo.verification.verifier import Verifier


def verify_models(source: ModelLike, result: ModelLike, options: Options) -> Verdict:
    """Whether `result` gives the outputs of `source`, on inputs that suit `source`."""
    with (
        tempfile.TemporaryDirectory(prefix="mo-") as scratch,
        Runtime(options.custom_ops_library) as runtime,
    ):
        graph, other = read_model(source, options), read_model(result, options)
        kept = {entry.name for entry in other.inputs}
        infer_graph(graph)
        baseline = Baseline(source, Reference(), runtime, Path(scratch), options)
        # An initializer that only the source lets be overridden keeps its value.
        graph.inputs = [entry for entry in graph.inputs if entry.default is None or entry.name in kept]
        verifier = Verifier(baseline, graph, options, runtime)
        verdict, mismatch = verifier.judge(result, other), verifier.mismatch
        if mismatch and mismatch.trial and mismatch.output and baseline.model and format_of(result) == ONNX:
            models, feed = (baseline.model, Runnable.of(result)), mismatch.trial.feed
            if parting := first_parting(graph, models, feed, mismatch.output, verifier.tolerance, runtime):
                return replace(verdict, detail=f"{verdict.detail}; {parting}")
        return verdict
