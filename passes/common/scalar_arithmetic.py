"""Reads arithmetic by what it computes, so that a fusion need not know how an exporter ordered or grouped it."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from mo.ir import Node, Value, dtypes
from mo.rewriting.rule import Rewrite

_DEEPEST = 6  # nodes; the longest formula that is fused, the cubic of Gelu, has five
_SCALING = ("Mul", "Div", "Neg")
_AFFINE = (*_SCALING, "Add", "Sub")

Polynomial = list[float]  # the coefficients, from the constant term up


class Line(NamedTuple):
    """Relates `value` to another one by a slope and an offset: numbers, unless arrays were asked for."""

    value: Value
    slope: Any = 1
    offset: Any = 0
    nodes: int = 0  # that lie between the two


def close(found: float, wanted: float, dtype: int) -> bool:
    """Equal but for the rounding of a constant to this type."""
    return math.isclose(found, wanted, rel_tol=dtypes.ROUNDING.get(dtype, 0))


def number(value: Value, beside: Value) -> float | None:
    """A finite constant of one element, that adds no axes to the value it is combined with."""
    const = value.const
    if const is None or const.size != 1 or (const.shape and len(const.shape) > beside.rank):
        return None
    found = value.scalar
    return float(found) if found is not None and math.isfinite(found) else None


def other_operand(node: Node, value: Value) -> Value:
    return node.inputs[node.inputs[0] is value]


def _step(node: Node | None, kinds: tuple[str, ...], read: Callable[[Value, Value], Any] = number) -> Line | None:
    """The node's output as slope * value + offset."""
    if node is None or node.kind not in kinds or node.output.dtype not in dtypes.FLOATS:
        return None
    if node.kind == "Neg":
        return Line(node.inputs[0], -1)
    for x, operand in node.both_orders():
        if x.dtype and (constant := read(operand, x)) is not None:
            first = x is node.inputs[0]
            match node.kind:
                case "Add":
                    return Line(x, 1, constant)
                case "Sub":
                    return Line(x, 1, -constant) if first else Line(x, -1, constant)
                case "Mul" if np.any(constant):
                    return Line(x, constant)
                case "Div" if np.all(constant) and first:
                    return Line(x, 1 / constant)
    return None


def sources(value: Value, *, offsets: bool = False) -> list[Line]:
    """Each x such that value = slope * x + offset, from the value itself backwards."""
    lines = [last := Line(value)]
    while last.nodes < _DEEPEST and (step := _step(last.value.producer, _AFFINE if offsets else _SCALING)):
        last = Line(step.value, last.slope * step.slope, last.slope * step.offset + last.offset, last.nodes + 1)
        lines.append(last)
    return lines


def private_source(value: Value, *, offsets: bool = False) -> Line:
    """The furthest of `sources` that is reached through nodes with no other readers."""
    lines = sources(value, offsets=offsets)
    return next((line for line in lines if not line.value.only_user), lines[-1])


def results(start: Line, *, offsets: bool = False, read: Callable[[Value, Value], Any] = number) -> list[Line]:
    """The line, continued through each node that alone reads the last. `read` says which operands are constants."""
    lines = [last := start]
    while len(lines) <= _DEEPEST and (user := last.value.only_user):
        if not (step := _step(user, _AFFINE if offsets else _SCALING, read)) or step.value is not last.value:
            break
        last = Line(user.output, step.slope * last.slope, step.slope * last.offset + step.offset, last.nodes + 1)
        lines.append(last)
    return lines


def operands(value: Value, *kinds: str) -> list[tuple[Value, Value]]:
    """The two operands that one of these operators made the value of, in both orders."""
    node = value.made_by(*kinds)
    return node.both_orders() if node else []


def rectified(value: Value) -> Value | None:
    """The x of max(x, 0)."""
    relu = value.made_by("Relu")
    return relu.inputs[0] if relu else next((x for x, zero in operands(value, "Max") if number(zero, x) == 0), None)


def scaled(build: Rewrite, value: Value, slope: float) -> Value:
    return value if close(slope, 1, value.dtype) else build.Mul(value, build.constant(slope, value.dtype))


def _product(left: Polynomial, right: Polynomial) -> Polynomial:
    return [float(coefficient) for coefficient in np.convolve(left, right)]


def polynomial(value: Value, x: Value, depth: int = _DEEPEST + 2) -> Polynomial | None:
    """The value as a polynomial in `x`, of degree 3 at most."""
    if value is x:
        return [0, 1]
    if (constant := number(value, x)) is not None:
        return [constant]
    if not depth or not (node := value.made_by(*_AFFINE, "Pow")):
        return None
    left = polynomial(node.inputs[0], x, depth - 1)
    if not left or not (right := left if node.kind == "Neg" else polynomial(node.inputs[1], x, depth - 1)):
        return None
    match node.kind:
        case "Neg":
            return _product(left, [-1])
        case "Add" | "Sub":
            sign = 1 if node.kind == "Add" else -1
            return [a + sign * b for a, b in zip_longest(left, right, fillvalue=0)]
        case "Mul" if len(left) + len(right) <= 5:
            return _product(left, right)
        case "Div" if len(right) == 1 and right[0]:
            return _product(left, [1 / right[0]])
        case "Pow" if len(left) == 2 and right in ([2], [3]):
            square = _product(left, left)
            return square if right == [2] else _product(square, left)
    return None


def is_polynomial(value: Value, x: Value, wanted: Polynomial) -> bool:
    found = polynomial(value, x) or []
    return len(found) == len(wanted) and all(close(a, b, x.dtype) for a, b in zip(found, wanted, strict=True))


def squared(value: Value) -> Value | None:
    """The x of x * x or x ** 2."""
    if node := value.made_by("Mul", "Pow"):
        x, operand = node.inputs
        if operand is x if node.kind == "Mul" else number(operand, x) == 2:
            return x
    return None


def summands(value: Value) -> list[tuple[Value, Value, int]]:
    """Each way to read the value as first + sign * second."""
    if difference := value.made_by("Sub"):
        return [(difference.inputs[0], difference.inputs[1], -1)]
    return [(first, second, 1) for first, second in operands(value, "Add")]
