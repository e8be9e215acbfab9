"""Quantized values, in the forms from which OpenVINO makes integer layers and keeps weights compressed."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from onnx import TensorProto

from mo.formats.openvino.writing import moves
from mo.formats.openvino.writing.emitters.products import product
from mo.formats.openvino.writing.layers import Port, Type
from mo.formats.openvino.writing.net import Net, Operand, UnwritableError, require
from mo.formats.openvino.writing.tables import emitter
from mo.ir import Array, Node, Tensor, Value, checked_axis, dtypes
from mo.ir.tensor import from_bytes

_LEVELS = {dtypes.UINT8: (0, 255), dtypes.INT8: (-128, 127), dtypes.UINT16: (0, 65535), dtypes.INT16: (-32768, 32767)}
_PACKED = {2: TensorProto.UINT2, 4: TensorProto.UINT4, 8: TensorProto.UINT8}


def _aligned(net: Net, node: Node, operand: Value) -> Port:
    """A scale or zero point as it broadcasts against the data."""
    if operand.info.shape in ((), (1,)):
        return moves.scalar(net, operand)
    rank = node.inputs[0].rank
    sizes = [1] * rank
    sizes[checked_axis(node["axis"], rank)] = -1
    return moves.reshape(net, operand, sizes)


def _zero_point(node: Node) -> Value | None:
    zero = node.input(2)
    return None if zero is None or zero.scalar == 0 else zero


def _dequantized(net: Net, x: Port, zero: Port | None, scale: Port) -> Port:
    x = net.convert(x, scale.dtype)
    return net.binary("Multiply", net.binary("Subtract", x, net.convert(zero, scale.dtype)) if zero else x, scale)


@emitter("QuantizeLinear")
def quantize(node: Node, net: Net) -> Port:
    """Divide, Round, Add, Clamp, Convert; nothing before a DequantizeLinear that undoes it"""
    x, dtype = node.inputs[0], node.output.dtype
    require(dtype in _LEVELS and not node["block_size"], "it quantizes by blocks, or to no integer of 8 or 16 bits")
    scaled = net.binary(
        "Divide",
        *(net.convert(port, dtypes.FLOAT) for port in (x, _aligned(net, node, node.inputs[1]))),
        m_pythondiv=True,
    )
    steps = net.unary("Round", scaled, mode="half_to_even")
    if zero := _zero_point(node):
        steps = net.binary("Add", steps, net.convert(_aligned(net, node, zero), dtypes.FLOAT))
    return net.convert(net.unary("Clamp", steps, min=_LEVELS[dtype][0], max=_LEVELS[dtype][1]), dtype)


@emitter("DequantizeLinear")
def dequantize(node: Node, net: Net) -> Port:
    """FakeQuantize after a QuantizeLinear; else Convert, Subtract, Multiply, and a Reshape for blocks"""
    (x, scale), zero = node.inputs[:2], _zero_point(node)
    if node["block_size"]:
        y = _by_blocks(node, net)
    else:
        shift = _aligned(net, node, zero) if zero else None
        y = _fake_quantize(node, net) or _dequantized(net, net.port(x), shift, _aligned(net, node, scale))
    return net.convert(y, node.output.dtype)


def _fake_quantize(node: Node, net: Net) -> Port | None:
    quantizer = node.inputs[0].made_by("QuantizeLinear")
    if quantizer is None or quantizer["block_size"] or quantizer.output.dtype not in _LEVELS:
        return None
    x, (lowest, highest) = quantizer.inputs[0], _LEVELS[quantizer.output.dtype]
    ranges = []
    for end in (quantizer, node):
        scale = moves.elements(_aligned(net, end, end.inputs[1]))
        zero = moves.elements(_aligned(net, end, given)) if (given := end.input(2)) else np.zeros(())
        if scale is None or zero is None or x.dtype not in dtypes.FLOATS or not (scale > 0).all():
            return None
        ranges += [net.constant((level - zero.astype(np.float64)) * scale, x.dtype) for level in (lowest, highest)]
    return net.unary("FakeQuantize", x, *ranges, levels=highest - lowest + 1, auto_broadcast="numpy")


def _by_blocks(node: Node, net: Net) -> Port:
    x, block = net.port(node.inputs[0]), node["block_size"]
    sizes = moves.shape(x)
    axis = checked_axis(node["axis"], len(sizes))
    require(-1 not in sizes, "its sizes are open")
    present = -(-sizes[axis] // block)
    count = present + (sizes[axis] % block == 0 and _is_summed_across(node.output, axis))

    def filled(operand: Operand, have: int, want: int) -> Port:
        return moves.take(net, operand, [*range(have), *[0] * (want - have)], axis)

    # What is added to fill the blocks is sliced off again, which also keeps OpenVINO from fusing them wrongly.
    x = filled(x, sizes[axis], count * block)
    blocks = moves.reshape(net, x, [*sizes[:axis], count, block, *sizes[axis + 1 :]])
    zero, scale = _zero_point(node), moves.unsqueeze(net, filled(node.inputs[1], present, count), axis + 1)
    shift = moves.unsqueeze(net, filled(zero, present, count), axis + 1) if zero else None
    y = moves.reshape(net, _dequantized(net, blocks, shift, scale), moves.shape(x))
    return y if y.shape == sizes else net.layer("Slice", [y, [0], [sizes[axis]], [1], [axis]], Type(y.dtype, sizes))


def _is_summed_across(weights: Value, axis: int) -> bool:
    """OpenVINO takes the blocks of a product's weights to lie along the axis that is summed over."""
    products = (reader for reader, at in weights.uses if reader.kind in ("MatMul", "Gemm") and at == 1)
    return any(axis != weights.rank - 2 + reader.attrs.get("transB", 0) for reader in products)


class _Packed(Tensor):
    """Bytes, as the smaller integers that they hold."""

    streams = False

    def __init__(self, stored: Tensor, dtype: int, *leading: int) -> None:
        super().__init__(dtype, (*leading, stored.size * 8 // dtypes.bits(dtype) // math.prod(leading)))
        self._stored = stored

    def array(self) -> Array:
        return from_bytes(self._stored.array().tobytes(), self.dtype, self.shape)

    def chunks(self) -> Iterator[bytes | memoryview]:
        return self._stored.chunks()


@emitter("com.microsoft.MatMulNBits")
def packed_product(node: Node, net: Net) -> Port:
    """Convert, Subtract, Multiply, Reshape, MatMul"""
    x, weights, given, columns = net.port(node.inputs[0]), node.inputs[1].const, node.input(3), node["N"]
    bits, blocks = node.attrs.get("bits", 4), -(-node["K"] // node["block_size"])
    if weights is None or bits not in _PACKED or node.input(4) or (given and not given.const):
        raise UnwritableError("its weights are computed, reordered or of an unusual width")
    if given and given.const and given.dtype == dtypes.UINT8:
        zero = moves.take(net, net.constant(_Packed(given.const, _PACKED[bits], columns)), range(blocks), axis=1)
    else:
        zero = net.port(given) if given else net.constant(1 << bits - 1, dtypes.UINT8)
    zero, scale = (
        moves.reshape(net, port, [columns, blocks, 1]) if port.shape else port
        for port in (zero, net.port(node.inputs[2]))
    )
    real = _dequantized(net, net.constant(_Packed(weights, _PACKED[bits], columns, blocks)), zero, scale)
    if missing := -node["K"] % node["block_size"]:
        x = moves.pad_last_axis(net, x, missing)
    y = product(net, x, moves.reshape(net, real, [columns, -1]), node.output, False, True)
    return net.binary("Add", y, bias) if (bias := node.input(5)) else y
