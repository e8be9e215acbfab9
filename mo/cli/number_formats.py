"""Numbers as the terminal and the report both show them."""

from __future__ import annotations

from mo.pipeline.result import Conversion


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
