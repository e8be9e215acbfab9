"""Puts replacements into effect: moves the uses, passes on names and knowledge, and removes what died."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import islice

from mo.ir.node import Node, Value
from mo.ir.provenance import hand_down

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
        """For replacements that equal what they replace, so that what is known of one holds for the other."""
        for made in self.created:
            self.touched += [made, *(inner for body in made.bodies for inner in body.walk())]
        self.move_uses(equal=True)
        self.remove_dead()

    def move_uses(self, *, equal: bool = False, spared: Container[tuple[Node, int]] = ()) -> None:
        for old, new in self.pairs:
            self._pass_on_names(old, new)
            if equal:
                self._pass_on_info(old, new)
            for reader, position in list(old.uses):
                if reader not in self.created and (reader, position) not in spared:
                    reader.graph.set_input(reader, position, new)

    def remove_dead(self) -> None:
        dead: dict[Node, list[Node]] = {}
        for old, new in reversed(self.pairs):
            # What became a constant or an input lives on in the node that was the last to read that.
            heirs = [new.producer] if new.producer else [node for node, _ in islice(reversed(new.uses), 1)]
            dead.update(dict.fromkeys(self._remove_from(old.producer), heirs))
        hand_down(dead, self.created)

    def _pass_on_names(self, old: Value, new: Value) -> None:
        if (producer := new.producer) is not None and producer in self.created:
            new.label = new.label or old.label
            if old.producer is not None and not producer.name:
                producer.name = old.producer.name
                if not (old.producer.overload or producer.extras):
                    producer.extras = old.producer.extras
        elif new.graph is None and new.label is None:
            new.label = old.label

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

    def _remove_from(self, last: Node | None) -> Iterator[Node]:
        suspects = [last]
        while suspects:
            node = suspects.pop()
            if node is None or not node.alive or any(value.uses for value in node.outputs):
                continue
            read = list(node.dependencies())
            node.graph.remove(node)
            yield node
            for value in read:
                if not value.uses:
                    suspects.append(value.producer)
                elif value.graph is not None and len(value.uses) <= _MOST_NEIGHBOURS:
                    self.touched += readers(value)


def readers(value: Value) -> list[Node]:
    """The nodes that read the value. A body's output counts as read by the node that owns the body."""
    nodes = (reader.graph.owner if reader is reader.graph.sink else reader for reader, _ in value.uses)
    return [node for node in nodes if node is not None]
