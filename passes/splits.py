"""Splits, and the Slices and Gathers that together are one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import TypeAlias

from mo.ir import Graph, Node, Value, Values
from mo.ops.common import replaced, same_shape
from mo.ops.movement import permutation
from mo.passes.common.formulas import reshape, reshape_for_free
from mo.passes.common.kinds import RESHAPES
from mo.passes.common.slicing import Cut, Piece, pieces_of, sliced, split
from mo.rewriting.rule import Rewrite, Stage, graph_rule, rule
from mo.symbolic import Dim, surely_at_least

Siblings: TypeAlias = list[tuple[Piece, Value]]


@rule("Split", exact=True)
def split_with_one_part(node: Node, build: Rewrite) -> Values:
    """split(x)[i] = x[a:b], if the other parts are unused."""
    used = [value for value in node.outputs if value.uses]
    if len(node.outputs) == 1:
        return node.inputs[0]
    if len(used) == 1 and (pieces := pieces_of(node)):
        piece = pieces[used[0].index]
        if isinstance(piece.start, int) and isinstance(piece.end, int):
            build.replace(used[0], sliced(build, piece.whole, {piece.axis: Cut(piece.start, piece.end)}) or used[0])
    return None


@rule("Split", exact=True)
def nested_splits(node: Node, build: Rewrite) -> Values:
    """split(split(x)[i]) = split(x), along the same axis."""
    followers = [user if (user := value.only_user) and user.kind == "Split" else None for value in node.outputs]
    if not any(followers):
        return None
    axis, parts = node["axis"] % node.output.rank, []
    for value, follower in zip(node.outputs, followers, strict=True):
        continues = follower and follower.inputs[0] is value and follower["axis"] % value.rank == axis
        parts += follower.outputs if follower and continues else [value]
    if len(parts) > len(node.outputs):
        merged = split(build, node.inputs[0], axis, [part.shape[axis] for part in parts])
        for old, new in zip(parts, merged or (), strict=False):
            build.replace(old, new)
    return None


def _reshaped_parts(node: Node) -> list[Value | None]:
    """For each output, what its only reader reshapes it to."""
    users = [(value, value.only_user) for value in node.outputs]
    return [user.output if user and user.kind in RESHAPES and user.inputs[0] is part else None for part, user in users]


@rule("Split", exact=True)
def squeezed_split(node: Node, build: Rewrite) -> Values:
    """squeeze(split(x)[i]) = x[i], for every part."""
    results = _reshaped_parts(node)
    if not any(results) or not (pieces := pieces_of(node)):
        return None
    used = [(piece, result) for piece, result, part in zip(pieces, results, node.outputs, strict=True) if part.uses]
    shape = replaced(node.inputs[0].shape, pieces[0].axis)
    if all(r and p.length == 1 and isinstance(p.start, int) and same_shape(r.shape, shape) for p, r in used):
        for piece, result in used:
            assert result is not None and isinstance(piece.start, int)
            build.replace(result, build.Gather(piece.whole, piece.start, axis=piece.axis))
    return None


def _siblings(graph: Graph, kind: str) -> Iterator[Siblings]:
    """The pieces that nodes of one kind take of the same axis of the same tensor, in order, where sizes are static."""
    groups: dict[tuple[Value, int], list[tuple[int, Piece, Value]]] = defaultdict(list)
    for node in graph:
        if node.kind == kind and len(node.inputs[0].uses) > 1 and node.output.const is None:
            for piece in pieces_of(node) or ():
                if isinstance(piece.start, int) and isinstance(piece.whole.shape[piece.axis], int):
                    groups[piece.whole, piece.axis].append((piece.start, piece, node.output))
    taken = {value for group in groups.values() if len(group) > 1 for _, _, value in group}
    for (whole, _), group in groups.items():
        if len(group) > 1 and whole not in taken:  # a piece of a piece waits for the next sweep
            yield [(piece, value) for _, piece, value in sorted(group, key=lambda entry: entry[0])]


@graph_rule(stage=Stage.MERGE, exact=True)
def sibling_slices(graph: Graph, build: Rewrite) -> None:
    """x[:a], x[a:b], x[b:] = split(x)"""
    _in_each_scope(graph, build, "Slice", _split_for_slices)


@graph_rule(stage=Stage.MERGE, exact=True)
def sibling_gathers(graph: Graph, build: Rewrite) -> None:
    """x[0], x[1], x[2] = split(reshape(x)), which joins their axis to the next."""
    _in_each_scope(graph, build, "Gather", _split_for_gathers)


def _in_each_scope(graph: Graph, build: Rewrite, kind: str, merge: Callable[[Rewrite, Siblings], None]) -> None:
    if graph.cannot_run:
        return
    build.graph = graph
    before = len(build.replacements)
    for siblings in list(_siblings(graph, kind)):
        merge(build, siblings)
    if len(build.replacements) == before:  # else the bodies, which may read what is replaced, wait too
        for body in [body for node in graph for body in node.bodies]:
            _in_each_scope(body, build, kind, merge)


def _split_for_slices(build: Rewrite, siblings: Siblings) -> None:
    whole, axis = siblings[0][0][:2]
    size, reached = whole.shape[axis], 0
    lengths: list[Dim] = []
    places: dict[Value, int] = {}
    for piece, value in siblings:
        if isinstance(piece.start, int) and isinstance(piece.end, int) and reached <= piece.start < piece.end:
            lengths += [piece.start - reached] * (piece.start > reached)
            places[value] = len(lengths)
            lengths.append(piece.length)
            reached = piece.end
    lengths += [size - reached] * (size != reached)
    # A Split also copies the parts that nobody reads.
    if len(places) > 1 and surely_at_least(2 * sum(lengths[at] for at in places.values()), size):
        parts = split(build, whole, axis, lengths) or []
        for value, at in places.items():
            build.replace(value, parts[at])


def _split_for_gathers(build: Rewrite, siblings: Siblings) -> None:
    whole, axis = siblings[0][0][:2]
    count = len(siblings)
    if whole.shape[axis] != count or [piece.start for piece, _ in siblings] != list(range(count)):
        return
    x, perm, dying = whole, tuple(range(whole.rank)), len(whole.uses) == count
    if dying and (transpose := whole.made_by("Transpose")) and transpose.inputs[0].info.shape is not None:
        x, perm = transpose.inputs[0], permutation(transpose)
        dying = len(x.uses) == 1
    first = perm[axis]  # of the two axes of x that become one
    if first + 1 == x.rank or not isinstance(length := x.shape[first + 1], int) or not length:
        return
    shape = (*x.shape[:first], count * length, *x.shape[first + 2 :])
    earlier = x.made_by(*RESHAPES) if dying else None
    if earlier is None or earlier.inputs[0].info.shape is None:
        joined = reshape_for_free(build, x, shape) if count > 2 else None
    elif all(operand.const is not None for operand in earlier.inputs[1:]):
        joined = reshape_for_free(build, earlier.inputs[0], shape)
    else:
        joined = reshape(build, earlier.inputs[0], shape, *earlier.inputs[1:])
    if joined is None:
        return
    order = [source - (source > first) for source in perm if source != first]
    if order != sorted(order):
        joined = build.Transpose(joined, perm=order)
    for (_, value), part in zip(
        siblings, split(build, joined, order.index(first), [length] * count) or (), strict=True
    ):
        build.replace(value, part)
