"""Numbers as the terminal and the report both show them."""

from __future__ import annotations

from collections.abc import Sequence

from mo.pipeline.result import Conversion, Timing
from mo.verification.verdict import Verdict

_MOST_INPUTS = 3  # a decoder has dozens


def byte_size(count: int) -> str:
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count} B"


def change(before: int, after: int) -> str:
    """A percentage, or nothing where it would round to 0. Only what is gone is -100%."""
    if not before:
        return "new" if after else ""
    percent = max(round(100 * (after - before) / before), -99 if after else -100)
    return f"{percent:+}%" if percent else ""


def operator_counts(conversion: Conversion) -> list[tuple[str, int, int]]:
    """Each operator with its count before and after, the commonest first."""
    before, after = conversion.before.operators, conversion.after.operators
    most = before | after
    return [(kind, before[kind], after[kind]) for kind in sorted(most, key=lambda kind: (-most[kind], kind))]


def duration(seconds: float) -> str:
    unit, scale = ("s", 1.0) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("us", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def error_rows(verdict: Verdict | None) -> list[Sequence[str]]:
    """With their headings, if there are any."""
    outputs = {} if verdict is None else verdict.outputs
    rows = [(name, f"{each.error:.2g}", f"{each.cosine:.8f}") for name, each in outputs.items()]
    return [("Output", "Largest error", "Cosine"), *rows] if rows else []


def timing_rows(timings: Sequence[Timing]) -> list[Sequence[str]]:
    """Likewise. Each is held against the first."""
    rows: list[Sequence[str]] = [("Model", "Median", "Middle half", "Ratio", "Runs", "Inputs")] if timings else []
    for timing in timings:
        ratio, spread = (
            timing.median_seconds / timings[0].median_seconds,
            " to ".join(map(duration, timing.spread_seconds)),
        )
        shapes = ", ".join(
            f"{name}{shape}".replace(" ", "") for name, shape in list(timing.inputs.items())[:_MOST_INPUTS]
        )
        inputs = shapes + ", ..." * (len(timing.inputs) > _MOST_INPUTS)
        rows.append((timing.model, duration(timing.median_seconds), spread, f"{ratio:.2f}", f"{timing.runs:,}", inputs))
    return rows
