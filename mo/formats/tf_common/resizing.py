"""The kinds of resizing in which ONNX's Resize gives TensorFlow's result only for some sizes.

Where a position falls exactly between two pixels, the rounding of float32 picks the nearest. TensorFlow multiplies by
in / out and runtimes divide by out / in, so for about one pair of sizes in thirty, such as 14 to 2, they disagree.
For bicubic weights, TensorFlow rounds each position to a 1024th of a pixel.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from mo.errors import ModelError
from mo.ir import Builder, Info, Node, Op, Value, dtypes
from mo.symbolic import Dim, require_at_least, surely_equal, unknown_size

_LARGEST_FACTOR = 32  # up to 40, x * float32(1 / k) is never below a whole x / k
_LONGEST_COMPARED = 1 << 16
_TABLE_STEPS = 1024
_TAPS = [-1, 0, 1, 2]


class _Resizing(Op, register=False):
    """Takes images with their channels first, and a height and a width. It is lowered when the sizes are final."""

    standard = False

    def as_resize(self, coordinates: str, old: Dim, new: Dim) -> dict[str, Any] | None:
        """The attributes of a Resize that does the same to an axis of these sizes."""
        raise NotImplementedError

    def along(self, build: Builder, x: Value, axis: int, coordinates: str, places: Value) -> Value:
        """Samples the axis at `places`, which count from the first pixel's edge if the coordinates are half_pixel."""
        raise NotImplementedError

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
        down, across = (self.as_resize(coordinates, x.shape[axis], node.output.shape[axis]) for axis in (2, 3))
        if down and across:
            sizes = build.Concat(build.Shape(x, end=2), size, axis=0)
            return build.Resize(x, None, None, sizes, coordinate_transformation_mode=coordinates, **down)
        for axis in (2, 3):
            old, new = (
                build.Cast(each, to=dtypes.FLOAT) for each in (_size(build, x, axis), build.Gather(size, axis - 2))
            )
            places = build.Range(0.5 if coordinates == "half_pixel" else 0.0, new, 1.0)
            if coordinates == "align_corners":
                old, new = build.Sub(old, 1), build.Max(build.Sub(new, 1), 1)
            x = self.along(build, x, axis, coordinates, build.Mul(places, build.Div(old, new)))
        return x


def _size(build: Builder, x: Value, axis: int) -> Value:
    return build.Gather(build.Shape(x), axis)


class NearestPixels(_Resizing):
    def as_resize(self, coordinates: str, old: Dim, new: Dim) -> dict[str, Any] | None:
        rounding = "floor" if coordinates == "asymmetric" else "round_prefer_ceil"
        return {"nearest_mode": rounding} if _picks_alike(coordinates, old, new) else None

    def along(self, build: Builder, x: Value, axis: int, coordinates: str, places: Value) -> Value:
        whole = build.Cast(build.Add(places, 0.5) if coordinates == "align_corners" else places, to=dtypes.INT64)
        return build.Gather(x, build.Min(whole, build.Sub(_size(build, x, axis), 1)), axis=axis)


class CubicPixels(_Resizing):
    """Between pixel centres the kernel is Keys's, and what lies outside the image does not count."""

    def as_resize(self, coordinates: str, old: Dim, new: Dim) -> dict[str, Any] | None:
        if coordinates == "align_corners":
            old, new = old - 1, new - 1
        if not any(surely_equal(new, old * 2**power) for power in range(8)):
            return None
        return {"mode": "cubic"} | (
            {"cubic_coeff_a": -0.5, "exclude_outside": 1} if coordinates == "half_pixel" else {}
        )

    def along(self, build: Builder, x: Value, axis: int, coordinates: str, places: Value) -> Value:
        centred = coordinates == "half_pixel"
        places, slope = (build.Sub(places, 0.5), -0.5) if centred else (places, -0.75)
        whole = build.Floor(places := build.Unsqueeze(places, [1]))
        fraction = build.Div(build.Round(build.Mul(build.Sub(places, whole), _TABLE_STEPS)), _TABLE_STEPS)
        far = build.Abs(build.Sub(fraction, _TAPS))
        # Each weight is a cubic in the distance of its pixel, with other coefficients for the inner two.
        outer, inner = np.array([1, -5, 8, -4]) * slope, np.array([slope + 2, -slope - 3, 0, 1])
        weights, *others = map(build.constant, np.stack([outer, inner, inner, outer], 1).astype(np.float32))
        for coefficients in others:
            weights = build.Add(build.Mul(weights, far), coefficients)
        wanted = build.Add(build.Cast(whole, to=dtypes.INT64), _TAPS)
        taken = build.Clip(wanted, 0, build.Sub(_size(build, x, axis), 1))
        if centred:
            weights = build.Where(build.Equal(wanted, taken), weights, 0)
            weights = build.Div(weights, build.ReduceSum(weights, [1]))
        weights = build.Unsqueeze(weights, [2]) if axis == 2 else weights
        return build.ReduceSum(build.Mul(build.Gather(x, taken, axis=axis), weights), [axis + 1], keepdims=0)


def _picks_alike(coordinates: str, old: Dim, new: Dim) -> bool:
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
