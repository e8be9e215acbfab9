"""Carries out a request: cut and freeze, set the shapes, then adapt the interface."""

from __future__ import annotations

from mo.edits.cutting import cut_inputs, pool_constants, set_outputs
from mo.edits.input_shapes import set_shapes
from mo.edits.inputs import freeze
from mo.edits.name_lookup import Place, Places
from mo.edits.preprocessing import adapt_inputs, adapt_outputs
from mo.edits.replay import NewInput
from mo.edits.state import Editing
from mo.errors import UsageError
from mo.flags.request import InputSpec, Request, blaming
from mo.ir import Graph
from mo.options import listed


def carry_out(graph: Graph, request: Request) -> Editing:
    edit = Editing(graph, request, source_order=[entry.name for entry in graph.inputs])
    _cut_and_freeze(edit)
    with blaming("layout"):
        edit.layouts = edit.by_name(request.layouts, outputs_too=True)
    set_shapes(edit)
    adapt_outputs(edit)
    adapt_inputs(edit)
    inputs = edit.inputs
    for end, value in zip(graph.declared_outputs, graph.outputs, strict=True):
        if end.name in inputs and value is not inputs[end.name].value:
            raise UsageError(f"{end.name!r} would name both an input and a different output: leave it out of --output")
    edit.reference.inputs = list(inputs)
    with blaming("rename"):
        _rename(edit)
    return edit


def _rename(edit: Editing) -> None:
    """All at once, so that two names can trade places."""
    graph, new_names = edit.graph, edit.by_name(dict(edit.request.new_names.items()), outputs_too=True)
    ends = [
        *((entry.value, entry.declared) for entry in graph.inputs),
        *zip(graph.outputs, graph.declared_outputs, strict=True),
    ]
    names = [new_names.get(name, name) for name in {declared.name for _, declared in ends}]
    if len(set(names)) < len(names):
        raise UsageError(f"{max(names, key=names.count)!r} would name two inputs or outputs")
    for value, declared in ends:
        if declared.name in new_names:
            value.label = declared.name = new_names[declared.name]
    edit.reference.new_names = new_names
    edit.reference.freed = frozenset(new_names.get(name, name) for name in edit.reference.freed)


def _cut_and_freeze(edit: Editing) -> None:
    graph, request = edit.graph, edit.request
    places, needed = Places(graph), {entry.value for entry in graph.inputs if entry.value.uses}
    with blaming("output"):
        if exits := [place for name in request.outputs for place in places.exits(name)]:
            set_outputs(graph, exits)
        edit.output_types = {
            end.name: dtype for name, dtype in request.output_types.items() for end in places.exits(name)
        }
    with blaming("input"):
        specs = edit.by_name(request.inputs) if 0 in request.inputs else request.inputs
        _cut(edit, [(str(text), places.entry(str(text)), spec) for text, spec in specs.items()])
        _freeze(edit)
    graph.remove_unused()
    pool_constants(graph)
    cut_off = [name for name, entry in edit.inputs.items() if entry.value in needed and not entry.value.uses]
    inputs = {name: entry for name, entry in edit.inputs.items() if name in edit.specs or name not in cut_off}
    if dropped := [name for name in cut_off if name not in inputs]:
        edit.notes.append(f"Removed the inputs that no output needs any more: {listed(dropped)}")
    order = edit.specs if inputs.keys() <= edit.specs.keys() else inputs
    graph.inputs = [inputs[name] for name in order if name in inputs]
    edit.reference.outputs = graph.output_names


def _cut(edit: Editing, entries: list[tuple[str, Place, InputSpec]]) -> None:
    inputs, cuts = edit.inputs, {}
    for text, place, spec in entries:
        name = edit.renamed[text] = f"{place.port[1]}:{place.port[0].name}" if place.port else place.name
        if name in edit.specs:
            raise UsageError(f"{name!r} is given twice")
        edit.specs[name] = spec
        if name not in inputs:
            cuts[name] = place, spec
        elif not inputs[name].dtype and any(part is not None for part in vars(spec).values()):
            raise UsageError(f"{name!r} is not a tensor, so it takes no shape, type or value")
    for name, entry in cut_inputs(edit.graph, cuts).items():
        port = cuts[name][0].port
        edit.reference.cuts.append(NewInput(name, entry.dtype, port and (port[0].name, port[1])))
    edit.graph.remove_unused()
    if idle := [name for name in cuts if not edit.inputs[name].value.uses]:
        raise UsageError(f"no output depends on {idle[0]!r}, which lies before another cut")


def _freeze(edit: Editing) -> None:
    for name, entry in edit.inputs.items():
        if (spec := edit.specs.get(name)) and spec.value is not None:
            edit.reference.frozen[name] = freeze(edit.graph, entry, spec, spec.value)
