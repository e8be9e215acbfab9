"""Quantized tensors, and the rounding that imitates them in training."""

from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from mo.errors import ModelError
from mo.formats.tf_common.scope import Scope
from mo.formats.tf_common.translation import translates
from mo.ir import Array, Value, dtypes
from mo.ir.tensor import elementwise

_SINCE_OPSET_21 = (dtypes.INT16, dtypes.UINT16, TensorProto.INT4, TensorProto.UINT4)


class Quantization(NamedTuple):
    """value = (code - zero) * scale, with one of each or one for each index of the axis."""

    dtype: int
    scales: tuple[float, ...]
    zeros: tuple[int, ...]
    axis: int

    def operands(self) -> tuple[Array, Array]:
        shape = () if len(self.scales) == 1 else (-1,)
        zeros = np.array(self.zeros).astype(dtypes.to_numpy(self.dtype))
        return np.array(self.scales, np.float32).reshape(shape), zeros.reshape(shape)


def _linear(build: Scope, kind: str, x: Value, quantization: Quantization) -> Value:
    if quantization.dtype in _SINCE_OPSET_21:
        build.prefer_opset(21)
    scale, zero = quantization.operands()
    return build.node(kind, [x, scale, zero], {"axis": quantization.axis if scale.ndim else None}).output


@translates("QUANTIZE")
def quantize(build: Scope, x: Value, *, quantization: object) -> Value:
    if not isinstance(quantization, Quantization):
        raise ModelError("its output has no scale")
    if quantization.dtype in dtypes.INDICES:
        scale, zero = quantization.operands()
        return build.Add(build.cast(build.Round(build.Div(x, scale)), quantization.dtype), zero)
    return _linear(build, "QuantizeLinear", x, quantization)


@translates("DEQUANTIZE")
def dequantize(build: Scope, x: Value, *, quantization: object | None) -> Value:
    if not isinstance(quantization, Quantization):
        # Float16 weights are widened here, since folding would not let the file grow so. Runtimes want them plain.
        wide = x.const and elementwise(np.asarray, x.const, dtype=dtypes.FLOAT)
        return build.graph.constant(wide, name=build.operation.name) if wide else build.cast(x, dtypes.FLOAT)
    if x.dtype == dtypes.INT64:  # the bias beside int16 activations
        scale, zero = quantization.operands()
        return build.Mul(build.cast(build.Sub(x, zero), dtypes.FLOAT), scale)
    return _linear(build, "DequantizeLinear", x, quantization)


@translates("FakeQuantWithMinMaxArgs FAKE_QUANT")
def fake_quantize_fixed(
    build: Scope, x: Value, *, min: float = -6.0, max: float = 6.0, num_bits: int = 8, narrow_range: bool = False
) -> Value:
    return fake_quantize(
        build, x, build.constant(min), build.constant(max), num_bits=num_bits, narrow_range=narrow_range
    )


@translates("FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel")
def fake_quantize(
    build: Scope, x: Value, low: Value, high: Value, *, num_bits: int = 8, narrow_range: bool = False
) -> Value:
    """The range first shifts, so that zero is a code. Halves round up, where QuantizeLinear's round to even."""
    if not 2 <= num_bits <= 16:
        raise ModelError(f"it cannot round to {num_bits} bits")
    if low.scalar == 0 and high.scalar == 0:  # a range that training has not set
        return build.fill(build.Shape(x), 0, x.dtype)
    first, last = int(narrow_range), (1 << num_bits) - 1
    scale = build.Div(build.Sub(high, low), last - first)
    zero = build.Floor(build.Add(build.Clip(build.Sub(first, build.Div(low, scale)), first, last), 0.5))
    low, high = (build.Mul(build.Sub(code, zero), scale) for code in (first, last))
    shifted = build.Sub(build.Max(build.Min(x, high), low), low)
    codes = build.Floor(build.Add(build.Mul(shifted, build.Reciprocal(scale)), 0.5))
    return build.Add(build.Mul(codes, scale), low)


@translates("QuantizeAndDequantizeV2 QuantizeAndDequantizeV4")
def round_symmetrically(
    build: Scope,
    x: Value,
    low: Value,
    high: Value,
    num_bits: int = 8,
    *,
    signed_input: bool = True,
    range_given: bool = False,
    narrow_range: bool = False,
    round_mode: str = "HALF_TO_EVEN",
    axis: int = -1,
) -> Value:
    """The scale is the finest at which both ends of the range have a code. An axis of -1 means one range for all."""
    if not 2 <= num_bits <= 16:
        raise ModelError(f"it cannot round to {num_bits} bits")
    if range_given:
        low, high = (build.trailing(end, 0 if axis == -1 else x.rank - 1 - axis) for end in (low, high))
    else:
        others = [at for at in range(x.rank) if at != axis]
        low, high = (build.ReduceMin(x, others), build.ReduceMax(x, others)) if others else (x, x)
    half, largest = 1 << num_bits - 1, float(np.finfo(np.float32).max)
    first, last = (narrow_range - half, half - 1) if signed_input else (0, 2 * half - 1)
    from_low, from_high = (
        build.Where(build.Greater(build.Mul(end, code), 0), build.Div(code, end), largest)
        for end, code in ((low, first), (high, last))
    )
    by_low = build.Less(from_low, from_high)
    step = build.Where(by_low, build.Div(low, first or 1), build.Div(high, last))
    if range_given:
        x = build.Max(build.Min(x, build.Mul(step, last)), build.Where(by_low, low, build.Mul(step, first)))
    codes = build.Mul(x, build.Min(from_low, from_high))
    return build.Mul(build.Round(codes) if round_mode == "HALF_TO_EVEN" else build.Floor(build.Add(codes, 0.5)), step)
