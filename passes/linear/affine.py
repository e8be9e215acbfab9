"""Affine maps with constant coefficients: what Mul, Div, Add, Sub, Neg and BatchNormalization have in common."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from mo.ir import SMALL, Array, ArrayTensor, Builder, Node, Tensor, Value, dtypes
from mo.ir.tensor import elementwise

AFFINE_KINDS = ("Mul", "Div", "Add", "Sub", "Neg", "BatchNormalization")
MOST_COEFFICIENTS = 1 << 20  # they are held in memory, as float64

_MODERATE = 2.0**40  # such a factor keeps any usable float32 weight in range, so the weights need not be read
_LARGEST_DISTRIBUTED_SHIFT = 512  # w(x + t) = wx + wt loses as many digits as t has


class Affine:
    """x * scale + shift. Both are float64, broadcast from the right, and have size 1 wherever they do not vary."""

    __slots__ = ("axes", "scale", "scales", "shift", "shifts")

    def __init__(self, scale: ArrayLike = 1.0, shift: ArrayLike = 0.0) -> None:
        self.scale, self.shift = arrays = _compact(scale), _compact(shift)
        self.scales = bool(self.scale.ndim or self.scale.item() != 1)
        self.shifts = bool(self.shift.ndim or self.shift.item() != 0)
        # Those along which it varies, counted from the end.
        self.axes = frozenset(axis for array in arrays for axis in range(-array.ndim, 0) if array.shape[axis] > 1)

    @property
    def scaling(self) -> Affine:
        """The map without its shift."""
        return Affine(self.scale) if self.shifts else self

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.scale).all() and np.isfinite(self.shift).all())

    def __bool__(self) -> bool:
        return self.scales or self.shifts

    def same_as(self, other: Affine) -> bool:
        return self is other or (np.array_equal(self.scale, other.scale) and np.array_equal(self.shift, other.shift))

    def then(self, other: Affine) -> Affine:
        return Affine(self.scale * other.scale, self.shift * other.scale + other.shift)

    def arranged(self, function: Callable[[Array], Array]) -> Affine:
        """The same numbers in another arrangement. A single number suits any."""
        if not (self.scale.ndim or self.shift.ndim):
            return self
        return Affine(*(function(array) if array.ndim else array for array in (self.scale, self.shift)))

    def fits(self, value: Value) -> bool:
        """Whether it applies to the value without broadcasting it."""
        arrays = (self.scale, self.shift)
        return all(
            array.ndim <= value.rank
            and all(n in (1, m) for n, m in zip(array.shape[::-1], value.shape[::-1], strict=False))
            for array in arrays
            if array.ndim
        )

    def distributes(self, dtype: int) -> bool:
        """Whether the shift may be taken out of a sum or product without cancellation swamping x."""
        return not self.shifts or (not is_half(dtype) and np.abs(self.shift).max() <= _LARGEST_DISTRIBUTED_SHIFT)

    def __call__(self, tensor: Tensor) -> Tensor | None:
        """The mapped constant, or None if its type cannot hold it."""
        exact = tensor.size <= SMALL or tensor.dtype == dtypes.DOUBLE
        if not self._keeps_in_range(tensor):
            return None
        scale, shift = (array.astype(np.float64 if exact else np.float32) for array in (self.scale, self.shift))
        if self.shifts:
            return elementwise(lambda w, s, t: w * s + t, tensor, scale, shift)
        return elementwise(np.multiply, tensor, scale)

    def _keeps_in_range(self, tensor: Tensor) -> bool:
        """No channel may overflow, or shrink to where its largest number loses digits."""
        sizes = np.abs(self.scale)
        moderate = 1 / _MODERATE < sizes.max() < _MODERATE and np.abs(self.shift).max() < _MODERATE
        if moderate and not is_half(tensor.dtype):
            return True
        limits = np.finfo(np.float32 if tensor.dtype == dtypes.BFLOAT16 else dtypes.to_numpy(tensor.dtype))
        data = tensor.array().astype(np.float32 if is_half(tensor.dtype) else np.float64)
        with np.errstate(all="ignore"):
            mapped = np.abs(np.where(np.isfinite(data), data, 0) * self.scale + self.shift)
        peaks = mapped.max(tuple(set(range(-mapped.ndim, 0)) - self.axes), keepdims=True, initial=0)
        faded = (peaks > 0) & (peaks < float(limits.smallest_normal)) & (sizes < 1)
        return bool((peaks <= float(limits.max)).all() and not faded.any())

    def build(self, build: Builder, x: Value) -> Value | None:
        """The map as a Mul and an Add, where each is needed. None if the type cannot hold the coefficients."""
        scale = self.scaling(ArrayTensor(1, x.dtype))
        shift = Affine(shift=self.shift)(ArrayTensor(0, x.dtype))
        if scale is None or shift is None:
            return None
        x = build.Mul(x, scale) if self.scales else x
        return build.Add(x, shift) if self.shifts else x


def _compact(numbers: ArrayLike) -> Array:
    array = np.asarray(numbers, np.float64)
    for axis, length in enumerate(array.shape):
        # Two neighbours settle it for nearly every array, at a fraction of the cost.
        may_repeat = length > 1 and array.size and array.item(0) == array.item(math.prod(array.shape[axis + 1 :]))
        if may_repeat and (array == (first := array.take([0], axis))).all():
            array = first
    while array.ndim and array.shape[0] == 1:
        array = array.reshape(array.shape[1:])
    return array


IDENTITY = Affine()


def is_half(dtype: int) -> bool:
    return dtype in (dtypes.FLOAT16, dtypes.BFLOAT16)


def stored(value: Value | None) -> Tensor | None:
    """A constant that the file holds. Folding has left any other, such as dequantized weights, for a reason."""
    const = None if value is None or value.graph is not None else value.const
    return const if const is not None and const.size and const.certain else None


def along(vector: Array, axis: int) -> Array:
    """The vector laid along an axis that is counted from the end."""
    return vector.reshape(-1, *[1] * (-axis - 1))


def at_rank(array: Array, rank: int) -> Array:
    return array.reshape((1,) * (rank - array.ndim) + array.shape)


def affine_of(node: Node) -> tuple[Value, Affine] | None:
    """The operand and the map, if the node is an affine map with finite coefficients that keeps the shape."""
    if node.kind not in AFFINE_KINDS or node.output.dtype not in dtypes.FLOATS:
        return None
    position = int(node.kind in ("Mul", "Add", "Sub") and node.inputs[0].graph is None)
    x = node.inputs[position]
    constants = [tensor for at, value in enumerate(node.inputs) if at != position and (tensor := _coefficients(value))]
    if len(constants) < len(node.inputs) - 1 or x.const is not None or x.info.symbolic is not None:
        return None
    affine: Affine | None
    if node.kind == "Neg":
        affine = Affine(-1)
    elif node.kind != "BatchNormalization":
        affine = constants[0].derived(_arithmetic_map, node.kind, position)
    elif is_frozen_normalization(node):
        affine = constants[0].derived(_normalization_map, *constants[1:], node["epsilon"], node.output.rank)
    else:
        return None
    return (x, affine) if affine is not None and _keeps_shape(node, x) else None


def _keeps_shape(node: Node, x: Value) -> bool:
    """A dynamic size that meets a constant's may be 1, and is then broadcast."""
    return x.shape == node.output.shape and (node.kind != "BatchNormalization" or x.shape[1:2] == node.inputs[1].shape)


def is_frozen_normalization(node: Node) -> bool:
    return len(node.outputs) == 1 and not node.attrs.get("training_mode") and node.inputs[1].rank == 1


def _coefficients(value: Value) -> Tensor | None:
    """A table, such as a mask or a position embedding, is no map of channels and is not worth reading."""
    const = stored(value)
    return const if const and const.size <= (MOST_COEFFICIENTS if const.size in const.shape else SMALL) else None


@np.errstate(all="ignore")
def _arithmetic_map(constant: Tensor, kind: str, position: int) -> Affine | None:
    numbers = constant.array().astype(np.float64)
    if kind in ("Mul", "Div"):
        affine = Affine(numbers if kind == "Mul" else 1 / numbers)
    elif kind == "Sub":
        affine = Affine(-1, numbers) if position else Affine(shift=-numbers)
    else:
        affine = Affine(shift=numbers)
    return affine if affine.is_finite else None


@np.errstate(all="ignore")
def _normalization_map(
    gain: Tensor, bias: Tensor, mean: Tensor, variance: Tensor, epsilon: float, rank: int
) -> Affine | None:
    g, b, m, v = (along(vector.array().astype(np.float64), 1 - rank) for vector in (gain, bias, mean, variance))
    scale = g / np.sqrt(v + epsilon)
    affine = Affine(scale, b - m * scale)
    return affine if affine.is_finite else None
