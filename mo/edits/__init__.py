"""Model Optimizer's edits to a model's interface: cuts, shapes, types, layouts and preprocessing.

Imports execution and below.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mo.edits.reference import Reference
from mo.ir import Graph
from mo.options import Options, asks_for_edits

__all__ = ["apply_edits", "share_dims"]


def share_dims(given: Any, graphs: Sequence[Graph]) -> list[dict[str, Any] | None]:
    """The part of `--dim` for each of several models. A name that none has is left in, for the edit to refuse."""
    from mo.flags.syntax import pairs_of

    sizes = pairs_of(given or {})
    named = [{dim for entry in graph.inputs for dim in entry.shape or ()} for graph in graphs]
    strange = sizes.keys() - set().union(*named)
    return [{name: size for name, size in sizes.items() if name in own or name in strange} or None for own in named]


def apply_edits(graph: Graph, options: Options, notes: list[str]) -> Reference:
    """Edit a graph that was just read. `notes` gains lines for the user."""
    reference = Reference()
    if asks_for_edits(options):
        # Most conversions edit nothing, and need not wait for these imports.
        from mo.edits.apply import carry_out
        from mo.flags.request import parse_request

        done = carry_out(graph, parse_request(options))
        reference = done.reference
        notes += done.notes
    if options.freeze_defaults:
        _freeze_defaults(graph)
    return reference


def _freeze_defaults(graph: Graph) -> None:
    """Make constants of the inputs that have an initializer."""
    for entry in graph.inputs:
        if entry.default is not None:
            graph.replace(entry.value, graph.constant(entry.default, name=entry.name))
    graph.inputs = [entry for entry in graph.inputs if entry.default is None]
