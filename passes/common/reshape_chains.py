"""What a chain of reshapes and Transposes does as a whole."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from mo.ir import Shape, Value
from mo.passes.common.formulas import reshape, reshape_for_free
from mo.rewriting.rule import Rewrite
from mo.symbolic import Dim, divide_exactly, product, surely_at_least

_USUAL_RANK = 4  # every runtime has it; a higher one is used only where the chain did


@dataclass(eq=False)
class _Factor:
    """A part of an axis that the chain moves as one. Its size is not the number 1."""

    size: Dim


Axis = list[_Factor]


class _Route(NamedTuple):
    """Reshape to `shape`, transpose, and reshape to the result; each step may have nothing to do."""

    shape: Shape
    perm: tuple[int, ...]

    @property
    def transposed(self) -> Shape:
        return tuple(self.shape[axis] for axis in self.perm)


class Rearrangement:
    """The axes of the input and of the result, as lists of the same factors."""

    def __init__(self, shape: Shape) -> None:
        self.start, self.shape = shape, shape
        self._highest_rank = max(len(shape), _USUAL_RANK)
        self.before: list[Axis] = [[] if size == 1 else [_Factor(size)] for size in shape]
        self.after: list[Axis] = [list(axis) for axis in self.before]

    def transpose(self, perm: Sequence[int]) -> None:
        self.after = [self.after[axis] for axis in perm]
        self.shape = tuple(self.shape[axis] for axis in perm)

    def reshape(self, shape: Shape) -> bool:
        """False if a new axis ends within a factor that it does not divide."""
        pending, axes = _flat(self.after)[::-1], []
        for size in shape:
            axis: Axis = []
            while size != 1:
                if not pending or size == 0 or pending[-1].size == 0:
                    return False
                factor = pending.pop()
                if (left := divide_exactly(size, factor.size)) is None:
                    if (rest := divide_exactly(factor.size, size)) is None or not surely_at_least(rest, 0):
                        return False
                    pending.append(self._split(factor, size, rest))
                axis.append(factor)
                size = 1 if left is None else left
            axes.append(axis)
        self.after, self.shape = axes, shape
        self._highest_rank = max(self._highest_rank, len(shape))
        return not pending

    def _split(self, factor: _Factor, outer: Dim, inner: Dim) -> _Factor:
        factor.size, rest = outer, _Factor(inner)
        axis = next(axis for axis in self.before if factor in axis)
        axis.insert(axis.index(factor) + 1, rest)
        return rest

    def built(self, build: Rewrite, x: Value, most: int, targets: Sequence[Value]) -> Value | None:
        """The result by at most `most` nodes, of which no more have a computed target than there are `targets`."""
        for route in sorted(self._routes(), key=self._length):
            fits = self._length(route) <= most and len(route.shape) <= self._highest_rank
            if fits and (result := self._follow(build, x, route, targets)):
                return result
        return None

    def _length(self, route: _Route) -> int:
        moves = list(route.perm) != sorted(route.perm)
        return (route.shape != self.start) + moves + (route.transposed != self.shape)

    def _routes(self) -> Iterator[_Route]:
        source, result = _flat(self.before), _flat(self.after)
        if source == result:
            yield _Route(self.start, tuple(range(len(self.start))))
            return
        if (perm := _placed(self.before, self.after)) is not None:
            yield _Route(self.start, perm)
        if (back := _placed(self.after, self.before)) is not None:
            yield _Route(tuple(self.shape[axis] for axis in back), tuple(map(back.index, range(len(back)))))
        runs, neighbours = [source[:1]], set(pairwise(result))
        for pair in pairwise(source):
            runs += [] if pair in neighbours else [[]]
            runs[-1].append(pair[1])
        if (perm := _placed(runs, self.after)) is not None:
            yield _Route(tuple(product(factor.size for factor in run) for run in runs), perm)

    def _follow(self, build: Rewrite, x: Value, route: _Route, targets: Sequence[Value]) -> Value | None:
        spare = len(targets)
        for shape, perm in ((route.shape, route.perm), (self.shape, ())):
            reshaped = reshape_for_free(build, x, shape)
            if reshaped is None and spare:
                reshaped, spare = reshape(build, x, shape, *targets), spare - 1
            if reshaped is None:
                return None
            x = reshaped if list(perm) == sorted(perm) else build.Transpose(reshaped, perm=perm)
        return x


def _flat(axes: Sequence[Axis]) -> Axis:
    return [factor for axis in axes for factor in axis]


def _placed(axes: Sequence[Axis], goal: Sequence[Axis]) -> tuple[int, ...] | None:
    """The order of `axes` in which their factors follow as in `goal`, with axes of size 1 where `goal` has some."""
    starts = {axis[0]: at for at, axis in enumerate(axes) if axis}
    ones = [at for at, axis in enumerate(axes) if not axis]
    perm: list[int] = []
    for axis in goal:
        perm += [starts[factor] for factor in axis if factor in starts]
        if ones and not axis:
            perm.append(ones.pop(0))
    return (*perm, *ones) if _flat([axes[at] for at in perm]) == _flat(goal) else None
