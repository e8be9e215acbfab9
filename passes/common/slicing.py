"""One vocabulary for what Slice, Gather and Split take of a tensor."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from mo.ir import Builder, Node, Value
from mo.ops.common import replaced, same_shape
from mo.ops.concat_split import Split
from mo.ops.slice import TO_END, TO_FRONT, Slice, Span, position
from mo.passes.common.formulas import formula
from mo.symbolic import Dim, surely_at_least, surely_equal


class Cut(NamedTuple):
    """A Slice's bounds on one axis, as they are written."""

    start: Dim
    end: Dim
    step: int = 1

    @staticmethod
    def at(index: int) -> Cut:
        return Cut(index, index + 1 or TO_END)

    @staticmethod
    def of(span: Span) -> Cut | None:
        """Bounds that count from the front, for a span that is made of numbers."""
        start, length, step = span
        if not isinstance(start, int) or not isinstance(length, int):
            return None
        if length <= 1:
            return Cut(start, start + 1) if length else Cut(0, 0)
        end = start + (length - 1) * step + (1 if step > 0 else -1)
        return Cut(start, end if end >= 0 else TO_FRONT, step)


class Piece(NamedTuple):
    """Evenly spaced elements of `whole` along one axis."""

    whole: Value
    axis: int
    start: Dim
    length: Dim
    step: int = 1
    drops_axis: bool = False

    @property
    def end(self) -> Dim:
        return self.start + self.length * self.step


def agree_beside(axis: int, values: Iterable[Value]) -> bool:
    """Whether the values have the same sizes on every other axis."""
    first, *others = {replaced(value.shape, axis, 0) for value in values}
    return all(same_shape(first, other) for other in others)


def cuts_of(node: Node) -> dict[int, tuple[Cut, Span]] | None:
    """What a Slice takes along each axis of which it may not take everything."""
    if not isinstance(node.op, Slice):  # an extension's
        return None
    spans, starts, ends = node.op.spans(node), node.inputs[1].dims, node.inputs[2].dims
    if spans is None or starts is None or ends is None:
        return None
    shape = node.inputs[0].shape
    return {
        axis: (Cut(start, end, span.step), span)
        for (axis, span), start, end in zip(spans.items(), starts, ends, strict=True)
        if not (surely_equal(span.length, shape[axis]) and (span.step > 0 or shape[axis] == 1))
    }


def sliced(build: Builder, x: Value, cuts: Mapping[int, Cut], *near: Value) -> Value | None:
    """None if a bound cannot be computed from the sizes of the inputs, or of the values `near`."""
    if not cuts:
        return x
    axes = sorted(cuts)
    starts = formula(build, [cuts[axis].start for axis in axes], x, *near)
    ends = formula(build, [cuts[axis].end for axis in axes], x, *near)
    steps = [cuts[axis].step for axis in axes]
    return starts and ends and build.Slice(x, starts, ends, axes, None if set(steps) == {1} else steps)


def single_index(gather: Node) -> int | None:
    indices = gather.inputs[1]
    return numbers[0] if indices.info.shape == () and (numbers := indices.ints) else None


def pieces_of(node: Node | None, *, strided: bool = False) -> list[Piece] | None:
    """A piece for each output, if the node takes such. Their elements are consecutive unless `strided`."""
    if node is None or node.kind not in ("Slice", "Gather", "Split") or node.inputs[0].info.shape is None:
        return None
    x = node.inputs[0]
    if node.kind == "Slice":
        if node.output.info.shape is None or len(cuts := cuts_of(node) or {}) != 1:
            return None
        [(axis, (cut, (start, length, step)))] = cuts.items()
        if step == 1 and not isinstance(length, int):  # in a form in which the lengths of neighbours add up
            end = position(cut.end, x.shape[axis], 0, x.shape[axis])
            length = end - start if surely_at_least(end, start) else length
        return [Piece(x, axis, start, length, 1 if length == 1 else step)] if strided or 1 in (step, length) else None
    axis = node["axis"] % x.rank
    if node.kind == "Gather":
        index = single_index(node)
        return None if index is None else [Piece(x, axis, index + x.shape[axis] * (index < 0), 1, drops_axis=True)]
    pieces = [Piece(x, axis, 0, 0)]
    for value in node.outputs:
        if value.info.shape is None:
            return None
        pieces.append(Piece(x, axis, pieces[-1].end, value.shape[axis]))
    return pieces[1:]


def piece_of(value: Value) -> Piece | None:
    """The value as a piece of another, whichever operators took it out."""
    if unbind := value.made_by("Unbind"):
        return Piece(unbind.inputs[0], unbind["axis"] % unbind.inputs[0].rank, value.index, 1, drops_axis=True)
    squeeze = value.made_by("Squeeze", "Reshape")
    taken = squeeze.inputs[0] if squeeze else value
    piece = pieces[taken.index] if (pieces := pieces_of(taken.producer, strided=True)) else None
    if not (piece and squeeze):
        return piece
    is_item = piece.length == 1 and not piece.drops_axis and replaced(taken.shape, piece.axis) == value.shape
    return piece._replace(drops_axis=True) if is_item else None


def split(build: Builder, x: Value, axis: int, lengths: Sequence[Dim]) -> list[Value] | None:
    """None unless the lengths are numbers."""
    numbers = [length for length in lengths if isinstance(length, int)]
    return build.node(Split, [x, numbers], {"axis": axis}, len(numbers)).outputs if numbers == list(lengths) else None
