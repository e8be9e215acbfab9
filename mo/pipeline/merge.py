"""`mo merge`: joins two models, verifies the joint, and converts the whole like any other model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from mo.edits.merging import Chain, Wiring, merge
from mo.edits.reference import Reference
from mo.errors import VerificationError
from mo.execution.runtime import Runtime
from mo.flags.syntax import items_of, name_pairs
from mo.formats.loading import read_model
from mo.ir import Graph
from mo.ir.inference import infer_graph
from mo.options import Options, asks_for_edits
from mo.pipeline.convert import convert
from mo.pipeline.result import Conversion
from mo.verification.baseline import Baseline
from mo.verification.branches import TAKEN
from mo.verification.translation import written_for_running
from mo.verification.verdict import Status, Verdict
from mo.verification.verifier import Verifier


def merge_models(
    first: str,
    second: str,
    connect: list[str],
    output: Path,
    options: Options,
    *,
    profile: bool = False,
    on_stage: Callable[[str], None] = lambda stage: None,
) -> Conversion:
    # One output may feed several inputs, so each pair is read by itself.
    connections = [pair for item in items_of(connect) for pair in name_pairs(item).items()]
    graph, other = (_inferred(model, options) for model in (first, second))
    notes: list[str] = []
    wiring = merge(graph, other, connections, notes)
    on_stage("verify the joint")
    joint = _judged(graph, wiring, (first, second), options) if options.verify else None
    if joint is not None and not joint and (options.strict or joint.status is Status.FAILED):
        raise VerificationError(
            f"nothing was written, as the joint's verdict is '{joint.status.value}': {joint.detail}"
        )
    conversion = convert(graph, output, options, profile=profile, on_stage=on_stage)
    conversion.warnings[:0] = notes
    return conversion if joint is None or joint else replace(conversion, verdict=joint)


def _inferred(model: str, options: Options) -> Graph:
    infer_graph(graph := read_model(model, options))
    return graph


def _judged(graph: Graph, wiring: Wiring, models: tuple[str, str], options: Options) -> Verdict:
    feeds = None if asks_for_edits(options) else options.verify_with  # after edits they suit the result alone
    with (
        TemporaryDirectory(prefix="mo-") as folder,
        Runtime(options.custom_ops_library) as runtime,
        Runtime(options.custom_ops_library) as second_runtime,
    ):
        second = Baseline(models[1], Reference(), second_runtime, scratch := Path(folder), options)
        first = Baseline(
            models[0], Chain(wiring, lambda feed: second.run(feed, None), TAKEN), runtime, scratch, options
        )
        comparing = Options(rtol=options.rtol, atol=options.atol, verify_with=feeds)
        verifier = Verifier(first, graph, comparing, runtime)
        second.instrument = first.instrument
        if unloadable := second.load():
            return Verdict(Status.UNVERIFIED, unloadable)
        return verifier.judge(written_for_running(graph.copy(), scratch))
