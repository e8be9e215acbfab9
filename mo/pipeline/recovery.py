"""What is tried when a result is not verified: converting again with fewer rules."""

from __future__ import annotations

from dataclasses import replace
from typing import Protocol

from mo.errors import ModelError, VerificationError
from mo.options import Options, names
from mo.pipeline.job import Job
from mo.verification.bisection import faulty_step
from mo.verification.verdict import Status, Verdict


class Again(Protocol):
    def __call__(self, options: Options, most_steps: int | None = None) -> tuple[Job, Verdict]:
        """Read the source, run the exact steps, write the draft and judge it."""


def without_faulty_rule(failed: Job, failure: Verdict, again: Again) -> tuple[Job, Verdict]:
    options, steps = failed.options, failed.trace.steps

    def fails_after(count: int) -> bool:
        try:
            return again(options, count)[1].status is Status.FAILED
        except ModelError:
            return False  # the target opset cannot express the graph until more of it has folded

    refusal = f"verification failed, so nothing was written: {failure.detail}"
    if (step := faulty_step(len(steps), fails_after)) is None:
        raise VerificationError(f"{refusal}. It fails even without any optional rewrite")
    rule, node = steps[step]
    try:
        job, verdict = again(replace(options, skip=[*names(options.skip), rule]))
    except ModelError as error:
        raise VerificationError(f"{refusal}. The rule {rule} is at fault, at {node}; without it, {error}") from error
    if verdict.status is Status.FAILED:
        raise VerificationError(f"{refusal}. The rule {rule} is at fault, at {node}, but it fails without that too")
    job.notes.append(f"the rule {rule} gave a wrong result at {node}, and was left out: {failure.detail}")
    return job, verdict


def with_exact_rules(doubted: Job, again: Again) -> tuple[Job, Verdict] | None:
    """For a source so ill-conditioned that any change in rounding shows. None if that does not pass either."""
    try:
        job, verdict = again(replace(doubted.options, exact=True))
    except ModelError:
        return None  # only the other rules make the graph fit the target
    job.notes.append("the source is ill-conditioned, so only the rules that keep every bit were used, as with --exact")
    return (job, verdict) if verdict.status is Status.PASSED else None
