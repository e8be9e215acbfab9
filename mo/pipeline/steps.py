"""What is done to a graph between reading and writing it, in order."""

from __future__ import annotations

from dataclasses import replace

import onnx.defs

from mo.edits import apply_edits
from mo.errors import UsageError
from mo.formats.saving import Writer
from mo.ir import Graph
from mo.ir.inference import infer_graph
from mo.ir.op import kind_of, registered_ops
from mo.ir.provenance import mark_origins
from mo.options import Options, names, suggestion
from mo.pipeline.job import Job, Step
from mo.pipeline.precision_steps import keep_weights_compressed, lossy_steps, with_needed_opset
from mo.rewriting.driver import retarget, rewrite
from mo.rewriting.rule import Settings, chosen_rules
from mo.targets import find_target


def steps(options: Options) -> list[Step]:
    """The first settles the result's inputs and outputs. The exact ones come before the lossy."""
    return [Step("infer", _edit_and_infer), Step("rewrite", _rewrite), *lossy_steps(options)]


def new_job(
    graph: Graph,
    options: Options,
    writer: Writer | None = None,
    *,
    most_steps: int | None = None,
    checked: bool = False,
) -> Job:
    mark_origins(graph)
    target = replace(find_target(options.target or "portable"), avoid=_avoided(graph, options))
    target = with_needed_opset(writer.target(target) if writer else target, options)
    settings = Settings(target, options.fold_limit, most_steps, checked, options.exact)
    return Job(graph, options, settings, notes=list(graph.model.notes))


def run_steps(job: Job, *, lossy: bool = True) -> Job:
    for step in steps(job.options):
        if step.exact or lossy:
            step.run(job)
    return job


def _edit_and_infer(job: Job) -> None:
    graph, options, target = job.graph, job.options, job.settings.target
    # The opset comes first, as it decides which nodes the edits can use.
    if options.opset is not None:
        retarget(graph, options.opset)
    else:
        retarget(graph, target.opset_for(graph))
    if target.freezes_defaults and not options.freeze_defaults and any(entry.default for entry in graph.inputs):
        job.notes.append(f"the inputs that have a default value became constants, as {target.name} has no such inputs")
        options = replace(options, freeze_defaults=True)
    job.reference = apply_edits(graph, options, job.notes)
    graph.remove_unused()
    infer_graph(graph)


def _rewrite(job: Job) -> None:
    rules = chosen_rules(names(job.options.only), names(job.options.skip))
    rewrite(job.graph, rules, job.settings, job.trace, inferred=True)
    keep_weights_compressed(job)


def _avoided(graph: Graph, options: Options) -> frozenset[str]:
    avoided = frozenset(names(options.avoid))
    if options.compress_to_fp16 and "Cast" in avoided:
        raise UsageError("--compress-to-fp16 conflicts with --avoid Cast: it puts a Cast behind each weight")
    if strange := avoided - registered_ops().keys():
        known = {kind_of(schema.domain, schema.name) for schema in onnx.defs.get_all_schemas()}
        known.update(registered_ops(), (node.kind for node in graph.walk()))
        if wrong := min(strange - known, default=None):
            raise UsageError(f"--avoid: there is no operator {wrong!r}{suggestion(wrong, sorted(known))}")
    return avoided
