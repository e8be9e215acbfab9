"""Reductions, scans and sorting."""

import math
from collections.abc import Callable

from mo.formats.paddle.operators.binary import is_close
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.ir import Value, checked_axis, dtypes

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


@translates("reduce_as", "X Target -> Out", legacy="")
def sum_to_shape(build: Scope, x: Value, like: Value) -> Value:
    extra = x.rank - like.rank
    if axes := [extra + axis for axis, size in enumerate(like.shape) if size == 1]:
        x = build.ReduceSum(x, axes)
    return build.ReduceSum(x, list(range(extra)), keepdims=0) if extra else x


@translates("renorm")
def limit_norm(build: Scope, x: Value, *, p: float, axis: int, max_norm: float) -> Value:
    others = [other for other in range(x.rank) if other != checked_axis(axis, x.rank)]
    powers = build.ReduceSum(build.Pow(build.Abs(x), float(p)), others, noop_with_empty_axes=not others)
    return build.Mul(x, build.Min(build.Div(max_norm, build.Pow(powers, 1 / p)), 1))
