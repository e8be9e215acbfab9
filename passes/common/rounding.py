"""Where a difference in the last digit becomes a whole step. This file holds no rule."""

from __future__ import annotations

from itertools import islice

from mo.ir import Value, dtypes

_STEPPED = ("Floor", "Ceil", "Round", "Mod", "Equal")
_ARITHMETIC = ("Add", "Sub", "Mul", "Div")
_MOST_READERS = 8


def is_cut_to_steps(value: Value, depth: int = 2) -> bool:
    """Whether floats are about to become whole numbers. floor(x / 41 * 41) is not floor(x), and may be a size."""
    for reader, _ in islice(value.uses, _MOST_READERS) if value.dtype in dtypes.FLOATS else ():
        if reader.kind in _STEPPED or (reader.kind == "Cast" and reader["to"] in dtypes.INTEGERS):
            return True
        continues = reader.kind in _ARITHMETIC and any(operand.const is not None for operand in reader.inputs)
        if depth and continues and is_cut_to_steps(reader.output, depth - 1):
            return True
    return False
