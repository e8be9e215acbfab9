"""What verification found."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum


class Status(Enum):
    PASSED = "passed"
    FAILED = "failed"
    UNVERIFIED = "could not verify"


@dataclass(frozen=True)
class Verdict:
    status: Status
    detail: str  # the sizes tried and the largest error, the mismatch, or the reason and what to supply
    sizes: tuple[dict[str, int], ...] = ()
    largest_error: float | None = None
