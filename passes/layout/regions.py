"""Finds the regions whose permutation saves Transposes.

From each Transpose, a permutation floods the nodes that it can pass through. The region is then trimmed to its
cheapest part, and kept only if that leaves fewer nodes. A node is tried with few permutations, so the time is linear.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mo.ir import Graph, Node, Values
from mo.ops.formula import Formula
from mo.ops.movement import permutation
from mo.passes.layout.cost import Cost, LayoutPlan, Origin
from mo.passes.layout.permuting import Perm, Permutable, inverse, order_of
from mo.rewriting.rule import Rewrite, Stage, graph_rule, rule

_MOST_TRIES = 6  # permutations for one node, which keeps the time linear
_NEGLIGIBLE = 4096  # elements that take about as long to move as a node takes to start


class Move(NamedTuple):
    member: Permutable
    perm: Perm
    is_guess: bool = False  # the tensor that asks for it lacks some of the node's axes


@graph_rule(stage=Stage.LAYOUT, exact=True)
def permute_regions(graph: Graph, build: Rewrite) -> None:
    """f(transpose(x), axes) = transpose(f(x, permuted axes)), over whole regions, where fewer nodes remain."""
    if graph.cannot_run:
        return
    plan = LayoutPlan(graph, build)
    _Search(plan).run()
    if plan.perms and build.afford(plan.change.stored):
        plan.carry_out()
        return  # the bodies may read what it replaces, so they wait for the next sweep
    for node in list(graph):
        for body in node.bodies:
            permute_regions(body, build)


@rule(Formula.kind, exact=True)
def sizes_before_transpose(node: Node, build: Rewrite) -> Values:
    """shape(transpose(x, p))[i] = shape(x)[p[i]]"""
    for at, value in enumerate(node.inputs):
        if (transpose := value.made_by("Transpose")) and transpose.inputs[0].info.shape is not None:
            perm = permutation(transpose)
            inputs = [*node.inputs[:at], transpose.inputs[0], *node.inputs[at + 1 :]]
            sources = [(size, where, perm[axis] if where == at else axis) for size, where, axis in node["sources"]]
            return build.like(node, inputs, sources=sources).outputs
    return None


class _Search:
    def __init__(self, plan: LayoutPlan) -> None:
        self.plan = plan
        self.tried: dict[Permutable, set[Perm]] = defaultdict(set)

    def run(self) -> None:
        plan = self.plan
        transposed = dict.fromkeys(node.inputs[0] for node in plan.graph if plan.looks_through(node))
        # Higher ranks first, because they say more about the nodes that change the rank.
        for value in sorted(transposed, key=lambda value: -value.rank):
            origin = plan.view(value).origin
            for order in list(dict.fromkeys(map(order_of, origin.wanted)))[:_MOST_TRIES]:
                self._attempt(self._readers_follow(origin, only=order))
                self._attempt(self._producer_follows(origin, order))

    def _readers_follow(self, origin: Origin, only: Perm | None = None) -> Iterator[Move]:
        """The moves after which the readers take the origin as it is made."""
        for node, position in origin.readers:
            if (member := self.plan.member(node)) and (port := member.inputs.get(position)):
                order = order_of(self.plan.wanted(member, position)[1])
                if order != origin.made and only in (None, order):
                    places = inverse(self.plan.view(node.inputs[position]).perm)
                    yield _move(member, port, tuple(places[axis] for axis in origin.made))

    def _producer_follows(self, origin: Origin, order: Perm) -> Iterator[Move]:
        member = self.plan.member(origin.value.producer)
        if member and order != origin.made and (port := member.outputs.get(origin.value.index)):
            yield _move(member, port, order)

    def _attempt(self, seeds: Iterable[Move]) -> None:
        """Keep the best of these moves and their consequences, if any pay."""
        plan, start = self.plan, self.plan.change
        region = self._flood(seeds)
        # Each node in turn, from the rim inwards, leaves the region if that costs nothing.
        for member in reversed(list(region)):
            perm, before = plan.perm(member), plan.change
            plan.permute(member, region[member])
            if plan.change <= before:
                del region[member]
            else:
                plan.permute(member, perm)
        # Nodes that gain only by leaving together are found by taking all back, and noting the cheapest stage.
        moves = [(member, plan.perm(member)) for member in region]
        best, kept = start, 0
        for count, (member, _) in reversed(list(enumerate(moves, 1))):
            if plan.change <= best and self._pays(plan.change.plus(start, -1)):
                best, kept = plan.change, count
            plan.permute(member, region[member])
        for member, perm in moves[:kept]:
            plan.permute(member, perm)

    def _flood(self, seeds: Iterable[Move]) -> dict[Permutable, Perm]:
        """Make these moves and those that follow from them. Returns the earlier permutations, nearest first."""
        plan, certain, guesses = self.plan, deque(seeds), deque[Move]()
        region: dict[Permutable, Perm] = {}
        while certain or guesses:
            member, perm, _ = (certain or guesses).popleft()
            tried = self.tried[member]
            if member in region or perm in tried or len(tried) >= _MOST_TRIES or not member.allows(perm):
                continue
            tried.add(perm)
            region[member] = plan.perm(member)
            plan.permute(member, perm)
            for move in self._neighbours_follow(member):
                (guesses if move.is_guess else certain).append(move)
        return region

    def _neighbours_follow(self, member: Permutable) -> Iterator[Move]:
        for position in member.inputs:
            origin, layout = self.plan.wanted(member, position)
            yield from self._producer_follows(origin, order_of(layout))
        for index in member.outputs:
            yield from self._readers_follow(self.plan.view(member.node.outputs[index]).origin)

    def _pays(self, change: Cost) -> bool:
        build = self.plan.build
        affordable = change.stored <= 0 or self.plan.change.stored <= build.budget
        better = min(change.nodes, change.misplaced) < 0 and max(change.nodes, change.misplaced) <= 0
        return better and change.elements <= _NEGLIGIBLE and affordable


def _move(member: Permutable, port: tuple[int, ...], order: Perm) -> Move:
    return Move(member, member.perm_giving(port, order), is_guess=len(port) < member.rank)
