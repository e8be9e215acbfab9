"""Operators that work along axes: reductions, softmax, running sums and top-k."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from mo import dtypes, symbolic
from mo.axes import Axes, Rank, checked_axes, checked_axis
from mo.builder import Builder
from mo.info import Info
from mo.node import Node, Value
from mo.op import Arrays, Form, Infos, Op, Values
from mo.ops.common import replaced, sizes, unknown_shape, vector_length, widened
from mo.ops.kernels import LONG_UNSIGNED, SHORT_INTEGERS, all_types_but
from mo.symbolic import Dim
from mo.tensor import Array, ArrayTensor, Tensor


class Reduce(Op, register=False):
    defaults = {"keepdims": 1, "noop_with_empty_axes": 0}
    promoted = {"axes": (1, 18)}
    on_arrays: Callable[..., Any]  # takes the array, `axis` and `keepdims`
    on_dims: Callable[[Dim, Dim], Dim] | None = None
    exact_on_integers = True
    kernel_types = all_types_but(*LONG_UNSIGNED)

    def reduced_axes(self, node: Node) -> list[int] | None:
        """The axes counted from the front, or None if they are computed."""
        rank, given = node.inputs[0].rank, node.input(1)
        axes = [] if given is None or given.info.shape == (0,) else given.ints
        if axes is None:
            return None
        if not axes and not node["noop_with_empty_axes"]:
            return list(range(rank))
        return sorted({checked_axis(axis, rank) for axis in axes})

    def infer(self, node: Node) -> Infos:
        x, axes = node.inputs[0], self.reduced_axes(node)
        if axes is None:
            return Info(x.dtype, unknown_shape(x.rank - (0 if node["keepdims"] else vector_length(node.inputs[1]))))
        if node["keepdims"]:
            return Info(x.dtype, [1 if axis in axes else dim for axis, dim in enumerate(x.shape)])
        return Info(x.dtype, [dim for axis, dim in enumerate(x.shape) if axis not in axes])

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        x = widened(inputs[0])
        if x.dtype.kind != "f" and not self.exact_on_integers:
            return None
        result: Array = type(self).on_arrays(
            x, axis=tuple(self.reduced_axes(node) or ()), keepdims=bool(node["keepdims"])
        )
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

    def encode(self, node: Node, opset: int) -> Form | None:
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


class ReduceMin(Reduce):
    on_arrays = staticmethod(partial(_extreme, largest=False))
    on_dims = symbolic.minimum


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


class ReduceLogSumExp(Reduce):
    on_arrays = staticmethod(_log_sum_exp)
    exact_on_integers = False


class ArgReduce(Op, register=False):
    defaults = {"axis": 0, "keepdims": 1, "select_last_index": 0}
    kernel_types = all_types_but(*SHORT_INTEGERS, *LONG_UNSIGNED)
    find: Callable[..., Any]

    def infer(self, node: Node) -> Infos:
        shape = node.inputs[0].shape
        return Info(
            dtypes.INT64, replaced(shape, checked_axis(node["axis"], len(shape)), *[1] * bool(node["keepdims"]))
        )

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        x, axis, last = widened(inputs[0]), node["axis"], node["select_last_index"]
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


class Normalized(Op, register=False):
    """Before opset 13 these span every axis from `axis` on, which the attribute `flatten` records."""

    defaults = {"axis": -1, "flatten": 0}
    breaks_ties = False  # by position, so the order of the spanned axes matters

    def along(self, x: Array, axis: int) -> Any:
        raise NotImplementedError

    def spanned_axes(self, node: Node) -> list[int]:
        rank = node.inputs[0].rank
        axis = checked_axis(node["axis"], rank)
        return list(range(axis, rank)) if node["flatten"] else [axis]

    def infer(self, node: Node) -> Infos:
        self.spanned_axes(node)
        return Info(node.inputs[0].dtype, node.inputs[0].shape)

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        x, axis = widened(inputs[0]), self.spanned_axes(node)[0]
        if not x.size:
            return x
        return np.reshape(self.along(x.reshape(*x.shape[:axis], -1) if node["flatten"] else x, axis), x.shape)

    def axes(self, node: Node) -> Axes | None:
        spanned = self.spanned_axes(node)
        if len(spanned) == 1 and node.graph.model.opset >= 13:
            return Axes(names="axis", spelled={"flatten": 0} if node["flatten"] else {})
        onwards = range(spanned[0], node.inputs[0].rank)
        if node["flatten"] and not self.breaks_ties:
            return Axes(closed=(tuple(onwards),))
        return Axes(closed=tuple((axis,) for axis in onwards))

    def decode(self, form: Form, opset: int, constant: Callable[[Tensor], Value]) -> None:
        if opset < 13 and form.attrs.setdefault("axis", 1) != -1:
            form.attrs["flatten"] = 1

    def encode(self, node: Node, opset: int) -> Form | None:
        axis, shape = node["axis"], node.inputs[0].info.shape
        is_last = axis == -1 or (shape is not None and all(dim == 1 for dim in shape[axis:][1:]))
        if not is_last and bool(node["flatten"]) != (opset < 13):
            return None
        return Form(self.name, node.inputs, {"axis": axis % len(shape) if shape and opset < 11 else axis})

    def lower(self, node: Node, build: Builder) -> Values:
        x, axis = node.inputs[0], self.spanned_axes(node)[0]
        if bool(node["flatten"]) == (build.opset < 13):
            return None
        if node["flatten"]:
            flat = build.node(self, [build.Flatten(x, axis=axis)], {"axis": -1}).output
            return build.Reshape(flat, build.Shape(x), allowzero=1)
        swap = list(range(x.rank))
        swap[axis], swap[-1] = swap[-1], swap[axis]
        return build.Transpose(build.node(self, [build.Transpose(x, perm=swap)], {"axis": -1}).output, perm=swap)


class Softmax(Normalized):
    def along(self, x: Array, axis: int) -> Any:
        powers = np.exp(x - x.max(axis, keepdims=True))
        return powers / powers.sum(axis, keepdims=True)


class LogSoftmax(Normalized):
    def along(self, x: Array, axis: int) -> Any:
        shifted = x - x.max(axis, keepdims=True)
        return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))

    def lower(self, node: Node, build: Builder) -> Values:
        if respelled := super().lower(node, build):
            return respelled
        x, axes = node.inputs[0], self.spanned_axes(node)
        shifted = build.Sub(x, build.ReduceMax(x, axes))
        return build.Sub(shifted, build.Log(build.ReduceSum(build.Exp(shifted), axes)))


class Hardmax(Normalized):
    breaks_ties = True
    kernel_types = all_types_but(dtypes.DOUBLE)

    def along(self, x: Array, axis: int) -> Any:
        result = np.zeros_like(x)
        np.put_along_axis(result, x.argmax(axis, keepdims=True), 1, axis)
        return result


class CumSum(Op):
    defaults = {"exclusive": 0, "reverse": 0}
    kernel_types = all_types_but(*LONG_UNSIGNED)

    def infer(self, node: Node) -> Infos:
        checked_axes(node.inputs[1].ints or [], node.inputs[0].rank)
        return Info(node.inputs[0].dtype, node.inputs[0].shape)

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        axis, step = inputs[1].item(), -1 if node["reverse"] else 1
        x = np.moveaxis(widened(inputs[0]), axis, 0)[::step]
        if node["exclusive"]:
            x = np.concatenate([np.zeros_like(x[:1]), x[:-1]])
        return np.moveaxis(np.cumsum(x, 0)[::step], 0, axis)

    def axes(self, node: Node) -> Axes | None:
        return Axes(names=1)


class TopK(Op):
    defaults = {"axis": -1, "largest": 1, "sorted": 1}
    kernel_types = all_types_but(dtypes.UINT16, *LONG_UNSIGNED)

    def infer(self, node: Node) -> Infos:
        x, k = node.inputs
        axis, (count, *_) = checked_axis(node["axis"], x.rank), sizes(k, "k") or unknown_shape(1)
        symbolic.require_at_least(x.shape[axis], count, "the size of the axis")
        shape = replaced(x.shape, axis, count)
        return [Info(x.dtype, shape), Info(dtypes.INT64, shape)]

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        x, axis = widened(inputs[0]), node["axis"]
        if not node["sorted"] or np.isnan(x).any():
            return None
        if node["largest"]:  # among equals the lower index comes first either way
            order = x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)
        else:
            order = np.argsort(x, axis, kind="stable")
        order = np.take(order, np.arange(inputs[1].item()), axis)
        return [np.take_along_axis(x, order, axis), order]

    def axes(self, node: Node) -> Axes | None:
        return Axes(names="axis")

    def decode(self, form: Form, opset: int, constant: Callable[[Tensor], Value]) -> None:
        if opset < 10:
            form.inputs.append(constant(ArrayTensor([form.attrs.pop("k")], dtypes.INT64)))

    def encode(self, node: Node, opset: int) -> Form | None:
        if opset >= 10:
            return super().encode(node, opset)
        k = node.inputs[1].ints
        return None if k is None else Form(self.name, node.inputs[:1], {**node.attrs, "k": k[0]})
