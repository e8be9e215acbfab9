"""Concats, and what is taken out of them again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from mo.ir import SMALL, Node, Tensor, Value, Values, dtypes
from mo.ir.tensor import SparseTensor, concatenate
from mo.ops.common import replaced
from mo.passes.common.formulas import reshape_for_free
from mo.passes.common.kinds import RESHAPES
from mo.passes.common.slicing import Cut, Piece, agree_beside, pieces_of, sliced
from mo.rewriting.rule import Rewrite, Stage, rule
from mo.symbolic import Dim, product, surely_at_least, surely_equal, surely_nonzero

_MOST_PARTS = 128  # inputs of a Concat that are searched for each of its readers


def _axis(concat: Node) -> int:
    axis: int = concat["axis"]
    return axis if axis >= 0 else axis + concat.output.rank


def _joined(build: Rewrite, concat: Node, parts: Sequence[Value]) -> Value:
    return parts[0] if len(parts) == 1 else build.like(concat, parts).output


@rule("Concat", exact=True)
def empty_concat_inputs(node: Node, build: Rewrite) -> Values:
    """concat(x, empty) = concat(x) = x"""
    if len(node.inputs) == 1:
        return node.inputs[0]
    axis = _axis(node)
    kept = [value for value in node.inputs if value.rank != node.output.rank or value.shape[axis] != 0]
    if not kept or len(kept) == len(node.inputs):
        return None
    # Where every input is empty, onnxruntime takes the other sizes from the first.
    is_filled = any(all(map(surely_nonzero, value.shape)) for value in kept)
    return _joined(build, node, kept) if is_filled or agree_beside(axis, [node.inputs[0], kept[0]]) else None


@rule("Concat", exact=True)
def nested_concats(node: Node, build: Rewrite) -> Values:
    """concat(concat(a, b), c) = concat(a, b, c)"""
    if not any(map(_is_nested, node.inputs)) or _is_nested(node.output):  # the outermost does it for all
        return None
    parts, pending = [], node.inputs[::-1]
    while pending:
        value = pending.pop()
        if value.producer and _is_nested(value):
            pending += value.producer.inputs[::-1]
        else:
            parts.append(value)
    return _joined(build, node, parts)


def _is_nested(value: Value) -> bool:
    inner = value.made_by("Concat")
    outer = value.only_user if inner and len(value.uses) == 1 else None
    return inner is not None and outer is not None and outer.kind == "Concat" and _axis(inner) == _axis(outer)


@rule("Concat", exact=True)
def adjacent_constants(node: Node, build: Rewrite) -> Values:
    """concat(x, constant, constant) = concat(x, constant)"""
    if sum(value.graph is None for value in node.inputs) < 2:
        return None
    parts: list[Value] = []
    for is_constant, group in groupby(node.inputs, lambda value: _joinable(value) is not None):
        run = list(group)
        tensors = [tensor for value in run if (tensor := _joinable(value))]
        copied = sum(value.const.nbytes for value in run if value.const and len(value.uses) > 1)
        if is_constant and len(run) > 1 and agree_beside(_axis(node), run) and build.afford(copied):
            run = [build.constant(concatenate(tensors, _axis(node)))]
        parts += run
    return _joined(build, node, parts) if len(parts) < len(node.inputs) else None


def _joinable(value: Value) -> Tensor | None:
    tensor = value.const if value.graph is None and value.dtype != dtypes.STRING else None
    return tensor if tensor and tensor.size and not isinstance(tensor, SparseTensor) else None


@rule("Concat", exact=True)
def rejoin_pieces(node: Node, build: Rewrite) -> Values:
    """concat(x[a:b], x[b:c]) = x[a:c], and concat(split(x)) = x"""
    if sum(bool(value.made_by("Slice", "Split")) for value in node.inputs) < 2:
        return None
    parts: list[Value] = []
    for run, piece in _runs(node):
        dying = {value for value in run if value.made_only_for("Slice")}
        if piece is None or len(run) == 1:
            parts += run
        elif surely_equal(piece.length, piece.whole.shape[piece.axis]):
            parts.append(piece.whole)
        elif (len(dying) > 1 or len(run) == len(node.inputs)) and (joined := _taken(build, piece)):
            parts.append(joined)
        else:
            parts += run
    return _joined(build, node, parts) if len(parts) < len(node.inputs) else None


def _runs(concat: Node) -> Iterator[tuple[list[Value], Piece | None]]:
    """The inputs, in groups that together are one piece of another tensor."""
    axis = _axis(concat)
    known = {maker: pieces_of(maker) for maker in {value.made_by("Slice", "Split") for value in concat.inputs}}
    run: list[Value] = []
    so_far = None
    for value in concat.inputs:
        pieces = known.get(value.producer)
        piece = pieces[value.index] if pieces and pieces[0].axis == axis else None
        if so_far and piece and piece.whole is so_far.whole and surely_equal(so_far.end, piece.start):
            run.append(value)
            so_far = so_far._replace(length=so_far.length + piece.length)
        else:
            yield run, so_far
            run, so_far = [value], piece
    yield run, so_far


def _taken(build: Rewrite, piece: Piece) -> Value | None:
    """The piece by one node that computes no bound."""
    if not isinstance(piece.start, int) or not isinstance(piece.length, int):
        return None
    if piece.drops_axis:
        return build.Gather(piece.whole, piece.start, axis=piece.axis)
    return sliced(build, piece.whole, {piece.axis: Cut(piece.start, piece.end)})


@rule("Concat", stage=Stage.MERGE, exact=True)
def reordered_pieces(node: Node, build: Rewrite) -> Values:
    """concat(x[a:], x[:a]) = gather(x, indices), except along the last axis, where Gather is slow."""
    makers = {value.made_by("Slice", "Split") for value in node.inputs}
    if not all(maker and all(part.only_user is node or not part.uses for part in maker.outputs) for maker in makers):
        return None
    pieces = [piece for run, piece in _runs(node) if run]
    whole, axis = pieces[0].whole if pieces[0] else None, _axis(node)
    size = node.output.shape[axis]
    if whole is None or product(whole.shape[axis + 1 :]) == 1 or not isinstance(size, int) or size > SMALL:
        return None
    indices: list[int] = []
    for piece in pieces:
        if not (piece and piece.whole is whole and isinstance(piece.start, int) and isinstance(piece.end, int)):
            return None
        indices += range(piece.start, piece.end)
    return build.Gather(whole, build.constant(indices, dtypes.INT32), axis=axis) if build.afford(4 * size) else None


@rule("Slice", "Gather", "Split", exact=True)
def piece_of_concat(node: Node, build: Rewrite) -> Values:
    """concat(a, b)[:len(a)] = a, and a piece that lies within one input is taken from that input."""
    concat = node.inputs[0].made_by("Concat")
    if concat is None or len(concat.inputs) > _MOST_PARTS or not (pieces := pieces_of(node)):
        return None
    axis = pieces[0].axis
    if axis != _axis(concat) or not agree_beside(axis, [*concat.inputs, concat.output]):
        return None
    edges = list(accumulate((value.shape[axis] for value in concat.inputs), initial=0))
    found = [_found_in(build, concat, edges, piece) for piece in pieces]
    results = [value for value in found if value]
    return results if len(results) == len(found) and len(build.created) <= 1 else None


def _found_in(build: Rewrite, concat: Node, edges: Sequence[Dim], piece: Piece) -> Value | None:
    first = next((at for at, edge in enumerate(edges) if surely_equal(edge, piece.start)), len(edges))
    last = next((at for at, edge in enumerate(edges) if at > first and surely_equal(edge, piece.end)), None)
    if last is not None and not piece.drops_axis:
        return _joined(build, concat, concat.inputs[first:last])
    for value, start, end in zip(concat.inputs, edges, edges[1:], strict=False):
        if surely_at_least(piece.start, start) and surely_at_least(end, piece.end):
            return _taken(build, piece._replace(whole=value, start=piece.start - start))
    return None


@rule("Concat", exact=True)
def concat_of_reshapes(node: Node, build: Rewrite) -> Values:
    """concat(reshape(a), reshape(b)) = reshape(concat(a, b)), where the elements fall in the same order."""
    reshapes = [maker for value in node.inputs if (maker := value.made_only_for(*RESHAPES))]
    if len(reshapes) < len(node.inputs) or len(set(reshapes)) < 2 or not agree_beside(_axis(node), node.inputs):
        return None
    sources = [maker.inputs[0] for maker in reshapes]
    axis = _matching_axis(sources, node.output.shape[: _axis(node)])
    shape = replaced(node.inputs[0].shape, _axis(node), node.output.shape[_axis(node)])
    return None if axis is None else reshape_for_free(build, build.like(node, sources, axis=axis).output, shape)


def _matching_axis(parts: Sequence[Value], leading: Sequence[Dim]) -> int | None:
    """An axis along which the parts can be joined, and before which lie as many elements as in `leading`."""
    shape, count = parts[0].shape, product(leading)
    if any(part.rank != len(shape) for part in parts):
        return None
    fitting = (axis for axis in range(len(shape)) if surely_equal(product(shape[:axis]), count))
    return next((axis for axis in fitting if agree_beside(axis, parts)), None)
