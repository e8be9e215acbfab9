"""What verification found."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum


class Status(Enum):
    PASSED = "passed"
    FAILED = "failed"
    UNVERIFIED = "could not verify"


@dataclass(frozen=True)
class OutputError:
    """The worst over all runs."""

    error: float  # the largest of an element, as in `Verdict.largest_error`
    cosine: float


@dataclass(frozen=True)
class Verdict:
    """True only if it passed."""

    status: Status
    detail: str  # the sizes tried and the largest error, the mismatch, or the reason and what to supply
    sizes: tuple[dict[str, int], ...] = ()
    largest_error: float | None = None
    outputs: dict[str, OutputError] = field(default_factory=dict, hash=False)

    def __bool__(self) -> bool:
        return self.status is Status.PASSED
