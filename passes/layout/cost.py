"""A permutation for each node of one graph, and what the Transposes that it takes would cost.

The graph's own Transposes are looked through: each reader wants some layout of an `Origin`, and every layout but the
one in which the origin is made takes a Transpose. Changing one node's permutation reprices only its own tensors.
"""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from mo.ir import Graph, Node, Tensor, Value, dtypes
from mo.ir.tensor import SparseTensor, transposed
from mo.ops.elementwise import Elementwise
from mo.ops.formula import Formula
from mo.passes.layout.permuting import (
    NEW,
    Layout,
    Perm,
    Permutable,
    composed,
    identity,
    inverse,
    order_of,
    permutable,
    transposition,
)
from mo.rewriting.rule import Rewrite

_USUAL_SIZE = 32  # stands for a dynamic size when tensors are weighed
_COMPUTES_NO_SUM = (
    "Cast",
    "QuantizeLinear",
    "DequantizeLinear",
    "Resize",
    "ReduceMax",
    "ReduceMin",
    "ArgMax",
    "ArgMin",
)
_TRANSPOSABLE = dtypes.FLOATS | dtypes.INTEGERS | {dtypes.BOOL, dtypes.STRING}


class Cost(NamedTuple):
    """The weightiest part first."""

    misplaced: int = 0  # Transposes that part an operator from its quantization, or that runtimes lack
    nodes: int = 0
    elements: int = 0  # that the Transposes move
    stored: int = 0  # bytes of constants

    def plus(self, other: Cost, times: int = 1) -> Cost:
        a, b, c, d = other
        return Cost(self[0] + times * a, self[1] + times * b, self[2] + times * c, self[3] + times * d)


FREE = Cost()


class View(NamedTuple):
    """A value, as `transpose(origin, perm)`."""

    origin: Origin
    perm: Perm

    def of_origin(self, layout: Layout) -> Layout:
        return composed(self.perm, layout)


@dataclass(eq=False)
class Origin:
    """A tensor that is no Transpose of another."""

    value: Value
    made: Perm
    constant: Tensor | None  # which is stored in each layout instead
    transposing: Cost  # of one Transpose
    cost: Cost  # of all that its readers want
    views: dict[Value, Perm] = field(default_factory=dict)  # itself, and the Transposes of it
    readers: list[tuple[Node, int]] = field(default_factory=list)
    wanted: Counter[Layout] = field(default_factory=Counter)

    def is_made_in(self, order: Perm) -> bool:
        """Axes of size 1 may stand in for each other."""
        shape = self.value.shape
        return all(a == b or shape[a] == shape[b] == 1 for a, b in zip(order, self.made, strict=True))

    def priced(self) -> Cost:
        if self.constant is not None:
            return Cost(stored=self.constant.nbytes * len(self.wanted))
        others = [layout for layout in self.wanted if layout != self.made]
        if not others:
            return FREE
        transposes = sum(not self.is_made_in(order) for order in set(map(order_of, others)))
        return Cost(nodes=sum(NEW in layout for layout in others)).plus(self.transposing, transposes)


class LayoutPlan:
    def __init__(self, graph: Graph, build: Rewrite) -> None:
        self.graph = graph
        self.build = build
        self.perms: dict[Permutable, Perm] = {}  # of the nodes that change
        self.change = FREE  # against the graph as it is
        self._members: dict[Node, Permutable | None] = {}
        self._views: dict[Value, View] = {}

    def member(self, node: Node | None) -> Permutable | None:
        if node is None or node.graph is not self.graph or node is self.graph.sink:
            return None
        if node not in self._members:
            found = permutable(node)
            self._members[node] = found if found and self._may_change(node) else None
        return self._members[node]

    def _may_change(self, node: Node) -> bool:
        target = self.build.target
        # Another order of the axes is another order of a sum's terms, and no longer the pattern that was to be kept.
        if not _is_order_free(node) and (self.build.exact or target.keeps(node)):
            return False
        return not node.op.standard or not target.objection(node)  # one refused node would cost the whole rewrite

    def looks_through(self, node: Node) -> Perm | None:
        """The node's permutation, if it only transposes a computed tensor."""
        perm = transposition(node) if node.graph is self.graph else None
        return perm if perm and node.inputs[0].graph is not None else None

    def view(self, value: Value) -> View:
        if value not in self._views:
            root = value
            while root.producer and self.looks_through(root.producer):
                root = root.producer.inputs[0]
            self._add_origin(root)
        return self._views[value]

    def _add_origin(self, root: Value) -> None:
        stored = root.const if root.graph is None and not isinstance(root.const, SparseTensor) else None
        origin = Origin(root, identity(root.rank), stored, FREE, FREE)
        pending = [(root, origin.made)]
        while pending:
            value, perm = pending.pop()
            origin.views[value] = perm
            view = self._views[value] = View(origin, perm)
            for reader, position in value.uses:
                if position == 0 and (turn := self.looks_through(reader)):
                    pending.append((reader.output, view.of_origin(turn)))
                elif reader.kind != Formula.kind:  # any layout has the sizes
                    origin.readers.append((reader, position))
                    origin.wanted[perm] += 1
        misplaced = root.dtype not in _TRANSPOSABLE or _splits_quantization(origin)
        elements = math.prod(dim if isinstance(dim, int) else _USUAL_SIZE for dim in root.shape)
        origin.transposing = Cost(misplaced, 1, elements)
        origin.cost = origin.priced()

    def perm(self, member: Permutable) -> Perm:
        return self.perms.get(member) or identity(member.rank)

    def wanted(self, member: Permutable, position: int) -> tuple[Origin, Layout]:
        view = self.view(member.node.inputs[position])
        return view.origin, view.of_origin(member.input_layout(position, self.perm(member)))

    def permute(self, member: Permutable, perm: Perm) -> None:
        before, node = self.perm(member), member.node
        origins = []
        for position in member.inputs:
            view = self.view(node.inputs[position])
            wanted, old = view.origin.wanted, view.of_origin(member.input_layout(position, before))
            wanted[view.of_origin(member.input_layout(position, perm))] += 1
            wanted[old] -= 1
            if not wanted[old]:
                wanted.pop(old)
            origins.append(view.origin)
        for index in member.outputs:
            origins.append(self.view(node.outputs[index]).origin)
            origins[-1].made = member.output_layout(index, perm)
        for origin in origins:
            if (cost := origin.priced()) != origin.cost:
                self.change, origin.cost = self.change.plus(cost).plus(origin.cost, -1), cost
        was_changing = self.perms.pop(member, None) is not None
        if perm != identity(member.rank):
            self.perms[member] = perm
        if member.gathers:
            self.change = self.change.plus(Cost(nodes=member.gathers), (member in self.perms) - was_changing)

    def carry_out(self) -> None:
        """Build the nodes that change, and hand their results to the nodes that stay."""
        self.build.graph = self.graph
        changing = {member.node: member for member in self.perms}
        supplies: dict[Origin, _Supply] = {}

        def supplied(origin: Origin, layout: Layout) -> Value:
            if origin not in supplies:
                supplies[origin] = _Supply(origin, {perm: value for value, perm in origin.views.items()})
            return supplies[origin].get(self.build, layout)

        def operand(member: Permutable, position: int) -> Value:
            if position in member.inputs:
                return supplied(*self.wanted(member, position))
            value = member.node.inputs[position]
            return supplied(*self._views[value]) if value in self._views else value

        for node in self.graph.sorted_nodes():
            if (member := changing.get(node)) is None:
                continue
            inputs = [operand(member, position) for position in range(len(node.inputs))]
            for old, new in zip(node.outputs, member.rebuilt(self.build, self.perms[member], inputs), strict=True):
                if old.name == "":
                    continue
                origin = self.view(old).origin
                supplies[origin] = _Supply(origin, {origin.made: new})
                for value, perm in origin.views.items():
                    if any(reader not in changing and not self.looks_through(reader) for reader, _ in value.uses):
                        self.build.replace(value, supplied(origin, perm))


def _is_order_free(node: Node) -> bool:
    return bool(node.op.moves) or isinstance(node.op, Elementwise) or node.kind in _COMPUTES_NO_SUM


def _splits_quantization(origin: Origin) -> bool:
    """Whether a Transpose of it would lie within a chain of operators, each between dequantizers and quantizers."""
    value, readers = origin.value, {reader.kind for reader, _ in origin.readers if reader is not reader.graph.sink}
    if value.made_by("DequantizeLinear"):
        return bool(readers)
    if value.made_by("QuantizeLinear"):
        return "DequantizeLinear" in readers
    return value.producer is not None and "QuantizeLinear" in readers


class _Supply(NamedTuple):
    """The layouts of one origin that exist so far."""

    origin: Origin
    values: dict[Layout, Value]

    def get(self, build: Rewrite, layout: Layout) -> Value:
        if layout not in self.values:
            self.values[layout] = self._built(build, layout)
        return self.values[layout]

    def _built(self, build: Rewrite, layout: Layout) -> Value:
        origin, order = self.origin, order_of(layout)
        if (tensor := origin.constant) is not None:
            shape = tuple(1 if axis == NEW else tensor.shape[axis] for axis in layout)
            return build.constant(transposed(tensor, order).reshaped(shape))
        if order != layout:
            return build.Unsqueeze(self.get(build, order), [at for at, axis in enumerate(layout) if axis == NEW])
        made, places = self.values[origin.made], inverse(origin.made)
        return made if origin.is_made_in(order) else build.Transpose(made, perm=[places[axis] for axis in order])
