"""FakeQuantize, and the layers that unpack integer weights, as ONNX's quantization operators."""

import math
from collections.abc import Sequence

import numpy as np
from onnx import TensorProto

from mo.errors import ModelError
from mo.formats.openvino.reading.scope import LAYERS, Scope
from mo.ir import Array, Node, Value, dtypes
from mo.symbolic import Dim

_NEAR_A_LEVEL = 1e-3  # of a step; ranges are stored as float32
# What DequantizeLinear reads, with the opset from which it does.
_CODES: dict[int, int] = {
    **dict.fromkeys((dtypes.INT8, dtypes.UINT8), 13),
    **dict.fromkeys((TensorProto.FLOAT8E4M3FN, TensorProto.FLOAT8E5M2), 19),
    **dict.fromkeys((TensorProto.INT4, TensorProto.UINT4), 21),
}


@LAYERS.of("FakeQuantize")
def fake_quantize(
    build: Scope, x: Value, low: Value, high: Value, out_low: Value, out_high: Value, *, levels: int
) -> Value:
    if levels < 2:
        raise ModelError("it needs at least two levels")
    if pair := _as_pair(build, x, [low, high, out_low, out_high], levels):
        return pair
    level = build.Round(build.Mul(build.Div(build.Sub(x, low), build.Sub(high, low)), levels - 1))
    y = build.Add(build.Mul(build.Div(level, levels - 1), build.Sub(out_high, out_low)), out_low)
    y = build.Where(build.Greater(x, build.Max(low, high)), out_high, y)
    return build.Where(build.LessOrEqual(x, build.Min(low, high)), out_low, y)


def _as_pair(build: Scope, x: Value, ranges: list[Value], levels: int) -> Value | None:
    """A QuantizeLinear and a DequantizeLinear, if the ranges go along one axis at most and zero is on a level."""
    arrays = [array.astype(np.float64) for each in ranges if (array := each.array) is not None]
    if len(arrays) < len(ranges) or levels not in (255, 256) or x.dtype != dtypes.FLOAT:
        return None
    low, high, out_low, out_high = np.broadcast_arrays(*arrays)
    varying = _varying_axes(low.shape, x)
    grids = _grid(low, high, levels), _grid(out_low, out_high, levels)
    if varying is None or len(varying) > 1 or not (grids[0] and grids[1]):
        return None
    if levels == 255:
        x = build.Min(x, ranges[1]) if varying else build.Clip(x, None, float(high.item()))
    # Runtimes' integer kernels want signed weights around 0, and unsigned activations.
    is_signed = x.const is not None and all((zero == levels // 2).all() for _, zero in filter(None, grids))
    if is_signed and levels == 255:
        x = build.Max(x, ranges[0])
    for kind, (scale, zero) in zip(("QuantizeLinear", "DequantizeLinear"), filter(None, grids), strict=True):
        operands = scale.astype(np.float32), np.zeros_like(zero, np.int8) if is_signed else zero.astype(np.uint8)
        shaped = [each.reshape([-1] if varying else []) for each in operands]
        x = build.node(kind, [x, *shaped], {"axis": varying[0] if varying else None}).output
    return x


def _grid(low: Array, high: Array, levels: int) -> tuple[Array, Array] | None:
    """The step between levels, and the level of zero."""
    with np.errstate(all="ignore"):
        step = (high - low) / (levels - 1)
        zero = np.round(-low / step)
        fits = (step > 0) & (np.abs(low / step + zero) <= _NEAR_A_LEVEL) & (zero >= 0) & (zero < levels)
    return (step, zero) if fits.all() else None


def _varying_axes(shape: tuple[int, ...], x: Value) -> list[int] | None:
    """The axes of `x` along which a factor of this shape varies. None if it would broadcast `x`."""
    sizes = {axis: size for axis, size in enumerate(shape, x.rank - len(shape)) if size != 1}
    return list(sizes) if len(shape) <= x.rank and all(x.shape[axis] == size for axis, size in sizes.items()) else None


def dequantized(build: Scope, x: Value, scale: Value) -> Value | None:
    """(Convert(codes) - zero) * scale for constant codes, which folding would make up to eight times larger."""
    shifted = x.made_by("Sub")
    converted = (shifted.inputs[0] if shifted else x).made_by("Cast")
    if not converted or x.const is None or x.dtype not in (dtypes.FLOAT, dtypes.FLOAT16):
        return None
    codes = converted.inputs[0]
    if codes.dtype not in _CODES or codes.rank < 2 or codes.shape != x.shape or (factors := scale.array) is None:
        return None
    if (zeros := shifted.inputs[1].array if shifted else np.zeros(())) is None:
        return None
    factors, zeros = np.broadcast_arrays(factors.astype(np.float32), zeros)
    with np.errstate(all="ignore"):
        points = zeros.astype(np.float32).astype(dtypes.to_numpy(codes.dtype))
    varying = _varying_axes(factors.shape, codes)
    if varying is None or (points.astype(np.float32) != zeros).any() or (zeros.any() and _CODES[codes.dtype] == 19):
        return None
    if len(varying) <= 1:
        attributes = {"axis": varying[0]} if varying else {}
        operands = [each.reshape([-1] if varying else []) for each in (factors, points)]
    elif shared := [axis for axis in range(codes.rank) if axis not in varying]:
        build.prefer_opset(21)
        sizes = list(x.const.shape)
        attributes, sizes[shared[-1]] = {"axis": shared[-1], "block_size": sizes[shared[-1]]}, 1
        operands = [np.broadcast_to(each, sizes) for each in (factors, points)]
    else:
        return None
    build.prefer_opset(_CODES[codes.dtype])
    return build.cast(build.node("DequantizeLinear", [codes, *operands], attributes).output, x.dtype)


def _unpacking(x: Value) -> Node | None:
    """The DequantizeLinear of weights that `dequantized` made `x` from."""
    node = (cast.inputs[0] if (cast := x.made_by("Cast")) and x.dtype == dtypes.FLOAT16 else x).made_by(
        "DequantizeLinear"
    )
    return node if node and node.inputs[0].const else None


def retyped(x: Value, dtype: int) -> Value | None:
    """Weights that are unpacked in float16 and then widened are unpacked in float32, as OpenVINO does."""
    return node.output if dtype == dtypes.FLOAT and (node := _unpacking(x)) else None


def regrouped(build: Scope, x: Value, shape: Sequence[Dim] | None) -> Value | None:
    """Weights in groups along their last axis, when that is joined to the one before."""
    node = _unpacking(x)
    if not node or node.attrs.get("block_size") != x.shape[-1] or node["axis"] != x.rank - 1:
        return None
    if shape != (*x.shape[:-2], x.shape[-2] * x.shape[-1]):
        return None
    operands = [
        each.const.reshaped((*each.const.shape[:-2], math.prod(each.const.shape[-2:])))
        for each in node.inputs
        if each.const
    ]
    return build.cast(build.like(node, operands, axis=x.rank - 2).output, x.dtype)


def joined_groups(build: Scope, weight: Value) -> Value | None:
    """A grouped convolution's weights with their first two axes joined, and a scale for each filter."""
    node = _unpacking(weight)
    if not node or not (codes := node.inputs[0].const) or not (scale := node.inputs[1].const):
        return None
    filters = codes.shape[:2]
    operands = [array for each in node.inputs[1:] if (array := each.array) is not None]
    if "block_size" in node.attrs:
        operands = [each.reshape(*filters, -1) for each in operands]
        if node["axis"] < 2 or any((each != each[..., :1]).any() for each in operands):
            return None
        operands = [each[..., 0].ravel() for each in operands]
    elif scale.shape:
        if node["axis"] > 1:
            return None
        operands = [np.broadcast_to(each if node["axis"] else each[:, None], filters).ravel() for each in operands]
    joined = codes.reshaped((math.prod(filters), *codes.shape[2:]))
    return build.cast(build.DequantizeLinear(joined, *operands, axis=0 if scale.shape else None), weight.dtype)
