"""Model Optimizer's edits to a model's interface: cuts, shapes, types, layouts and preprocessing.

Imports execution and below.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import onnx.defs

from mo.edits.reference import Reference
from mo.errors import UsageError
from mo.ir import Graph
from mo.ir.op import kind_of, registered_ops
from mo.options import EDITING, Options, names, suggestion
from mo.rewriting.driver import retarget

__all__ = ["Edits", "apply_edits", "names_tensors"]


@dataclass
class Edits:
    reference: Reference = field(default_factory=Reference)
    notes: list[str] = field(default_factory=list)  # lines for the user


def names_tensors(options: Options) -> bool:
    """Whether a flag may name a constant. The model must then be read `literal`ly, with equal constants apart."""
    return options.input is not None or options.output is not None


def apply_edits(graph: Graph, options: Options) -> Edits:
    """Edit a graph that was just read."""
    _check_avoided(graph, options)
    edits = Edits()
    if options.reverse_input_channels or any(getattr(options, flag) is not None for flag in EDITING):
        # Most conversions edit nothing, and need not wait for these imports.
        from mo.edits.apply import carry_out
        from mo.edits.request import parse_request

        if options.opset is not None:
            retarget(graph, options.opset)  # it decides which nodes the edits can use
        done = carry_out(graph, parse_request(options))
        edits = Edits(done.reference, done.notes)
    edits.reference.rounds_weights = options.compress_to_fp16
    return edits


def _check_avoided(graph: Graph, options: Options) -> None:
    avoided = names(options.avoid)
    if options.compress_to_fp16 and "Cast" in avoided:
        raise UsageError("--compress_to_fp16 conflicts with --avoid Cast: it puts a Cast behind each weight")
    if strange := [kind for kind in avoided if kind not in registered_ops()]:
        known = {kind_of(schema.domain, schema.name) for schema in onnx.defs.get_all_schemas()}
        known.update(registered_ops(), (node.kind for scope in graph.scopes() for node in scope))
        if wrong := [kind for kind in strange if kind not in known]:
            raise UsageError(f"--avoid: there is no operator {wrong[0]!r}{suggestion(wrong[0], sorted(known))}")
