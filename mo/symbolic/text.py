"""Dimensions as Python expressions."""

from __future__ import annotations

import keyword
from collections.abc import Iterable

from mo.symbolic.expr import Atom, Dim, Kind, Monomial, Symbol

# Nested atoms can double an expression's text at each level. Past this length a part gets a name instead.
_LONGEST_PART = 400


class Printer:
    """Writes dimensions, and names the opaque ones in the order it meets them, avoiding `taken`."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._count = 0
        self._atoms: dict[Atom, str] = {}
        self._texts: dict[Dim, str] = {}

    def text(self, dim: Dim) -> str:
        """The text of a whole dimension: an input's name stands bare, whatever it holds."""
        if isinstance(dim, int):
            return str(dim)
        if isinstance(symbol := dim.atom, Symbol) and symbol.name is not None:
            return symbol.name
        if dim not in self._texts:
            text = self._sum(dim)
            # An input may be named like a formula that it does not equal.
            self._texts[dim] = f"{text} + 0" if text in self._taken else text
        return self._texts[dim]

    def _sum(self, dim: Dim) -> str:
        if isinstance(dim, int):
            return str(dim)
        terms = [(factor < 0, self._term(monomial, abs(factor))) for monomial, factor in dim.terms]
        if dim.offset:
            terms.append((dim.offset < 0, str(abs(dim.offset))))
        (negative, first), *others = sorted(terms, key=lambda term: term[0])
        head = first if not negative else f"-({first})" if "//" in first else f"-{first}"
        return head + "".join(f" {'-' if minus else '+'} {text}" for minus, text in others)

    def _term(self, monomial: Monomial, factor: int) -> str:
        if factor == 1 and len(monomial) == 1:
            return self._atom(monomial[0])
        factors = [f"({self._atom(atom)})" if atom.kind is Kind.FLOOR_DIV else self._atom(atom) for atom in monomial]
        return " * ".join([str(factor)] * (factor != 1) + factors)

    def _operand(self, dim: Dim) -> str:
        simple = dim >= 0 if isinstance(dim, int) else dim.atom and dim.atom.kind is not Kind.FLOOR_DIV
        return self._sum(dim) if simple else f"({self._sum(dim)})"

    def _atom(self, atom: Atom) -> str:
        if atom not in self._atoms:
            text = self._definition(atom)
            self._atoms[atom] = text if isinstance(atom, Symbol) or len(text) <= _LONGEST_PART else self._new_name()
        return self._atoms[atom]

    def _definition(self, atom: Atom) -> str:
        if isinstance(atom, Symbol):
            name = self._new_name() if atom.name is None else atom.name
            return name if name.isidentifier() and not keyword.iskeyword(name) else f"({name})"
        first, *others = atom.args
        match atom.kind:
            case Kind.FLOOR_DIV:
                return f"{self._operand(first)} // {self._operand(others[0])}"
            case Kind.NON_NEGATIVE:
                offset = first if isinstance(first, int) else first.offset
                return f"({self._sum(first - offset)} >= {-offset})"
            case Kind.BROADCAST:
                *earlier, text = map(self._sum, atom.args)
                for size in reversed(earlier):
                    text = f"({text} if {size} == 1 else {size})"
                return text
        return f"{atom.kind.value}({', '.join(map(self._sum, atom.args))})"

    def _new_name(self) -> str:
        while (name := f"unknown_{self._count}") in self._taken:
            self._count += 1
        self._count += 1
        return name
