"""The `openvino` target: a node may stay if an emitter takes it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from mo.formats.openvino.element_types import ELEMENT_TYPES
from mo.formats.openvino.writing.layers import Port
from mo.formats.openvino.writing.net import Net, UnwritableError
from mo.formats.openvino.writing.tables import EMITTERS, LOWERINGS
from mo.ir import ABSENT, Builder, Graph, Info, Node, UnknownRankError, Value, Values, dtypes
from mo.rewriting.target import Target

_FUSING_OPSET = 24  # it has Attention, Gelu, Swish and the normalizations


@dataclass(frozen=True)
class OpenVino(Target):
    # Rules ask about a node at every sweep, and the answer stands while as much is known of its operands.
    _taken: dict[Node, list[Info]] = field(default_factory=dict, init=False, repr=False, compare=False)

    @staticmethod
    def within(base: Target) -> OpenVino:
        """What the user avoids, limits or assumes still holds."""
        own = OpenVino("openvino", least_opset=_FUSING_OPSET, wants=frozenset({"openvino"}), freezes_defaults=True)
        # Attention is fused only where it cannot be empty, and the CPU plugin mishandles empty products anyway.
        return replace(own, avoid=base.avoid, assumes=base.assumes | {"nonempty"}, limits=base.limits)

    def obstacle(self, node: Node) -> str | None:
        known = [value.info for value in (*node.inputs, *node.outputs)]
        if self._taken.get(node) == known:
            return None
        # Whether further outputs are used may change at any time.
        if (why := self._obstacle(node)) is None and len(node.outputs) == 1:
            self._taken[node] = known
        return why

    def _obstacle(self, node: Node) -> str | None:
        if node.kind in self.avoid:
            return "it is to be avoided"
        if self.limits and (why := self.limits.on_operator(node)):
            return why
        if (emit := EMITTERS.get(node.kind)) is None:
            return "OpenVINO has no such layer"
        for value in (*node.inputs, *node.outputs):
            if value is not ABSENT and (why := type_obstacle(value)):
                return why
        try:
            _Rehearsal().add_node(node, emit)
        except UnwritableError as error:
            return str(error)
        except UnknownRankError:
            return "a rank is not known, which fixed input sizes may settle"
        return None

    def objection(self, node: Node) -> str | None:
        """Rules take a sequence apart one node at a time, so they must be allowed to make shorter ones."""
        return None if any(type(value.info) is not Info for value in node.outputs) else super().objection(node)

    def offers(self, kind: str, opset: int) -> bool:
        return super().offers(kind, opset) and EMITTERS.get(kind) is not None

    def lower(self, node: Node, build: Builder) -> Values:
        lowering = LOWERINGS.get(node.kind)
        return (lowering and lowering(node, build)) or super().lower(node, build)

    def must_fit(self, node: Node) -> bool:
        return True


class _Rehearsal(Net):
    """Tries one node. The nodes of its bodies answer for themselves."""

    def add_graph(self, graph: Graph) -> list[Port]:
        return [self.port(value) for value in graph.outputs]


def type_obstacle(value: Value) -> str | None:
    if type(value.info) is not Info:
        return f"OpenVINO has no {value.info}"
    if value.dtype not in ELEMENT_TYPES:
        return f"OpenVINO computes nothing in {dtypes.name(value.dtype)}" if value.dtype else "a type is not known"
    return None
