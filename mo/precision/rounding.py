"""How floats become integers: the choice of scales and zero points, on plain arrays."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mo.ir import Array

BLOCK = 32  # weights to a 4-bit scale; onnxruntime takes half as long again for blocks of 16
TINY = np.float32(1e-20)  # the least range, so that no scale is 0
_STEPS_TRIED = (14.5, 15, 15.5, 16)  # in a block's range; above 15, its ends are clipped


class Grid(NamedTuple):
    """The 256 values that a uint8 activation can take."""

    scale: np.float32
    zero: np.uint8

    @staticmethod
    def between(low: float, high: float) -> Grid:
        """The range must include 0."""
        scale = max(high - low, float(TINY)) / 255
        return Grid(np.float32(scale), np.uint8(round(-low / scale)))


def paired_peaks(columns: Array) -> Array:
    """For each column, the magnitude that int8's 127 must stand for in an integer product.

    x86 processors without VNNI add each two neighbouring products in 16 bits, and saturate. They cannot if the two
    weights add up to 128 at most, which costs half a bit, where halving the range would cost a whole one.
    """
    pairs = columns[0:-1:2] + columns[1::2]
    return np.asarray(np.maximum(np.abs(columns).max(0), np.abs(pairs).max(0, initial=0)))


def int8_scales(peaks: Array) -> Array:
    return np.asarray(np.maximum(peaks, TINY) / 127, np.float32)


def int8_codes(values: Array, scales: Array) -> Array:
    return np.asarray(np.rint(values / scales), np.int8)


def sum_keeping_codes(steps: Array) -> Array:
    """Rounds to int8, but turns the closest calls the other way until each sum along the last axis is right.

    Neighbouring pixels are alike, so a filter's errors then cancel.
    """
    codes = np.rint(steps)
    missing = np.rint((steps - codes).sum(-1, keepdims=True))
    places = np.argsort(np.argsort((codes - steps) * np.sign(missing), -1), -1)
    return np.asarray(codes + np.sign(missing) * (places < np.abs(missing)), np.int8)


def int4_blocks(blocks: Array, importance: Array, scale_type: Any) -> tuple[Array, Array, Array]:
    """Codes, scales and zero points for blocks that lie along axis 1. `importance` weighs the squared errors."""
    low, high = blocks.min(1, keepdims=True, initial=0), blocks.max(1, keepdims=True, initial=0)
    least = max(np.finfo(scale_type).smallest_subnormal, TINY)
    trials = []
    for steps in _STEPS_TRIED:
        scales = np.maximum((high - low) / np.float32(steps), least)
        zeros = np.clip(np.rint(7.5 - (high + low) / 2 / scales), 0, 15)
        codes = np.clip(np.rint(blocks / scales), -zeros, 15 - zeros)
        # The scale that suits these codes best, by least squares, and how much of the block it explains.
        weighted = codes * importance
        overlap = np.einsum("bkn,bkn->bn", weighted, blocks)[:, None]
        fitted = overlap / np.maximum(np.einsum("bkn,bkn->bn", weighted, codes)[:, None], TINY)
        trials.append((fitted * overlap, fitted, zeros))
    explained, all_scales, all_zeros = map(np.stack, zip(*trials, strict=True))
    best = explained.argmax(0)
    scales, zeros = np.maximum(np.choose(best, all_scales), least).astype(scale_type), np.choose(best, all_zeros)
    return _int4_codes(blocks, scales, zeros), scales[:, 0], zeros[:, 0].astype(np.uint8)


def _int4_codes(values: Array, scales: Array, zeros: Array) -> Array:
    return np.asarray(np.clip(np.rint(values / scales.astype(np.float32)) + zeros, 0, 15), np.uint8)


def feedback_shares(products: Array, count: int) -> Array:
    """How much of each channel's rounding error each later channel should make up for.

    `products` is x.T @ x for `count` rows of inputs. Few rows show correlations that are not there, so they count less.
    """
    diagonal, doubt = np.diagonal(products), len(products) / count / 3
    damped = products + np.diag(doubt * diagonal + max(diagonal.mean(), TINY) / 100)
    upper = np.linalg.cholesky(damped[::-1, ::-1])[::-1, ::-1]
    return np.asarray(upper / np.diagonal(upper), np.float32)


def int4_with_feedback(matrix: Array, importance: Array, shares: Array, scale_type: Any) -> Iterator[list[Array]]:
    """As `int4_blocks`, one block of rows at a time, with each row's error passed on to the rows after it."""
    errors = matrix  # each row gives way to its error
    for start in range(0, len(matrix), BLOCK):
        stop = min(start + BLOCK, len(matrix))
        wanted = matrix[start:stop] + shares[:start, start:stop].T @ errors[:start]
        (codes,), (scales,), (zeros,) = int4_blocks(wanted[None], importance[start:stop, None], scale_type)
        for at, row in enumerate(range(start, stop)):
            codes[at] = _int4_codes(wanted[at] + shares[start:row, row] @ errors[start:row], scales, zeros)
            errors[row] -= (codes[at].astype(np.float32) - zeros) * scales
        yield [codes, scales[None], zeros[None]]


def int4_scale_type(peak: float) -> Any:
    """float16, where it can hold the scales of weights with this largest magnitude."""
    return np.float16 if 1e-3 < peak < 1e4 else np.float32
