"""Operators that scale a tensor by statistics: its own, or stored ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mo.errors import ModelError
from mo.ir import (
    Array,
    Arrays,
    Axes,
    Builder,
    Form,
    Info,
    Infos,
    Node,
    Op,
    Tensor,
    Value,
    Values,
    checked_axes,
    checked_axis,
    dtypes,
)
from mo.ops.activation import SINGLE_AND_HALF
from mo.ops.common import broadcast_shapes, require_rank, widened
from mo.symbolic import require_equal

_EPSILON = float(np.float32(1e-5))


def _precise(build: Builder, value: Value) -> Value:
    """Statistics of half-precision floats are taken in float32."""
    return value if value.dtype == dtypes.DOUBLE else build.cast(value, dtypes.FLOAT)


def _standardized(x: Array, axes: Sequence[int], epsilon: float) -> tuple[Array, Array, Array]:
    """The data at mean 0 and variance 1, its mean, and its variance."""
    mean = x.mean(tuple(axes), keepdims=True)
    variance = np.square(x - mean).mean(tuple(axes), keepdims=True)
    return (x - mean) / np.sqrt(variance + epsilon), mean, variance


def _root_mean_square(build: Builder, x: Value, axes: Sequence[int], epsilon: float) -> Value:
    mean_square = build.ReduceMean(build.Pow(x, build.constant(2, x.dtype)), list(axes))
    return build.Sqrt(build.Add(mean_square, build.constant(epsilon, x.dtype)))


def _standardize(build: Builder, x: Value, axes: Sequence[int], epsilon: float) -> tuple[Value, Value, Value]:
    """The data at mean 0 and variance 1, its mean, and its standard deviation."""
    wide = _precise(build, x)
    mean = build.ReduceMean(wide, list(axes))
    centred = build.Sub(wide, mean)
    deviation = _root_mean_square(build, centred, axes, epsilon)
    return build.cast(build.Div(centred, deviation), x.dtype), mean, deviation


def _along_channels(array: Array, rank: int) -> Array:
    return widened(array).reshape(*array.shape, *[1] * (rank - 1 - array.ndim))


def _spread_over_channels(build: Builder, vector: Value, x: Value) -> Value:
    """A per-channel operand as it broadcasts against `x`."""
    missing = list(range(vector.rank, x.rank - 1))
    return build.cast(build.Unsqueeze(vector, missing) if missing else vector, x.dtype)


def _scale_channels(build: Builder, x: Value, scale: Value, bias: Value) -> Value:
    return build.Add(build.Mul(x, _spread_over_channels(build, scale, x)), _spread_over_channels(build, bias, x))


def _require_one_each(count: Any, operands: Sequence[Value]) -> None:
    for operand in operands:
        if (shape := operand.info.shape) is not None:
            if len(shape) != 1:
                raise ModelError("a per-channel operand must be a vector")
            require_equal(count, shape[0], "the number of channels and the length of an operand")


class BatchNormalization(Op):
    """Before opset 14, having more than one output meant training."""

    defaults = {"epsilon": _EPSILON, "momentum": float(np.float32(0.9)), "training_mode": 0, "spatial": 1}

    @staticmethod
    def is_inference(node: Node) -> bool:
        """Whether it is just a scale and a shift for each channel."""
        return len(node.outputs) == 1 and not node["training_mode"] and bool(node["spatial"])

    def infer(self, node: Node) -> Infos:
        x, mean = node.inputs[0], node.inputs[3]
        if node["spatial"] and x.info.shape is not None:
            _require_one_each(x.shape[1] if x.rank > 1 else 1, node.inputs[1:])
        return [Info(x.dtype, x.info.shape), *[Info(mean.dtype, mean.info.shape)] * 4]

    def evaluate(self, node: Node, x: Array, *vectors: Array) -> Arrays:
        x = widened(x)
        scale, bias, mean, variance = (_along_channels(array, x.ndim) for array in vectors)
        if not node["training_mode"]:
            normal = (x - mean) / np.sqrt(variance + node["epsilon"])
            return normal * scale + bias if len(node.outputs) == 1 else None
        if not x.size or x.ndim < 2:
            return None
        normal, *current = _standardized(x, [0, *range(2, x.ndim)], node["epsilon"])
        kept = node["momentum"]
        running = [old * kept + new * (1 - kept) for old, new in zip((mean, variance), current, strict=True)]
        return [normal * scale + bias, *(array.ravel() for array in running)]

    def axes(self, node: Node) -> Axes | None:
        return Axes(closed=((1,),)) if self.is_inference(node) and node.inputs[0].rank > 1 else None

    def encode(self, node: Node, opset: int) -> Form | None:
        trains = node["training_mode"] or len(node.outputs) > 1
        if trains and (opset < 14) != (node.opset < 14):
            return None
        implied = {"training_mode": 0, "spatial": 1, **({"is_test": 1} if opset >= 7 else {})}
        return Form(self.name, node.inputs, {k: held for k, held in node.attrs.items() if implied.get(k) != held})

    def lower(self, node: Node, build: Builder) -> Values:
        x = node.inputs[0]
        if not x.dtype or (len(node.outputs) > 1 and not node["training_mode"]):
            return None
        scale, bias, mean, variance = (_precise(build, operand) for operand in node.inputs[1:])
        running = []
        if node["training_mode"]:
            wide, axes = _precise(build, x), [0, *range(2, x.rank)]
            centred = build.Sub(wide, build.ReduceMean(wide, axes))
            current = [build.ReduceMean(data, axes, keepdims=0) for data in (wide, build.Mul(centred, centred))]
            for old, new in zip((mean, variance), current, strict=True):
                step = build.Mul(
                    build.Sub(build.cast(new, old.dtype), old), build.constant(1 - node["momentum"], old.dtype)
                )
                running.append(build.cast(build.Add(old, step), node.inputs[3].dtype))
            mean, variance = current
        deviation = build.Sqrt(build.Add(variance, build.constant(node["epsilon"], variance.dtype)))
        factor = build.Div(scale, build.cast(deviation, scale.dtype))
        shift = build.Sub(bias, build.Mul(build.cast(mean, scale.dtype), factor))
        return [_scale_channels(build, x, factor, shift), *running]


class TrailingNormalization(Op, register=False):
    """Takes its statistics over every axis from `axis` on."""

    defaults = {"axis": -1, "epsilon": _EPSILON, "stash_type": dtypes.FLOAT}

    def normalized_axes(self, node: Node) -> list[int]:
        """Counted from the back, so that a negative `axis` needs no rank."""
        axis, x = node["axis"], node.inputs[0]
        return list(range(axis if axis < 0 else axis - x.rank, 0))

    def checked_shape(self, node: Node) -> tuple[Any, ...]:
        x = node.inputs[0]
        checked_axis(node["axis"], x.rank)
        for operand in node.inputs[1:]:
            if (shape := operand.info.shape) is not None:
                for size, common in zip(x.shape[::-1], broadcast_shapes([x.shape, shape])[::-1], strict=False):
                    require_equal(size, common, "a size of the data and of its scale or bias")
        return x.shape

    def axes(self, node: Node) -> Axes | None:
        rank, count = node.inputs[0].rank, len(self.normalized_axes(node))
        if any(operand.rank > count for operand in node.inputs[1:]):
            return None
        return Axes(closed=tuple((axis,) for axis in range(rank - count, rank)))


class LayerNormalization(TrailingNormalization):
    def infer(self, node: Node) -> Infos:
        x = node.inputs[0]
        if x.info.shape is None:
            return [Info(x.dtype), *[Info(node["stash_type"])] * 2]
        shape, count = self.checked_shape(node), len(self.normalized_axes(node))
        return [Info(x.dtype, shape), *[Info(node["stash_type"], (*shape[:-count], *[1] * count))] * 2]

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        x, scale, *bias = (widened(array) for array in inputs if array is not None)
        if not x.size:
            return None
        normal, mean, variance = _standardized(x, self.normalized_axes(node), node["epsilon"])
        return [normal * scale + sum(bias), mean, 1 / np.sqrt(variance + node["epsilon"])]

    def lower(self, node: Node, build: Builder) -> Values:
        x, scale = node.inputs[:2]
        if not x.dtype:
            return None
        normal, mean, deviation = _standardize(build, x, self.normalized_axes(node), node["epsilon"])
        y = build.Mul(normal, scale)
        if bias := node.input(2):
            y = build.Add(y, bias)
        return [y, *(build.cast(value, node["stash_type"]) for value in (mean, build.Reciprocal(deviation)))]


class RMSNormalization(TrailingNormalization):
    def infer(self, node: Node) -> Infos:
        return Info(node.inputs[1].dtype, self.checked_shape(node))

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        x, scale = map(widened, inputs)
        if not x.size:
            return None
        mean_square = np.square(x).mean(tuple(self.normalized_axes(node)), keepdims=True)
        return np.asarray(x / np.sqrt(mean_square + node["epsilon"]) * scale)

    def lower(self, node: Node, build: Builder) -> Values:
        x, scale = node.inputs
        if not x.dtype or not scale.dtype:
            return None
        wide = _precise(build, x)
        normal = build.Div(wide, _root_mean_square(build, wide, self.normalized_axes(node), node["epsilon"]))
        return build.Mul(build.cast(normal, scale.dtype), scale)


class InstanceNormalization(Op):
    batched = (0,)
    defaults = {"epsilon": _EPSILON}

    def infer(self, node: Node) -> Infos:
        x = node.inputs[0]
        _require_one_each(require_rank(x, 2)[1], node.inputs[1:])
        return Info(x.dtype, x.shape)

    def evaluate(self, node: Node, x: Array, *vectors: Array) -> Arrays:
        x = widened(x)
        scale, bias = (_along_channels(array, x.ndim) for array in vectors)
        return _standardized(x, range(2, x.ndim), node["epsilon"])[0] * scale + bias if x.size else x

    def axes(self, node: Node) -> Axes | None:
        return Axes(closed=((0,), (1,)))

    def lower(self, node: Node, build: Builder) -> Values:
        x, scale, bias = node.inputs
        if x.rank < 3:
            return None
        return _scale_channels(build, _standardize(build, x, range(2, x.rank), node["epsilon"])[0], scale, bias)


class GroupNormalization(Op):
    """Opset 18 had a scale and a bias for each group, not each channel, which the attribute `per_group` records."""

    batched = (0,)
    defaults = {"epsilon": _EPSILON, "stash_type": dtypes.FLOAT, "per_group": 0}

    def infer(self, node: Node) -> Infos:
        x, groups = node.inputs[0], node["num_groups"]
        if groups < 1:
            raise ModelError("the number of groups must be positive")
        channels = require_rank(x, 2)[1]
        require_equal(channels % groups, 0, "the remainder of the channels by the groups, and 0")
        _require_one_each(groups if node["per_group"] else channels, node.inputs[1:])
        return Info(x.dtype, x.shape)

    def evaluate(self, node: Node, x: Array, *vectors: Array) -> Arrays:
        x = widened(x)
        if not x.size:
            return x
        normal = _standardized(x.reshape(len(x), node["num_groups"], -1), [2], node["epsilon"])[0].reshape(x.shape)
        scale, bias = (_along_channels(np.repeat(array, x.shape[1] // array.size), x.ndim) for array in vectors)
        return np.asarray(normal * scale + bias)

    def decode(self, form: Form, opset: int, constant: Callable[[Tensor], Value]) -> None:
        if opset < 21:
            form.attrs["per_group"] = 1

    def encode(self, node: Node, opset: int) -> Form | None:
        if bool(node["per_group"]) != (opset < 21):
            return None
        return Form(self.name, node.inputs, {name: held for name, held in node.attrs.items() if name != "per_group"})

    def lower(self, node: Node, build: Builder) -> Values:
        (x, scale, bias), groups, epsilon = node.inputs, node["num_groups"], node["epsilon"]
        if not x.dtype:
            return None
        grouped = build.Reshape(x, [0, groups, -1])
        if x.dtype in SINGLE_AND_HALF:
            ones, zeros = (build.constant(np.full(groups, number), x.dtype) for number in (1, 0))
            normal = build.InstanceNormalization(grouped, ones, zeros, epsilon=epsilon)
        else:
            normal = _standardize(build, grouped, [2], epsilon)[0]
        if node["per_group"]:
            return build.Reshape(_scale_channels(build, normal, scale, bias), build.Shape(x))
        return _scale_channels(build, build.Reshape(normal, build.Shape(x)), scale, bias)


class LpNormalization(Op):
    """Where the norm is 0, so is the result."""

    defaults = {"axis": -1, "p": 2}

    def infer(self, node: Node) -> Infos:
        x = node.inputs[0]
        checked_axis(node["axis"], x.rank)
        if node["p"] not in (1, 2):
            raise ModelError("p must be 1 or 2")
        return Info(x.dtype, x.shape)

    def evaluate(self, node: Node, x: Array) -> Arrays:
        x = widened(x)
        norm = (np.abs(x) ** node["p"]).sum(node["axis"], keepdims=True) ** (1 / node["p"])
        return np.where(norm == 0, 0, x / norm)

    def axes(self, node: Node) -> Axes | None:
        return Axes(names="axis")

    def lower(self, node: Node, build: Builder) -> Values:
        x = node.inputs[0]
        if not x.dtype:
            return None
        norm, zero = build.node(f"ReduceL{node['p']}", [x, [node["axis"]]]).output, build.constant(0, x.dtype)
        return build.Where(build.Equal(norm, zero), zero, build.Div(x, norm))


class MeanVarianceNormalization(Op):
    """`epsilon` is added to the standard deviation, not the variance. onnxruntime adds none."""

    defaults = {"axes": (0, 2, 3), "epsilon": float(np.float32(1e-9))}

    def infer(self, node: Node) -> Infos:
        return Info(node.inputs[0].dtype, node.inputs[0].shape)

    def _axes(self, node: Node) -> list[int]:
        rank = node.inputs[0].rank
        return checked_axes(node["axes"], rank) or list(range(rank))

    def evaluate(self, node: Node, x: Array) -> Arrays:
        x = widened(x)
        if not x.size or max(node["axes"], default=0) >= x.ndim:
            return None
        _, mean, variance = _standardized(x, self._axes(node), 0)
        return (x - mean) / (np.sqrt(variance) + node["epsilon"]) if variance.all() or node.opset >= 29 else None

    def axes(self, node: Node) -> Axes | None:
        fits = node["axes"] and max(node["axes"]) < node.inputs[0].rank
        return Axes(names="axes", spelled={"axes": node["axes"]}) if fits else None

    def decode(self, form: Form, opset: int, constant: Callable[[Tensor], Value]) -> None:
        """Before opset 9 it was onnxruntime's own, with other attributes."""
        if form.attrs.pop("across_channels", 0):
            form.attrs["axes"] = (0, 1, 2, 3)
        if not form.attrs.pop("normalize_variance", 1):
            raise ModelError("normalize_variance=0 is not standard ONNX")

    def encode(self, node: Node, opset: int) -> Form | None:
        # Before opset 29, onnxruntime would drop the epsilon.
        return None if opset < 29 <= node.opset else super().encode(node, opset)

    def lower(self, node: Node, build: Builder) -> Values:
        x, axes = node.inputs[0], self._axes(node)
        centred = build.Sub(x, build.ReduceMean(x, axes))
        deviation = build.Sqrt(build.ReduceMean(build.Mul(centred, centred), axes))
        return build.Div(centred, build.Add(deviation, build.constant(node["epsilon"], x.dtype)))


class LRN(Op):
    batched = (0,)
    defaults = {"alpha": 1e-4, "beta": 0.75, "bias": 1.0}

    def infer(self, node: Node) -> Infos:
        if node["size"] < 1:
            raise ModelError("the size must be positive")
        return Info(node.inputs[0].dtype, require_rank(node.inputs[0], 2))

    def evaluate(self, node: Node, x: Array) -> Arrays:
        x, size = widened(x), node["size"]
        sums = np.zeros_like(x)
        for channel in range(x.shape[1]):
            sums[:, channel] = np.square(x[:, max(channel - (size - 1) // 2, 0) : channel + size // 2 + 1]).sum(1)
        return np.asarray(x / (node["bias"] + node["alpha"] / size * sums) ** node["beta"])

    def lower(self, node: Node, build: Builder) -> Values:
        """The channels become the first spatial axis of an AveragePool."""
        x, size = node.inputs[0], node["size"]
        others = [0] * (x.rank - 2)
        means = build.AveragePool(
            build.Unsqueeze(build.Mul(x, x), [1]),
            kernel_shape=[size, *[1] * len(others)],
            pads=[(size - 1) // 2, *others, size // 2, *others],
            count_include_pad=1,
        )
        alpha, bias, beta = (build.constant(node[name], x.dtype) for name in ("alpha", "bias", "beta"))
        return build.Div(x, build.Pow(build.Add(build.Mul(build.Squeeze(means, [1]), alpha), bias), beta))
