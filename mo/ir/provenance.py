"""Which nodes of the source each node stands for."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from itertools import count
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from mo.ir.graph import Graph
    from mo.ir.node import Node

# A source node's name, or links to earlier origins. Copying the names along a long chain would be quadratic.
Origin: TypeAlias = "str | tuple[Origin, ...]"

_MOST_IN_PATTERN = 8  # new nodes; a rewrite with more is of a whole region, whose nodes have little in common


def mark_origins(graph: Graph) -> None:
    """Make each node its own origin. One without a name goes by that of its first output."""
    for node in (node for scope in graph.scopes() for node in scope):
        node.origins = node.name or node.output.name or ()


def hand_down(dead: Mapping[Node, list[Node]], created: Collection[Node]) -> None:
    """Pass on the origins of the nodes that a rewrite removed. Each comes with the nodes that took over its uses."""
    fresh = [node for node in created if not node.origins]  # the others are copies, as from an inlined body
    if dead and fresh and len(created) <= _MOST_IN_PATTERN:
        inherited = tuple(node.origins for node in dead)
        for node in fresh:
            node.origins = inherited
        return
    namesakes = {node.name: node for node in created if node.name}
    for node, heirs in dead.items():
        for heir in [namesakes[node.name]] if node.name in namesakes else heirs:
            heir.origins = (heir.origins, node.origins) if heir.origins else node.origins
    for node in reversed(list(created)):
        node.origins = node.origins or tuple(reader.origins for value in node.outputs for reader, _ in value.uses)


def name_nodes(graph: Graph) -> None:
    """Give every node a name of its own. The first of those that share one keeps it."""
    nodes = list(graph.walk())
    owners = {node.name: node for node in reversed(nodes)}
    numbers = count()
    for node in nodes:
        if not node.name or owners[node.name] is not node:
            candidates = (f"{node.name or node.op.name}_{number}" for number in numbers)
            node.name = next(name for name in candidates if name not in owners)


class Origins(Mapping[str, list[str]]):
    """A node's name to those of the source's nodes. Each list is made when it is asked for."""

    def __init__(self, graph: Graph) -> None:
        self._links = {node.name: node.origins for node in graph.walk()}

    def __getitem__(self, name: str) -> list[str]:
        found: dict[str, None] = {}
        pending, seen = [self._links[name]], set()
        while pending:
            if isinstance(origin := pending.pop(), str):
                found[origin] = None
            elif id(origin) not in seen:
                seen.add(id(origin))
                pending += reversed(origin)
        return list(found)

    def __iter__(self) -> Iterator[str]:
        return iter(self._links)

    def __len__(self) -> int:
        return len(self._links)
