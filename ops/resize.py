"""Resize, which the older Upsample also reads as."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import onnx

from mo import symbolic
from mo.errors import ModelError
from mo.ir import (
    ABSENT,
    ArrayTensor,
    Axes,
    Builder,
    Form,
    Info,
    Infos,
    Lane,
    Lanes,
    Node,
    Tensor,
    Value,
    Values,
    checked_axes,
    dtypes,
)
from mo.ops.common import sizes, unknown_shape, vector_length
from mo.ops.fallback import EvaluatedByReference
from mo.symbolic import Dim

ROI, SCALES, SIZES = 1, 2, 3
_COORDINATES = "coordinate_transformation_mode"
_BY_DIRECTION = "floor_up_ceil_down"  # how opset 10 picks the nearest element; later ones have no such mode
_MOST_NUMERATOR, _MOST_DENOMINATOR = 32, 1024  # of a ratio that float32 multiplies by exactly enough


def scaled(size: Dim, scale: float) -> Dim:
    """floor(size * scale), if the standard's exact product and onnxruntime's float32 one agree on it."""
    from fractions import Fraction  # it brings `decimal`, which is slow to load

    if not 0 < scale < math.inf:
        raise ModelError(f"a scale must be positive and finite, but is {scale}")
    if isinstance(size, int):
        exact = math.floor(size * Fraction(scale))
        return exact if exact == float(np.floor(np.float32(size) * np.float32(scale))) else symbolic.unknown_size()
    # A scale that was rounded up from a simple ratio errs too little to reach the next whole number.
    ratio = Fraction(scale).limit_denominator(_MOST_DENOMINATOR)
    is_simple = ratio.denominator == 1 or ratio.numerator <= _MOST_NUMERATOR
    if is_simple and ratio <= scale and np.float32(float(ratio)) == scale:
        return size * ratio.numerator // ratio.denominator
    return symbolic.unknown_size()


def _given(node: Node, position: int) -> Value | None:
    """Before opset 13 an operand could not be left out, so an empty one means the same."""
    value = node.input(position)
    return None if value is None or value.info.shape == (0,) else value


def _only_enlarges(scales: Value) -> bool:
    return (array := scales.array) is not None and bool((array >= 1).all())


class Resize(EvaluatedByReference):
    aliases = ("Upsample",)
    defaults = {
        "antialias": 0,
        _COORDINATES: "half_pixel",
        "cubic_coeff_a": -0.75,
        "exclude_outside": 0,
        "extrapolation_value": 0.0,
        "keep_aspect_ratio_policy": "stretch",
        "mode": "nearest",
        "nearest_mode": "round_prefer_floor",
    }
    # Enough for a position embedding, where the reference is recent enough to resize whole axes at once.
    most_elements = 1 << 22 if onnx.defs.onnx_opset_version() >= 29 else 1 << 12

    def infer(self, node: Node) -> Infos:
        x, operand = node.inputs[0], _given(node, SIZES) or _given(node, SCALES)
        if operand is None:
            raise ModelError("it needs scales or sizes")
        known = x.info.shape is not None or node.attrs.get("axes")
        shape = list(x.shape) if known else unknown_shape(vector_length(operand))
        axes = self._resized_axes(node, len(shape))
        if operand.info.shape and isinstance(count := operand.shape[0], int) and count != len(axes):
            raise ModelError(f"it needs {len(axes)} scales or sizes, but is given {count}")
        before = [shape[axis] for axis in axes]
        after = self._by_sizes(node, before) if _given(node, SIZES) else self._by_scales(node, before)
        for axis, size in zip(axes, after or unknown_shape(len(axes)), strict=True):
            shape[axis] = size
        return Info(x.dtype, shape)

    def _resized_axes(self, node: Node, rank: int) -> list[int]:
        return checked_axes(node.attrs.get("axes") or list(range(rank)), rank)

    def _by_scales(self, node: Node, before: list[Dim]) -> list[Dim] | None:
        scales = node.inputs[SCALES].array
        if scales is None or scales.shape != (len(before),):
            return None
        after = [scaled(size, scale) for size, scale in zip(before, scales.tolist(), strict=True)]
        if node[_COORDINATES] != "tf_crop_and_resize":
            return after
        # The standard also multiplies by the region's extent, and onnxruntime does not.
        roi = node.inputs[ROI].array
        if roi is None or roi.size != 2 * len(before):
            return None
        extents = np.diff(roi.reshape(2, -1), axis=0)[0]
        return [size if extent == 1 else symbolic.unknown_size() for size, extent in zip(after, extents, strict=True)]

    def _by_sizes(self, node: Node, before: list[Dim]) -> list[Dim] | None:
        operand, policy = node.inputs[SIZES], node["keep_aspect_ratio_policy"]
        if operand.info.shape != (len(before),):
            return None
        wanted = sizes(operand, "a size")
        if policy == "stretch":
            return wanted
        if not all(isinstance(size, int) and size for size in (*before, *wanted)):
            return None
        old, new, pick = np.array(before), np.array(wanted), np.min if policy == "not_larger" else np.max
        single, double = (
            np.floor(old.astype(real) * pick(new.astype(real) / old.astype(real)) + 0.5).tolist()
            for real in (np.float32, np.float64)
        )
        return list(map(int, double)) if single == double else None

    def axes(self, node: Node) -> Axes | None:
        if node["mode"] != "nearest":  # onnxruntime interpolates along certain axes only
            return None
        if node.attrs.get("axes"):
            return Axes(names="axes")
        vectors = tuple(position for position in (SCALES, SIZES) if _given(node, position))
        return Axes(vectors=vectors, pads=(ROI,) if _given(node, ROI) else ())

    def axis_map(self, node: Node) -> Lanes:
        rank, scales = node.output.rank, _given(node, SCALES)
        resized = self._resized_axes(node, rank)
        yield from (Lane({0: axis}, [axis]) for axis in range(rank) if axis not in resized)
        if node[_COORDINATES] == "tf_crop_and_resize" or node["keep_aspect_ratio_policy"] != "stretch":
            return
        if _given(node, SIZES):
            yield from (Lane({0: axis}, [axis], SIZES) for axis in resized if "axes" not in node.attrs)
        elif scales and (factors := scales.array) is not None:
            yield from (Lane({0: axis}, [axis]) for axis, factor in zip(resized, factors, strict=False) if factor == 1)

    def decode(self, form: Form, opset: int, constant: Callable[[Tensor], Value]) -> None:
        if opset >= 11:
            return
        if "scales" in form.attrs:
            form.inputs.append(constant(ArrayTensor(form.attrs.pop("scales"), dtypes.FLOAT)))
        form.inputs.insert(ROI, ABSENT)
        form.attrs[_COORDINATES] = "asymmetric"
        if form.attrs.get("mode", "nearest") == "nearest":
            enlarges = form.op_type == "Upsample" or _only_enlarges(form.inputs[-1])
            form.attrs["nearest_mode"] = "floor" if enlarges else _BY_DIRECTION

    def encode(self, node: Node, opset: int) -> Form | None:
        if opset < 11:
            return self._before_opset_11(node, opset)
        if node["nearest_mode"] == _BY_DIRECTION or (opset < 19 and node[_COORDINATES] == "half_pixel_symmetric"):
            return None
        return super().encode(node, opset) if opset >= 13 or (node.input(ROI) and node.input(SCALES)) else None

    def _before_opset_11(self, node: Node, opset: int) -> Form | None:
        x, scales, mode = node.inputs[0], _given(node, SCALES), {"mode": node["mode"]}
        if scales is None or node[_COORDINATES] != "asymmetric" or node["antialias"] or "axes" in node.attrs:
            return None
        floors_alike = node["nearest_mode"] == "floor" and (opset < 10 or _only_enlarges(scales))
        if node["mode"] != "linear" and not floors_alike and node["nearest_mode"] != _BY_DIRECTION:
            return None
        if opset >= 9:
            return Form("Resize" if opset == 10 else "Upsample", [x, scales], mode)
        array = scales.array
        return None if array is None else Form("Upsample", [x], {**mode, "scales": tuple(array.tolist())})

    def lower(self, node: Node, build: Builder) -> Values:
        x, roi, scales, target = (*node.inputs, ABSENT, ABSENT)[:4]
        if node["nearest_mode"] == _BY_DIRECTION:
            return self._by_direction(node, build)
        if build.opset < 18 and node.attrs.get("axes") and node["keep_aspect_ratio_policy"] == "stretch":
            return self._over_every_axis(node, build)
        if 11 <= build.opset < 13 and ABSENT in (roi, scales):
            empty = build.constant([], dtypes.FLOAT)
            return build.like(node, [x, node.input(ROI) or empty, node.input(SCALES) or empty, target]).output
        return None

    def _by_direction(self, node: Node, build: Builder) -> Value:
        """Shrinks, then enlarges."""

        def resized(x: Value, scales: Value, rounding: str = "floor") -> Value:
            return build.like(node, [x, None, scales], nearest_mode=rounding).output

        scales = node.inputs[SCALES]
        smaller = resized(node.inputs[0], build.Min(scales, [1.0]), "ceil")
        if (known := scales.array) is not None and known.max() <= 1:
            return smaller
        if known is not None and known.max() >= 2:
            return resized(smaller, build.Max(scales, [1.0]))
        # onnxruntime skips a Resize that keeps the shape. Doubling the shrunk axes for a while prevents that.
        doubled = build.Where(build.Less(scales, 1.0), 2.0, 1.0)
        return resized(resized(smaller, build.Max(scales, doubled)), build.Reciprocal(doubled))

    def _over_every_axis(self, node: Node, build: Builder) -> Value:
        x = node.inputs[0]
        axes = self._resized_axes(node, x.rank)
        roi, scales, target = (_given(node, position) for position in (ROI, SCALES, SIZES))
        if roi:
            whole = build.constant([0] * x.rank + [1] * x.rank, roi.dtype)
            roi = build.ScatterElements(whole, axes + [axis + x.rank for axis in axes], roi)
        scales = scales and build.ScatterElements([1.0] * x.rank, axes, scales)
        target = target and build.ScatterElements(build.Shape(x), axes, target)
        return build.like(node, [x, roi, scales, target], axes=None).output
