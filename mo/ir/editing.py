"""The transaction behind `with graph.edit() as build:`."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy, deepcopy
from types import TracebackType

from mo.errors import UsageError
from mo.ir.builder import Builder
from mo.ir.commit import Commit
from mo.ir.graph import Graph
from mo.ir.inference import infer_graph
from mo.ir.invariants import require_distinct_ends
from mo.ir.node import Value


class Edit(Builder):
    """Unlike a rule, an edit may change types and shapes, so the whole graph is inferred again at its end."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self._main, self._inputs = graph, list(graph.inputs)
        self._replacements: list[tuple[Value, Value]] = []

    def replace(self, old: Value, new: Value) -> None:
        """When the block ends, what read `old` before it began reads `new`. The nodes built in it keep `old`."""
        self._replacements.append((old, new))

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
        try:
            commit = self._rehearsed()
        except BaseException:
            self._restore()
            raise
        commit.remove_dead()
        self._main.remove_unused()
        infer_graph(self._main)

    def _rehearsed(self) -> Commit:
        """Move the uses, and try the rest on a copy, since a node that has been removed cannot come back."""
        commit = Commit(self.created, self._replacements)
        commit.move_uses()
        graph, kept = self._main, self._main.inputs
        require_distinct_ends(graph)
        removed = [entry for entry in self._inputs if all(entry is not other for other in kept)]
        graph.inputs = [*kept, *removed]
        trial, graph.inputs = graph.copy(), kept
        trial.remove_unused()
        if needed := [entry.declared.name for entry in trial.inputs[len(kept) :] if entry.value.uses]:
            raise UsageError(f"the input {needed[0]!r} cannot be removed, since an output depends on it")
        infer_graph(trial)
        return commit


def _checkpoint(graph: Graph) -> Callable[[], None]:
    operands = {node: list(node.inputs) for node in graph.walk()}
    operands.update({body.sink: list(body.outputs) for body in graph.scopes() if body is not graph})
    inputs, outputs = [copy(entry) for entry in graph.inputs], list(graph.outputs)
    declared_inputs, declared_outputs = deepcopy([entry.declared for entry in inputs]), deepcopy(graph.declared_outputs)
    values = [*(entry.value for entry in inputs), *outputs, *(value for node in operands for value in node.outputs)]
    known, sizes = [(value, value.label, value.info) for value in values], dict(graph.model.sizes)

    def restore() -> None:
        graph.clear_outputs()
        for node, before in operands.items():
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
