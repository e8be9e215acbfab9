"""Reductions, scans and sorting."""

import math
from collections.abc import Callable

from mo import dtypes
from mo.axes import checked_axis
from mo.node import Value
from mo.paddle.operators.binary import is_close
from mo.paddle.parameters import DType, Vector
from mo.paddle.scope import Scope
from mo.paddle.translation import translates

_Formula = Callable[[Scope, Value, list[int] | None, bool], Value]  # no axes means all


def _plain(kind: str) -> _Formula:
    return lambda build, x, axes, keep: build.node(kind, [x, axes], {"keepdims": keep}).output


def _logical(kind: str) -> _Formula:
    def formula(build: Scope, x: Value, axes: list[int] | None, keep: bool) -> Value:
        ones = build.cast(build.cast(x, dtypes.BOOL), dtypes.INT32)
        return build.Greater(_plain(kind)(build, ones, axes, keep), 0)

    return formula


def _sum(build: Scope, x: Value, axes: list[int] | None, keep: bool) -> Value:
    return build.ReduceSum(build.cast(x, build.declared().dtype), axes, keepdims=keep)


def _reduction(name: str, formula: _Formula, legacy: str | None = None) -> None:
    @translates(name, "X AxisTensor|AxisTensorList|dim|dims|axis -> Out", legacy=legacy, keepdim="keep_dim")
    def translate(
        build: Scope, x: Value, axes: list[int] | None, *, keepdim: bool = False, reduce_all: bool = False
    ) -> Value:
        return formula(build, x, axes if axes and x.rank and not reduce_all else None, keepdim)


_every = _logical("ReduceMin")
_reduction("sum", _sum, "reduce_sum")
_reduction("mean mean_all", _plain("ReduceMean"), "reduce_mean mean")
_reduction("max amax", _plain("ReduceMax"), "reduce_max reduce_amax")
_reduction("min amin", _plain("ReduceMin"), "reduce_min reduce_amin")
_reduction("prod", _plain("ReduceProd"), "reduce_prod")
_reduction("logsumexp", _plain("ReduceLogSumExp"))
_reduction("frobenius_norm", _plain("ReduceL2"))
_reduction("all", _every, "reduce_all")
_reduction("any", _logical("ReduceMax"), "reduce_any")


@translates("allclose", "Input Other Rtol|rtol Atol|atol -> Out")
def all_close(build: Scope, x: Value, y: Value, rtol: float, atol: float, *, equal_nan: bool = False) -> Value:
    return _every(build, is_close(build, x, y, rtol, atol, equal_nan=equal_nan), None, False)


@translates("equal_all", "X Y -> Out")
def all_equal(build: Scope, x: Value, y: Value) -> Value:
    if x.rank != y.rank:
        return build.constant(False)
    count = build.vector(build.Min(build.Size(x), build.Size(y)))  # shapes may differ, which must not fail
    same = build.Equal(*(build.Slice(build.flat(each), [0], count) for each in (x, y)))
    return _every(build, build.concat([same, build.Equal(build.Shape(x), build.Shape(y))], 0), None, False)


@translates("p_norm")
def norm(
    build: Scope, x: Value, *, porder: float = 2, axis: int = -1, keepdim: bool = False, asvector: bool = False
) -> Value:
    axes = None if asvector else [axis]
    if porder in (1, 2):
        return _plain(f"ReduceL{int(porder)}")(build, x, axes, keepdim)
    if math.isinf(porder):
        return _plain("ReduceMax" if porder > 0 else "ReduceMin")(build, build.Abs(x), axes, keepdim)
    if porder == 0:
        return build.ReduceL1(build.Sign(x), axes, keepdims=keepdim)
    total = build.ReduceSum(build.Pow(build.Abs(x), float(porder)), axes, keepdims=keepdim)
    return build.Pow(total, 1 / porder)


@translates("dist", "X Y -> Out")
def distance(build: Scope, x: Value, y: Value, *, p: float = 2) -> Value:
    return norm(build, build.Sub(x, y), porder=p, asvector=True)


def _extreme_index(name: str, kind: str, legacy: str) -> None:
    @translates(name, "X axis -> Out", legacy=legacy)
    def translate(build: Scope, x: Value, axis: int, *, keepdims: bool = False, flatten: bool = False) -> Value:
        if flatten or not x.rank:
            index = build.node(kind, [build.flat(x)], {"axis": 0, "keepdims": 0}).output
            index = build.trailing(index, x.rank if keepdims else 0)
        else:
            index = build.node(kind, [x], {"axis": axis, "keepdims": keepdims}).output
        return build.cast(index, build.declared().dtype)


_extreme_index("argmax", "ArgMax", "arg_max")
_extreme_index("argmin", "ArgMin", "arg_min")


@translates("cumsum", "X axis -> Out")
def running_sum(
    build: Scope, x: Value, axis: int, *, flatten: bool = False, exclusive: bool = False, reverse: bool = False
) -> Value:
    if flatten:
        x, axis = build.flat(x), 0
    return build.CumSum(x, axis, exclusive=exclusive or None, reverse=reverse or None)


@translates("cumprod")
def running_product(build: Scope, x: Value, *, dim: int, exclusive: bool = False, reverse: bool = False) -> Value:
    axis = checked_axis(dim, x.rank)
    factor = build.trailing(build.positions(x, axis), x.rank - 1 - axis)
    result = build.Unsqueeze(factor, [1])
    pair = [result, factor] if reverse else [factor, result]
    counts = build.node("Less" if exclusive else "LessOrEqual", pair).output
    return build.ReduceProd(build.Where(counts, build.Unsqueeze(x, [axis]), 1), [axis + 1], keepdims=0)


@translates("topk", "X K|k -> Out Indices", legacy="top_k_v2 top_k")
def top_k(build: Scope, x: Value, k: Vector, *, axis: int = -1, largest: bool = True) -> tuple[Value, Value]:
    values, indices = build.node("TopK", [x, k], {"axis": axis, "largest": largest}, 2).outputs
    return values, indices


@translates("argsort", "X -> Out Indices")
def sort(build: Scope, x: Value, *, axis: int = -1, descending: bool = False) -> tuple[Value, Value]:
    return top_k(build, x, build.vector(build.size(x, axis)), axis=axis, largest=descending)


@translates("kthvalue", "X -> Out Indices")
def kth_smallest(build: Scope, x: Value, *, k: int, axis: int = -1, keepdim: bool = False) -> tuple[Value, ...]:
    smallest = top_k(build, x, build.vector(k), axis=axis, largest=False)
    return tuple(build.Gather(each, [-1] if keepdim else -1, axis=axis) for each in smallest)


@translates("median", "X -> Out", legacy="", axes="axis")
def median(build: Scope, x: Value, *, axes: list[int], keepdim: bool = False, mode: str = "avg") -> Value:
    [axis] = axes or [0]
    ordered, _ = sort(build, x if axes else build.flat(x), axis=axis)
    middle = build.Div(build.Sub(build.size(ordered, axis), [1, 0] if mode == "avg" else [1]), 2)
    picked = build.cast(build.Gather(ordered, middle, axis=axis), build.declared().dtype)
    result = build.ReduceMean(picked, [axis], keepdims=keepdim)
    return build.trailing(result, x.rank - result.rank) if keepdim else result


@translates("unique", "X -> Out Indices Index Counts", axes="axis")
def unique(
    build: Scope, x: Value, *, axes: list[int] | None, dtype: DType, is_sorted: bool = False
) -> tuple[Value, ...]:
    values, *indices = build.node("Unique", [x], {"axis": axes[0] if axes else None, "sorted": is_sorted}, 4).outputs
    return values, *(build.cast(each, dtype) for each in indices)


@translates("bincount", "X Weights minlength -> Out")
def count_values(build: Scope, x: Value, weights: Value | None, least: Vector) -> Value:
    length = build.ReduceMax(build.vector(build.Add(x, 1), least))
    weights = build.cast(weights, build.declared().dtype) if weights else build.fill(build.Shape(x), 1, dtypes.INT64)
    return build.ScatterElements(build.fill(length, 0, weights.dtype), x, weights, reduction="add")


@translates("searchsorted", "SortedSequence Values -> Out")
def search_sorted(build: Scope, edges: Value, x: Value, *, out_int32: bool = False, right: bool = False) -> Value:
    edges = build.Unsqueeze(edges, [-2]) if edges.rank > 1 else edges
    passed = build.node(
        "LessOrEqual" if right else "Less", [edges, build.trailing(build.cast(x, edges.dtype), 1)]
    ).output
    return build.ReduceSum(build.cast(passed, dtypes.INT32 if out_int32 else dtypes.INT64), [-1], keepdims=0)
