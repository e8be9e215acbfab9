"""Division, min, max, broadcast and comparison of dimensions, each simplified as it is built."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from operator import mul

from mo.errors import ModelError
from mo.symbolic.bounds import atom_bounds, bounds, split, surely_at_least
from mo.symbolic.expr import (
    Atom,
    Dim,
    Expr,
    Kind,
    Knowledge,
    Monomial,
    Symbol,
    coefficients,
    compound,
    dim_order,
    monomial_order,
    polynomial,
    symbols_of,
    total,
)


def product(dims: Iterable[Dim]) -> Dim:
    result: Dim = 1
    for dim in dims:
        result = result * dim
    return resolve(result)


def _atom(kind: Kind, *args: Dim) -> Dim:
    return _known_value(compound(kind, args))


_resolving: set[Atom] = set()


def _known_value(atom: Atom) -> Dim:
    # Later facts can lead from an atom's binding back to the atom, which then stands for itself.
    if atom.binding is not None and atom not in _resolving:
        _resolving.add(atom)
        try:
            return resolve(atom.binding)
        finally:
            _resolving.discard(atom)
    low, high = atom_bounds(atom)
    return int(low) if low == high else atom.expr


def _without(monomial: Monomial, factors: Monomial) -> Monomial | None:
    left = list(monomial)
    for atom in factors:
        if atom not in left:
            return None
        left.remove(atom)
    return tuple(left)


def divide_exactly(dividend: Dim, divisor: Dim) -> Dim | None:
    """The polynomial `q` with dividend = q * divisor, if there is one."""
    if divisor == 0:
        return None
    leading, scale = min(coefficients(divisor).items(), key=lambda term: monomial_order(term[0]))
    quotient: Dim = 0
    for _ in range(4 * len(coefficients(dividend)) + 1):
        if dividend == 0:
            return quotient
        monomial, factor = min(coefficients(dividend).items(), key=lambda term: monomial_order(term[0]))
        left = _without(monomial, leading)
        if left is None or factor % scale:
            return None
        step = polynomial({left: factor // scale})
        quotient, dividend = quotient + step, dividend - step * divisor
    return None


@Knowledge.cached
def floor_div(dividend: Dim, divisor: Dim) -> Dim:
    if divisor == 0:
        raise ModelError("a size is divided by zero")
    if isinstance(divisor, int):
        if isinstance(dividend, int):
            return dividend // divisor
        return _div_by_constant(dividend, divisor) if divisor > 0 else floor_div(-dividend, -divisor)
    if (quotient := divide_exactly(dividend, divisor)) is not None:
        return quotient
    content = math.gcd(*coefficients(divisor).values())
    common_factors = [
        math.gcd(content, *coefficients(dividend).values()),
        divide_exactly(divisor, content) or 1,
        *(atom.expr for atom in divisor.terms[0][0]),
    ]
    for common in common_factors:
        top, bottom = divide_exactly(dividend, common), divide_exactly(divisor, common)
        if common != 1 and top is not None and bottom is not None:
            return floor_div(top, bottom)
    if surely_at_least(dividend, 0) and surely_at_least(divisor, dividend + 1):
        return 0
    return _atom(Kind.FLOOR_DIV, dividend, divisor)


def _div_by_constant(dividend: Expr, divisor: int) -> Dim:
    whole = polynomial({m: abs(k) // divisor * (1 if k > 0 else -1) for m, k in dividend.terms})
    whole += dividend.offset // divisor
    rest = dividend - whole * divisor
    if isinstance(rest, int):
        return whole
    if rest.terms[0][1] < 0:
        return whole - (divisor - 1 - rest) // divisor
    if (common := math.gcd(divisor, *(k for _, k in rest.terms))) > 1:
        reduced = polynomial({m: k // common for m, k in coefficients(rest).items()})
        return whole + reduced // (divisor // common)
    varying = rest - rest.offset
    if isinstance(varying, Expr) and (inner := varying.atom):
        if inner.kind is Kind.FLOOR_DIV and isinstance(first := inner.args[1], int):
            return whole + (inner.args[0] + rest.offset * first) // (first * divisor)
        if inner.kind in (Kind.MIN, Kind.MAX):
            return whole + _extreme(inner.kind, *((arg + rest.offset) // divisor for arg in inner.args))
    return whole + _atom(Kind.FLOOR_DIV, rest, divisor)


def ceil_div(dividend: Dim, divisor: Dim) -> Dim:
    if surely_at_least(divisor, 0):
        return (dividend + divisor - 1) // divisor
    return -(-dividend // divisor)


def trunc_div(dividend: Dim, divisor: Dim) -> Dim:
    """Division towards zero, as ONNX's Div does it."""
    if surely_at_least(divisor, 0):
        down, up = dividend // divisor, ceil_div(dividend, divisor)
        return (
            up if surely_at_least(0, dividend) else maximum(down, minimum(up, 0)) if bounds(dividend)[0] < 0 else down
        )
    if surely_at_least(0, divisor):
        return -trunc_div(dividend, -divisor)
    return select(at_least(dividend * divisor, 0), dividend // divisor, ceil_div(dividend, divisor))


def minimum(*dims: Dim) -> Dim:
    return _extreme(Kind.MIN, *dims)


def maximum(*dims: Dim) -> Dim:
    return _extreme(Kind.MAX, *dims)


@Knowledge.cached
def _extreme(kind: Kind, *dims: Dim) -> Dim:
    def beats(left: Dim, right: Dim) -> bool:
        return surely_at_least(left, right) if kind is Kind.MAX else surely_at_least(right, left)

    def contenders(candidates: Iterable[Dim]) -> list[Dim]:
        kept: list[Dim] = []
        for dim in sorted(set(candidates), key=dim_order):
            if not any(beats(other, dim) for other in kept):
                kept = [other for other in kept if not beats(dim, other)] + [dim]
        return kept

    if kind is Kind.MIN and 1 in dims:
        dims = tuple(map(_zero_together, dims))
    kept = contenders(dims)
    if len(kept) > 1:
        kept = contenders(part for dim in kept for part in _operands(kind, dim))
    return kept[0] if len(kept) == 1 else _atom(kind, *kept)


def _zero_together(dim: Dim) -> Dim:
    """A plainer dimension that is 0 or positive where this one is: n for n + 3 * min(n, 1)."""
    if isinstance(dim, int):
        return dim
    for (atom, *others), factor in dim.terms:
        if atom.kind is Kind.MIN and not others and factor > 0 and bounds(atom.expr)[0] >= 0:
            rest = dim - factor * atom.expr
            if surely_at_least(rest, atom.expr):
                return rest
    return dim


def _operands(kind: Kind, dim: Dim) -> Iterable[Dim]:
    """max(a, b) + k has the operands a + k and b + k, and k - min(a, b) has k - a and k - b."""
    if isinstance(dim, Expr) and len(dim.terms) == 1:
        (atom, *others), factor = dim.terms[0]
        if not others and atom.kind in (Kind.MIN, Kind.MAX) and (atom.kind is kind) == (factor > 0):
            return [factor * arg + dim.offset for arg in atom.args]
    return [dim]


@Knowledge.cached
def broadcast(*dims: Dim) -> Dim:
    """The size that these broadcast to, given that they do. It is not their max: 0 with 1 gives 0."""
    parts: set[Dim] = set()
    for dim in dims:
        atom = dim.atom if isinstance(dim, Expr) else None
        parts.update(atom.args if atom and atom.kind is Kind.BROADCAST else [dim])
    kept = sorted(parts - {1}, key=dim_order)
    for dim in reversed(kept):
        if bounds(dim)[0] > 1 or dim == 0:
            return dim
    symbols = [symbol for dim in kept for symbol in symbols_of(dim)]
    if len(set(symbols)) < len(symbols):  # unrelated sizes imply nothing
        for dim in reversed(kept.copy()):
            if any(other is not dim and one_implies_one(other, dim) for other in kept):
                kept.remove(dim)
    return 1 if not kept else kept[0] if len(kept) == 1 else _atom(Kind.BROADCAST, *kept)


def one_implies_one(premise: Dim, conclusion: Dim) -> bool:
    """Whether `conclusion` is 1 whenever `premise` is."""
    if isinstance(premise, int) or len(premise.terms) > 1:
        return premise == conclusion
    if (atom := premise.atom) and atom.kind is Kind.MIN:
        small = [arg for arg in atom.args if bounds(arg)[0] <= 1]
        return all(arg == conclusion or one_implies_one(arg, conclusion) for arg in small)
    monomial, factor = premise.terms[0]
    if factor != 1 or not all(isinstance(atom, Symbol) and atom.low >= 0 for atom in monomial):
        return premise == conclusion
    if premise.offset and len(monomial) > 1:
        return premise == conclusion
    try:
        return substitute(conclusion, dict.fromkeys(premise.symbols, 1 - premise.offset)) == 1
    except ModelError:  # the premise would make the conclusion divide by zero
        return False


@Knowledge.cached
def at_least(left: Dim, right: Dim) -> Dim:
    """1 where left >= right, else 0."""
    gap = left - right
    low, high = bounds(gap)
    if isinstance(gap, int) or low >= 0 or high < 0:
        return int(low >= 0)
    if gap.terms[0][1] < 0:
        return 1 - at_least(-1, gap)
    if (low, high) == (-1, 0):
        return gap + 1
    return _atom(Kind.NON_NEGATIVE, gap // math.gcd(*(factor for _, factor in gap.terms)))


def equal(left: Dim, right: Dim) -> Dim:
    """1 where left == right, else 0."""
    return at_least(left, right) - at_least(left, right + 1)


def select(condition: Dim, then: Dim, otherwise: Dim) -> Dim:
    return otherwise + condition * (then - otherwise)


_BUILDERS: dict[Kind, Callable[..., Dim]] = {
    Kind.FLOOR_DIV: floor_div,
    Kind.MIN: minimum,
    Kind.MAX: maximum,
    Kind.BROADCAST: broadcast,
    Kind.NON_NEGATIVE: lambda gap: at_least(gap, 0),
}


def _rebuild(dim: Expr, value_of: Callable[[Atom], Dim]) -> Dim:
    terms = [reduce(mul, map(value_of, monomial), factor) for monomial, factor in dim.terms]
    return terms[0] + dim.offset if len(terms) == 1 else total([*terms, dim.offset])


def substitute(dim: Dim, values: Mapping[Symbol, Dim]) -> Dim:
    done: dict[Atom, Dim] = {}

    def value_of(atom: Atom) -> Dim:
        if isinstance(atom, Symbol):
            return values.get(atom, atom.expr)
        if atom not in done:
            done[atom] = _BUILDERS[atom.kind](*map(visit, atom.args))
        return done[atom]

    def visit(part: Dim) -> Dim:
        return part if isinstance(part, int) or part.symbols.isdisjoint(values) else _rebuild(part, value_of)

    return visit(dim)


def resolve(dim: Dim) -> Dim:
    """The same dimension, simplified with everything proved by now."""
    return dim if isinstance(dim, int) else _resolve(dim)


@Knowledge.cached
def _resolve(dim: Expr) -> Dim:
    result = _rebuild(dim, _resolve_atom)
    if isinstance(result, int):
        return result
    for atom in list(result.atoms()):
        if atom.exact:
            factor, rest = split(result, atom)
            if multiple := divide_exactly(factor, atom.args[1]):
                result = multiple * atom.args[0] + rest
    return result


def _resolve_atom(atom: Atom) -> Dim:
    known = _known_value(atom)
    if known is not atom.expr or not atom.args:
        return known
    args = [resolve(arg) for arg in atom.args]
    if atom.kind is Kind.FLOOR_DIV and args[1] == 0:
        return atom.expr  # only in a branch that cannot run
    return _BUILDERS[atom.kind](*args)
