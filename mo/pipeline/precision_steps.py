"""The lossy steps, which run once the exact ones have been verified. Other conversions never load mo.precision."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from mo.errors import UsageError
from mo.options import Options, asks_for_precision
from mo.pipeline.job import Job, Step
from mo.rewriting.target import Target

if TYPE_CHECKING:
    from mo.precision.options import PrecisionOptions


def lossy_steps(options: Options) -> list[Step]:
    if request := _requested(options):
        return [Step("precision", partial(_lower, request), exact=False)]
    return [Step("compress", _compress, exact=False)] if options.compress_to_fp16 else []


def with_needed_opset(target: Target, options: Options) -> Target:
    """The target, raising the opset to one that has the precision's operators."""
    if (request := _requested(options)) is None:
        return target
    if (named := options.opset or target.opset) and named < request.least_opset:
        raise UsageError(f"--precision {request.mode} needs opset {request.least_opset} or newer, not {named}")
    return replace(target, least_opset=max(target.least_opset, request.least_opset))


def keep_weights_compressed(job: Job) -> None:
    """Folding has widened the weights of a source that stored them as float16. Undoing that is exact."""
    if job.graph.model.half_weights and not lossy_steps(job.options) and "Cast" not in job.settings.target.avoid:
        from mo.precision.fp16_weights import restore_half_weights

        restore_half_weights(job.graph)


def _requested(options: Options) -> PrecisionOptions | None:
    if not asks_for_precision(options):
        return None
    from mo.precision.options import requested

    return requested(options)


def _compress(job: Job) -> None:
    from mo.precision.fp16_weights import compress_weights

    job.notes += compress_weights(job.graph)


def _lower(request: PrecisionOptions, job: Job) -> None:
    from mo.precision.lowering import lower_precision

    target = job.settings.target
    own_operator = "onnxruntime" in target.wants and "com.microsoft.MatMulNBits" not in target.avoid
    request = replace(request, for_onnxruntime=own_operator)
    job.loss, notes = lower_precision(job.graph, request, job.options, job.verifies, job.progress)
    job.notes += notes
    if avoided := target.avoid.intersection(node.kind for node in job.graph.walk()):
        raise UsageError(f"--precision {request.mode} conflicts with --avoid {min(avoided)}, which it needs here")
