"""What comes up while one result is judged."""

from __future__ import annotations

from dataclasses import dataclass, field

from mo.execution.arrays import Arrays
from mo.execution.trials import Trial
from mo.verification.comparison import Difference

SUPPLY = "supply real inputs with --verify-with"


@dataclass
class Mismatch(Exception):
    """The result is wrong."""

    detail: str
    trial: Trial | None = None
    output: str | None = None


class NothingToCompare(Exception):
    """The message says why."""


@dataclass
class Findings:
    got: dict[Trial, Arrays]  # the result's outputs
    worst: dict[str, Difference] = field(default_factory=dict)  # by output
    unstable: set[str] = field(default_factory=set)  # outputs that rounding moves as far as they differ
    noisy: bool = False  # some output is beyond the tolerance, but no further than rounding moves it
    doubts: list[str] = field(default_factory=list)  # each stands in the way of a pass
    remarks: list[str] = field(default_factory=list)

    @property
    def largest_error(self) -> float:
        return max((difference.largest for difference in self.worst.values()), default=0)
