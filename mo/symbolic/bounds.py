"""The range of a dimension, and the comparisons that follow. `surely_*` is false when it cannot tell."""

from __future__ import annotations

import math

from mo.symbolic.expr import Atom, Dim, Expr, Kind, Knowledge, Monomial, coefficients, innermost_scope, polynomial

Interval = tuple[float, float]  # integers, or infinite

# How many atoms of one expression are opened up; each may double the work.
_DEPTH = 3


def bounds(dim: Dim) -> Interval:
    return (dim, dim) if isinstance(dim, int) else _bounds(dim, _DEPTH)


def surely_at_least(left: Dim, right: Dim) -> bool:
    return bounds(left - right)[0] >= 0


def surely_equal(left: Dim, right: Dim) -> bool:
    return left == right or bounds(left - right) == (0, 0)


def surely_nonzero(dim: Dim) -> bool:
    low, high = bounds(dim)
    if low > 0 or high < 0:
        return True
    return isinstance(dim, Expr) and dim.offset % math.gcd(*(factor for _, factor in dim.terms)) != 0


def surely_different(left: Dim, right: Dim) -> bool:
    return left != right and surely_nonzero(left - right)


@Knowledge.cached
def _bounds(dim: Dim, depth: int) -> Interval:
    if isinstance(dim, int):
        return dim, dim
    low, high = _sum_of_ranges(dim)
    if depth and len(dim.terms) > 1 and low < high:
        # Terms that share symbols cancel, which their separate ranges cannot show.
        compounds = [atom for atom in dim.atoms() if atom.args]
        if compounds:
            inner_low, inner_high = _opened(dim, max(compounds, key=lambda atom: atom.serial), depth - 1)
            low, high = max(low, inner_low), min(high, inner_high)
        for atom in dim.terms[0][0]:
            factor, rest = split(dim, atom)
            if isinstance(rest, int):  # n * (2n - 1) has the sign that its factors give it
                inner_low, inner_high = _times(atom_bounds(atom), _bounds(factor, depth - 1))
                return max(low, inner_low + rest), min(high, inner_high + rest)
    return low, high


def _sum_of_ranges(dim: Expr) -> Interval:
    low: float = 0
    high: float = 0
    for monomial, factor in dim.terms:
        term: Interval = (factor, factor)
        for atom in monomial:
            term = _times(term, atom_bounds(atom))
        low, high = low + term[0], high + term[1]
    if (facts := innermost_scope(dim.symbols)) and facts.sums:
        low = max(low, facts.sums.get(dim - dim.offset, low))
        high = min(high, -facts.sums.get(dim.offset - dim, -high))
    return low + dim.offset, high + dim.offset


def _times(left: Interval, right: Interval) -> Interval:
    corners = [a * b if a and b else 0 for a in left for b in right]
    return min(corners), max(corners)


def _floor(value: float, divisor: float) -> float:
    if math.isinf(value):
        return value
    return -int(value < 0) if math.isinf(divisor) else value // divisor


@Knowledge.cached
def atom_bounds(atom: Atom) -> Interval:
    low, high = _implied_bounds(atom) if atom.args else (atom.low, atom.high)
    return max(low, atom.low), min(high, atom.high)


def _implied_bounds(atom: Atom) -> Interval:
    lows, highs = zip(*map(bounds, atom.args), strict=True)
    match atom.kind:
        case Kind.MIN:
            return min(lows), min(highs)
        case Kind.MAX:
            return max(lows), max(highs)
        case Kind.BROADCAST:
            return max(lows) if min(lows) >= 1 else 0, max(highs)
        case Kind.NON_NEGATIVE:
            return int(lows[0] >= 0), int(highs[0] >= 0)
    if lows[1] < 0:
        return -math.inf, math.inf
    corners = [
        _floor(value, divisor) for value in (lows[0], highs[0]) for divisor in (max(lows[1], 1), max(highs[1], 1))
    ]
    return min(corners), max(corners)


def split(dim: Dim, atom: Atom) -> tuple[Dim, Dim]:
    """`factor` and `rest` such that dim = factor * atom + rest."""
    factor: dict[Monomial, int] = {}
    rest: dict[Monomial, int] = {}
    for monomial, coefficient in coefficients(dim).items():
        if atom in monomial:
            at = monomial.index(atom)
            factor[monomial[:at] + monomial[at + 1 :]] = coefficient
        else:
            rest[monomial] = coefficient
    return polynomial(factor), polynomial(rest)


def _opened(dim: Expr, atom: Atom, depth: int) -> Interval:
    """The range of `dim`, found by putting the atom's definition in its place."""
    factor, rest = split(dim, atom)
    if atom.kind is Kind.FLOOR_DIV:
        dividend, divisor = atom.args
        if isinstance(divisor, Expr):
            is_remainder = factor == -divisor and bounds(divisor)[0] >= 0
            if not is_remainder:
                return -math.inf, math.inf
            low, high = _bounds(rest - dividend, depth)
            return low, high + max(bounds(divisor)[1] - 1, 0)
        # divisor * dim = factor * (dividend - remainder) + divisor * rest
        low, high = _bounds(factor * dividend + divisor * rest, depth)
        least, most = _times(_bounds(factor, depth), (0, 0 if atom.exact else divisor - 1))
        return -_floor(most - low, divisor), _floor(high - least, divisor)
    cases = (0, 1) if atom.kind is Kind.NON_NEGATIVE else atom.args
    lows, highs = zip(*(_bounds(factor * case + rest, depth) for case in cases), strict=True)
    if atom.kind in (Kind.MIN, Kind.MAX) and isinstance(factor, int):
        pick = min if (atom.kind is Kind.MIN) == (factor > 0) else max
        return pick(lows), pick(highs)
    return min(lows), max(highs)
