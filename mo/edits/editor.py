"""Carries out a request: cut, freeze, set shapes, then adapt the interface."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

from mo import dtypes
from mo.edits.adapters import Adapter, adapt_input, adapt_output, channel_axes, channel_axis, per_channel
from mo.edits.batch import change_batch
from mo.edits.cutting import cut_inputs, pool_constants, set_outputs
from mo.edits.inputs import declare, dims_of, dtype_of, freeze, redeclared, wanted_dims
from mo.edits.layouts import Layouts
from mo.edits.places import Place, Places
from mo.edits.reference import Batching, Cut, EditedReference
from mo.edits.request import InputSpec, Key, Request, blaming
from mo.edits.syntax import shape_text
from mo.errors import ModelError, UsageError
from mo.graph import Graph, Input
from mo.inference import infer_graph
from mo.options import listed, suggestion
from mo.tensor import Array
from mo.type_protos import DeclaredDim, declared_dims

_T = TypeVar("_T")


class Editor:
    """Edits a graph, and tells `reference` what was asked for, in the source's terms."""

    def __init__(self, graph: Graph, request: Request) -> None:
        self.graph = graph
        self.request = request
        self.reference = EditedReference()
        self.notes: list[str] = []
        self._specs: dict[str, InputSpec] = {}  # by the input's name in the result, like `_layouts`
        self._layouts: dict[str, Layouts] = {}
        self._renamed: dict[str, str] = {}  # a node or port in --input, to the input that it became

    @property
    def _inputs(self) -> dict[str, Input]:
        return {entry.declared.name: entry for entry in self.graph.inputs}

    def run(self) -> None:
        self._cut_and_freeze()
        with blaming("layout"):
            self._layouts = self._by_name(self.request.layouts, outputs_too=True)
        self._set_shapes()
        self._adapt_outputs()
        self._adapt_inputs()
        inputs = self._inputs
        for end, value in zip(self.graph.declared_outputs, self.graph.outputs, strict=True):
            if end.name in inputs and value is not inputs[end.name].value:
                raise UsageError(f"{end.name!r} would be both an input and, changed, an output: choose --output anew")
        self.reference.inputs = list(inputs)

    def _by_name(self, keyed: Mapping[Key, _T], *, outputs_too: bool = False) -> dict[str, _T]:
        """Items without names go to the inputs that must be fed, in order."""
        if 0 in keyed:
            names = [name for name, entry in self._inputs.items() if entry.default is None]
            if len(keyed) != len(names):
                raise UsageError(
                    f"expected {len(names)} items, one for each input ({listed(names)}), but got {len(keyed)}; "
                    "to give fewer, name them"
                )
            return dict(zip(names, keyed.values(), strict=True))
        known = [*self._inputs, *(end.name for end in self.graph.declared_outputs if outputs_too)]
        named = {self._renamed.get(str(key), str(key)): item for key, item in keyed.items()}
        for name in named:
            if name not in known:
                role = "input or output" if outputs_too else "input"
                raise UsageError(f"no {role} is named {name!r}; there are {listed(known)}{suggestion(name, known)}")
        return named

    # Cutting and freezing

    def _cut_and_freeze(self) -> None:
        graph, request = self.graph, self.request
        places, needed = Places(graph), {entry.value for entry in graph.inputs if entry.value.uses}
        with blaming("output"):
            exits = [place for name in request.outputs for place in places.exits(name)]
        with blaming("input"):
            specs = self._by_name(request.inputs) if 0 in request.inputs else request.inputs
            entries = [(str(text), places.entry(str(text)), spec) for text, spec in specs.items()]
            if exits:
                set_outputs(graph, exits)
            self._cut(entries)
            self._freeze()
        graph.remove_unused()
        pool_constants(graph)
        cut_off = [name for name, entry in self._inputs.items() if entry.value in needed and not entry.value.uses]
        inputs = {name: entry for name, entry in self._inputs.items() if name in self._specs or name not in cut_off}
        if dropped := [name for name in cut_off if name not in inputs]:
            self.notes.append(f"Removed the inputs that no output needs any more: {listed(dropped)}")
        order = self._specs if inputs.keys() <= self._specs.keys() else inputs
        graph.inputs = [inputs[name] for name in order if name in inputs]
        self.reference.outputs = [end.name for end in graph.declared_outputs]

    def _cut(self, entries: list[tuple[str, Place, InputSpec]]) -> None:
        inputs, cuts = self._inputs, {}
        for text, place, spec in entries:
            name = self._renamed[text] = f"{place.port[1]}:{place.port[0].name}" if place.port else place.name
            if name in self._specs:
                raise UsageError(f"{name!r} is given twice")
            self._specs[name] = spec
            if name not in inputs:
                cuts[name] = place, spec
            elif not dtype_of(inputs[name]) and any(part is not None for part in vars(spec).values()):
                raise UsageError(f"{name!r} is not a tensor, so it takes no shape, type or value")
        for name, entry in cut_inputs(self.graph, cuts).items():
            port = cuts[name][0].port
            self.reference.cuts.append(Cut(name, dtype_of(entry), port and (port[0].name, port[1])))
        self.graph.remove_unused()
        if idle := [name for name in cuts if not self._inputs[name].value.uses]:
            raise UsageError(f"no output depends on {idle[0]!r}, which lies before another cut")

    def _freeze(self) -> None:
        for name, entry in self._inputs.items():
            if (spec := self._specs.get(name)) and spec.value is not None:
                self.reference.frozen[name] = freeze(self.graph, entry, spec, spec.value)

    # Shapes

    def _batch_axis(self, entry: Input) -> int | None:
        name, dims = entry.declared.name, dims_of(entry)
        if not dims:
            return None
        return self._layouts[name].source.axis("n", len(dims), name) if name in self._layouts else 0

    def _wanted_shapes(self) -> dict[str, list[DeclaredDim]]:
        """The new shape of each input whose rank is known."""
        inputs = self._inputs
        with blaming("input"):
            asked = {
                name: wanted_dims(inputs[name], spec.shape)
                for name, spec in self._specs.items()
                if name in inputs and spec.shape is not None
            }
        # Equal names mean equal sizes, so what one input is given holds for the others.
        meanings: dict[DeclaredDim, set[DeclaredDim]] = {}
        for name, dims in asked.items():
            for old, new in zip(dims_of(inputs[name]) or (), dims, strict=False):
                if isinstance(old, str):
                    meanings.setdefault(old, set()).add(new)
        agreed = {old: news.pop() for old, news in meanings.items() if len(news) == 1}
        known = {name: had for name, entry in inputs.items() if (had := dims_of(entry)) is not None}
        shapes = {**{name: [agreed.get(dim, dim) for dim in dims] for name, dims in known.items()}, **asked}
        if self.request.sets_batch:
            with blaming("batch"):
                self._set_batch(shapes)
        return shapes

    def _set_batch(self, shapes: dict[str, list[DeclaredDim]]) -> None:
        batch, found = self.request.batch or "batch", False
        for name, entry in self._inputs.items():
            if name not in shapes and dtype_of(entry):
                raise UsageError(f"the rank of {name!r} is unknown: give its shape with --input")
            dims, layouts = shapes.get(name), self._layouts.get(name)
            axis = layouts.source.axis("n", len(dims), name) if layouts and dims else 0
            if dims and axis is not None and entry.default is None:
                given = self._specs.get(name, InputSpec()).shape
                if given and given[axis] not in (None, batch):
                    raise UsageError(f"it conflicts with --input, which gives {name!r} the shape {shape_text(given)}")
                dims[axis], found = batch, True
        if not found:
            raise UsageError("no input has a batch axis: expected a rank of 1 or more, and 'n' in any layout")

    def _set_shapes(self) -> None:
        inputs, shapes = self._inputs, self._wanted_shapes()
        changed = {name: dims for name, dims in shapes.items() if dims != dims_of(inputs[name])}
        if not changed:
            return
        axes, old_batch, new_batch = self._batch_change(shapes)
        was_fixed = {
            (name, axis)
            for name, dims in changed.items()
            for axis, (old, new) in enumerate(zip(dims_of(inputs[name]) or (), dims, strict=False))
            if isinstance(old, int) and not isinstance(new, int)
        }
        for name, dims in shapes.items():
            if name in axes:
                dims[axes[name]] = new_batch
            if dims != dims_of(inputs[name]):
                declare(inputs[name], dims)
        self._forget_output_sizes()
        try:
            if axes:
                outputs = change_batch(self.graph, axes, old_batch)
                self.reference.batching = Batching(old_batch, axes, outputs)
            infer_graph(self.graph)
        except ModelError as error:
            described = ", ".join(name + shape_text(dims) for name, dims in changed.items())
            raise UsageError(f"the model cannot run on {described}: {error}") from error
        for name, axis in sorted(was_fixed):
            if isinstance(size := inputs[name].value.shape[axis], int):
                self.notes.append(f"Axis {axis} of {name!r} is now dynamic, but the model runs only if it is {size}")

    def _batch_change(self, shapes: dict[str, list[DeclaredDim]]) -> tuple[dict[str, int], int, DeclaredDim]:
        """The batched inputs with their axes, and the old and new size. No inputs, unless a fixed batch changes."""
        batches: dict[str, tuple[int, DeclaredDim, DeclaredDim]] = {}
        for name, entry in self._inputs.items():
            if (axis := self._batch_axis(entry)) is not None:
                batches[name] = axis, (dims_of(entry) or [])[axis], shapes[name][axis]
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
        if new_batch is None:
            new_batch = "batch"
            while any(new_batch in dims for dims in shapes.values()):
                new_batch += "_"
        return axes, old_batch, new_batch

    def _forget_output_sizes(self) -> None:
        """A declared size stands in where inference finds none, and a stale one would be wrong."""
        ends = self.graph.declared_outputs
        for position, end in enumerate(ends):
            if dims := declared_dims(end.type):
                ends[position] = redeclared(end, end.type.tensor_type.elem_type, [None] * len(dims))

    # Types, layouts and preprocessing

    def _labels(self, name: str, rank: int | None) -> tuple[list[str], list[str]] | None:
        """Both layouts, if they differ."""
        layouts = self._layouts[name]
        with blaming("layout"):
            if rank is None and (rank := layouts.source.rank) is None:
                raise UsageError(f"the rank of {name!r} is unknown, so its layout must label every axis")
            inner, shown = layouts.matched(rank, name)
        return None if inner == shown else (inner, shown)

    def _adapt_outputs(self) -> None:
        graph = self.graph
        positions = {end.name: at for at, end in enumerate(graph.declared_outputs) if end.name in self._layouts}
        if positions:
            infer_graph(graph)
        for name, position in positions.items():
            shape = graph.outputs[position].info.shape
            if labels := self._labels(name, None if shape is None else len(shape)):
                adapt_output(graph, position, labels)
                self.reference.output_labels[name] = labels

    def _adapt_inputs(self) -> None:
        request, inputs = self.request, self._inputs
        adapters = {name: Adapter(dtype_of(entry)) for name, entry in inputs.items()}
        for name, adapter in adapters.items():
            if (dtype := self._specs.get(name, InputSpec()).dtype) != adapter.model_dtype:
                adapter.shown_dtype = dtype
            if name in self._layouts:
                if (dims := dims_of(inputs[name])) is None:
                    raise UsageError(f"--layout: {name!r} is no tensor of known rank: give its shape with --input")
                adapter.labels = self._labels(name, len(dims))
        with blaming("reverse_input_channels"):
            for name, axis in self._colour_axes().items() if request.reverse_channels else ():
                adapters[name].reversed_axis = axis
        with blaming("mean_values"):
            for name, values in self._by_name(request.means).items():
                adapters[name].mean = per_channel(inputs[name], values, *self._axis_hints(name))
        with blaming("scale_values" if request.scale is None else "scale"):
            for name, values in self._scales().items():
                adapters[name].scale = per_channel(inputs[name], values, *self._axis_hints(name))
        for name, adapter in adapters.items():
            if not adapter.is_idle:
                adapt_input(self.graph, inputs[name], adapter)
                self.reference.adapters[name] = adapter

    def _axis_hints(self, name: str) -> tuple[Layouts | None, int | None]:
        return self._layouts.get(name), 0 if self.request.sets_batch else None

    def _scales(self) -> dict[str, Array]:
        if (scale := self.request.scale) is None:
            return self._by_name(self.request.scales)
        floats = [name for name, e in self._inputs.items() if dtype_of(e) in dtypes.FLOATS and e.default is None]
        if not floats:
            raise UsageError("the model has no floating-point input to divide")
        return dict.fromkeys(floats, scale)

    def _colour_axes(self) -> dict[str, int]:
        """The channel axis of each input that has three channels."""
        axes = {}
        for name, entry in self._inputs.items():
            dims, hints = dims_of(entry) or [], self._axis_hints(name)
            is_image = name in self._layouts or (len(dims) >= 3 and entry.default is None)
            if is_image and channel_axes(entry, hints[0], 3, hints[1]):
                axes[name] = channel_axis(entry, hints[0], 3, hints[1])
                if dims[axes[name]] != 3:
                    raise UsageError(f"the channels of {name!r} are dynamic: fix them at 3 with --input")
        if not axes:
            shapes = [name + shape_text(dims_of(entry) or ()) for name, entry in self._inputs.items()]
            raise UsageError(f"expected an image with 3 channels, or a --layout that shows them, in {listed(shapes)}")
        return axes
