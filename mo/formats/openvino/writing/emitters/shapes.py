"""Operators that read or change a shape, and those that reorder, join, split or pad."""

from __future__ import annotations

from typing import Any

from mo.formats.openvino.element_types import ELEMENT_TYPES
from mo.formats.openvino.writing import moves
from mo.formats.openvino.writing.layers import Port, Type
from mo.formats.openvino.writing.net import Net, Operand, Ports, require
from mo.formats.openvino.writing.tables import emitter
from mo.ir import Node, checked_axes, dtypes
from mo.ops.common import same_shape
from mo.ops.concat_split import Split
from mo.ops.movement import permutation
from mo.ops.reshape import Squeeze


@emitter("Identity")
def identity(node: Node, net: Net) -> Port:
    """nothing"""
    return net.port(node.inputs[0])


@emitter("Constant")
def constant(node: Node, net: Net) -> Port:
    """Const"""
    return net.constant(node["value"])


@emitter("Shape")
def shape(node: Node, net: Net) -> Port:
    """ShapeOf, Gather"""
    x = node.inputs[0]
    return moves.sizes_of(net, x, range(x.rank)[node["start"] : node["end"]] if node.attrs else None)


@emitter("Size")
def size(node: Node, net: Net) -> Port:
    """ShapeOf, ReduceProd"""
    return net.layer("ReduceProd", [moves.sizes_of(net, node.inputs[0]), [0]], node.output, keep_dims=False)


@emitter("ConstantOfShape")
def filled(node: Node, net: Net) -> Port:
    """Broadcast"""
    return net.layer("Broadcast", [net.constant(node["value"], shape=()), node.inputs[0]], node.output, mode="numpy")


@emitter("Range")
def range_(node: Node, net: Net) -> Port:
    """Range"""
    operands = [moves.scalar(net, value) for value in node.inputs]
    return net.layer("Range", operands, node.output, output_type=ELEMENT_TYPES[node.output.dtype].name)


@emitter("Reshape")
def reshape(node: Node, net: Net) -> Port:
    """Reshape or ShuffleChannels"""
    if shuffled := _channel_shuffle(node, net):
        return shuffled
    return net.layer("Reshape", node.inputs, node.output, special_zero=not node["allowzero"])


def _channel_shuffle(merge: Node, net: Net) -> Port | None:
    """Channels that are split into groups, transposed and merged again."""
    swap = merge.inputs[0].made_by("Transpose")
    split = swap and swap.inputs[0].made_by("Reshape")
    if not swap or not split or None in (split.inputs[0].info.shape, split.output.info.shape, merge.output.info.shape):
        return None
    x, parts = split.inputs[0], split.output.shape
    if x.rank < 3 or len(parts) < 4 or permutation(swap) != (0, 2, 1, *range(3, len(parts))):
        return None
    if isinstance(parts[1], int) and same_shape([parts[0], parts[1] * parts[2]], x.shape[:2]):
        return net.unary("ShuffleChannels", x, axis=1, group=parts[1]) if merge.output.shape == x.shape else None
    return None


@emitter("Flatten")
def flatten(node: Node, net: Net) -> Port:
    """Reshape"""
    x, (rows, columns) = node.inputs[0], Type.of(node.output.info).shape or ()
    if node["axis"] == 1:
        rows = 0
    elif 0 in (rows, columns) or rows == columns == -1:
        axes = range(x.rank)
        halves = (moves.sizes_of(net, x, part) for part in (axes[: node["axis"]], axes[node["axis"] :]))
        products = (net.layer("ReduceProd", [half, [0]], Type(dtypes.INT64, (1,)), keep_dims=True) for half in halves)
        return net.layer("Reshape", [x, moves.vector(net, *products)], node.output, special_zero=False)
    return net.layer("Reshape", [x, [rows, columns or -1]], node.output, special_zero=True)


@emitter("Squeeze")
def squeeze(node: Node, net: Net) -> Port:
    """Squeeze"""
    x, axes = node.inputs[0], node.input(1)
    if axes and axes.info.shape != (0,):
        return net.layer("Squeeze", [x, axes], node.output)
    known = Squeeze().squeezed_axes(node)
    return net.layer("Squeeze", [x, known], node.output) if known else net.port(x)


@emitter("Unsqueeze")
def unsqueeze(node: Node, net: Net) -> Port:
    """Unsqueeze"""
    x, axes = node.inputs
    return net.port(x) if axes.info.shape == (0,) else net.layer("Unsqueeze", [x, axes], node.output)


@emitter("Transpose")
def transpose(node: Node, net: Net) -> Port:
    """Transpose"""
    return moves.transpose(net, node.inputs[0], permutation(node))


@emitter("Expand")
def expand(node: Node, net: Net) -> Port:
    """Broadcast"""
    return net.layer("Broadcast", node.inputs, node.output, mode="bidirectional")


@emitter("Tile")
def tile(node: Node, net: Net) -> Port:
    """Tile"""
    return net.layer("Tile", node.inputs, node.output)


@emitter("Concat")
def concat(node: Node, net: Net) -> Port:
    """Concat"""
    # onnxruntime ignores the other sizes of an empty operand, and OpenVINO does not.
    filled = [value for value in node.inputs if 0 not in (value.info.shape or ())]
    return net.layer("Concat", filled or node.inputs, node.output, axis=node["axis"])


@emitter("Split")
def split(node: Node, net: Net) -> Ports:
    """Split or VariadicSplit, or a Gather for each integer of a vector"""
    x, given, axis = node.inputs[0], node.input(1), node["axis"]
    if x.dtype in dtypes.INDICES and all(part.info.shape == (1,) for part in node.outputs):
        # OpenVINO fails where it folds a shape that is made of a Split's parts.
        return [moves.take(net, x, [at]) for at in range(len(node.outputs))]
    lengths: Any = given
    if given is None or given.info.shape == (0,):
        if "num_outputs" not in node.attrs or len(set(lengths := Split().lengths(node))) == 1:
            return net.layers("Split", [x, axis], node.outputs, num_splits=len(node.outputs))
        require(all(isinstance(length, int) for length in lengths), "its last part may be shorter")
    return net.layers("VariadicSplit", [x, axis, lengths], node.outputs)


@emitter("Pad")
def pad(node: Node, net: Net) -> Port:
    """Pad"""
    x, pads, fill, axes = node.inputs[0], node.inputs[1], node.input(2), node.input(3)
    require(node["mode"] != "wrap", "Pad has no such mode")
    if axes is None and pads.const is None:
        half = Type(dtypes.INT64, (-1 if x.info.shape is None else x.rank,))
        operands: list[Operand] = [*net.layers("Split", [pads, 0], [half, half], num_splits=2)]
    else:
        require(pads.ints is not None and (axes is None or axes.ints is not None), "its axes or pads are computed")
        numbers = pads.ints or []
        count = len(numbers) // 2
        rank = x.rank if axes else count
        listed = checked_axes(axes.ints or [], rank) if axes else list(range(count))
        sides = (dict(zip(listed, side, strict=True)) for side in (numbers[:count], numbers[count:]))
        operands = [[side.get(axis, 0) for axis in range(rank)] for side in sides]
    if node["mode"] == "constant":
        given = fill is not None and fill.info.shape != (0,)
        operands.append(net.convert(moves.scalar(net, fill), x.dtype) if fill and given else net.constant(0, x.dtype))
    return net.layer("Pad", [x, *operands], node.output, pad_mode=node["mode"])


@emitter("DepthToSpace SpaceToDepth")
def blocks(node: Node, net: Net) -> Port:
    """DepthToSpace or SpaceToDepth"""
    mode = "blocks_first" if node["mode"] == "DCR" else "depth_first"
    return net.layer(node.kind, node.inputs, node.output, block_size=node["blocksize"], mode=mode)


@emitter("ReverseSequence")
def reverse_sequence(node: Node, net: Net) -> Port:
    """ReverseSequence"""
    batch, time = node.attrs.get("batch_axis", 1), node.attrs.get("time_axis", 0)
    return net.unary("ReverseSequence", *node.inputs, batch_axis=batch, seq_axis=time)
