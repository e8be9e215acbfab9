"""Reads arithmetic by what it computes, so that a fusion need not know how an exporter ordered or grouped it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from mo.ir import Node, Value, dtypes
from mo.rewriting.rule import Rewrite

_DEEPEST = 6
_SCALING = ("Mul", "Div", "Neg")
_AFFINE = (*_SCALING, "Add", "Sub")
_PRECISION = {dtypes.FLOAT: 4e-6, dtypes.DOUBLE: 1e-12, dtypes.FLOAT16: 2e-3, dtypes.BFLOAT16: 2e-2}

Polynomial = list[float]  # the coefficients, from the constant term up


class Line(NamedTuple):
    """Relates `value` to another one by a slope and an offset."""

    value: Value
    slope: float = 1
    offset: float = 0
    nodes: int = 0  # that lie between the two


def close(found: float, wanted: float, dtype: int) -> bool:
    """Equal but for the rounding of a constant to this type."""
    return math.isclose(found, wanted, rel_tol=_PRECISION.get(dtype, 0))


def number(value: Value, beside: Value) -> float | None:
    """A finite constant of one element, that adds no axes to the value it is combined with."""
    const = value.const
    if const is None or const.size != 1 or (const.shape and len(const.shape) > beside.rank):
        return None
    found = value.scalar
    return float(found) if found is not None and math.isfinite(found) else None


def both_orders(node: Node) -> Iterator[tuple[Value, Value]]:
    if len(node.inputs) == 2:
        yield node.inputs[0], node.inputs[1]
        yield node.inputs[1], node.inputs[0]


def other_operand(node: Node, value: Value) -> Value:
    return node.inputs[node.inputs[0] is value]


def _step(node: Node | None, kinds: tuple[str, ...]) -> Line | None:
    """The node's output as slope * value + offset."""
    if node is None or node.kind not in kinds or node.output.dtype not in dtypes.FLOATS:
        return None
    if node.kind == "Neg":
        return Line(node.inputs[0], -1)
    for x, operand in both_orders(node):
        if (constant := number(operand, x)) is not None:
            first = x is node.inputs[0]
            match node.kind:
                case "Add":
                    return Line(x, 1, constant)
                case "Sub":
                    return Line(x, 1, -constant) if first else Line(x, -1, constant)
                case "Mul" if constant:
                    return Line(x, constant)
                case "Div" if constant and first:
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


def results(value: Value, *, offsets: bool = False) -> list[Line]:
    """Each y = slope * value + offset, from the value itself onwards, as long as nothing else reads the last."""
    lines = [last := Line(value)]
    while last.nodes < _DEEPEST and (user := last.value.only_user):
        if not (step := _step(user, _AFFINE if offsets else _SCALING)) or step.value is not last.value:
            break
        last = Line(user.output, step.slope * last.slope, step.slope * last.offset + step.offset, last.nodes + 1)
        lines.append(last)
    return lines


def scaled(build: Rewrite, value: Value, slope: float) -> Value:
    return value if close(slope, 1, value.dtype) else build.Mul(value, build.constant(slope, value.dtype))


def _product(left: Polynomial, right: Polynomial) -> Polynomial:
    total = [0.0] * (len(left) + len(right) - 1)
    for i, a in enumerate(left):
        for j, b in enumerate(right):
            total[i + j] += a * b
    return total


def polynomial(value: Value, x: Value, depth: int = _DEEPEST + 2) -> Polynomial | None:
    """The value as a polynomial in `x`, of degree 3 at most."""
    if value is x:
        return [0, 1]
    if (constant := number(value, x)) is not None:
        return [constant]
    if not depth or not (node := value.made_by(*_AFFINE, "Pow")):
        return None
    operands = []
    for operand in node.inputs:
        if (found := polynomial(operand, x, depth - 1)) is None:
            return None
        operands.append(found)
    left, right = operands[0], operands[-1]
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


def summands(node: Node) -> Iterator[tuple[Value, Value, int]]:
    """Each way to read an Add or Sub as first + sign * second."""
    if node.kind == "Add":
        yield from ((first, second, 1) for first, second in both_orders(node))
    elif node.kind == "Sub":
        yield node.inputs[0], node.inputs[1], -1
