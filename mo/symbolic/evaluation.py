"""The numbers that dimensions come to at given sizes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from mo.symbolic.expr import Atom, Dim, Kind, Symbol, symbols_of


def _apply(kind: Kind, args: list[Any]) -> Any:
    match kind:
        case Kind.FLOOR_DIV:
            return args[0] // (args[1] + (args[1] == 0))  # a model cannot run where the divisor is 0
        case Kind.BROADCAST:
            return reduce(lambda left, right: np.where(left == 1, right, left), args)
        case Kind.NON_NEGATIVE:
            return 1 * (args[0] >= 0)
    return reduce(np.minimum if kind is Kind.MIN else np.maximum, args)


class Evaluator:
    """A symbol may stand for an array, which tries many sizes at once. One that is given no size is NaN."""

    def __init__(self, sizes: Mapping[Symbol, Any]) -> None:
        self._known: dict[Atom, Any] = dict(sizes.items())

    def __call__(self, dim: Dim) -> Any:
        if isinstance(dim, int):
            return dim
        return sum((math.prod(map(self._atom, atoms), start=factor) for atoms, factor in dim.terms), dim.offset)

    def _atom(self, atom: Atom) -> Any:
        if atom not in self._known:
            if atom.args:
                self._known[atom] = _apply(atom.kind, list(map(self, atom.args)))
            else:
                self._known[atom] = math.nan if atom.binding is None else self(atom.binding)
        return self._known[atom]


def evaluate(dim: Dim, sizes: Mapping[str, int]) -> int | None:
    """The value at these sizes of the named dimensions, if they decide it."""
    given = {symbol: sizes[str(symbol.name)] for symbol in symbols_of(dim) if symbol.name in sizes}
    return int(Evaluator(given)(dim)) if len(given) == len(symbols_of(dim)) else None
