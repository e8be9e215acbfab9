"""What a result is made for: the one place that says whether a node may be written, created or taken apart."""

from __future__ import annotations

from dataclasses import dataclass, replace

import onnx.defs

from mo.errors import ModelError
from mo.ir import Builder, Graph, Node, Values
from mo.ir.schemas import obstacle, signature
from mo.rewriting.limits import Limits

# What a target may take for granted about the inputs, where a faster form is right only then.
ASSUMPTIONS = ("nonempty", "finite", "padded-right", "unpadded")


@dataclass(frozen=True)
class Target:
    """This base goes by the ONNX standard alone. `mo.targets` adds what is known of runtimes."""

    name: str = "standard"
    summary: str = ""
    opset: int | None = None  # the one to write, unless the user names another
    least_opset: int = 0  # without that, the source's is raised to this
    avoid: frozenset[str] = frozenset()  # operators that the result may not hold
    wants: frozenset[str] = frozenset()  # a rule that `needs` a tag runs only where the tag is here
    assumes: frozenset[str] = frozenset()  # of ASSUMPTIONS
    smooth: frozenset[str] = frozenset()  # steps before which the runtime's own optimizer changes the rounding anyway
    freezes_defaults: bool = False  # it has no inputs with a default value
    limits: Limits | None = None

    def opset_for(self, graph: Graph) -> int:
        return self.opset or max(graph.model.opset, self.least_opset)

    def obstacle(self, node: Node) -> str | None:
        """Why the node cannot be in the result as it is. It is then lowered."""
        if node.kind in self.avoid:
            return "it is to be avoided"
        if not node.op.standard:
            return "it is not an ONNX operator"
        if self.limits and (why := self.limits.on_operator(node)):
            return why
        opset = node.graph.model.opset
        if node.op.domain or node.fits == opset:
            return None
        if (why := obstacle(node, opset)) is None:
            node.fits = opset
        return why

    def objection(self, node: Node) -> str | None:
        """Why a rule may not create the node. Stricter than `obstacle`: the source's author did not choose it."""
        return self.obstacle(node) or (self.limits.newly_broken(node) if self.limits else None)

    def offers(self, kind: str, opset: int) -> bool:
        """Whether any node of this operator may be created, which spares a rule from matching in vain."""
        allowed = kind not in self.avoid and (self.limits is None or self.limits.has_operator(kind))
        return allowed and signature("", kind, opset) is not None

    def keeps(self, node: Node) -> bool:
        """Whether the node is part of a pattern that runtimes fuse, and that rules must therefore leave whole."""
        return False

    def lower(self, node: Node, build: Builder) -> Values:
        """The outputs of a node that has an obstacle, from simpler ones."""
        start, values = len(build.created), node.op.lower(node, build)
        if values is None or self.limits is None or replace(self, limits=None).obstacle(node):
            return values
        # Several nodes outside the limits are worse than one. What is built only to find out is never read, and goes.
        needed = [made for made in build.created[start:] if made.output.const is None and self.obstacle(made)]
        return values if all(self.lower(made, build) is not None for made in needed) else None

    def must_fit(self, node: Node) -> bool:
        """At the source's own opset its nodes pass through, as do operators that ONNX does not know at any."""
        # With something to avoid, a lowering may need what the opset lacks.
        converted = node.graph.model.retargeted or bool(self.avoid or self.limits)
        return (converted and onnx.defs.has(node.op.name)) or not node.op.standard or node.kind in self.avoid

    def require_writable(self, graph: Graph) -> None:
        """Refuse a rewritten graph that still has obstacles, naming a node for each operator and reason."""
        found: dict[tuple[str, str], Node] = {}
        unlimited = replace(self, limits=None)
        for node in (node for scope in graph.scopes() for node in scope):
            if self.must_fit(node) and (why := unlimited.obstacle(node)):
                found.setdefault((node.kind, why), node)
        if found:
            refusals = (f"{node} cannot be written and has no lowering: {why}" for (_, why), node in found.items())
            raise ModelError("; ".join(refusals))

    def outside(self, graph: Graph) -> dict[Node, str]:
        """The nodes that break the limits, each with the reason."""
        if (limits := self.limits) is None:
            return {}
        return {node: why for node in graph.walk() if (why := limits.on_operator(node) or limits.on_tensors(node))}
