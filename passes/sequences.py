"""Sequences that are built and read at constant positions."""

from __future__ import annotations

from mo.ir import Node, Value, Values
from mo.ops.common import same_shape
from mo.ops.sequences import MOST_ITEMS, SplitToSequence
from mo.passes.common.formulas import reshape_for_free
from mo.passes.common.slicing import Cut, sliced
from mo.rewriting.rule import Rewrite, rule


def _items(sequence: Value) -> list[Value] | None:
    maker = sequence.made_by("SequenceConstruct", "SequenceEmpty")
    return None if maker is None or len(maker.inputs) > MOST_ITEMS else list(maker.inputs)


def _position(operand: Value | None, default: int) -> int | None:
    numbers = [default] if operand is None else operand.ints
    return numbers[0] if numbers and len(numbers) == 1 else None


@rule("SequenceInsert", exact=True)
def insert_into_list(node: Node, build: Rewrite) -> Values:
    """insert([a, b], c) = [a, b, c]"""
    items = _items(node.inputs[0])
    if items is None or (at := _position(node.input(2), len(items))) is None or abs(at) > len(items):
        return None
    items.insert(at, node.inputs[1])
    return build.SequenceConstruct(*items)


@rule("SequenceErase", "SequenceAt", exact=True)
def item_of_list(node: Node, build: Rewrite) -> Values:
    """[a, b, c][1] = b, and erase([a, b, c], 1) = [a, c]"""
    items, at = _items(node.inputs[0]), _position(node.input(1), -1)
    if items is None or at is None or not -len(items) <= at < len(items):
        return None
    item = items.pop(at)
    return item if node.kind == "SequenceAt" else build.SequenceConstruct(*items) if items else None


@rule("ConcatFromSequence", exact=True)
def concat_of_list(node: Node, build: Rewrite) -> Values:
    """concat_from_sequence([a, b]) = concat(a, b), with a reshape for a new axis."""
    if not (items := _items(node.inputs[0])):
        return None
    if not node["new_axis"]:
        return build.Concat(*items, axis=node["axis"])
    shape, axis = items[0].shape, node["axis"] % (items[0].rank + 1)
    if len(items) == 1:
        return build.Unsqueeze(items[0], [axis])
    if axis == len(shape) or not all(same_shape(item.shape, shape) for item in items):
        return None
    return reshape_for_free(build, build.Concat(*items, axis=axis), (*shape[:axis], len(items), *shape[axis:]))


@rule("SequenceAt", exact=True)
def item_of_split(node: Node, build: Rewrite) -> Values:
    """split_to_sequence(x)[i] = x[a:b]"""
    maker, at = node.inputs[0].producer, _position(node.inputs[1], 0)
    if maker is None or not isinstance(maker.op, SplitToSequence) or at is None:
        return None
    x, lengths = maker.inputs[0], maker.input(1)
    axis = maker["axis"] % x.rank
    if lengths is None:
        return sliced(build, x, {axis: Cut.at(at)}) if maker["keepdims"] else build.Gather(x, at, axis=axis)
    if not (numbers := lengths.ints) or (lengths.rank == 0 and not maker["keepdims"]):
        return None  # onnxruntime heeds `keepdims` beside a single length, where the standard does not
    if lengths.rank == 0 and at >= 0:
        return sliced(build, x, {axis: Cut(at * numbers[0], (at + 1) * numbers[0])})
    pieces = maker.op.pieces(maker)
    if pieces is None or not -len(pieces) <= at < len(pieces):
        return None
    start = sum(pieces[:at])
    return sliced(build, x, {axis: Cut(start, start + pieces[at])})
