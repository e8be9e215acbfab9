"""What a conversion did, for the terminal, the report and the caller."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from mo.graph import Graph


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


@dataclass(frozen=True)
class Summary:
    operators: Counter[str]  # bodies included, constants not
    bytes: int  # on disk, with external data
    opset: int
    inputs: dict[str, str]  # name to type and shape
    outputs: dict[str, str]

    @staticmethod
    def of(graph: Graph, size: int) -> Summary:
        return Summary(
            Counter(node.kind for scope in graph.scopes() for node in scope),
            size,
            graph.model.opset,
            {entry.declared.name: str(entry.value.info) for entry in graph.inputs},
            {end.name: str(value.info) for end, value in zip(graph.declared_outputs, graph.outputs, strict=True)},
        )


@dataclass
class Conversion:
    output: Path
    before: Summary
    after: Summary
    verdict: Verdict | None = None  # None if verification was off
    fired: Counter[str] = field(default_factory=Counter)  # by rule
    left_unfolded: dict[str, str] = field(default_factory=dict)  # node to reason
    warnings: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    stage_seconds: dict[str, float] = field(default_factory=dict)
    rule_seconds: dict[str, float] = field(default_factory=dict)  # only when profiling
