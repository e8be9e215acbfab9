"""How far one run's outputs are from another's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mo.execution.arrays import Arrays
from mo.execution.trials import tensors_in
from mo.ir import Array
from mo.precision.loss import OutputLoss

_FEWEST_CENTRED = 8  # elements in a row; a shorter one may differ from its mean by next to nothing


def output_losses(wanted: Sequence[Arrays], found: Sequence[Arrays]) -> list[OutputLoss]:
    """Each output's relative error, over runs on the same inputs."""
    losses = []
    for name in wanted[0]:
        runs = [_output_squares(want[name], got[name]) for want, got in zip(wanted, found, strict=True)]
        losses.append(OutputLoss(name, _relative(np.sum(runs, 0)), max(map(_relative, runs))))
    return losses


def _relative(squares: Array) -> float:
    """The larger of the plain and the centred error."""
    (error, size), (centred_error, centred_size) = squares.tolist()
    plain = error / size if size else math.inf if error else 0
    return math.sqrt(max(plain, centred_error / centred_size if centred_size else 0))


def _output_squares(want: Any, got: Any) -> Array:
    wants, gots = list(tensors_in(want)), list(tensors_in(got))
    if [array.shape for array in wants] != [array.shape for array in gots]:
        return np.array([[math.inf, 0], [0, 0]])
    return sum(map(_squares, wants, gots), np.zeros((2, 2)))


def _squares(want: Array, got: Array) -> Array:
    """The sums of squares of the error and of the values: as they are, and with each row's mean taken off.

    Logits may share a large offset that means nothing, and that would hide any error.
    """
    if want.dtype.kind != "f":  # labels and indices are right or wrong, so their error is the root of a share
        return np.array([[np.count_nonzero(want != got), want.size], [0, 0]], np.float64)
    finite = np.isfinite(want)
    if not np.isfinite(got[finite]).all():
        return np.array([[math.inf, 0], [0, 0]])
    want, got = (np.where(finite, array, 0).astype(np.float64) for array in (want, got))
    plain = [got - want, want]
    has_rows = want.ndim > 0 and want.shape[-1] >= _FEWEST_CENTRED
    centred = [array - array.mean(-1, keepdims=True) for array in plain] if has_rows else [0, 0]
    return np.array([[np.vdot(array, array) for array in pair] for pair in (plain, centred)], np.float64)
