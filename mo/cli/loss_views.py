"""What lower precision cost, as the text that the terminal and the report both show."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from mo.options import listed

if TYPE_CHECKING:
    from mo.precision.loss import Loss


class Table(NamedTuple):
    title: str
    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]
    align: str  # a `<` or `>` for each column


def loss_summary(loss: Loss) -> str:
    lowered = f"{loss.lowered:,} layer{'s' * (loss.lowered != 1)} in {loss.precision}"
    kept = f"; kept higher: {listed(loss.kept)}" if loss.kept else ""
    if loss.inputs is None:
        return f"{lowered}{kept}. The loss was not measured: {loss.detail}"
    worst = max(loss.outputs, key=lambda output: output.error)
    return f"{lowered}{kept}. Largest relative error: {_error(worst.error)} in {worst.name!r}, on {loss.detail}"


def loss_tables(loss: Loss, most_rows: int | None = None) -> list[Table]:
    """The outputs in their order, and the layers by their harm. A table with nothing to show has no rows."""
    outputs: list[tuple[str, ...]] = [(x.name, _error(x.error), _error(x.worst)) for x in loss.outputs]
    layers: list[tuple[str, ...]] = [(x.name, x.operator, _error(x.error), x.precision) for x in loss.layers]
    return [
        Table("Relative error", ("Output", "All inputs", "Worst input"), _shortened(outputs, most_rows), "<>>"),
        Table("Error by layer", ("Layer", "Operator", "Alone", "Precision"), _shortened(layers, most_rows), "<<><"),
    ]


def _shortened(rows: list[tuple[str, ...]], most: int | None) -> list[tuple[str, ...]]:
    if most is None or len(rows) <= most + 1:
        return rows
    return [*rows[:most], (f"{len(rows) - most:,} more", *[""] * (len(rows[0]) - 1))]


def _error(error: float) -> str:
    return f"{error:.2g}" if math.isfinite(error) else "unbounded"
