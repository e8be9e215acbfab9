"""Which branches of If, and bodies of Loop, a run of the source goes through."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np
import onnx
from onnx.helper import make_node, make_tensor_value_info

from mo.execution.runnable import Runnable, constant_node
from mo.ir import Graph, Node, dtypes
from mo.symbolic import Dim, at_least, equal

TAKEN = "mo_taken"  # the traced model's extra output: a flag for each branch
_NONE, _NUMBERS = f"{TAKEN}/none", f"{TAKEN}/numbers"
_BODIES = {"If": ("then_branch", "else_branch"), "Loop": ("body",), "Scan": ("body",)}


class Branch(NamedTuple):
    description: str
    conditions: tuple[Dim, ...]  # each is 1 where it runs, as far as sizes decide that


@dataclass
class _Body:
    number: int | None  # in `Branches.all`
    owners: list[_Owner] = field(default_factory=list)


@dataclass
class _Owner:
    names: set[str]  # of its outputs
    bodies: dict[str, _Body]


class Branches:
    """Keeps what it needs of a freshly inferred graph. Those that inference proves never to run are left out."""

    def __init__(self, graph: Graph) -> None:
        self.all: list[Branch] = []
        self._owners = self._survey(graph, ())
        self._labels = (f"{TAKEN}/{number}" for number in count())

    def _survey(self, graph: Graph, conditions: tuple[Dim, ...]) -> list[_Owner]:
        owners = []
        for node in (node for node in graph.sorted_nodes() if node.kind in _BODIES):
            owners.append(owner := _Owner({value.name for value in node.outputs if value.name}, {}))
            for attribute in _BODIES[node.kind]:
                owner.bodies[attribute] = body = _Body(None)
                condition = _condition(node, attribute)
                if condition == 0 or node[attribute].cannot_run:
                    continue
                inner = (*conditions, condition)
                if node.kind != "Scan":
                    body.number = len(self.all)
                    self.all.append(Branch(f"the {attribute} of {node}", inner))
                body.owners = self._survey(node[attribute], inner)
        return owners

    def traced(self, model: Runnable) -> Runnable:
        """The model with the output `TAKEN`, if it has branches."""
        if not self.all:
            return model
        graph = (traced := model.copy()).proto.graph
        flags = self._trace(graph, _Body(None, self._owners), _NONE)
        graph.node.append(make_node("Identity", [flags], [TAKEN]))
        graph.output.append(self._declared(TAKEN))
        for name, array in ((_NONE, np.zeros(len(self.all), bool)), (_NUMBERS, np.arange(len(self.all)))):
            graph.node.insert(0, constant_node(name, array))
        return traced

    def _trace(self, graph: onnx.GraphProto, body: _Body, flags: str) -> str:
        """Returns the name of `flags` with those added that this graph raises."""
        nodes = [node for node in graph.node if node.op_type in _BODIES and node.domain in ("", "ai.onnx")]
        by_name = {name: owner for owner in body.owners for name in owner.names}
        raised = [_NONE]
        for at, node in enumerate(nodes):
            # A translation's tensors may get their names only when it is written.
            in_place = body.owners[at] if len(nodes) == len(body.owners) else None
            if owner := next((by_name[name] for name in node.output if name in by_name), in_place):
                raised.append(self._trace_owner(node, owner))
        if body.number is not None:
            graph.node.append(constant_node(number := next(self._labels), np.array(body.number)))
            raised[0] = self._add(graph, "Equal", _NUMBERS, number)
        for more in raised:
            flags = self._add(graph, "Or", flags, more)
        return flags

    def _trace_owner(self, node: onnx.NodeProto, owner: _Owner) -> str:
        """The flags become its first output. A Loop or a Scan carries them as its first state."""
        is_loop = node.op_type == "Loop"
        for attribute in (attribute for attribute in node.attribute if attribute.name in owner.bodies):
            flags = _NONE
            if node.op_type != "If":
                node.input.extend([""] * (2 * is_loop - len(node.input)))
                node.input.insert(2 * is_loop, _NONE)
                attribute.g.input.insert(2 * is_loop, self._declared(flags := next(self._labels)))
            flags = self._trace(attribute.g, owner.bodies[attribute.name], flags)
            attribute.g.output.insert(int(is_loop), self._declared(flags))
        node.output.insert(0, result := next(self._labels))
        return result

    def _add(self, graph: onnx.GraphProto, kind: str, *inputs: str) -> str:
        graph.node.append(make_node(kind, inputs, [output := next(self._labels)]))
        return output

    def _declared(self, name: str) -> onnx.ValueInfoProto:
        return make_tensor_value_info(name, dtypes.BOOL, [len(self.all)])


def _condition(node: Node, attribute: str) -> Dim:
    """0 if the body does not run. 1 if it does, or if the data decides."""

    def known(position: int) -> Dim | None:
        elements = value.elements if (value := node.input(position)) else None
        return None if elements is None or elements.size != 1 else elements.item()

    if node.kind == "If":
        return 1 if (flag := known(0)) is None else equal(flag, int(attribute == "then_branch"))
    if node.kind == "Loop":
        trips, flag = known(0), known(1)
        return (1 if trips is None else at_least(trips, 1)) * (1 if flag is None else flag)
    return 1
