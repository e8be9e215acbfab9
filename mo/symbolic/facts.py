"""What a graph proves about its sizes by running at all: an operator's requirements become facts."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from mo.errors import ModelError
from mo.symbolic.algebra import broadcast, divide_exactly, one_implies_one, resolve
from mo.symbolic.bounds import atom_bounds, bounds, split, surely_at_least, surely_different, surely_equal
from mo.symbolic.expr import Atom, Dim, Expr, Kind, Knowledge, Symbol, dim_order, innermost_scope, is_opaque

_MOST_BROADCAST = 16  # unrelated sizes in one formula; each further one is compared with all of them


class Facts:
    """One inference of one graph.

    It proves things only about symbols that it created, so nothing leaks out of a branch that may not run.
    Outside any such scope, as while rules try out new nodes, requirements are checked but teach nothing.
    """

    def __init__(self, depth: int = 0) -> None:
        self.depth = depth
        self.sums: dict[Dim, float] = {}  # lower bounds of expressions with several terms
        self.zero: list[Dim] = []  # each is 0 on every input that the graph runs on
        self.non_negative: list[Dim] = []
        self.broadcasts: list[tuple[Dim, Dim]] = []  # pairs that are equal unless one is 1
        self.positive: dict[Dim, None] = {}  # of outer symbols: at least 1 where this scope runs, and only there

    @staticmethod
    @contextmanager
    def scope(*, nested: bool) -> Iterator[Facts]:
        outer = _current.get()
        facts = Facts((outer.depth if outer else 0) + 1 if nested else 0)
        token = _current.set(facts)
        try:
            yield facts
        finally:
            _current.reset(token)


_current: ContextVar[Facts | None] = ContextVar("facts", default=None)


def named_size(name: str) -> Expr:
    return Symbol(name, _current.get(), 0, math.inf).expr


def unknown_size(at_least: int = 0) -> Expr:
    """A size that only the data decides."""
    return Symbol(None, _current.get(), at_least, math.inf).expr


def unknown_integer(low: int, high: int) -> Expr:
    return Symbol(None, _current.get(), low, high).expr


def _provable(dim: Expr) -> Facts | None:
    facts = _current.get()
    return facts if facts and innermost_scope(dim.symbols) is facts else None


def require_at_least(dim: Dim, least: Dim, what: str) -> None:
    """The operator runs only if dim >= least; `what` names `dim` in the error."""
    gap = dim - least
    low, high = bounds(gap)
    if high < 0:
        raise ModelError(f"{what} must be at least {least}, but is {dim}")
    if low < 0 and isinstance(gap, Expr) and (facts := _provable(gap)):
        facts.non_negative.append(gap)
        _prove_non_negative(gap)
    elif low < 0 and least == 1 and (facts := _current.get()):
        facts.positive[dim] = None


def _prove_non_negative(gap: Dim) -> None:
    if isinstance(gap, int) or surely_at_least(gap, 0) or not (facts := _provable(gap)):
        return
    monomial, factor = gap.terms[0]
    if len(gap.terms) == len(monomial) == 1:
        if factor > 0:
            _raise_low(monomial[0], -(gap.offset // factor))
        else:
            _lower_high(monomial[0], gap.offset // -factor)
        return
    facts.sums[gap - gap.offset] = -gap.offset
    Knowledge.grew()
    if len(gap.terms) == 1 and factor > 0 > gap.offset and all(atom_bounds(atom)[0] >= 0 for atom in monomial):
        for atom in monomial:
            _prove_non_negative(atom.expr - 1)


def _raise_low(atom: Atom, low: int) -> None:
    atom.low = low
    Knowledge.grew()
    match atom.kind:
        case Kind.FLOOR_DIV if surely_at_least(atom.args[1], 0):
            _prove_non_negative(atom.args[0] - low * atom.args[1])
        case Kind.MIN:
            for arg in atom.args:
                _prove_non_negative(arg - low)
        case Kind.MAX if len(able := [arg for arg in atom.args if bounds(arg)[1] >= low]) == 1:
            _prove_non_negative(able[0] - low)
        case Kind.BROADCAST if low >= 1:
            for arg in atom.args:
                _prove_non_negative(arg - 1)


def _lower_high(atom: Atom, high: int) -> None:
    atom.high = high
    Knowledge.grew()
    if atom.kind is Kind.FLOOR_DIV and isinstance(divisor := atom.args[1], int):
        _prove_non_negative((high + 1) * divisor - 1 - atom.args[0])


def require_equal(left: Dim, right: Dim, what: str) -> Dim:
    """The operator runs only if the two are equal. Returns the plainer; `what` names the pair in the error."""
    if left == right:
        return left
    if surely_different(left, right):
        raise ModelError(f"{what} must be equal, but are {left} and {right}")
    gap = resolve(left - right)
    if isinstance(gap, Expr) and not surely_equal(gap, 0) and (facts := _provable(gap)):
        facts.zero.append(gap)
        _prove_zero(gap, facts)
    return min(resolve(left), resolve(right), key=lambda dim: (isinstance(dim, Expr), is_opaque(dim)))


def _prove_zero(gap: Expr, facts: Facts) -> None:
    if len(gap.terms) == 1 and len(gap.terms[0][0]) == 1 and not isinstance(gap.terms[0][0][0], Symbol):
        _prove_non_negative(gap)
        _prove_non_negative(-gap)
        return
    # Opaque and recent atoms give way first, so that sizes stay in terms of the first inputs.
    atoms = sorted(set(gap.atoms()), key=lambda atom: (is_opaque(atom.expr), atom.serial), reverse=True)
    for atom in atoms:
        if atom.facts is not facts or is_opaque(gap) != is_opaque(atom.expr):
            continue
        factor, rest = split(gap, atom)
        if atom.kind is Kind.FLOOR_DIV and factor * atom.args[0] + rest * atom.args[1] == 0:
            if not isinstance(factor, int) and not surely_different(factor, 0):
                continue
            atom.exact = True
            Knowledge.grew()
            return
        value = divide_exactly(-rest, factor) if surely_different(factor, 0) else None
        if value is not None and not _mentions(value, atom):
            low, high = atom_bounds(atom)
            if isinstance(atom, Symbol) and not atom.is_size:
                high = math.inf  # a type's range says nothing of use
            atom.binding = value
            Knowledge.grew()
            if low >= 0:
                _prove_non_negative(value - int(low))
            if high < math.inf:
                _prove_non_negative(int(high) - value)
            return
    _prove_non_negative(gap)
    _prove_non_negative(-gap)


def _mentions(dim: Dim, wanted: Atom) -> bool:
    if isinstance(dim, int) or not wanted.symbols <= dim.symbols:
        return False
    return any(atom is wanted or any(_mentions(arg, wanted) for arg in atom.args) for atom in dim.atoms())


def require_broadcast(left: Dim, right: Dim) -> Dim:
    """The operator runs only if the two sizes broadcast. Returns the size they broadcast to."""
    if left == right or right == 1:
        return left
    if left == 1:
        return right
    if (surely_different(left, 1) and surely_different(right, 1)) or (
        one_implies_one(left, right) and one_implies_one(right, left)
    ):
        return require_equal(left, right, "sizes that broadcast and are not 1")
    if facts := _current.get():
        first, second = sorted((left, right), key=dim_order)
        if (first, second) not in facts.broadcasts[-8:]:
            facts.broadcasts.append((first, second))
    for size, other in ((left, right), (right, left)):
        if surely_at_least(size, 2):
            require_at_least(other, 1, "a size that broadcasts against a larger one")
    result = broadcast(left, right)
    atom = None if isinstance(result, int) else result.atom
    return unknown_size(int(bounds(result)[0])) if atom and len(atom.args) > _MOST_BROADCAST else result
