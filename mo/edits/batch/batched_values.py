"""The tensors that hold all samples of a new batch, and how the batch is moved about in them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import cast

from mo.ir import Builder, Value
from mo.ops.common import replaced
from mo.passes.common.formulas import formula, reshape
from mo.symbolic import Dim, divide_exactly, is_opaque, product


@dataclass(frozen=True)
class Position:
    """The size of `axis` is `outer` * the batch * the rest, and its index is split in that order."""

    axis: int
    outer: Dim = 1

    def before(self, shape: Sequence[Dim]) -> Dim:
        """The product of all the sizes before the batch. Positions that agree on it order the elements alike."""
        return product(shape[: self.axis]) * self.outer


class UnprovenError(Exception):
    """Says what stands in the way, after "it"."""


class Batch(dict[Value, tuple[Value, Position]]):
    """For each value of the source that depends on the batch: that for all samples, and where the batch lies in it."""

    def __init__(self, build: Builder, old: int, new: Dim) -> None:
        self.build = build
        self.old, self.new = old, new  # the batch's sizes
        self._having_size: dict[Dim, Value] = {}  # for each opaque size, a tensor of the result that has it

    def note_sizes(self, values: Iterable[Value]) -> None:
        """Let later shapes refer to these values' opaque sizes."""
        for value in values:
            kept = self[value][0] if value in self else value
            for dim in filter(is_opaque, kept.info.shape or ()):
                self._having_size.setdefault(dim, kept)

    def positions(self, shape: Sequence[Dim], before: Dim) -> Iterator[Position]:
        for axis, size in enumerate(shape):
            outer = divide_exactly(before, product(shape[:axis]))
            if outer is not None and divide_exactly(size, outer * self.old) is not None:
                yield Position(axis, outer)

    def sizes(self, given: Value, shape: tuple[Dim, ...], axis: int) -> Value:
        """An operand that spells out `shape`, with the new batch. Sizes that come from data are read from `given`."""
        widened = self.widened(shape, axis)
        if not any(map(is_opaque, shape)) or given.shape != (len(shape),):
            return self.vector(widened)
        batch = self.vector([widened[axis]])
        return self.build.Concat(
            self.build.Slice(given, [0], [axis]), batch, self.build.Slice(given, [axis + 1], [len(shape)]), axis=0
        )

    def placed(self, value: Value, shape: Sequence[Dim], position: Position) -> Value:
        """`value` for all samples, broadcast to `shape`, with the batch at `position`."""
        return self.moved(value, (1,) * (len(shape) - value.rank) + value.shape, shape, position)

    def moved(self, value: Value, view: Sequence[Dim], shape: Sequence[Dim], position: Position) -> Value:
        """`value` for all samples, reshaped to `view` and broadcast to `shape`, with the batch at `position`."""
        x, now = self[value]
        old_before, new_before = now.before(value.shape), position.before(shape)
        if old_before != new_before or tuple(view) != tuple(shape):
            if self.old > 1:
                raise UnprovenError("combines one sample with another")
            if old_before != 1:
                x = self.build.Transpose(self._around_batch(x, value.shape, now, 1), perm=[1, 0, 2])
            if tuple(view) != tuple(shape):
                x = self.build.Expand(self.shaped(x, [self.new, *view]), self.vector([1, *shape]))
            if new_before != 1:
                x = self.build.Transpose(self._around_batch(x, shape, position, 0), perm=[1, 0, 2])
        return self.shaped(x, self.widened(shape, position.axis))

    def _around_batch(self, x: Value, shape: Sequence[Dim], position: Position, batch_axis: int) -> Value:
        """As three axes: the batch, and all that comes before and after `position`."""
        before = position.before(shape)
        after = shape[position.axis] // position.outer * product(shape[position.axis + 1 :])
        return self.shaped(x, [before, self.new, after] if batch_axis else [self.new, before, after])

    def repeated(self, value: Value, shape: Sequence[Dim], position: Position) -> Value:
        """A value that is the same for all samples, such as a class token, once for each."""
        axis, outer = position.axis, position.outer
        inner = shape[axis] // (outer * self.old)
        if self.old > 1:
            if (array := value.array) is None or value.shape != tuple(shape):
                raise UnprovenError(f"reads {value.name!r}, which may differ from sample to sample")
            copies = array.reshape(*array.shape[:axis], -1, self.old, cast(int, inner), *array.shape[axis + 1 :])
            if not (copies == (first := copies.take([0], axis + 1))).all():
                raise UnprovenError(f"reads {value.name!r}, which differs from sample to sample")
            value = self.build.constant(first.reshape(*array.shape[:axis], -1, *array.shape[axis + 1 :]))
        elif value.shape != tuple(shape):
            value = self.build.Expand(value, self.vector(shape))
        if outer * inner != 1:
            value, axis = self.shaped(value, replaced(tuple(shape), axis, outer, 1, inner)), axis + 1
        expanded = self.build.Expand(value, self.vector(replaced((1,) * value.rank, axis, self.new)))
        return self.shaped(expanded, self.widened(shape, position.axis))

    def widened(self, shape: Sequence[Dim], axis: int) -> tuple[Dim, ...]:
        size = divide_exactly(shape[axis], self.old)
        if size is None:
            raise UnprovenError("gives a shape with no place for the batch")
        return replaced(tuple(shape), axis, size * self.new)

    def shaped(self, x: Value, dims: Sequence[Dim]) -> Value:
        near = self._having_size.values()
        if result := reshape(self.build, x, dims, *near):
            return result
        # Before opset 14, a size that may be 0 must keep its position, which it can between equal ranks.
        shorter, longer = sorted((x.shape, tuple(dims)), key=len)
        aligned = _expressed(reshape(self.build, x, (1,) * (len(longer) - len(shorter)) + shorter, *near))
        return _expressed(reshape(self.build, aligned, dims, *near))

    def vector(self, dims: Sequence[Dim]) -> Value:
        return _expressed(formula(self.build, dims, *self._having_size.values()))


def _expressed(value: Value | None) -> Value:
    if value is None:
        raise UnprovenError("has sizes that cannot be worked out; fixing the other dimensions, or --opset 13, may help")
    return value
