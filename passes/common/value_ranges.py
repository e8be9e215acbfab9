"""Bounds on the elements of a floating-point tensor, as far as masks need them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mo.ir import Array, Node, Value, dtypes
from mo.ops.attention import lowest_finite
from mo.ops.common import widened
from mo.passes.common.kinds import MOVERS

_MOVING = (*MOVERS, "Split", "GatherElements", "GatherND", "Trilu")
_DEEPEST = 12  # operands on a path; each node spends as many as it has, which bounds the whole search
_LARGEST_CONSTANT = 1 << 22  # elements: a causal mask for 2,048 positions


class Extent(NamedTuple):
    """An interval that holds 0 and the finite elements, were nothing to overflow."""

    low: float
    high: float
    infinite: bool = False  # it may also hold minus infinity


def modest_array(value: Value) -> Array | None:
    """The constant's data, unless it is too large to read for a match."""
    array = value.array if value.const and value.const.size <= _LARGEST_CONSTANT else None
    return None if array is None else widened(array)


def _of_array(array: Array | None) -> Extent | None:
    if array is None or not (array < np.inf).all():
        return None
    finite = array[array > -np.inf]
    return Extent(float(finite.min(initial=0)), float(finite.max(initial=0)), finite.size < array.size)


def extent(value: Value, depth: int = _DEEPEST) -> Extent | None:
    """None if the tensor may hold NaN or plus infinity."""
    if value.dtype in dtypes.INTEGERS or value.dtype == dtypes.BOOL:
        return Extent(*dtypes.integer_range(value.dtype))
    if value.dtype not in dtypes.FLOATS:
        return None
    if value.const is not None:
        return _of_array(modest_array(value))
    node = value.made_by(*_MOVING, "Cast", "ConstantOfShape", "Where", "Concat", "Add", "Sub", "Mul", "Div")
    if node is None or depth <= 0:
        return None
    if node.kind == "ConstantOfShape":
        return _of_array(widened(node["value"].array()))
    operands = node.inputs[:1] if node.kind in _MOVING else node.inputs[node.kind == "Where" :]
    extents = []
    for operand in operands:
        if (found := extent(operand, depth - len(operands))) is None:
            return None
        extents.append(found)
    return _combined(node, extents)


def _combined(node: Node, extents: list[Extent]) -> Extent | None:
    lows, highs, flags = zip(*extents, strict=True)
    left, right = extents[0], extents[-1]
    match node.kind:
        case "Add":
            return Extent(sum(lows), sum(highs), any(flags))
        case "Sub":
            return None if right.infinite else Extent(left.low - right.high, left.high - right.low, left.infinite)
        case "Mul":
            corners = [a * b for a in left[:2] for b in right[:2]]
            return None if any(flags) else Extent(min(corners), max(corners))
        case "Div":
            divisor = node.inputs[1].scalar or 0
            return left._replace(low=left.low / divisor, high=left.high / divisor) if divisor > 0 else None
        case "Cast" if node.inputs[0].dtype in dtypes.FLOATS and left.low < lowest_finite(node.output.dtype):
            return left._replace(infinite=True)
    return Extent(min(lows), max(highs), any(flags))
