"""What a result is made for: the one place that says whether a node may be written, created or taken apart."""

from __future__ import annotations

from dataclasses import dataclass

import onnx.defs

from mo.errors import ModelError
from mo.ir import Builder, Graph, Node, Values
from mo.ir.schemas import obstacle, signature


@dataclass(frozen=True)
class Target:
    """This base goes by the ONNX standard alone. `mo.targets` adds what is known of runtimes."""

    name: str = "standard"
    avoid: frozenset[str] = frozenset()  # operators
    wants: frozenset[str] = frozenset()  # a rule that `needs` a tag runs only where the tag is here

    def obstacle(self, node: Node) -> str | None:
        """Why the node cannot be in the result as it is. It is then lowered."""
        if node.kind in self.avoid:
            return "it is to be avoided"
        if not node.op.standard:
            return "it is not an ONNX operator"
        opset = node.graph.model.opset
        if node.op.domain or node.fits == opset:
            return None
        if (why := obstacle(node, opset)) is None:
            node.fits = opset
        return why

    def objection(self, node: Node) -> str | None:
        """Why a rule may not create the node. Stricter than `obstacle`: the source's author did not choose it."""
        return self.obstacle(node)

    def offers(self, kind: str, opset: int) -> bool:
        """Whether any node of this operator may be created, which spares a rule from matching in vain."""
        return kind not in self.avoid and signature("", kind, opset) is not None

    def keeps(self, node: Node) -> bool:
        """Whether the node is part of a pattern that runtimes fuse, and that rules must therefore leave whole."""
        return False

    def lower(self, node: Node, build: Builder) -> Values:
        """The outputs of a node that has an obstacle, from simpler ones."""
        return node.op.lower(node, build)

    def must_fit(self, node: Node) -> bool:
        """At the source's own opset its nodes pass through, as do operators that ONNX does not know at any."""
        converted = node.graph.model.retargeted or bool(self.avoid)  # a lowering may need what the opset lacks
        return (converted and onnx.defs.has(node.op.name)) or not node.op.standard or node.kind in self.avoid

    def require_writable(self, graph: Graph) -> None:
        """Refuse a rewritten graph that still has obstacles, naming a node for each operator and reason."""
        found: dict[tuple[str, str], Node] = {}
        for node in (node for scope in graph.scopes() for node in scope):
            if self.must_fit(node) and (why := self.obstacle(node)):
                found.setdefault((node.kind, why), node)
        if found:
            refusals = (f"{node} cannot be written and has no lowering: {why}" for (_, why), node in found.items())
            raise ModelError("; ".join(refusals))
