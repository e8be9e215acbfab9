"""Works out which adapter each input and output needs, from the types, layouts, means and scales."""

from __future__ import annotations

from mo.edits.adapters import Adapter, adapt_input, adapt_output, cast_output, channel_axes, channel_axis, per_channel
from mo.edits.state import Editing
from mo.errors import UsageError
from mo.flags.layouts import Layouts
from mo.flags.request import InputSpec, blaming
from mo.flags.syntax import shape_text
from mo.ir import Array, Info, dtypes
from mo.ir.inference import infer_graph
from mo.options import listed


def _labels(edit: Editing, name: str, rank: int | None) -> tuple[list[str], list[str]] | None:
    """Both layouts, if they differ."""
    layouts = edit.layouts[name]
    with blaming("layout"):
        if rank is None and (rank := layouts.source.rank) is None:
            raise UsageError(f"the rank of {name!r} is unknown, so its layout must label every axis")
        inner, shown = layouts.matched(rank, name)
    return None if inner == shown else (inner, shown)


def adapt_outputs(edit: Editing) -> None:
    graph = edit.graph
    positions = {end.name: at for at, end in enumerate(graph.declared_outputs) if end.name in edit.layouts}
    if positions or edit.output_types:
        infer_graph(graph)
    for name, value in zip(graph.output_names, graph.outputs, strict=True):
        if type(value.info) is not Info and (name in positions or name in edit.output_types):
            raise UsageError(f"the output {name!r} is not a tensor, so it takes no type or layout")
    for name, position in positions.items():
        shape = graph.outputs[position].info.shape
        if labels := _labels(edit, name, None if shape is None else len(shape)):
            adapt_output(graph, position, labels)
            edit.reference.output_labels[name] = labels
    for position, end in enumerate(graph.declared_outputs):
        if end.name in edit.output_types:
            cast_output(graph, position, edit.output_types[end.name])
    edit.reference.output_types = edit.output_types


def adapt_inputs(edit: Editing) -> None:
    request, inputs = edit.request, edit.inputs
    adapters = {name: Adapter(entry.dtype) for name, entry in inputs.items()}
    for name, adapter in adapters.items():
        if (dtype := edit.specs.get(name, InputSpec()).dtype) != adapter.model_dtype:
            adapter.shown_dtype = dtype
        if name in edit.layouts:
            if (dims := inputs[name].shape) is None:
                raise UsageError(f"--layout: {name!r} is no tensor of known rank: give its shape with --input")
            adapter.labels = _labels(edit, name, len(dims))
    with blaming("reverse_input_channels"):
        if request.reverse_channels:
            for name, axis in _colour_axes(edit).items():
                adapters[name].reversed_axis = axis
    with blaming("mean_values"):
        for name, values in edit.by_name(request.means).items():
            adapters[name].mean = per_channel(inputs[name], values, *_axis_hints(edit, name))
    with blaming("scale_values" if request.scale is None else "scale"):
        for name, values in _scales(edit).items():
            adapters[name].scale = per_channel(inputs[name], values, *_axis_hints(edit, name))
    for name, adapter in adapters.items():
        if not adapter.is_idle:
            adapt_input(edit.graph, inputs[name], adapter)
            edit.reference.adapters[name] = adapter


def _axis_hints(edit: Editing, name: str) -> tuple[Layouts | None, int | None]:
    return edit.layouts.get(name), 0 if edit.request.sets_batch else None


def _scales(edit: Editing) -> dict[str, Array]:
    if (scale := edit.request.scale) is None:
        return edit.by_name(edit.request.scales)
    floats = [name for name, e in edit.inputs.items() if e.dtype in dtypes.FLOATS and e.default is None]
    if not floats:
        raise UsageError("the model has no floating-point input to divide")
    return dict.fromkeys(floats, scale)


def _colour_axes(edit: Editing) -> dict[str, int]:
    """The channel axis of each input that has three channels."""
    axes = {}
    for name, entry in edit.inputs.items():
        dims, hints = entry.shape or [], _axis_hints(edit, name)
        is_image = name in edit.layouts or (len(dims) >= 3 and entry.default is None)
        if is_image and channel_axes(entry, hints[0], 3, hints[1]):
            axes[name] = channel_axis(entry, hints[0], 3, hints[1])
            if dims[axes[name]] != 3:
                raise UsageError(f"the channels of {name!r} are dynamic: fix them at 3 with --input")
    if not axes:
        shapes = [name + shape_text(entry.shape or ()) for name, entry in edit.inputs.items()]
        raise UsageError(f"expected an image with 3 channels, or a --layout that shows them, in {listed(shapes)}")
    return axes
