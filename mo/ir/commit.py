"""Puts replacements into effect: moves the uses, passes on names and knowledge, and removes what died."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from mo.ir.node import Node, Value

_MOST_NEIGHBOURS = 8  # readers touched when a value's uses change; touching all of a popular value's is quadratic


class Commit:
    """Until `apply`, the graph differs only by the new nodes, which nothing old reads. `discard` takes those away."""

    def __init__(self, created: Sequence[Node], replacements: Iterable[tuple[Value, Value]]) -> None:
        self.pairs = [(old, new) for old, new in replacements if old is not new and old.uses]
        wanted = {new for _, new in self.pairs}
        for made in reversed(created):
            if not any(value.uses or value in wanted for value in made.outputs):
                made.graph.remove(made)
        self.created = dict.fromkeys(made for made in created if made.alive)
        self.touched: list[Node] = []  # new nodes, and those whose operands or neighbours changed
        self.stale: set[Node] = set()  # more is known of their inputs than when they were inferred
        self.merged_sizes = False  # two sizes that inference could not relate turned out to be the same

    def discard(self) -> None:
        for made in reversed(self.created):
            made.graph.remove(made)

    def apply(self) -> None:
        for made in self.created:
            self.touched += [made, *(inner for body in made.bodies for inner in body.walk())]
        for old, new in self.pairs:
            self._pass_on_names(old, new)
            self._pass_on_info(old, new)
            for reader, position in list(old.uses):
                if reader not in self.created:
                    reader.graph.set_input(reader, position, new)
        self._remove_dead([old.producer for old, _ in self.pairs])

    def _pass_on_names(self, old: Value, new: Value) -> None:
        if (producer := new.producer) is not None and producer in self.created:
            new.name = new.name or old.name
            if old.producer is not None and not producer.name:
                producer.name = old.producer.name
                if not (old.producer.overload or producer.extras):
                    producer.extras = old.producer.extras
        elif new.graph is None and new.name is None:
            new.name = old.name

    def _pass_on_info(self, old: Value, new: Value) -> None:
        differs = (old.info.shape, old.dims) != (new.info.shape, new.dims)
        if differs and new.producer not in self.created and not new.const:
            self.merged_sizes = True
        best = old.info.refined(new.info)
        if new.graph is old.graph and new.producer is not None:
            new.info = best
        self.touched += (affected := readers(old))
        if best is not old.info or best.const is not new.info.const:
            self.stale.update(affected)

    def _remove_dead(self, suspects: list[Node | None]) -> None:
        while suspects:
            node = suspects.pop()
            if node is None or not node.alive or any(value.uses for value in node.outputs):
                continue
            read = list(node.dependencies())
            node.graph.remove(node)
            for value in read:
                if not value.uses:
                    suspects.append(value.producer)
                elif value.graph is not None and len(value.uses) <= _MOST_NEIGHBOURS:
                    self.touched += readers(value)


def readers(value: Value) -> list[Node]:
    """The nodes that read the value. A body's output counts as read by the node that owns the body."""
    nodes = (reader.graph.owner if reader is reader.graph.sink else reader for reader, _ in value.uses)
    return [node for node in nodes if node is not None]
