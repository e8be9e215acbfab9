"""Reductions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from mo import symbolic
from mo.ir import (
    Array,
    Arrays,
    Axes,
    Builder,
    Form,
    Info,
    Infos,
    Lanes,
    Node,
    Op,
    Rank,
    Values,
    checked_axis,
    dtypes,
)
from mo.ops.common import replaced, unknown_shape, vector_length, widened
from mo.symbolic import Dim


class Reduce(Op, register=False):
    defaults = {"keepdims": 1, "noop_with_empty_axes": 0}
    promoted = {"axes": (1, 18)}
    on_arrays: Callable[..., Any]  # takes the array, `axis` and `keepdims`
    on_dims: Callable[[Dim, Dim], Dim] | None = None
    exact_on_integers = True
    accumulates = True

    def reduced_axes(self, node: Node) -> list[int] | None:
        """The axes counted from the front, or None if they are computed."""
        rank, given = node.inputs[0].rank, node.input(1)
        axes = [] if given is None or given.info.shape == (0,) else given.ints
        if axes is None:
            return None
        if not rank or not (axes or node["noop_with_empty_axes"]):  # onnxruntime takes any axis of a scalar
            return list(range(rank))
        return sorted({checked_axis(axis, rank) for axis in axes})

    def infer(self, node: Node) -> Infos:
        x, axes = node.inputs[0], self.reduced_axes(node)
        if axes is None:
            return Info(x.dtype, unknown_shape(x.rank - (0 if node["keepdims"] else vector_length(node.inputs[1]))))
        if node["keepdims"]:
            return Info(x.dtype, [1 if axis in axes else dim for axis, dim in enumerate(x.shape)])
        return Info(x.dtype, [dim for axis, dim in enumerate(x.shape) if axis not in axes])

    def evaluate(self, node: Node, x: Array, *_: Any) -> Arrays:
        x = widened(x)
        if x.dtype.kind != "f" and not self.exact_on_integers:
            return None
        along = partial(
            type(self).on_arrays, axis=tuple(self.reduced_axes(node) or ()), keepdims=bool(node["keepdims"])
        )
        if x.dtype.kind in "iu" and self.accumulates:
            # onnxruntime accumulates integers in float64 and saturates, where the standard is exact and wraps.
            largest = min(1 << 53, np.iinfo(x.dtype).max)
            if not np.all(along(np.abs(x.astype(np.float64))) < largest):
                return None
        result: Array = along(x)
        return result

    def evaluate_symbolic(self, node: Node) -> Arrays:
        x, axes, combine = node.inputs[0].elements, self.reduced_axes(node), type(self).on_dims
        if x is None or not x.size or axes is None or combine is None or node.inputs[0].dtype in dtypes.FLOATS:
            return None
        along = np.frompyfunc(combine, 2, 1).reduce
        result = reduce(lambda array, axis: along(array, axis, keepdims=True), axes, x)
        return result if node["keepdims"] else result.squeeze(tuple(axes))

    def axes(self, node: Node) -> Axes | None:
        given = node.input(1)
        if given is None or given.info.shape == (0,):
            return Axes()
        return Axes(names=1, rank=Rank.KEPT if node["keepdims"] else Rank.DROPPED)

    def axis_map(self, node: Node) -> Lanes:
        return () if self.reduced_axes(node) == list(range(node.inputs[0].rank)) else super().axis_map(node)

    def encode(self, node: Node, opset: int) -> Form | None:
        if node.inputs[0].info.shape == () and (given := node.input(1)) and given.ints:
            return Form(self.name, node.inputs[:1], {})  # it refuses them once it knows the rank
        form = super().encode(node, opset)
        if form is not None and opset < self.promoted["axes"][1]:
            if node["noop_with_empty_axes"] and not form.attrs.get("axes"):
                return None
            form.attrs = {
                name: held for name, held in form.attrs.items() if name != "noop_with_empty_axes" and held != ()
            }
        return form

    def lower(self, node: Node, build: Builder) -> Values:
        """Older opsets cannot reduce over no axis, but can over a new one."""
        if not node["noop_with_empty_axes"] or self.reduced_axes(node) != []:
            return None
        return build.node(self, [build.Unsqueeze(node.inputs[0], [0]), [0]], {"keepdims": 0}).outputs


def _log_sum_exp(x: Array, **how: Any) -> Any:
    return np.logaddexp.reduce(x.astype(np.float64), **how)


def _extreme(x: Array, largest: bool, **how: Any) -> Any:
    """Whether a NaN wins depends on the runtime, so that is not folded."""
    if np.isnan(x).any():
        return None
    low, high = (-np.inf, np.inf) if x.dtype.kind == "f" else dtypes.integer_range(dtypes.of(x.dtype))
    return np.max(x, initial=low, **how) if largest else np.min(x, initial=high, **how)


class ReduceSum(Reduce):
    promoted = {"axes": (1, 13)}
    on_arrays = staticmethod(np.sum)
    on_dims = staticmethod(lambda a, b: a + b)


class ReduceProd(Reduce):
    on_arrays = staticmethod(np.prod)
    on_dims = staticmethod(lambda a, b: symbolic.product([a, b]))


class ReduceMax(Reduce):
    on_arrays = staticmethod(partial(_extreme, largest=True))
    on_dims = symbolic.maximum
    accumulates = False


class ReduceMin(Reduce):
    on_arrays = staticmethod(partial(_extreme, largest=False))
    on_dims = symbolic.minimum
    accumulates = False


class ReduceMean(Reduce):
    on_arrays = staticmethod(lambda x, **how: np.mean(x, **how) if x.size else None)
    exact_on_integers = False


class ReduceL1(Reduce):
    on_arrays = staticmethod(lambda x, **how: np.sum(np.abs(x), **how))


class ReduceSumSquare(Reduce):
    on_arrays = staticmethod(lambda x, **how: np.sum(x * x, **how))


class ReduceL2(Reduce):
    on_arrays = staticmethod(lambda x, **how: np.sqrt(np.sum(x * x, **how)))
    exact_on_integers = False


class ReduceLogSum(Reduce):
    on_arrays = staticmethod(lambda x, **how: np.log(np.sum(x, **how)))
    exact_on_integers = False

    def lower(self, node: Node, build: Builder) -> Values:
        if node.inputs[0].dtype not in dtypes.FLOATS:
            return super().lower(node, build)
        return build.Log(build.ReduceSum(*node.inputs, **node.attrs))


class ReduceLogSumExp(Reduce):
    on_arrays = staticmethod(_log_sum_exp)
    exact_on_integers = False

    def lower(self, node: Node, build: Builder) -> Values:
        """The maximum is taken out first, as the kernel does. The standard's body overflows."""
        x, *axes = node.inputs
        if x.dtype not in (dtypes.FLOAT, dtypes.FLOAT16, dtypes.DOUBLE):
            return super().lower(node, build)
        largest = np.finfo(dtypes.to_numpy(x.dtype)).max
        peak = build.Clip(build.ReduceMax(x, *axes, **{**node.attrs, "keepdims": 1}), -largest, largest)
        total = build.Log(build.ReduceSum(build.Exp(build.Sub(x, peak)), *axes, **node.attrs))
        return build.Add(total, peak if node["keepdims"] else build.ReduceSum(peak, *axes, **node.attrs))


class ArgReduce(Op, register=False):
    defaults = {"axis": 0, "keepdims": 1, "select_last_index": 0}
    find: Callable[..., Any]

    def infer(self, node: Node) -> Infos:
        shape = node.inputs[0].shape
        return Info(
            dtypes.INT64, replaced(shape, checked_axis(node["axis"], len(shape)), *[1] * bool(node["keepdims"]))
        )

    def evaluate(self, node: Node, x: Array) -> Arrays:
        x, axis, last = widened(x), node["axis"], node["select_last_index"]
        if not x.size or np.isnan(x).any():
            return None
        found = np.asarray(type(self).find(np.flip(x, axis) if last else x, axis, keepdims=bool(node["keepdims"])))
        return x.shape[axis] - 1 - found if last else found

    def axes(self, node: Node) -> Axes | None:
        return Axes(names="axis", rank=Rank.KEPT if node["keepdims"] else Rank.DROPPED)

    def encode(self, node: Node, opset: int) -> Form | None:
        return Form(self.name, node.inputs, {k: v for k, v in node.attrs.items() if v or k != "select_last_index"})


class ArgMax(ArgReduce):
    find = staticmethod(np.argmax)


class ArgMin(ArgReduce):
    find = staticmethod(np.argmin)
