"""Running sums, products and extremes."""

import math

from mo.formats.paddle.arguments import DType
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.ir import Value, checked_axis, dtypes


@translates("cumsum", "X axis -> Out")
def running_sum(
    build: Scope, x: Value, axis: int, *, flatten: bool = False, exclusive: bool = False, reverse: bool = False
) -> Value:
    if flatten:
        x, axis = build.flat(x), 0
    return build.CumSum(x, axis, exclusive=exclusive or None, reverse=reverse or None)


def _prefixes(
    build: Scope, x: Value, axis: int, neutral: float, exclusive: bool = False, reverse: bool = False
) -> Value:
    """The axis becomes two: for each result, the elements that count towards it, and `neutral` for the rest."""
    element = build.trailing(build.positions(x, axis), x.rank - 1 - axis)
    result = build.Unsqueeze(element, [1])
    counts = build.node("Less" if exclusive else "LessOrEqual", [result, element] if reverse else [element, result])
    return build.Where(counts.output, build.Unsqueeze(x, [axis]), neutral)


@translates("cumprod")
def running_product(build: Scope, x: Value, *, dim: int, exclusive: bool = False, reverse: bool = False) -> Value:
    axis = checked_axis(dim, x.rank)
    return build.ReduceProd(_prefixes(build, x, axis, 1, exclusive, reverse), [axis + 1], keepdims=0)


@translates("logcumsumexp")
def running_log_sum(build: Scope, x: Value, *, axis: int = -1, flatten: bool = False, reverse: bool = False) -> Value:
    x, axis = (build.flat(x), 0) if flatten else (x, checked_axis(axis, x.rank))
    return build.ReduceLogSumExp(_prefixes(build, x, axis, -math.inf, reverse=reverse), [axis + 1], keepdims=0)


@translates("cummax cummin", "x -> out indices")
def running_extreme(build: Scope, x: Value, *, axis: int = -1, dtype: DType) -> tuple[Value, Value]:
    axis = checked_axis(axis, x.rank)
    scores = x if build.operation.type == "cummax" else build.Neg(x)
    lowest = -math.inf if x.dtype in dtypes.FLOATS else dtypes.integer_range(x.dtype)[0]
    index = build.ArgMax(_prefixes(build, scores, axis, lowest), axis=axis + 1, keepdims=0, select_last_index=1)
    return build.GatherElements(x, index, axis=axis), build.cast(index, dtype)
