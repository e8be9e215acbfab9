"""Fourier transforms and random numbers."""

from __future__ import annotations

import struct

from mo.formats.openvino.writing import moves
from mo.formats.openvino.writing.layers import Port, Type
from mo.formats.openvino.writing.net import Net, Operand, require
from mo.formats.openvino.writing.tables import emitter
from mo.ir import Node, checked_axis, dtypes


@emitter("DFT")
def fourier_transform(node: Node, net: Net) -> Port:
    """DFT, IDFT, RDFT or IRDFT"""
    x, length, given = net.port(node.inputs[0]), node.input(1), node.input(2)
    sizes, axes = moves.shape(x), given.ints if given else [-2]
    require(axes and sizes[-1] in (1, 2), "its axis, or whether it is real, is not known")
    operands: list[Operand] = [[checked_axis((axes or [])[0], len(sizes))]]
    if length:
        require(node["onesided"] and node["inverse"], "the CPU plugin does not lengthen every signal")
        operands.append(moves.reshape(net, length, [1]))
    if node["onesided"] and node["inverse"]:
        real = Type(x.dtype, (Type.of(node.output.info).shape or ())[:-1])
        return moves.unsqueeze(net, net.layer("IRDFT", [x, *operands], real), len(sizes) - 1)
    if node["onesided"]:
        require(sizes[-1] == 1, "it takes one side of a complex signal")
        return net.layer("RDFT", [moves.squeeze(net, x, len(sizes) - 1), *operands], node.output)
    if sizes[-1] == 1:
        x = moves.pad_last_axis(net, x, 1)
    return net.layer("IDFT" if node["inverse"] else "DFT", [x, *operands], node.output)


@emitter("RandomUniform RandomUniformLike")
def random_uniform(node: Node, net: Net) -> Port:
    """RandomUniform"""
    sizes = moves.sizes_of(net, node.inputs[0]) if node.inputs else net.constant(node["shape"], dtypes.INT64)
    ends = [net.constant(node.attrs.get(name, default), dtypes.FLOAT) for name, default in (("low", 0), ("high", 1))]
    # Seeds of 0 leave the choice to OpenVINO, which picks the same for every such layer. So only the first has them.
    seed = node.attrs.get("seed")
    own = next(net.draws) if seed is None else int.from_bytes(struct.pack("<f", seed), "little")
    seeds = {"global_seed": int(seed is not None), "op_seed": own}
    result = Type(dtypes.FLOAT, Type.of(node.output.info).shape)
    drawn = net.layer("RandomUniform", [sizes, *ends], result, shared=False, output_type="f32", **seeds)
    return net.convert(drawn, node.output.dtype)
