"""Joins two models, so that outputs of the first feed inputs of the second."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field

from mo.edits.inputs import unused_name
from mo.edits.reference import Reference
from mo.errors import ModelError, UsageError
from mo.execution.arrays import Arrays
from mo.ir import Graph, Info, Input, Value
from mo.ir.declarations import forget_sizes
from mo.ir.inference import infer_graph
from mo.options import listed, suggestion
from mo.rewriting.driver import lower_only, retarget


@dataclass
class Wiring:
    first_inputs: list[str] = field(default_factory=list)
    first_outputs: list[str] = field(default_factory=list)  # those that the result keeps
    second_inputs: dict[str, str] = field(default_factory=dict)  # to the first's output or the result's input
    second_outputs: dict[str, str] = field(default_factory=dict)  # to the result's


@dataclass
class Chain(Reference):
    """Runs the first model and then the second, with none of the code that joins their graphs."""

    wiring: Wiring
    run_second: Callable[[Arrays], Arrays]
    flags: str  # an output that the verifier adds to each model, for the branches that it took

    def run(self, run_source: Callable[[Arrays], Arrays], feed: Arrays) -> Arrays:
        wiring = self.wiring
        first = run_source({name: feed[name] for name in wiring.first_inputs if name in feed})
        known = {**feed, **first}
        second = self.run_second({name: known[at] for name, at in wiring.second_inputs.items() if at in known})
        kept = {name: first[name] for name in wiring.first_outputs}
        if self.flags in first:
            kept[self.flags] = first[self.flags] | second[self.flags]
        return kept | {new: second[old] for old, new in wiring.second_outputs.items()}


def merge(graph: Graph, second: Graph, connections: list[tuple[str, str]], notes: list[str]) -> Wiring:
    """Add `second` to `graph`, both inferred. The second's names give way where they clash."""
    wiring = Wiring()
    ends = {entry.name: entry.value for entry in graph.inputs}
    ends.update(zip(graph.output_names, graph.outputs, strict=True))
    feeds = _checked(connections, ends, second)
    _join_headers(graph, second)
    wiring.first_inputs = [entry.name for entry in graph.inputs]
    wiring.first_outputs = [name for name in graph.output_names if name not in feeds.values()]
    copies = {value: graph.constant(value.const, name=value.name) for value in second.constants() if value.const}
    sizes, taken = _size_names(graph, second, {name: ends[end] for name, end in feeds.items()}), set(ends)

    def unique(name: str) -> str:
        taken.add(new := unused_name(name, taken))
        if new != name:
            notes.append(f"Both models have a {name!r}, so the second one's is now {new!r}")
        return new

    for entry in second.inputs:
        name = entry.name
        wiring.second_inputs[name] = new = feeds.get(name) or unique(name)
        copies[entry.value] = ends[new] if name in feeds else _added_input(graph, entry, new, sizes)
    for node in second.sorted_nodes():
        for old, new_value in zip(node.outputs, graph.add_copy(node, copies).outputs, strict=True):
            new_value.info = Info(old.dtype)  # nothing else tells what an unknown operator gives
    for name in set(graph.output_names).difference(wiring.first_outputs):
        graph.remove_output(name)
        taken.difference_update({name}.difference(wiring.first_inputs))
    for value, end in zip(second.outputs, deepcopy(second.declared_outputs), strict=True):
        wiring.second_outputs[end.name] = new = unique(end.name)
        end.name = new
        forget_sizes(end.type)  # its names mean the second model's sizes; inference gives the new ones
        graph.add_output(copies[value], end)
    try:
        infer_graph(graph)
    except ModelError as error:
        raise UsageError(f"the second model cannot run on what the first one gives: {error}") from error
    return wiring


def _checked(connections: list[tuple[str, str]], ends: Mapping[str, Value], second: Graph) -> dict[str, str]:
    """Each connected input of the second model, to what feeds it."""
    inputs, feeds = {entry.name: entry.value for entry in second.inputs}, {}
    for end, name in connections:
        for wanted, known, what in (
            (end, ends, "first model has no output or input"),
            (name, inputs, "second model has no input"),
        ):
            if wanted not in known:
                raise UsageError(
                    f"--connect: the {what} {wanted!r}; it has {listed(list(known))}{suggestion(wanted, known)}"
                )
        if name in feeds:
            raise UsageError(f"--connect: {name!r} is fed twice")
        if not _fits(ends[end].info, inputs[name].info):
            raise UsageError(f"--connect: {end!r} is {ends[end].info}, but {name!r} takes {inputs[name].info}")
        feeds[name] = end
    return feeds


def _fits(given: Info, wanted: Info) -> bool:
    if type(given) is not type(wanted) or (given.dtype and given.dtype != wanted.dtype):
        return False
    if given.shape is None or wanted.shape is None:
        return True
    pairs = zip(given.shape, wanted.shape, strict=False)
    return len(given.shape) == len(wanted.shape) and not any(type(a) is type(b) is int and a != b for a, b in pairs)


def _join_headers(graph: Graph, second: Graph) -> None:
    ours, theirs = graph.model, second.model
    for each in (graph, second):
        retarget(each, max(ours.opset, theirs.opset))
        lower_only(each)
    for domain, version in theirs.opsets.items():
        if ours.opsets.setdefault(domain, version) != version:
            raise ModelError(f"the models use versions {ours.opsets[domain]} and {version} of the domain {domain!r}")
    for key, function in theirs.functions.items():
        if ours.functions.setdefault(key, function) != function:
            raise ModelError(f"each model has its own function {key[1]!r}; convert one first, which inlines it")
    ours.header.ir_version = max(ours.header.ir_version, theirs.header.ir_version)
    keys = {entry.key for entry in ours.header.metadata_props}
    ours.header.metadata_props.extend(entry for entry in theirs.header.metadata_props if entry.key not in keys)
    ours.files += theirs.files


def _size_names(graph: Graph, second: Graph, fed: Mapping[str, Value]) -> dict[str, str]:
    """The second model's names of sizes, to ours where a connection makes two equal, and otherwise to unused ones."""
    ours = {size: name for name, size in graph.model.sizes.items()}
    names = {name: unused_name(name, graph.model.sizes) for name in second.model.sizes}
    for entry in second.inputs:
        if (value := fed.get(entry.name)) is not None:
            pairs = zip(entry.shape or (), value.info.shape or (), strict=False)
            names.update({name: ours[size] for name, size in pairs if isinstance(name, str) and size in ours})
    return names


def _added_input(graph: Graph, entry: Input, name: str, sizes: Mapping[str, str]) -> Value:
    declared = deepcopy(entry.declared)
    declared.name = name
    for dim in declared.type.tensor_type.shape.dim:
        if dim.dim_param in sizes:
            dim.dim_param = sizes[dim.dim_param]
    return graph.declare_input(declared, entry.default)
