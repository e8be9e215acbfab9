"""Chooses sizes for the inputs' dynamic dimensions that meet what inference proved the model to need."""

from __future__ import annotations

import copy
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from enum import IntEnum
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mo.execution.chance import draws
from mo.execution.input_uses import is_called_mask
from mo.execution.lenient_kernels import misfits, room_for_windows
from mo.ir import Graph, Shape, Value, dtypes
from mo.symbolic import Dim, Evaluator, Expr, Symbol, symbols_of, unknown_size

Sizes: TypeAlias = dict[Symbol, int]

_CANDIDATES = np.arange(1.0, 4097)  # floats, which are exact as far as matters here and do not wrap around
_LONG = [1 << power for power in range(13, 21)]  # further candidates, for a branch that only long inputs take
_MOST_FLAGS = 8  # comparisons of sizes to search for; each search takes as long as a small run
_ROUNDS = 4  # of moving each size in turn; most searches settle in two
_MOST_APART = 12  # sizes of one axis that are searched for one by one; see `_groups`
_USUAL_EXTENTS = (32, 64, 224, 256, 512, 16, 8, 128, 320, 640, 1024, 48, 80, 16000)
_PLUS = re.compile(r"\s*\+\s*|_plus_")


class _Weight(IntEnum):
    """One of each outweighs any likely number of the next."""

    PROVED = 1 << 42
    WANTED = 1 << 38  # by a branch that is to be taken
    NAMED = 1 << 34  # a dimension that is called `past + sequence`, or what the standard asks beyond onnxruntime
    ROOMY = 1 << 22  # a tensor has more than one element along a dynamic axis, without which faults hide
    DISTINCT = 1 << 14


class _Condition(NamedTuple):
    holds: Callable[..., Any]
    dims: tuple[Dim, ...]
    weight: _Weight


def _is_zero(gap: Any) -> Any:
    return gap == 0


def _is_non_negative(gap: Any) -> Any:
    return gap >= 0


def _broadcasts(left: Any, right: Any) -> Any:
    return (left == right) | (left == 1) | (right == 1)


def _free_symbols(dim: Dim) -> set[Symbol]:
    return {free for s in symbols_of(dim) for free in ([s] if s.binding is None else _free_symbols(s.binding))}


def _shape_or_unknown(value: Value) -> Shape:
    return (unknown_size(),) if value.info.shape is None else value.info.shape


def _numbers_in(dim: Dim) -> set[int]:
    if isinstance(dim, int):
        return {abs(dim)}
    return {abs(dim.offset)}.union(*(_numbers_in(arg) for atom in set(dim.atoms()) for arg in atom.args))


def _named_sums(named: Mapping[str, Expr]) -> dict[Dim, Dim]:
    """The dimensions whose names spell a sum of others, with those sums."""
    sums: dict[Dim, Dim] = {}
    for name, size in named.items():
        parts = [int(part) if re.fullmatch("[0-9]{1,4}", part) else named.get(part) for part in _PLUS.split(name)]
        if len(terms := [part for part in parts if part is not None]) == len(parts) > 1:
            sums[size] = sum(terms)
    return sums


def _groups(shapes: list[Shape]) -> dict[Symbol, frozenset[Symbol]]:
    """Many inputs that each have their own size on one axis are columns or caches, and get one size between them.

    Searching for each by itself would take cubic time.
    """
    by_place: dict[tuple[int, int], set[Symbol]] = {}
    places = {s: (len(shape), at) for shape in shapes for at, dim in enumerate(shape) for s in _free_symbols(dim)}
    for symbol, place in places.items():
        by_place.setdefault(place, set()).add(symbol)
    crowds = {place: frozenset(symbols) for place, symbols in by_place.items() if len(symbols) > _MOST_APART}
    return {symbol: crowds.get(place) or frozenset([symbol]) for symbol, place in places.items()}


def _sizes_beside_caches(graph: Graph) -> set[Dim]:
    """The inputs' sizes. For an input that is only joined to others, as a cache is, those of the whole."""
    sizes, pending = set[Dim](), [entry.value for entry in graph.inputs]
    seen = set(pending)
    for value in pending:
        readers = [node for node, _ in value.uses if node.kind != "Shape"]
        if all(node.kind == "Concat" for node in readers):
            pending += (new := {node.output for node in readers} - seen)
            seen |= new
        else:
            sizes.update(_shape_or_unknown(value))
    return sizes


class SizeChooser:
    """Keeps what it needs of a freshly inferred graph, which may then be rewritten."""

    def __init__(self, graph: Graph, nonempty: bool = False) -> None:
        self._nonempty, self._candidates = nonempty, _CANDIDATES
        shapes = [entry.value.info.shape or () for entry in graph.inputs]
        self._groups = _groups(shapes)
        self.symbols = sorted(self._groups, key=lambda symbol: symbol.serial)
        # The axes along which an image or a signal extends, as opposed to those that count its samples.
        inner = {symbol for shape in shapes for dim in shape[1:] for symbol in _free_symbols(dim)}
        counting = {dim for shape in shapes if len(shape) == 3 and shape[0] in (1, 2) for dim in shape[1:2]}
        self._extents = inner - {symbol for dim in counting for symbol in _free_symbols(dim)}
        masks = [entry.value.info.shape or () for entry in graph.inputs if is_called_mask(entry.name)]
        self._masks = {symbol for shape in masks for dim in shape[-1:] for symbol in _free_symbols(dim)}
        self._named = {name: size for name, size in graph.model.sizes.items() if self._decided(size)}
        self._sums = _named_sums(self._named)
        self._outputs = [dim for value in graph.outputs for dim in _shape_or_unknown(value)]
        self._assumed_positive = _sizes_beside_caches(graph) if nonempty else set()
        self._shapes: Counter[Shape] = Counter(value.info.shape or () for node in graph for value in node.outputs)
        self._shapes.update(shapes)
        self._draws = any(map(draws, graph))
        flags = (flag for node in graph for v in node.outputs if v.dtype == dtypes.BOOL for flag in v.dims or ())
        self._flags = [flag for flag in dict.fromkeys(flags) if isinstance(flag, Expr) and self._decided(flag)]
        self._conditions = [c for c in dict.fromkeys(self._gather(graph)) if all(map(self._decided, c.dims))]
        self._scopes = {c: frozenset().union(*map(_free_symbols, c.dims)) for c in self._conditions}

    def _decided(self, dim: Dim) -> bool:
        return self._groups.keys() >= _free_symbols(dim)

    def _gather(self, graph: Graph) -> Iterator[_Condition]:
        facts = graph.model.facts
        yield from (_Condition(_is_zero, (gap,), _Weight.PROVED) for gap in facts.zero)
        yield from (_Condition(_is_non_negative, (gap,), _Weight.PROVED) for gap in facts.non_negative)
        yield from (_Condition(_broadcasts, pair, _Weight.PROVED) for pair in facts.broadcasts)
        yield from (_Condition(_is_zero, (size - total,), _Weight.NAMED) for size, total in self._sums.items())
        for holds, gaps_of in ((_is_zero, misfits), (_is_non_negative, room_for_windows)):
            gaps = (gap for node in graph for gap in gaps_of(node) if isinstance(gap, Expr))
            yield from (_Condition(holds, (gap,), _Weight.NAMED) for gap in gaps)
        for dim in dict.fromkeys(dim for shape in self._shapes for dim in shape if isinstance(dim, Expr)):
            yield _Condition(_is_non_negative, (dim,), _Weight.PROVED)
            yield _Condition(_is_non_negative, (dim - 2,), _Weight.ROOMY)

    # The choices

    def distinct(self) -> Sizes:
        """Small sizes that differ from each other and leave room in every tensor."""
        return self._solve({symbol: 2 + at % 8 for at, symbol in enumerate(self.symbols)}, _Weight.DISTINCT)

    def grown(self, sizes: Sizes, variant: int) -> Sizes:
        """A little larger than `sizes`, with other remainders for a stride or a window to meet."""
        wishes = {symbol: sizes[symbol] + variant * (1 + at % 3 * variant) for at, symbol in enumerate(self.symbols)}
        return self._solve(wishes, _Weight.DISTINCT)

    def doubled(self, sizes: Sizes, variant: int) -> Sizes:
        """With one extent twice as long, which keeps whatever divisibility a guess happened to meet."""
        extents = [symbol for symbol in self.symbols if symbol in self._extents]
        longer = extents[variant - 1 : variant]
        return self._solve({**sizes, **{symbol: 2 * sizes[symbol] for symbol in longer}}, _Weight.NAMED)

    def smallest(self, guessed: Sizes | None = None) -> Sizes:
        """1 wherever the model allows it. Extents that had to be guessed stay."""
        kept = {symbol: guessed[symbol] for symbol in self._extents} if guessed else {}
        return self._solve({**dict.fromkeys(self.symbols, 1), **kept}, _Weight.NAMED)

    def with_empty_input(self, sizes: Sizes) -> Sizes | None:
        """A size of 0 that surely leaves something in every output, as an empty key-value cache does."""
        for symbol in (symbol for symbol in reversed(self.symbols[-8:]) if symbol.expr not in self._sums):
            emptied = {**sizes, **dict.fromkeys(self._groups[symbol], 0)}
            if all(size >= 1 for size in map(Evaluator(emptied), [*self._outputs, *self._assumed_positive])):
                emptied = self._solve(emptied, _Weight.NAMED, fixed=symbol)
                if not self._broken(emptied, _Weight.NAMED):
                    return emptied
        return None

    def guesses(self) -> Iterator[Sizes]:
        """For a model that needs more than inference found."""
        yield self._solve(dict.fromkeys(self.symbols, 2), _Weight.NAMED)
        # A mask covers the cache and the new tokens, whatever its dimension is called.
        yield self._solve({symbol: 4 if symbol in self._masks else 2 for symbol in self.symbols}, _Weight.PROVED)
        for extent in _USUAL_EXTENTS:
            for samples in (2, 1):
                wishes = {symbol: extent if symbol in self._extents else samples for symbol in self.symbols}
                yield self._solve(wishes, _Weight.NAMED)

    def others(self, sizes: Sizes) -> Iterator[Sizes]:
        """Where only `sizes` are known to run, those that are most likely to as well."""
        seen = [sizes]
        twice = self._solve({symbol: 2 * size for symbol, size in sizes.items()}, _Weight.NAMED)
        for other in (twice, self.doubled(sizes, 1), self.doubled(sizes, 2), *islice(self.guesses(), 2)):
            if other not in seen:
                seen.append(other)
                yield other

    def meeting(self, sizes: Sizes, flags: Collection[Dim]) -> Iterator[Sizes]:
        """Near `sizes`, and making each of the flags 1, as far as sizes decide them."""
        decided = [flag for flag in flags if isinstance(flag, Expr) and self._decided(flag)]
        if not (wanted := [_Condition(_is_zero, (flag - 1,), _Weight.WANTED) for flag in decided]):
            return
        bound = copy.copy(self)
        bound._conditions = [*self._conditions, *wanted]
        bound._scopes = {**self._scopes, **{c: frozenset(_free_symbols(c.dims[0])) for c in wanted}}
        edges = [number + step for flag in decided for number in _numbers_in(flag) for step in (0, 1)]
        bound._candidates = np.union1d(_CANDIDATES, [n for n in (0, *edges, *_LONG) if n >= self._nonempty])
        found = bound._solve(sizes, _Weight.NAMED)
        # What the branch itself needs is not known, so a second choice follows.
        for choice in (found, bound._solve({symbol: 2 * size for symbol, size in found.items()}, _Weight.NAMED)):
            if not bound._broken(choice, _Weight.WANTED):
                yield choice

    def flipping(self, tried: list[Sizes]) -> Iterator[Sizes]:
        """For each comparison of sizes that came out the same at all of these, sizes at which it does not."""
        for flag in self._flags[:_MOST_FLAGS]:
            if len(seen := {int(Evaluator(sizes)(flag)) for sizes in tried}) == 1:
                found = self.meeting(tried[0], [1 - flag if 1 in seen else flag])
                yield from islice((sizes for sizes in found if all(sizes.values())), 1)

    def elements(self, sizes: Sizes) -> tuple[float, float]:
        """Those of the largest computed tensor, and those of all. Sizes that the data decides count as 1."""
        value = Evaluator(sizes)
        each = [math.prod(1.0 if math.isnan(n := value(dim)) else float(n) for dim in shape) for shape in self._shapes]
        return max(each, default=0), sum(n * times for n, times in zip(each, self._shapes.values(), strict=True))

    def decides_work(self) -> bool:
        """Whether the inputs' sizes, and not their values or chance, decide those of the outputs or of most tensors."""
        vague = sum(times for shape, times in self._shapes.items() if not all(map(self._decided, shape)))
        return all(map(self._decided, self._outputs)) or (4 * vague < self._shapes.total() and not self._draws)

    def by_name(self, sizes: Sizes) -> dict[str, int]:
        value = Evaluator(sizes)
        return {name: int(value(size)) for name, size in self._named.items()}

    # The search

    def _broken(self, sizes: Sizes, least: _Weight) -> list[_Condition]:
        value = Evaluator(sizes)
        return [c for c in self._conditions if c.weight >= least and not c.holds(*map(value, c.dims))]

    def _solve(self, wishes: Sizes, least: _Weight, fixed: Symbol | None = None) -> Sizes:
        """Sizes near the wishes that meet, as far as can be, the conditions that weigh at least `least`."""
        value, sums = Evaluator(wishes), self._sums if least <= _Weight.NAMED else {}
        common = {self._groups[s]: int(value(sums.get(s.expr, s.expr))) for s in reversed(self.symbols)}
        wishes = {symbol: common[self._groups[symbol]] for symbol in self.symbols}
        singles = [group for group in common if fixed not in group]
        # Sizes that an equation ties may have to move together, or a product would go to one factor alone.
        broken = self._broken(wishes, _Weight.PROVED)
        scopes = dict.fromkeys(self._scopes[c] for c in broken if c.holds is not _is_non_negative)
        tied = list(dict.fromkeys(frozenset().union(*(g for g in singles if g & scope)) for scope in scopes))
        orders = [singles, [*tied, *singles]] if set(filter(None, tied)) - set(singles) else [singles]
        found = [self._descend(order, wishes, least) for order in orders]
        return min(found, key=lambda sizes: (sum(c.weight for c in self._broken(sizes, least)), sum(sizes.values())))

    def _descend(self, groups: list[frozenset[Symbol]], wishes: Sizes, least: _Weight) -> Sizes:
        sizes = dict(wishes)
        for _ in range(_ROUNDS):
            before = dict(sizes)
            for moving in filter(None, groups):
                self._move(moving, sizes, wishes, least)
            if sizes == before:
                break
        return sizes

    def _move(self, moving: frozenset[Symbol], sizes: Sizes, wishes: Sizes, least: _Weight) -> None:
        """Give the symbols their best common size, with all others as they are."""
        # The last place stands for staying put.
        trial = {symbol: np.append(self._candidates, sizes[symbol]) for symbol in moving}
        value = Evaluator({**sizes, **trial})
        cost: Any = sum(np.abs(trial[symbol] - wishes[symbol] - 0.25) for symbol in moving)
        for condition in self._conditions:
            if condition.weight >= least and not moving.isdisjoint(self._scopes[condition]):
                cost += np.where(condition.holds(*map(value, condition.dims)), 0, condition.weight)
        if least <= _Weight.DISTINCT and moving == self._groups[next(iter(moving))]:
            taken = [size for symbol, size in sizes.items() if symbol not in moving]
            cost += np.isin(trial[next(iter(moving))], taken) * _Weight.DISTINCT
        best = int(np.argmin(cost))
        sizes.update({symbol: int(trial[symbol][best]) for symbol in moving})
