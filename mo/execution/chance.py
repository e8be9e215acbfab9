"""What differs from one run of a model to the next."""

from __future__ import annotations

from mo.ir import Graph, Node
from mo.symbolic import is_opaque


def draws(node: Node) -> bool:
    if node.bodies:
        return any(draws(inner) for body in node.bodies for inner in body)
    # An unknown operator calls itself random only so that no rule touches it.
    known = not node.op.domain or any(key[:2] == (node.op.domain, node.op.name) for key in node.graph.model.functions)
    return known and node.op.is_random(node)


def random_outputs(graph: Graph) -> dict[str, bool]:
    """The outputs that depend on a random operator, each with whether its shape may be random too."""
    tainted: set[Node | None] = set()
    for node in graph.sorted_nodes():
        if draws(node) or not tainted.isdisjoint(graph.predecessors(node)):
            tainted.add(node)
    return {
        declared.name: value.info.shape is None or any(map(is_opaque, value.info.shape))
        for declared, value in zip(graph.declared_outputs, graph.outputs, strict=True)
        if value.producer in tainted
    }
