"""Model Optimizer's edits to a model's interface."""

from __future__ import annotations

from dataclasses import dataclass, field

from mo.edits.compression import compress_weights
from mo.graph import Graph
from mo.options import Options
from mo.reference import Reference

__all__ = ["Edits", "apply_edits", "compress_weights"]


@dataclass
class Edits:
    reference: Reference = field(default_factory=Reference)
    notes: list[str] = field(default_factory=list)


def apply_edits(graph: Graph, options: Options) -> Edits:
    """Edit a graph that was just read."""
    edits = Edits()
    edits.reference.rounds_weights = options.compress_to_fp16
    return edits
