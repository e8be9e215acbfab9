"""What the steps of a conversion work on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from mo.edits.reference import Reference
from mo.ir import Graph
from mo.options import Options
from mo.rewriting.rule import Settings
from mo.rewriting.trace import Trace

if TYPE_CHECKING:
    from mo.precision.loss import Loss


@dataclass
class Job:
    graph: Graph  # as it was read; the steps change it in place
    options: Options
    settings: Settings
    trace: Trace = field(default_factory=Trace)
    reference: Reference = field(default_factory=Reference)  # how the source gives the result's outputs
    notes: list[str] = field(default_factory=list)  # warnings for the user
    progress: Callable[[str], None] = lambda text: None
    verifies: bool = False  # so the loss of a lower precision is measured too
    loss: Loss | None = None


class Step(NamedTuple):
    name: str  # its key in `stage_seconds`
    run: Callable[[Job], None]
    exact: bool = True  # it keeps the outputs but for rounding, and is verified; a lossy step's error is measured
