"""Works out the inputs' new shapes from --input, --input-shape and --batch, and declares them."""

from __future__ import annotations

import re

from mo.edits.batch.change import change_batch
from mo.edits.freed_sizes import require_free
from mo.edits.inputs import declare, redeclared, unused_name, wanted_dims
from mo.edits.replay import Batching
from mo.edits.state import Editing
from mo.errors import ModelError, UsageError
from mo.flags.request import InputSpec, blaming
from mo.flags.syntax import shape_text
from mo.ir.declarations import restate_declarations, with_dependents
from mo.ir.inference import infer_graph
from mo.ir.type_protos import DeclaredDim, declared_dims
from mo.options import listed, suggestion


def set_shapes(edit: Editing) -> None:
    inputs, shapes = edit.inputs, _wanted_shapes(edit)
    changed = {name: dims for name, dims in shapes.items() if dims != inputs[name].shape}
    if not changed:
        return
    outdated = {old for name, dims in changed.items() for old in inputs[name].shape or () if old not in dims}
    resized = [
        inputs[name].value
        for name, dims in changed.items()
        if any(isinstance(old, int) and old != new for old, new in zip(inputs[name].shape or (), dims, strict=False))
    ]
    axes, old_batch, new_batch = _batch_change(edit, shapes)
    was_fixed = {
        (name, axis): old
        for name, dims in changed.items()
        for axis, (old, new) in enumerate(zip(inputs[name].shape or (), dims, strict=False))
        if isinstance(old, int) and not isinstance(new, int) and axes.get(name) != axis
    }
    for name, dims in shapes.items():
        if name in axes:
            dims[axes[name]] = new_batch
        if dims != inputs[name].shape:
            declare(inputs[name], dims)
    _forget_output_sizes(edit, outdated)
    try:
        if axes:
            outputs = change_batch(edit.graph, axes, old_batch)
            edit.reference.batching = Batching(old_batch, axes, outputs)
        infer_graph(edit.graph)
    except ModelError as error:
        described = ", ".join(name + shape_text(dims) for name, dims in changed.items())
        raise UsageError(f"the model cannot run on {described}: {error}") from error
    if was_fixed:
        require_free(edit, was_fixed)
    restate_declarations(edit.graph, with_dependents(edit.graph, resized))


def _batch_axis(edit: Editing, name: str, dims: list[DeclaredDim] | None) -> int | None:
    if not dims:
        return None
    return edit.layouts[name].source.axis("n", len(dims), name) if name in edit.layouts else 0


def _wanted_shapes(edit: Editing) -> dict[str, list[DeclaredDim]]:
    """The new shape of each input whose rank is known."""
    inputs = edit.inputs
    with blaming("input"):
        asked = {
            name: wanted_dims(inputs[name], spec.shape)
            for name, spec in edit.specs.items()
            if name in inputs and spec.shape is not None
        }
    # Equal names mean equal sizes, so what one input is given holds for the others.
    meanings: dict[DeclaredDim, set[DeclaredDim]] = {}
    for name, dims in asked.items():
        for old, new in zip(inputs[name].shape or (), dims, strict=False):
            if isinstance(old, str):
                meanings.setdefault(old, set()).add(new)
    agreed = {old: news.pop() for old, news in meanings.items() if len(news) == 1}
    known = {name: had for name, entry in inputs.items() if (had := entry.shape) is not None}
    shapes = {**{name: [agreed.get(dim, dim) for dim in dims] for name, dims in known.items()}, **asked}
    with blaming("dim"):
        _set_named_dims(edit, shapes)
    if edit.request.sets_batch:
        with blaming("batch"):
            _set_batch(edit, shapes)
    return shapes


def _set_named_dims(edit: Editing, shapes: dict[str, list[DeclaredDim]]) -> None:
    wanted = edit.request.dims
    known = list(dict.fromkeys(dim for dims in shapes.values() for dim in dims if isinstance(dim, str)))
    for name in wanted:
        if name not in known:
            raise UsageError(
                f"no input has a dimension named {name!r}; there are {listed(known)}{suggestion(name, known)}"
            )
    if sums := [
        name for name in known if name not in wanted and not wanted.keys().isdisjoint(re.findall(r"\w+", name))
    ]:
        edit.notes.append(f"These dimensions stay dynamic, as each is a name of its own to --dim: {listed(sums)}")
    for dims in shapes.values():
        dims[:] = [wanted.get(dim, dim) if isinstance(dim, str) else dim for dim in dims]


def _set_batch(edit: Editing, shapes: dict[str, list[DeclaredDim]]) -> None:
    axes = {}
    for name, entry in edit.inputs.items():
        if name not in shapes and entry.dtype:
            raise UsageError(f"the rank of {name!r} is unknown: give its shape with --input")
        dims = shapes.get(name)
        axis = _batch_axis(edit, name, dims)
        if dims and axis is not None and entry.default is None:
            axes[name] = axis
    if not axes:
        raise UsageError("no input has a batch axis: expected a rank of 1 or more, and 'n' in any layout")
    # Equal names mean equal sizes, so the batch is also wherever else its old name stands.
    old_names = {dim for name, axis in axes.items() if isinstance(dim := shapes[name][axis], str)}
    batch = edit.request.batch or unused_name("batch", _dim_names(shapes) - old_names)
    for name, axis in axes.items():
        if (given := edit.specs.get(name, InputSpec()).shape) and given[axis] not in (None, batch):
            raise UsageError(f"it conflicts with --input, which gives {name!r} the shape {shape_text(given)}")
        shapes[name][axis] = batch
    for dims in shapes.values():
        dims[:] = [batch if dim in old_names else dim for dim in dims]


def _dim_names(shapes: dict[str, list[DeclaredDim]]) -> set[str]:
    return {dim for dims in shapes.values() for dim in dims if isinstance(dim, str)}


def _batch_change(edit: Editing, shapes: dict[str, list[DeclaredDim]]) -> tuple[dict[str, int], int, DeclaredDim]:
    """The batched inputs with their axes, and the old and new size. No inputs, unless a fixed batch changes."""
    batches: dict[str, tuple[int, DeclaredDim, DeclaredDim]] = {}
    for name, entry in edit.inputs.items():
        if (axis := _batch_axis(edit, name, entry.shape)) is not None:
            batches[name] = axis, (entry.shape or [])[axis], shapes[name][axis]
    changes = {name: (old, new) for name, (_, old, new) in batches.items() if isinstance(old, int) and old != new}
    if not changes:
        return {}, 0, None
    if len(set(changes.values())) > 1:
        described = ", ".join(f"{name!r} from {old} to {new or '?'}" for name, (old, new) in changes.items())
        raise UsageError(
            f"the batch must change alike on all inputs, but goes for {described}; "
            "give an input that has no batch a --layout without 'n'"
        )
    old_batch, new_batch = next(iter(changes.values()))
    if 0 in (old_batch, new_batch):
        raise UsageError(f"the batch cannot change from {old_batch} to {new_batch}: expected sizes of 1 or more")
    axes = {
        name: axis
        for name, (axis, old, new) in batches.items()
        if name in changes or (not isinstance(old, int) and new is not None and new == new_batch)
    }
    return axes, old_batch, new_batch or unused_name("batch", _dim_names(shapes))


def _forget_output_sizes(edit: Editing, outdated: set[DeclaredDim]) -> None:
    """A declared size stands in where inference finds none, and a stale one would be wrong. Other names stay."""
    ends = edit.graph.declared_outputs
    for position, end in enumerate(ends):
        if dims := declared_dims(end.type):
            names = [dim if isinstance(dim, str) and dim not in outdated else None for dim in dims]
            ends[position] = redeclared(end, end.type.tensor_type.elem_type, names)
