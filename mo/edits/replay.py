"""Redoes the edits on the source, in numpy and on the ModelProto, with none of the code that edits the graph."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx

from mo.edits.adapters import Adapter
from mo.edits.reference import Reference
from mo.errors import UsageError
from mo.execution.arrays import Arrays
from mo.ir import Array, dtypes
from mo.ir.declarations import forget_sizes


@dataclass
class NewInput:
    """A new input, in place of the tensor of that name, or of what a named node reads at one port."""

    name: str
    dtype: int
    port: tuple[str, int] | None


@dataclass
class Batching:
    """The source takes `size` samples at a time. They lie along these axes, by name."""

    size: int
    inputs: dict[str, int]
    outputs: dict[str, int]


@dataclass
class EditedReference(Reference):
    inputs: list[str] = field(default_factory=list)  # the result's, like `outputs`
    outputs: list[str] = field(default_factory=list)
    cuts: list[NewInput] = field(default_factory=list)
    frozen: Arrays = field(default_factory=dict)
    batching: Batching | None = None
    adapters: dict[str, Adapter] = field(default_factory=dict)
    output_labels: dict[str, tuple[list[str], list[str]]] = field(default_factory=dict)
    output_types: dict[str, int] = field(default_factory=dict)
    new_names: dict[str, str] = field(default_factory=dict)  # all the other fields go by the old ones

    def prepare(self, source: onnx.ModelProto) -> None:
        graph = source.graph
        for cut in self.cuts:
            _cut(graph, cut)
        ends = {end.name: end for end in graph.output}
        kept = [ends.get(name, onnx.ValueInfoProto(name=name)) for name in self.outputs]
        del graph.output[:]
        graph.output.extend(kept)
        _prune(graph, {*self.inputs, *self.frozen})
        _forget_shapes(graph)

    def run(self, run_source: Callable[[Arrays], Arrays], feed: Arrays) -> Arrays:
        old_names = {new: old for old, new in self.new_names.items()}
        feed = {old_names.get(name, name): x for name, x in feed.items()}
        feed = {name: _adapted(x, self.adapters[name]) if name in self.adapters else x for name, x in feed.items()}
        feed.update(self.frozen)
        outputs = run_source(feed) if self.batching is None else _run_in_batches(run_source, feed, self.batching)
        return {self.new_names.get(name, name): self._shown(name, y) for name, y in outputs.items()}

    def _shown(self, name: str, y: Array) -> Array:
        if name in self.output_labels:
            y = _relaid(y, *self.output_labels[name])
        if name not in self.output_types:
            return y
        try:
            with np.errstate(all="ignore"):
                return y.astype(dtypes.to_numpy(self.output_types[name]))
        except (ValueError, OverflowError) as error:
            raise UsageError(f"--output: {name!r} holds text that does not fit the new type: {error}") from error


def _relaid(array: Array, old: list[str], new: list[str]) -> Array:
    return np.moveaxis(array, range(len(old)), [new.index(label) for label in old])


def _adapted(x: Array, adapter: Adapter) -> Array:
    if adapter.labels is not None:
        x = _relaid(x, adapter.labels[1], adapter.labels[0])
    x = x.astype(dtypes.to_numpy(adapter.model_dtype))
    if adapter.reversed_axis is not None:
        x = np.flip(x, adapter.reversed_axis)
    if adapter.mean is not None:
        x = x - adapter.mean
    if adapter.scale is not None:
        x = x / adapter.scale
    return np.array(x, order="C")


def _run_in_batches(run_source: Callable[[Arrays], Arrays], feed: Arrays, batching: Batching) -> Arrays:
    """The last batch is filled up with the first samples. What the source makes of those is dropped."""
    size, count = batching.size, min(feed[name].shape[axis] for name, axis in batching.inputs.items())
    if not count:
        return run_source(feed)
    runs = []
    for start in range(0, count, size):
        picked = np.arange(start, start + size) % count
        runs.append(run_source({**feed, **{n: feed[n].take(picked, axis) for n, axis in batching.inputs.items()}}))
    outputs = dict(runs[0])
    for name, axis in batching.outputs.items():
        length = runs[0][name].shape[axis] // size * count
        outputs[name] = np.concatenate([run[name] for run in runs], axis).take(range(length), axis)
    return outputs


def _cut(graph: onnx.GraphProto, cut: NewInput) -> None:
    for node in graph.node:
        if cut.port is not None and node.name == cut.port[0]:
            node.input[cut.port[1]] = cut.name
        elif cut.name in node.output:
            node.output[list(node.output).index(cut.name)] = f"{cut.name} (cut off)"
    _keep(graph.initializer, lambda tensor: tensor.name != cut.name)
    _keep(graph.sparse_initializer, lambda sparse: sparse.values.name != cut.name)
    _keep(graph.input, lambda entry: entry.name != cut.name)
    graph.input.append(onnx.helper.make_tensor_value_info(cut.name, cut.dtype, None))


def _prune(graph: onnx.GraphProto, fed: set[str]) -> None:
    """Remove what no output depends on, but for the inputs that will be fed."""
    makers = {name: node for node in graph.node for name in node.output if name}
    needed = {end.name for end in graph.output}
    pending = list(needed)
    while pending:
        if (maker := makers.get(pending.pop())) is not None:
            pending += (new := set(_names_read(maker)) - needed - {""})
            needed |= new
    _keep(graph.node, lambda node: not needed.isdisjoint(node.output))
    needed |= fed
    _keep(graph.input, lambda entry: entry.name in needed)
    _keep(graph.initializer, lambda tensor: tensor.name in needed)
    _keep(graph.sparse_initializer, lambda sparse: sparse.values.name in needed)


def _keep(items: Any, wanted: Callable[[Any], bool]) -> None:
    for position in reversed(range(len(items))):
        if not wanted(items[position]):
            del items[position]


def _bodies(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def _names_read(node: onnx.NodeProto) -> Iterator[str]:
    yield from node.input
    for body in _bodies(node):
        yield from (end.name for end in body.output)
        for inner in body.node:
            yield from _names_read(inner)


def _forget_shapes(graph: onnx.GraphProto, owner: str = "") -> None:
    """Stored shapes hold for the old inputs, and onnxruntime would insist on them."""
    inputs = graph.input[2:] if owner == "Loop" else graph.input  # not the count and the condition
    for stored in (*inputs, *graph.value_info, *graph.output):
        if owner == "Scan" and stored in graph.output:
            forget_sizes(stored.type)
        else:
            _forget_shape(stored)
    for node in graph.node:
        for body in _bodies(node):
            _forget_shapes(body, node.op_type)


def _forget_shape(stored: onnx.ValueInfoProto) -> None:
    held = stored.type
    while (kind := held.WhichOneof("value")) in ("sequence_type", "optional_type"):
        held = getattr(held, kind).elem_type
    if kind == "tensor_type":
        held.tensor_type.ClearField("shape")
