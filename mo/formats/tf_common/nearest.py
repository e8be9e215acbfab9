"""TensorFlow's resizing by nearest neighbours, pixel for pixel.

Where a position falls exactly between two pixels, the rounding of float32 picks one. TensorFlow multiplies by in / out
and runtimes divide by out / in, so for about one pair of sizes in thirty, such as 14 to 2, they pick different ones.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from mo.errors import ModelError
from mo.ir import Builder, Info, Node, Op, Value, dtypes
from mo.symbolic import Dim, require_at_least, surely_equal, unknown_size

_LARGEST_FACTOR = 32  # up to 40, x * float32(1 / k) is never below a whole x / k
_LONGEST_COMPARED = 1 << 16


class NearestPixels(Op):
    """Takes images with their channels first, and a height and a width. It is lowered when the sizes are final."""

    standard = False

    def infer(self, node: Node) -> Info:
        x, size = node.inputs
        if size.shape != (2,):
            raise ModelError("it needs a height and a width")
        sizes = size.dims or [unknown_size(), unknown_size()]
        for each in sizes:
            require_at_least(each, 1, "a size")
        return Info(x.dtype, [*x.shape[:2], *sizes])

    def lower(self, node: Node, build: Builder) -> Value:
        (x, size), coordinates = node.inputs, node["coordinates"]
        if all(_resize_agrees(coordinates, *pair) for pair in zip(x.shape[2:], node.output.shape[2:], strict=True)):
            sizes = build.Concat(build.Shape(x, end=2), size, axis=0)
            rounding = "floor" if coordinates == "asymmetric" else "round_prefer_ceil"
            return build.Resize(x, None, None, sizes, coordinate_transformation_mode=coordinates, nearest_mode=rounding)
        for axis in (2, 3):
            sources = _sources(build, coordinates, build.Gather(build.Shape(x), axis), build.Gather(size, axis - 2))
            x = build.Gather(x, sources, axis=axis)
        return x


def _sources(build: Builder, coordinates: str, old: Value, new: Value) -> Value:
    length, count = (build.Cast(each, to=dtypes.FLOAT) for each in (old, new))
    places = build.Range(0.5 if coordinates == "half_pixel" else 0.0, count, 1.0)
    if coordinates == "align_corners":
        places = build.Add(build.Mul(places, build.Div(build.Sub(length, 1), build.Max(build.Sub(count, 1), 1))), 0.5)
    else:
        places = build.Mul(places, build.Div(length, count))
    return build.Min(build.Cast(places, to=dtypes.INT64), build.Sub(old, 1))


def _resize_agrees(coordinates: str, old: Dim, new: Dim) -> bool:
    """Whether TensorFlow's arithmetic, a runtime's and exact arithmetic all pick the same pixels."""
    if coordinates != "align_corners":
        if any(surely_equal(new, factor * old) for factor in range(1, _LARGEST_FACTOR + 1)):
            return True
        if any(surely_equal(old, factor * new) for factor in (2, 4, 8, 16)):
            return True
    if (
        not isinstance(old, int)
        or not isinstance(new, int)
        or not 0 < min(old, new) <= max(old, new) < _LONGEST_COMPARED
    ):
        return False
    exact, *rounded = _picked(coordinates, old, new)
    return all((picked == exact).all() for picked in rounded)


def _picked(coordinates: str, old: int, new: int) -> list[Any]:
    single, half = np.float32, np.float32(0.5)
    places, whole = np.arange(new, dtype=single), np.arange(new)
    if coordinates == "align_corners":
        last, steps = old - 1, max(new - 1, 1)
        floats = [places * (single(last) / single(steps)) + half, places * single(last) / single(steps) + half]
        return [(2 * whole * last + steps) // (2 * steps), *map(np.floor, floats)]
    shift = coordinates == "half_pixel"
    places += half * shift
    floats = [places * (single(old) / single(new)), places / (single(new) / single(old))]
    return [(2 * whole + shift) * old // (2 * new), *map(np.floor, floats)]
