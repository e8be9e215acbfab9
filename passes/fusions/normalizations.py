"""Layer, RMS and instance normalization.

No rule makes a GroupNormalization. onnxruntime has no kernel for it, and expands it into something slower and less
exact than the InstanceNormalization between two Reshapes that exporters write.
"""

from __future__ import annotations

import math
from itertools import permutations
from typing import NamedTuple

import numpy as np

from mo.ir import SMALL, Array, Node, Value, dtypes
from mo.ops.activation import SINGLE_AND_HALF
from mo.ops.normalization import TrailingNormalization
from mo.ops.reduce import Reduce
from mo.passes.common.scalar_arithmetic import (
    Line,
    close,
    number,
    operands,
    other_operand,
    rectified,
    results,
    sources,
    squared,
    summands,
)
from mo.rewriting.rule import Rewrite, Stage, rule
from mo.symbolic import product, surely_nonzero

_LARGEST_AFFINE = 1024 * SMALL  # elements; a scale and a bias are read whole


def _mean_of(value: Value) -> tuple[Value, tuple[int, ...]] | None:
    """x and the axes, where the value is the mean of x with its rank kept."""
    total, slope, _, _ = sources(value)[-1]
    if pool := total.made_by("GlobalAveragePool"):
        return (pool.inputs[0], tuple(range(2, total.rank))) if slope == 1 else None
    node = total.made_by("ReduceMean", "ReduceSum")
    if not (node and isinstance(node.op, Reduce) and node["keepdims"] and (axes := node.op.reduced_axes(node))):
        return None
    x = node.inputs[0]
    count = 1 if node.kind == "ReduceMean" else product(x.shape[axis] for axis in axes)
    return (x, tuple(axes)) if isinstance(count, int) and close(slope * count, 1, x.dtype) else None


def _uncentred(value: Value, axes: tuple[int, ...]) -> Value | None:
    """The x of x - mean(x)."""
    node = value.made_by("Sub")
    return node.inputs[0] if node and _mean_of(node.inputs[1]) == (node.inputs[0], axes) else None


def _mean_square_of(value: Value) -> tuple[Value, tuple[int, ...]] | None:
    mean = _mean_of(value)
    return (x, mean[1]) if mean and (x := squared(mean[0])) else None


class Spread(NamedTuple):
    """The mean square of `x` over `axes`, taken about its mean if `central`."""

    x: Value
    axes: tuple[int, ...]
    central: bool

    def divides(self, data: Value) -> bool:
        """Whether this is what a normalization divides by the root."""
        return (_uncentred(data, self.axes) if self.central else data) is self.x


def _spread(value: Value) -> Spread | None:
    value = rectified(value) or value  # against rounding below 0
    if difference := value.made_by("Sub"):
        found, mean = _mean_square_of(difference.inputs[0]), squared(difference.inputs[1])
        if found and mean and _mean_of(mean) == found:
            return Spread(_uncentred(*found) or found[0], found[1], True)
    elif found := _mean_square_of(value):
        x = _uncentred(*found)
        return Spread(x or found[0], found[1], x is not None)
    return None


def _weights(value: Value, sizes: tuple[int, ...]) -> Array | None:
    """A finite constant that broadcasts to these sizes."""
    const = value.const
    if const is None or len(const.shape) > len(sizes) or not const.certain:
        return None
    if any(size not in (1, wanted) for size, wanted in zip(const.shape[::-1], sizes[::-1], strict=False)):
        return None
    array = const.array().astype(np.float64)
    return array if np.isfinite(array).all() else None


def _absorb(line: Line, sizes: tuple[int, ...]) -> Line:
    """Takes in the constant arithmetic that follows, as far as the type can hold its slope and offset."""
    largest = np.finfo(dtypes.to_numpy(line.value.dtype)).max
    with np.errstate(all="ignore"):
        lines = results(line, offsets=True, read=lambda operand, _: _weights(operand, sizes))
    return next((end for end in lines[::-1] if all(np.all(np.abs(part) <= largest) for part in end[1:3])), line)


def _applied(root: Node, exponent: float, spread: Spread, sizes: tuple[int, ...]) -> Line | None:
    """Follows a power of the spread to where the data is divided by its square root."""
    value, scale = root.output, None
    while user := value.only_user:
        operand, divides = other_operand(user, value) if len(user.inputs) == 2 else value, user.inputs[-1] is value
        if user.kind == "Reciprocal" and scale is None:
            exponent = -exponent
        elif user.kind == "Mul" or (user.kind == "Div" and divides and scale is None):
            exponent = -exponent if user.kind == "Div" else exponent
            if exponent > 0:
                return None
            if spread.divides(operand):
                return Line(user.output, 1 if scale is None else scale)
            if (weights := _weights(operand, sizes)) is None or scale is not None:
                return _weighted_first(user, operand, spread, sizes) if scale is None else None
            scale = None if (weights == 1).all() else weights
        else:
            return None
        value = user.output
    return (
        _distributed(value, 1.0 if scale is None else scale, spread, sizes) if exponent < 0 and spread.central else None
    )


def _weighted_first(user: Node, operand: Value, spread: Spread, sizes: tuple[int, ...]) -> Line | None:
    """(scale * data) / deviation"""
    scales = (_weights(factor, sizes) for data, factor in operands(operand, "Mul") if spread.divides(data))
    return next((Line(user.output, scale) for scale in scales if scale is not None), None)


def _distributed(factor: Value, scale: Array | float, spread: Spread, sizes: tuple[int, ...]) -> Line | None:
    """x * factor + (bias - mean(x) * factor), as TensorFlow has it."""
    if len(factor.uses) != 2 or any(user.kind != "Mul" or user.graph is not factor.graph for user in factor.users):
        return None
    for data_term, mean_term in permutations(factor.users, 2):
        total, mean = data_term.output.only_user, other_operand(mean_term, factor)
        sign = -1 if (negation := mean.made_by("Neg")) else 1
        if other_operand(data_term, factor) is not spread.x or not total or total.kind != "Add":
            continue
        if _mean_of(negation.inputs[0] if negation else mean) != (spread.x, spread.axes):
            continue
        for bias, term, other_sign in summands(other_operand(total, data_term.output)):
            if term is mean_term.output and sign * other_sign < 0 and (array := _weights(bias, sizes)) is not None:
                return Line(total.output, scale, array)
    return None


def _constants(build: Rewrite, line: Line, sizes: tuple[int, ...], shape: tuple[int, ...]) -> list[Value]:
    """The scale and the bias in full."""
    arrays = (np.broadcast_to(part, sizes).reshape(shape) for part in (line.slope, line.offset))
    return [build.constant(array, line.value.dtype) for array in arrays]


def _sizes_along(x: Value, axes: tuple[int, ...]) -> tuple[int, ...] | None:
    """The shape of weights that vary along these axes only, if it is static and modest."""
    sizes = tuple(size if axis in axes else 1 for axis, size in enumerate(x.shape))
    numbers = tuple(size for size in sizes if isinstance(size, int))
    return numbers if numbers == sizes and 0 < math.prod(numbers) <= _LARGEST_AFFINE else None


def _growth(line: Line, sizes: tuple[int, ...]) -> int:
    """Bytes beyond those of the constants that were found, and beyond what the nodes took."""
    count = math.prod(sizes)
    spread = int(np.size(line.slope) < count) + int(np.any(line.offset) and np.size(line.offset) < count)
    return spread * count * dtypes.bits(line.value.dtype) // 8 - 1024


@rule("Sqrt", "Pow", stage=Stage.FUSE)
def fuse_normalization(node: Node, build: Rewrite) -> None:
    """(x - mean(x)) / sqrt(variance(x) + e) = layer_norm(x) or instance_norm(x); without the mean, rms_norm(x)."""
    exponent = 0.5 if node.kind == "Sqrt" else number(node.inputs[1], node.inputs[0])
    shifted = node.inputs[0].made_by("Add")
    if not shifted or exponent not in (0.5, -0.5) or node.output.dtype not in SINGLE_AND_HALF:
        return
    for variance, constant in shifted.both_orders():
        if (epsilon := number(constant, variance)) is not None and epsilon >= 0 and (spread := _spread(variance)):
            assert exponent is not None
            _fuse_by_layer(node, build, exponent, spread, epsilon)
            if not build.replacements:
                _fuse_by_instance(node, build, exponent, spread, epsilon)


def _fuse_by_layer(root: Node, build: Rewrite, exponent: float, spread: Spread, epsilon: float) -> None:
    """Axes other than the last ones are moved there and back."""
    (x, axes, central), kind = spread, "LayerNormalization" if spread.central else "RMSNormalization"
    if not build.can_make(kind):
        return
    if not (sizes := _sizes_along(x, axes)):
        build.decline("the axes that it normalizes are dynamic, or too long for a scale")
        return
    if not (found := _applied(root, exponent, spread, sizes)):
        build.decline("its deviation is read elsewhere too, or does not divide the data that it was taken of")
        return
    line = _absorb(found, sizes)
    if np.ndim(line.slope) == 0 and _scales_channels(line.value, spread):
        return
    if not build.afford(_growth(line, sizes)):
        build.decline("its scale and bias, spelled in full, would outgrow --fold-limit")
        return
    scale, bias = _constants(build, line, sizes, tuple(sizes[axis] for axis in axes))
    perm = [*(axis for axis in range(x.rank) if axis not in axes), *axes]
    moved = perm != sorted(perm)
    shifts = np.any(line.offset)
    inputs = [build.Transpose(x, perm=perm) if moved else x, scale, bias if central and shifts else None]
    y = build.node(kind, inputs, {"axis": -len(axes), "epsilon": epsilon}).output
    if shifts and not central:
        y = build.Add(y, bias)
    build.replace(line.value, build.Transpose(y, perm=np.argsort(perm).tolist()) if moved else y)
    return


def _is_by_instance(spread: Spread) -> bool:
    """onnxruntime's kernel may crash where there is nothing to take statistics of."""
    x = spread.x
    return spread.central and spread.axes == tuple(range(2, x.rank)) and all(map(surely_nonzero, x.shape[2:]))


def _scales_channels(normalized: Value, spread: Spread) -> bool:
    sizes = _sizes_along(spread.x, (1,)) if _is_by_instance(spread) else None
    return sizes is not None and _absorb(Line(normalized), sizes).value is not normalized


def _fuse_by_instance(root: Node, build: Rewrite, exponent: float, spread: Spread, epsilon: float) -> None:
    sizes = _sizes_along(spread.x, (1,)) if _is_by_instance(spread) else None
    found = sizes and _applied(root, exponent, spread, sizes)
    if not (sizes and found):
        return
    line = _absorb(found, sizes)
    # What may be scaled along its last axis next is left for runtimes to make a layer normalization of.
    by_layer = spread.x.rank == 3 and isinstance(spread.x.shape[2], int)
    if not by_layer or np.size(line.slope) > 1:
        weights = _constants(build, line, sizes, (sizes[1],))
        build.replace(line.value, build.InstanceNormalization(spread.x, *weights, epsilon=epsilon))


def _own_affine(node: Node, sizes: tuple[int, ...], shape: tuple[int, ...]) -> Line | None:
    """A normalization's constant scale and bias, each reshaped if a `shape` is given."""
    arrays = [_weights(operand, (math.prod(shape),) if shape else sizes) for operand in node.inputs[1:]]
    if any(array is None for array in arrays):
        return None
    scale, *bias = (array.reshape(shape) if shape else array for array in arrays if array is not None)
    return Line(node.output, scale, sum(bias))


@rule("LayerNormalization", "RMSNormalization", "InstanceNormalization", "GroupNormalization", stage=Stage.FUSE)
def normalization_absorbs_affine(node: Node, build: Rewrite) -> None:
    """norm(x, s, b) * c + d = norm(x, s * c, b * c + d)"""
    x, user = node.inputs[0], node.output.only_user
    if not user or user.kind not in ("Mul", "Div", "Add", "Sub") or len(node.outputs) > 1:
        return
    trailing = isinstance(node.op, TrailingNormalization)
    axes = tuple(range(node["axis"] % x.rank, x.rank)) if trailing else (1,)
    if other_operand(user, node.output).const is None or x.dtype not in SINGLE_AND_HALF or node.attrs.get("per_group"):
        return
    sizes = _sizes_along(x, axes)
    own = sizes and _own_affine(node, sizes, () if trailing else sizes)
    if not (sizes and own) or (node.kind == "RMSNormalization" and user.kind in ("Add", "Sub")):
        return
    line = _absorb(own, sizes)
    shared = sum(value.const.nbytes for value in node.inputs[1:] if value.const and not value.only_user)
    if line.value is node.output or not build.afford(shared - 1024):
        return
    scale, bias = _constants(build, line, sizes, tuple(sizes[axis] for axis in axes))
    if node.kind == "RMSNormalization":
        y = build.like(node, [x, scale]).output
        build.replace(line.value, build.Add(y, bias) if np.any(line.offset) else y)
    else:
        build.replace(
            line.value, build.like(node, [x, scale, bias if node.input(2) or np.any(line.offset) else None]).output
        )


@rule("LayerNormalization", "RMSNormalization", stage=Stage.FUSE)
def normalization_absorbs_casts(node: Node, build: Rewrite) -> None:
    """half(norm(float(x))) = norm(x), which takes its statistics in float32 anyway."""
    widening, narrowing = node.inputs[0].made_by("Cast"), node.output.only_user
    if not (widening and narrowing and narrowing.kind == "Cast" and len(node.outputs) == 1):
        return
    x = widening.inputs[0]
    if x.dtype == narrowing.output.dtype == dtypes.FLOAT16 and node.output.dtype == node["stash_type"] == dtypes.FLOAT:
        arrays = [operand.array for operand in node.inputs[1:]]
        if all(array is not None and (array.astype(np.float16) == array).all() for array in arrays):
            weights = [build.constant(array, x.dtype) for array in arrays if array is not None]
            build.replace(narrowing.output, build.like(node, [x, *weights]).output)
