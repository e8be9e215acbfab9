"""Changes of basis that leave a product x @ w as it is, but make both factors easier to round.

A few channels of a transformer's activations are tens of times larger than the rest, and would set the scale for
all. Balancing moves part of each channel's size into the weights, and mixing spreads what is left over 32 channels.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from mo.ir import Array, ArrayTensor, Builder, Tensor, Value
from mo.precision.rounding import BLOCK, TINY
from mo.precision.spool import row_blocks

_FEWEST_MIXED = 8  # channels; fewer gain too little for three more nodes
_LEAST_SHARE = 1 / 4  # of a typical channel's size; a smaller one may only have been quiet so far
_DEEPEST_SEARCH = 6  # nodes between a normalization and the layer that reads it


@dataclass(frozen=True)
class Conditioning:
    gains: Tensor | None  # on the activation's channels
    mixed: int  # channels in a group; 0 for no mixing

    def of_rows(self, rows: Array) -> Array:
        """What `build` computes."""
        rows = rows if self.gains is None else rows * self.gains.array()
        return (rows.reshape(-1, self.mixed) @ _mixer(self.mixed)).reshape(rows.shape) if self.mixed else rows

    def of_weights(self, place: slice, rows: Array) -> Array:
        """The inverse, on some rows of the weights."""
        rows = rows if self.gains is None else rows / self.gains.array()[place, None]
        if not self.mixed:
            return rows
        return np.asarray(_mixer(self.mixed).T @ rows.reshape(-1, self.mixed, rows.shape[1])).reshape(rows.shape)

    def build(self, build: Builder, x: Value, channels: int) -> Value:
        if self.gains is not None:
            x = build.Mul(x, build.cast(build.constant(self.gains), x.dtype))
        if not self.mixed:
            return x
        same = [0] * (x.rank - 1)
        groups = build.Reshape(x, [*same, channels // self.mixed, self.mixed])
        return build.Reshape(build.MatMul(groups, _mixer(self.mixed)), [*same, channels])


@cache
def _mixer(size: int) -> Array:
    """A Hadamard matrix, with random signs so that an offset common to the channels does not gather in one."""
    matrix = np.ones((1, 1))
    while len(matrix) < size:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    signs = np.random.RandomState(0).choice([-1, 1], (size, 1))  # whose stream numpy never changes
    return np.asarray(signs * matrix / math.sqrt(size), np.float32)


def mixed_channels(channels: int) -> int:
    size = math.gcd(channels, BLOCK)
    return size if size >= _FEWEST_MIXED else 0


def balancing_gains(sizes: Array, matrices: Sequence[Tensor]) -> Tensor:
    """The gains that give each channel the same size in the activation as in the weights, but for one factor."""
    squares = np.zeros(len(sizes))
    for matrix in matrices:
        for place, rows in row_blocks(matrix):
            squares[place] += np.einsum("kn,kn->k", rows, rows, dtype=np.float64)
    gains = np.sqrt(floored(np.sqrt(squares)) / floored(sizes))
    return ArrayTensor((gains / np.median(gains)).astype(np.float32))


def floored(sizes: Array) -> Array:
    typical = np.median(sizes[sizes > 0]) if sizes.any() else 1
    return np.asarray(np.maximum(sizes, max(typical * _LEAST_SHARE, TINY)))


def estimated_sizes(x: Value, channels: int) -> Array | None:
    """Each channel's root mean square, as far as the normalization that makes `x` shows it."""
    moments = _moments(x, channels, _DEEPEST_SEARCH)
    return None if moments is None or not np.isfinite(moments).all() else np.hypot(*moments)


def _moments(x: Value, channels: int, depth: int) -> Array | None:
    """Means and deviations, as two rows."""
    node = x.producer
    if node is None or not depth or (x.info.shape or ())[-1:] != (channels,):
        return None
    unit = np.stack([np.zeros(channels), np.ones(channels)])
    vectors = [_vector(value, channels) for value in node.inputs]
    if node.kind in ("LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"):
        gain, shift = (*vectors[1:], None)[:2]
        return None if gain is None else _shifted(unit * gain, 0 if shift is None else shift)
    if node.kind in ("Mul", "Div") and any((value.info.shape or ())[-1:] == (1,) for value in node.inputs):
        statistics = (value.made_by("Sqrt", "Reciprocal", "Div", "Pow") for value in node.inputs if value.const is None)
        if any(statistics):  # a normalization that is spelled out
            return unit
    if node.kind in ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Cast", "Slice", "Gather", "Transpose"):
        return _moments(node.inputs[0], channels, depth - 1)
    if node.kind in ("Mul", "Add"):
        for vector, other in zip(vectors, node.inputs[::-1], strict=True):
            if vector is not None and (moments := _moments(other, channels, depth - 1)) is not None:
                return moments * vector if node.kind == "Mul" else _shifted(moments, vector)
    return None


def _shifted(moments: Array, shift: Array | int) -> Array:
    return np.stack([moments[0] + shift, moments[1]])


def _vector(value: Value, channels: int) -> Array | None:
    """A constant with one element, or one for each channel."""
    if value.const is None or (value.const.size != 1 and not value.const.size == value.const.shape[-1] == channels):
        return None
    return None if (array := value.array) is None else array.ravel().astype(np.float64)
