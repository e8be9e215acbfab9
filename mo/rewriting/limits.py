"""What a user's own target allows. A node outside these limits is reported, not refused: a CPU may take it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from mo.ir import Node, Value, dtypes


@dataclass(frozen=True)
class Limits:
    allow: frozenset[str] | None = None  # operators; None for all
    avoid: frozenset[str] = frozenset()
    avoid_types: frozenset[int] = frozenset()
    max_rank: int | None = None
    refusals: tuple[Callable[[Node], str | None], ...] = ()

    def has_operator(self, kind: str) -> bool:
        return kind not in self.avoid and (self.allow is None or kind in self.allow)

    def on_operator(self, node: Node) -> str | None:
        """The limits that a lowering may help with."""
        if not self.has_operator(node.kind):
            return f"the target has no {node.kind}"
        return next(filter(None, (refuse(node) for refuse in self.refusals)), None)

    def on_tensors(self, node: Node) -> str | None:
        """Constant operands do not count: they are a node's settings, as the int64 shape of a Reshape is."""
        computed = (value for value in (*node.inputs, *node.outputs) if value.graph is not None)
        return next(filter(None, map(self._on_tensor, computed)), None)

    def newly_broken(self, node: Node) -> str | None:
        """A limit on tensors that the node's outputs break, while its inputs do not."""
        inherited = {self._on_tensor(value) for value in node.inputs if value.graph is not None}
        return next((why for why in map(self._on_tensor, node.outputs) if why and why not in inherited), None)

    def _on_tensor(self, value: Value) -> str | None:
        if value.dtype in self.avoid_types:
            return f"the target has no {dtypes.name(value.dtype)}"
        if self.max_rank is not None and len(value.info.shape or ()) > self.max_rank:
            return f"the target has no rank above {self.max_rank}"
        return None
