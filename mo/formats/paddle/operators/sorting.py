"""Sorting, ranking and counting values."""

from mo.formats.indexing import distinct, edges_before
from mo.formats.paddle.arguments import DType, Vector
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.ir import Value, checked_axis, dtypes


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
    values, *indices = distinct(build, x, axes[0] if axes else None, is_sorted=is_sorted)
    return values, *(build.cast(each, dtype) for each in indices)


@translates("bincount", "X Weights minlength -> Out")
def count_values(build: Scope, x: Value, weights: Value | None, least: Vector) -> Value:
    length = build.ReduceMax(build.vector(build.Add(x, 1), least))
    weights = build.cast(weights, build.declared().dtype) if weights else build.fill(build.Shape(x), 1, dtypes.INT64)
    return build.ScatterElements(build.fill(length, 0, weights.dtype), x, weights, reduction="add")


@translates("searchsorted", "SortedSequence Values -> Out")
def search_sorted(build: Scope, edges: Value, x: Value, *, out_int32: bool = False, right: bool = False) -> Value:
    return edges_before(build, edges, x, dtypes.INT32 if out_int32 else dtypes.INT64, or_equal=right)


@translates("unique_consecutive", "X -> Out Index Counts", axes="axis")
def runs(build: Scope, x: Value, *, axes: list[int] | None, dtype: DType) -> tuple[Value, Value, Value]:
    x, axis = (x, checked_axis(axes[0], x.rank)) if axes else (build.flat(x), 0)
    places = build.positions(x, axis)
    rows = build.Flatten(build.move_axis(x, axis, 0), axis=1)
    changes = build.cast(
        build.Not(build.Equal(rows, build.Gather(rows, build.Max(build.Sub(places, 1), 0)))), dtypes.INT64
    )
    run = build.CumSum(build.ReduceMax(changes, [1], keepdims=0), 0)
    _, firsts, _, lengths = build.node("Unique", [run], {}, 4).outputs
    return build.Gather(x, firsts, axis=axis), build.cast(run, dtype), build.cast(lengths, dtype)
