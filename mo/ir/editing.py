"""The transaction behind `with graph.edit() as build:`."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator
from copy import copy, deepcopy
from types import TracebackType

from mo.errors import UsageError
from mo.ir.builder import Builder, Operand
from mo.ir.commit import Commit
from mo.ir.declarations import restate_declarations, with_dependents
from mo.ir.graph import Graph
from mo.ir.inference import infer_graph
from mo.ir.invariants import require_distinct_ends
from mo.ir.node import Node, Value


class Edit(Builder):
    """Unlike a rule, an edit may change types and shapes, so the whole graph is inferred again at its end."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self._main, self._inputs = graph, list(graph.inputs)
        self._outputs = list(graph.declared_outputs)
        self._replacements: dict[Value, Value] = {}

    def replace(self, old: Value, new: Operand) -> None:
        """When the block ends, what read `old` before it began reads `new`, and so does what replaces such a reader."""
        self._replacements[old] = self.value(new)

    def value(self, operand: Operand) -> Value:
        if not self.graph.sees(value := super().value(operand)):
            raise UsageError(f"{value} belongs to another graph")
        return value

    def __enter__(self) -> Edit:
        if self._main.parent is not None or self._main.is_being_edited:
            raise UsageError("an edit is of a whole model, and cannot begin within another")
        self._restore = _checkpoint(self._main)
        self._main.is_being_edited = True
        return self

    def __exit__(self, _: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._main.is_being_edited = False
        if error is not None:
            self._restore()
            return
        changed = [new for old, new in self._replacements.items() if not _is_alike(old, new)]
        try:
            commit = self._rehearsed()
        except BaseException:
            self._restore()
            raise
        commit.remove_dead()
        self._main.remove_unused()
        infer_graph(self._main)
        _forget_stale_declarations(self._main, changed)

    def _rehearsed(self) -> Commit:
        """Move the uses, and try the rest on a copy, since a node that has been removed cannot come back."""
        commit, ends = Commit(self.created, self._chained()), enumerate(self._main.declared_outputs)
        added = [at for at, declared in ends if all(declared is not old for old in self._outputs)]
        commit.move_uses(spared={(self._main.sink, at) for at in added})
        graph, kept = self._main, self._main.inputs
        require_distinct_ends(graph)
        removed = [entry for entry in self._inputs if all(entry is not other for other in kept)]
        graph.inputs = [*kept, *removed]
        trial, graph.inputs = graph.copy(), kept
        trial.remove_unused()
        if needed := [entry.name for entry in trial.inputs[len(kept) :] if entry.value.uses]:
            raise UsageError(f"the input {needed[0]!r} cannot be removed, since an output depends on it")
        infer_graph(trial)
        return commit

    def _chained(self) -> list[tuple[Value, Value]]:
        """The replacements, each built on those of the values that its old one was computed from."""
        news, created = self._replacements, set(self.created)

        def seen_from(old: Value, value: Value) -> Value:
            while value in news and any(value in node.dependencies() for node in _makers(old)):
                old, value = value, news[value]
            return value

        built = {old: dict.fromkeys(_makers(new, created)) for old, new in news.items()}
        changes = [
            (node, at, seen_from(old, value))
            for old, nodes in built.items()
            for node in nodes
            for at, value in enumerate(node.inputs)
            if value in news and node not in built[value]
        ]
        pairs = [(old, seen_from(old, new)) for old, new in news.items()]
        for node, at, value in changes:
            node.graph.set_input(node, at, value)
        return pairs


def _makers(value: Value, among: Container[Node] | None = None) -> Iterator[Node]:
    """The nodes that the value depends on, the nearest first."""
    values, seen = [value], set()
    for node in (each.producer for each in values):
        if node is not None and node not in seen and (among is None or node in among):
            seen.add(node)
            values += node.dependencies()
            yield node


def _is_alike(old: Value, new: Value) -> bool:
    return old.info.shape is not None and (old.dtype, old.shape) == (new.dtype, new.info.shape)


def _forget_stale_declarations(graph: Graph, changed: Iterable[Value]) -> None:
    """An output's declaration stands in where inference finds no shape, and may be from before the change."""
    restate_declarations(graph, unsure := with_dependents(graph, changed))
    for value, declared in zip(graph.outputs, graph.declared_outputs, strict=True):
        if value in unsure and value.info.shape is None and declared.type.HasField("tensor_type"):
            declared.type.tensor_type.ClearField("shape")
            declared.type.tensor_type.elem_type = value.dtype or declared.type.tensor_type.elem_type


def _checkpoint(graph: Graph) -> Callable[[], None]:
    operands = {node: list(node.inputs) for node in graph.walk()}
    operands.update({body.sink: list(body.outputs) for body in graph.scopes() if body is not graph})
    inputs, outputs = [copy(entry) for entry in graph.inputs], list(graph.outputs)
    declared_inputs, declared_outputs = deepcopy([entry.declared for entry in inputs]), deepcopy(graph.declared_outputs)
    attributes = {node: dict(node.attrs) for node in operands}
    values = [
        *(entry.value for entry in inputs),
        *graph.constants(),
        *(value for node in operands for value in node.outputs),
    ]
    known, sizes = [(value, value.label, value.info) for value in values], dict(graph.model.sizes)

    def restore() -> None:
        graph.clear_outputs()
        for node, before in operands.items():
            node.attrs = attributes[node]
            for position, value in enumerate(before):
                graph.set_input(node, position, value)
        for scope in list(graph.scopes()):
            for node in reversed([node for node in scope if node not in operands]):
                scope.remove(node)
        for value, declared in zip(outputs, declared_outputs, strict=True):
            graph.add_output(value, declared)
        for entry, declared in zip(inputs, declared_inputs, strict=True):
            entry.declared = declared
        for value, label, info in known:
            value.label, value.info = label, info
        graph.inputs, graph.model.sizes = inputs, sizes

    return restore
