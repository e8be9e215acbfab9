"""Seeded random ONNX models, made of what exporters write and of near misses to it."""

from __future__ import annotations

from graph_generator import (  # noqa: F401  (their moves)
    arithmetic,
    control_flow,
    corners,
    layers,
    lists,
    movement,
    patterns,
    shapes,
)
from graph_generator.draft import Draft
from mo.execution.runtime import Runtime


def generate(seed: int, runtime: Runtime) -> Draft:
    draft = Draft(seed, runtime)
    draft.grow(draft.rng.randint(2, 9))
    return draft
