"""Polynomials over atoms. Each exists once, so `==` on two dimensions is cheap and means "the same form"."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum
from functools import lru_cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast
from weakref import WeakValueDictionary

if TYPE_CHECKING:
    from mo.symbolic.facts import Facts

Dim: TypeAlias = "int | Expr"
Monomial: TypeAlias = "tuple[Atom, ...]"
Terms: TypeAlias = "tuple[tuple[Monomial, int], ...]"
_Function = TypeVar("_Function", bound=Callable[..., Any])

_CACHE_SIZE = 1 << 14
_serials = itertools.count()
_by_age = attrgetter("serial")


class Kind(Enum):
    SYMBOL = "symbol"
    FLOOR_DIV = "//"
    MIN = "min"
    MAX = "max"
    BROADCAST = "broadcast"
    NON_NEGATIVE = ">= 0"  # 1 where its argument is at least 0, else 0


class Atom:
    """A factor that is no polynomial, with what has been proved about it."""

    __slots__ = ("__weakref__", "args", "binding", "exact", "expr", "facts", "high", "kind", "low", "serial", "symbols")

    def __init__(self, kind: Kind, args: tuple[Dim, ...], facts: Facts | None, symbols: frozenset[Symbol]) -> None:
        self.kind = kind
        self.args = args
        self.facts = facts  # the only scope that may prove things about this atom
        self.symbols = symbols
        self.serial = next(_serials)
        self.low: float = -math.inf
        self.high: float = math.inf
        self.binding: Dim | None = None
        self.exact = False  # a division that leaves no remainder
        self.expr = Expr((((self,), 1),), 0)


class Symbol(Atom):
    """An input's dimension, which has a name, or an opaque integer that only the data decides."""

    __slots__ = ("is_size", "name")

    def __init__(self, name: str | None, facts: Facts | None, low: float, high: float) -> None:
        super().__init__(Kind.SYMBOL, (), facts, frozenset([self]))
        self.name = name
        self.low, self.high = low, high
        self.is_size = high == math.inf  # sizes are taken never to overflow; data may


class Expr:
    """A polynomial that is not a constant. Build one with the arithmetic operators, never directly."""

    __slots__ = ("__weakref__", "offset", "symbols", "terms", "weight")

    def __init__(self, terms: Terms, offset: int) -> None:
        self.terms = terms
        self.offset = offset
        self.symbols: frozenset[Symbol] = frozenset().union(*(atom.symbols for atom in self.atoms()))
        self.weight: int = sum(1 + sum(map(weight_of, atom.args)) for atom in self.atoms())

    def atoms(self) -> Iterator[Atom]:
        return (atom for monomial, _ in self.terms for atom in monomial)

    @property
    def atom(self) -> Atom | None:
        """The atom that this is, if it is nothing more."""
        first = self.terms[0][0][0]
        return first if first.expr is self else None

    def __add__(self, other: Dim) -> Dim:
        return _add(self, other) if isinstance(other, int | Expr) else NotImplemented

    def __mul__(self, other: Dim) -> Dim:
        return _multiply(self, other) if isinstance(other, int | Expr) else NotImplemented

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Dim:
        return _multiply(self, -1)

    def __sub__(self, other: Dim) -> Dim:
        return self + -other

    def __rsub__(self, other: Dim) -> Dim:
        return -self + other

    def __floordiv__(self, other: Dim) -> Dim:
        return algebra.floor_div(self, other)

    def __rfloordiv__(self, other: Dim) -> Dim:
        return algebra.floor_div(other, self)

    def __mod__(self, other: Dim) -> Dim:
        return self - other * (self // other)

    def __rmod__(self, other: Dim) -> Dim:
        return other - self * (other // self)

    def __repr__(self) -> str:
        return text.Printer().text(self)


_expressions: WeakValueDictionary[tuple[Terms, int], Expr] = WeakValueDictionary()
_atoms: WeakValueDictionary[tuple[Kind, tuple[Dim, ...]], Atom] = WeakValueDictionary()


def coefficients(dim: Dim) -> dict[Monomial, int]:
    """Each monomial's coefficient; the constant is that of the empty monomial."""
    if isinstance(dim, int):
        return {(): dim} if dim else {}
    return {**dict(dim.terms), (): dim.offset} if dim.offset else dict(dim.terms)


def monomial_order(monomial: Monomial) -> tuple[int, list[int]]:
    return -len(monomial), [atom.serial for atom in monomial]


def polynomial(parts: Mapping[Monomial, int]) -> Dim:
    terms = [term for term in parts.items() if term[0] and term[1]]
    offset = int(parts.get((), 0))
    if not terms:
        return offset
    if len(terms) > 1:
        terms.sort(key=lambda term: monomial_order(term[0]))
    elif not offset and terms[0][1] == 1 and len(terms[0][0]) == 1:
        return terms[0][0][0].expr
    key = (tuple(terms), offset)
    found = _expressions.get(key)
    if found is None:
        found = _expressions[key] = Expr(*key)
    return found


def compound(kind: Kind, args: tuple[Dim, ...]) -> Atom:
    """The one atom of this kind over these arguments, without simplifying."""
    found = _atoms.get((kind, args))
    if found is None:
        symbols = frozenset().union(*map(symbols_of, args))
        found = _atoms[kind, args] = Atom(kind, args, innermost_scope(symbols), symbols)
    return found


def innermost_scope(symbols: frozenset[Symbol]) -> Facts | None:
    return max(symbols, key=lambda symbol: (symbol.facts.depth if symbol.facts else -1, symbol.serial)).facts


def symbols_of(dim: Dim) -> frozenset[Symbol]:
    return frozenset() if isinstance(dim, int) else dim.symbols


def weight_of(dim: Dim) -> int:
    """How many atoms it has when it is written out."""
    return 0 if isinstance(dim, int) else dim.weight


def is_opaque(dim: Dim) -> bool:
    """Whether the inputs' sizes alone do not decide it."""
    return not isinstance(dim, int) and any(symbol.name is None for symbol in dim.symbols)


def dim_order(dim: Dim) -> tuple[Any, ...]:
    if isinstance(dim, int):
        return 1, dim
    return 0, [(monomial_order(monomial), factor) for monomial, factor in dim.terms], dim.offset


def total(dims: Iterable[Dim]) -> Dim:
    """`sum` would make a polynomial for each term, and so take quadratic time."""
    parts: dict[Monomial, int] = {}
    for dim in dims:
        for monomial, factor in coefficients(dim).items():
            parts[monomial] = parts.get(monomial, 0) + factor
    return polynomial(parts)


@lru_cache(_CACHE_SIZE)
def _add(left: Expr, right: Dim) -> Dim:
    return total([left, right])


@lru_cache(_CACHE_SIZE)
def _multiply(left: Expr, right: Dim) -> Dim:
    parts: dict[Monomial, int] = {}
    for (first, a), (second, b) in itertools.product(coefficients(left).items(), coefficients(right).items()):
        # A truth value is its own square.
        new = (atom for atom in second if atom.kind is not Kind.NON_NEGATIVE or atom not in first)
        monomial = tuple(sorted((*first, *new), key=_by_age))
        parts[monomial] = parts.get(monomial, 0) + a * b
    return polynomial(parts)


class Knowledge:
    """Counts the facts proved so far, so that whatever was simplified before the last one can be redone."""

    epoch = 0
    _caches: list[Any] = []

    @classmethod
    def cached(cls, function: _Function) -> _Function:
        """Remember a function's results until the next fact."""
        remembering = lru_cache(_CACHE_SIZE)(function)
        cls._caches.append(remembering)
        return cast(_Function, remembering)

    @classmethod
    def grew(cls) -> None:
        cls.epoch += 1
        for cache in cls._caches:
            cache.cache_clear()


# Division and printing build on this module, and `//` and repr() need them in turn.
from mo.symbolic import algebra, text  # noqa: E402
