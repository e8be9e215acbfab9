"""Measures how far one output is from another."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mo.errors import UsageError
from mo.ir import Array

_RTOL = {2: 1e-2, 4: 2e-4, 8: 1e-7}  # by an element's bytes; the constants that define operators are float32
_LEAST_SCALE = 2e-3  # an output that is all but zero is mostly what cancellation left
_MARGIN = 4  # how many times a measured error another may be, and still have the same cause
_SAMPLE = 1 << 14  # elements, which are enough to find a quartile


@dataclass(frozen=True)
class Difference:
    """An element's error is |got - want| / (|want| + the tensor's typical magnitude), and at most 1."""

    largest: float = 0
    mean: float = 0
    complaint: str | None = None  # None within the tolerance
    structural: bool = False  # a type, shape or length differs
    cosine: float = 1

    def worst(self, other: Difference) -> Difference:
        return Difference(
            max(self.largest, other.largest),
            max(self.mean, other.mean),
            self.complaint or other.complaint,
            self.structural or other.structural,
            min(self.cosine, other.cosine),
        )

    def is_like(self, other: Difference) -> bool:
        """Whether it is not much larger than the other."""
        close = self.largest <= _MARGIN * other.largest and self.mean <= _MARGIN * other.mean
        return close and self.structural <= other.structural


@dataclass(frozen=True)
class Tolerance:
    """Floats agree if |got - want| <= atol + rtol * |want|. Everything else must be equal."""

    rtol: float | None = None
    atol: float | None = None  # by default, rtol times the tensor's typical magnitude
    coarse: bool = False  # integers of 8 bits are quantized amounts, and are compared as floats
    least_scale: float = _LEAST_SCALE

    def __post_init__(self) -> None:
        for name, value in (("rtol", self.rtol), ("atol", self.atol)):
            if value is not None and not value >= 0:
                raise UsageError(f"--{name} must be at least 0, not {value}")

    @property
    def chosen(self) -> bool:
        """Whether the user set it, in which case nothing widens it."""
        return self.rtol is not None or self.atol is not None

    def compare(self, want: Any, got: Any) -> Difference:
        """For anything that onnxruntime returns: a tensor, a sequence, a map, or None for an empty optional."""
        if isinstance(want, dict) and isinstance(got, dict) and want.keys() == got.keys():
            return self._arrays(*(np.array([side[key] for key in want], np.float32) for side in (want, got)))
        if isinstance(want, list) and isinstance(got, list) and len(want) == len(got):
            difference = Difference()
            for pair in zip(want, got, strict=True):
                difference = difference.worst(self.compare(*pair))
            return difference
        if _form(want) != _form(got):
            return Difference(1, 1, f"is {_form(got)}, not {_form(want)}", structural=True, cosine=0)
        return Difference() if want is None else self._arrays(want, got)

    def _arrays(self, want: Any, got: Any) -> Difference:
        is_float = want.dtype.kind == "f"
        if np.array_equal(want, got, equal_nan=is_float):
            return Difference()
        if is_float or (self.coarse and want.dtype.kind in "iu" and want.itemsize == 1):
            errors, wrong = self._float_errors(want, got)
        else:
            wrong = np.asarray(want != got)
            errors = wrong.astype(np.float32)
        complaint = None
        if count := np.count_nonzero(wrong):
            at = np.unravel_index(np.argmax(np.where(wrong, errors, -1)), want.shape)
            place = f"{list(map(int, at))} " if at else "it "
            complaint = f"differs in {count} of {want.size} elements: {place}is {got[at]!s}, not {want[at]!s}"
        return Difference(float(errors.max()), float(errors.mean()), complaint, cosine=_cosine(want, got))

    def _float_errors(self, want: Array, got: Array) -> tuple[Array, Array]:
        rtol = _RTOL[max(want.itemsize, 2)] if self.rtol is None else self.rtol
        wide = np.promote_types(want.dtype, np.float32)
        want, got = want.astype(wide, copy=False), got.astype(wide, copy=False)
        with np.errstate(all="ignore"):
            size, gap = np.abs(want), np.abs(got - want)
            scale = max(_typical(size), self.least_scale)
            same = (want == got) | (np.isnan(want) & np.isnan(got))
            close = np.isfinite(gap) & (gap <= (rtol * scale if self.atol is None else self.atol) + rtol * size)
            return np.where(same, 0, np.fmin(gap / (size + scale), 1)), ~(same | close)


def _typical(magnitudes: Array) -> float:
    """The standard deviation, if the values are normal. It goes by a quartile, which a mask's -1e38 cannot move."""
    sample = magnitudes.ravel()[:: math.ceil(magnitudes.size / _SAMPLE) | 1]
    sample = np.sort(sample[np.isfinite(sample) & (sample > 0)])
    return 3 * float(sample[sample.size // 4]) if sample.size else 0


def _cosine(want: Array, got: Array) -> float:
    """Of the elements that are finite in both. For text, the share that is equal."""
    if want.dtype.kind not in "biuf":
        return float(np.mean(want == got))
    finite = np.isfinite(want) & np.isfinite(got)
    first, second = want[finite].astype(np.float64), got[finite].astype(np.float64)
    with np.errstate(all="ignore"):
        cosine = first @ second / (np.linalg.norm(first) * np.linalg.norm(second))
    return float(np.clip(np.nan_to_num(cosine), -1, 1))


def _form(output: Any) -> str:
    if isinstance(output, list):
        return f"a sequence of {len(output)}"
    if isinstance(output, dict):
        return f"a map with the keys {sorted(output)}"
    return "absent" if output is None else f"{output.dtype}{list(output.shape)}"
