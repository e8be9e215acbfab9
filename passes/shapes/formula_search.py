"""Finds the fewest nodes that compute a vector of dimensions from the tensors and vectors that exist already."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from mo.ir import Shape, Value
from mo.symbolic import Dim, Expr, bounds, divide_exactly, maximum, minimum
from mo.symbolic.expr import Kind, compound, polynomial


class Wanted(NamedTuple):
    """An int64 vector, or a scalar, by its elements."""

    dims: Shape
    scalar: bool = False

    @property
    def is_constant(self) -> bool:
        return Expr not in map(type, self.dims)


class Call(NamedTuple):
    kind: str
    operands: tuple[Any, ...]  # each a Wanted, a Value, or a constant
    attrs: tuple[tuple[str, int], ...] = ()


Program: TypeAlias = dict[Wanted, Call]  # operands come before the steps that read them

_LONGEST_SEARCHED = 12  # a longer vector is simply joined from its elements
_MOST_CANDIDATES = 4  # terms of a sum that are tried as the last one added
_MOST_SHAPES = 256  # that are searched for one with the wanted number of elements
_MOST_HOLDERS = 64  # shapes remembered for one dimension, each of which every later search looks at


class Stock:
    """What one scope can read at the point that has been reached."""

    def __init__(self, outer: Stock | None = None) -> None:
        self.built: dict[Wanted, Value] = dict(outer.built) if outer else {}
        self.tensors: dict[Shape, Value] = dict(outer.tensors) if outer else {}
        self.reductions: dict[Dim, tuple[str, Shape]] = dict(outer.reductions) if outer else {}
        self._shapes_with: dict[Dim, tuple[Shape, ...]] = dict(outer._shapes_with) if outer else {}
        self._vectors_with: dict[Dim, tuple[Shape, ...]] = dict(outer._vectors_with) if outer else {}

    def add_tensor(self, value: Value, shape: Shape | None) -> None:
        if shape is not None and shape not in self.tensors:
            self.tensors[shape] = value
            _index(self._shapes_with, shape)

    def add_built(self, wanted: Wanted, value: Value) -> None:
        self.built[wanted] = value
        if not wanted.scalar:
            _index(self._vectors_with, wanted.dims)

    def has(self, dim: Dim) -> bool:
        return dim in self._shapes_with or dim in self._vectors_with

    def holders(self, dims: Shape) -> tuple[list[Shape], list[Shape]]:
        """The built vectors, and the tensors' shapes, that hold all of these."""
        key, needed = next(dim for dim in dims if isinstance(dim, Expr)), set(dims)
        vectors, shapes = (
            [held for held in table.get(key, ()) if needed.issubset(held)]
            for table in (self._vectors_with, self._shapes_with)
        )
        return vectors, shapes


def _index(table: dict[Dim, tuple[Shape, ...]], dims: Shape) -> None:
    for dim in dict.fromkeys(dims):
        if isinstance(dim, Expr) and len(held := table.get(dim, ())) < _MOST_HOLDERS:
            table[dim] = (*held, dims)


class Planner:
    """Plans against a stock that does not change meanwhile."""

    def __init__(self, stock: Stock, opset: int) -> None:
        self.stock = stock
        self.opset = opset
        self._plans: dict[Wanted, Program | None] = {}

    def plan(self, wanted: Wanted) -> Program | None:
        if wanted.is_constant or wanted in self.stock.built:
            return {}
        if wanted not in self._plans:
            self._plans[wanted] = None  # a plan cannot rest on itself
            best = None
            for step, first in self._steps(wanted):
                plan = self._with_operands(step, first)
                if plan is not None and wanted not in plan and (best is None or len(plan) + 1 < len(best)):
                    best = {**plan, wanted: step}
                    if len(best) == 1:
                        break
            self._plans[wanted] = best
        return self._plans[wanted]

    def _with_operands(self, step: Call, first: Program) -> Program | None:
        plan = dict(first)
        for operand in step.operands:
            if isinstance(operand, Wanted) and operand not in plan:
                if (part := self.plan(operand)) is None:
                    return None
                for wanted, inner in part.items():
                    plan.setdefault(wanted, inner)
        return plan

    def _steps(self, wanted: Wanted) -> Iterator[tuple[Call, Program]]:
        """The ways to make it by one more node, each with steps to take first. Among equals the earlier wins."""
        yield from self._reads(wanted)
        dims = wanted.dims
        if len(dims) == 1 and (other := Wanted(dims, not wanted.scalar)) in self.stock.built:
            yield Call("Squeeze" if wanted.scalar else "Unsqueeze", (other, [0])), {}
        if len(dims) > 1:
            yield from ((step, {}) for step in self._joins(dims))
        if len(dims) <= _LONGEST_SEARCHED:
            yield from ((step, {}) for step in self._arithmetic(wanted))
        if len(dims) == 1 and dims[0] in self.stock.reductions:
            kind, parts = self.stock.reductions[dims[0]]
            yield Call(kind, (Wanted(parts),), (("keepdims", int(not wanted.scalar)),)), {}

    def _reads(self, wanted: Wanted) -> Iterator[tuple[Call, Program]]:
        dims, tensors = wanted.dims, self.stock.tensors
        vectors, shapes = self.stock.holders(dims)

        def gather(source: Shape) -> Call:
            indices = [source.index(dim) for dim in dims]
            return Call("Gather", (Wanted(source), indices[0] if wanted.scalar else indices))

        for vector in vectors[:1]:
            yield gather(vector), {}
        if dims in tensors and not wanted.scalar:
            yield Call("Shape", (tensors[dims],)), {}
        if self.opset >= 15 and not wanted.scalar:
            for shape in shapes:
                for start in range(len(shape) - len(dims) + 1):
                    if shape[start : start + len(dims)] == dims:
                        yield Call("Shape", (tensors[shape],), (("start", start), ("end", start + len(dims)))), {}
        for shape in sorted(shapes, key=lambda shape: -sum(isinstance(dim, Expr) for dim in set(shape)))[:1]:
            yield gather(shape), {Wanted(shape): Call("Shape", (tensors[shape],))}
        if wanted.scalar and len(tensors) < _MOST_SHAPES:
            for shape, tensor in tensors.items():
                if math.prod(shape) == dims[0]:
                    yield Call("Size", (tensor,)), {}
                    break

    def _joins(self, dims: Shape) -> Iterator[Call]:
        def cost(parts: Sequence[Shape]) -> tuple[float, int]:
            plans = [self.plan(Wanted(part)) for part in parts]
            steps = math.inf if None in plans else len({step for plan in plans for step in plan or ()})
            return steps, -sum(len(part) == 1 for part in parts)  # single elements are the most reusable

        # The cheapest way to cut each prefix into parts.
        best: list[list[Shape]] = [[]]
        for end in range(1, len(dims) + 1):
            first = int(end == len(dims)) if len(dims) <= _LONGEST_SEARCHED else end - 1
            best.append(min(([*best[start], dims[start:end]] for start in range(first, end)), key=cost))
        parts: list[Shape] = []
        for part in best[-1]:
            if parts and Wanted(parts[-1] + part).is_constant:
                parts[-1] += part
            else:
                parts.append(part)
        yield Call("Concat", tuple(map(Wanted, parts)), (("axis", 0),))
        # Scattered dimensions that are cheap together are made once, joined with the constants, and picked from.
        varying = tuple(dict.fromkeys(dim for dim in dims if isinstance(dim, Expr)))
        pool = varying + tuple(dict.fromkeys(dim for dim in dims if isinstance(dim, int)))
        if len(varying) > 1 and pool != dims and len(parts) > 3:
            yield Call("Gather", (Wanted(pool), [pool.index(dim) for dim in dims]))

    def _arithmetic(self, wanted: Wanted) -> Iterator[Call]:
        dims = wanted.dims
        if len(dims) > 1 and all(isinstance(dim, int) or self.stock.has(dim) for dim in dims):
            return
        options = [dict(self._decompositions(dim)) if isinstance(dim, Expr) else {} for dim in dims]
        for how in dict.fromkeys(how for option in options for how in option):
            kind = how.partition(" ")[0]
            pairs = [
                _neutral(kind, dim) if how not in option or (len(dims) > 1 and self.stock.has(dim)) else option[how]
                for dim, option in zip(dims, options, strict=True)
            ]
            left, right = zip(*pairs, strict=True)
            if left == dims or (kind == "Mod" and 0 in right):
                continue
            if len(set(right)) == 1 and not isinstance(right[0], int):
                right = right[:1]
            yield Call(kind, (Wanted(left, wanted.scalar), Wanted(right, wanted.scalar)))

    def _decompositions(self, dim: Expr) -> Iterator[tuple[str, tuple[Dim, Dim]]]:
        """Ways to see a dimension as one operation on two simpler ones. Like ways have like names."""
        if atom := dim.atom:
            first, *others = atom.args or (0,)
            if atom.kind is Kind.FLOOR_DIV:
                if bounds(first)[0] >= 0 and bounds(others[0])[0] >= 0:
                    yield "Div", (first, others[0])
                else:
                    yield "FloorDiv", (first, others[0])
            elif atom.kind is Kind.MIN:
                yield "Min", (first, minimum(*others))
            elif atom.kind is Kind.MAX:
                yield "Max", (first, maximum(*others))
            elif atom.kind is Kind.BROADCAST:
                yield "Broadcast", (first, others[0] if len(others) == 1 else _broadcast_atom(others))
            return
        for atom in dim.atoms():
            if atom.kind is Kind.FLOOR_DIV and isinstance(divisor := atom.args[1], int):
                # Whole multiples of the divisor were taken out of the sum that was divided.
                rest = dim - atom.expr
                if isinstance(rest, int) and bounds(dividend := atom.args[0] + rest * divisor)[0] >= 0:
                    yield "Div", (dividend, divisor)
                for dividend in (dim + divisor * atom.expr, dim - divisor * atom.expr):
                    if isinstance(dividend, Expr) and atom not in dividend.atoms() and dividend % divisor == dim:
                        yield "Mod", (dividend, divisor)
        factor = math.gcd(dim.offset, *(coefficient for _, coefficient in dim.terms))
        factor = -factor if len(dim.terms) == 1 and dim.terms[0][1] < 0 and not dim.offset else factor
        if factor != 1:
            yield "Mul scale", (dim // factor, factor)
        if dim.offset:
            varying = dim - dim.offset
            yield (
                ("Sub offset", (dim.offset, -varying))
                if _is_negative(varying)
                else ("Add offset", (varying, dim.offset))
            )
            return
        for count, atom in enumerate(dict.fromkeys(dim.terms[0][0])):
            if factor == 1 and (rest_of := divide_exactly(dim, atom.expr)) is not None:
                yield f"Mul {count}", (rest_of, atom.expr)
        if len(dim.terms) == 1:
            return
        for count, (monomial, coefficient) in enumerate(dim.terms[-_MOST_CANDIDATES:]):
            term = polynomial({monomial: coefficient})
            yield (f"Sub {count}", (dim - term, -term)) if coefficient < 0 else (f"Add {count}", (dim - term, term))


def _is_negative(dim: Dim) -> bool:
    return isinstance(dim, Expr) and all(coefficient < 0 for _, coefficient in dim.terms)


def _broadcast_atom(args: Sequence[Dim]) -> Dim:
    return compound(Kind.BROADCAST, tuple(args)).expr


def _neutral(kind: str, dim: Dim) -> tuple[Dim, Dim]:
    """Operands that pass `dim` through the operation, for an element that has no need of it."""
    far = 1 << 62
    if kind == "Mod":
        return dim, far if bounds(dim)[0] >= 0 else 0
    return dim, {"Add": 0, "Sub": 0, "Min": far, "Max": -far}.get(kind, 1)
