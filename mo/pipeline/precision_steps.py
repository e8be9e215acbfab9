"""The lossy steps, which run once the exact ones have been verified."""

from __future__ import annotations

from mo.options import Options
from mo.pipeline.job import Job, Step
from mo.precision.fp16_weights import compress_weights


def lossy_steps(options: Options) -> list[Step]:
    return [Step("compress", _compress, exact=False)] if options.compress_to_fp16 else []


def _compress(job: Job) -> None:
    job.notes += compress_weights(job.graph)
