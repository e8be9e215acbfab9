"""Recurrent layers. OpenVINO puts the batch first, leaves no operand out, and orders an LSTM's gates otherwise."""

from __future__ import annotations

from typing import Any

import numpy as np

from mo.formats.openvino.writing import moves
from mo.formats.openvino.writing.layers import Port, Type
from mo.formats.openvino.writing.net import Net, Ports, require
from mo.formats.openvino.writing.tables import emitter
from mo.ir import Node, Value, dtypes
from mo.symbolic import surely_equal

_GATES = {"RNN": [0], "GRU": [0, 1, 2], "LSTM": [2, 0, 3, 1]}  # ONNX's gates, in OpenVINO's order
_ACTIVATIONS = {"RNN": ("tanh",), "GRU": ("sigmoid", "tanh"), "LSTM": ("sigmoid", "tanh", "tanh")}
_SWAP = [1, 0, 2]


@emitter("RNN GRU LSTM")
def recurrent(node: Node, net: Net) -> Ports:
    """RNNSequence, GRUSequence or LSTMSequence, between Transposes"""
    require(not node["layout"], "its batch comes first")
    require(not node.attrs.get("input_forget"), "it couples the input and forget gates")
    require(not (peepholes := node.input(7)) or peepholes.scalar == 0, "it has peepholes")
    steps, directions, batch, hidden = Type.of(node.output.info).shape or ()
    require(hidden > 0, "its hidden size is open")
    given = None if _has_full_lengths(node) else node.input(4)
    require(given is None or min(steps, batch) > 0, "the CPU plugin ignores lengths where a size is open")
    x, dtype = _batch_first(net, node.inputs[0]), node.output.dtype
    state = Type(dtype, (batch, directions, hidden))
    initial = [
        moves.transpose(net, given, _SWAP) if given else _for_each_item(net, x, net.constant(0, dtype), state)
        for given in map(node.input, (5, 6) if node.kind == "LSTM" else (5,))
    ]
    lengths = given or _for_each_item(net, x, moves.sizes_of(net, x, [1]), Type(dtypes.INT64, (batch,)))
    rows = [gate * hidden + row for gate in _GATES[node.kind] for row in range(hidden)]
    weights = [moves.take(net, value, rows, axis=1) for value in node.inputs[1:3]]
    every, *last = net.layers(
        f"{node.kind}Sequence",
        [x, *initial, lengths, *weights, _bias(node, net, rows, directions, hidden)],
        [Type(dtype, (batch, directions, steps, hidden)), *[state] * len(initial)],
        hidden_size=hidden,
        **_attributes(node, directions),
    )
    return [moves.transpose(net, every, [2, 1, 0, 3]), *(moves.transpose(net, end, _SWAP) for end in last)]


def _batch_first(net: Net, x: Value) -> Port:
    swapped = moves.transpose(net, x, _SWAP)
    if not swapped.made_by("Transpose") or sum(user.kind != "Shape" for user in x.users) < 2:
        return swapped
    # The CPU plugin would take that Transpose into this layer, and so away from any other reader.
    return moves.reshape(net, moves.transpose(net, moves.unsqueeze(net, x, 3), [*_SWAP, 3]), [0, 0, 0])


def _has_full_lengths(node: Node) -> bool:
    lengths = node.input(4)
    while lengths and lengths.dims is None and (spread := lengths.made_by("Expand", "Tile", "Cast")):
        lengths = spread.inputs[0]
    steps = node.output.shape[0]
    return lengths is None or (lengths.dims is not None and all(surely_equal(size, steps) for size in lengths.dims))


def _for_each_item(net: Net, x: Port, fill: Port, result: Type) -> Port:
    """`fill`, broadcast to the batch size of `x` and the other sizes of `result`."""
    sizes = result.shape or ()
    if fill.layer.tensor and -1 not in sizes:
        return net.constant(np.broadcast_to(fill.layer.tensor.array(), sizes))
    batch = moves.sizes_of(net, x, [0])
    return net.layer(
        "Broadcast", [fill, moves.vector(net, batch, sizes[1:]) if sizes[1:] else batch], result, mode="numpy"
    )


def _bias(node: Node, net: Net, rows: list[int], directions: int, hidden: int) -> Port:
    """The sum of ONNX's two halves, but that a GRU may need those of its last gate apart."""
    apart = hidden if node.attrs.get("linear_before_reset") else 0
    if (given := node.input(3)) is None:
        return net.constant(np.zeros((directions, len(rows) + apart)), node.output.dtype)
    second = [row + len(rows) for row in rows]
    kept = np.ones(len(rows) + apart, dtypes.to_numpy(given.dtype))
    kept[len(rows) - apart :] = 0
    first, second = rows + second[len(rows) - apart :], second + second[:apart]
    if (array := moves.elements(net.port(given))) is not None:
        return net.constant(array[:, first] + array[:, second] * kept)
    halves = [moves.take(net, given, columns, axis=1) for columns in (first, second)]
    return net.binary("Add", halves[0], net.binary("Multiply", halves[1], kept) if apart else halves[1])


def _attributes(node: Node, directions: int) -> dict[str, Any]:
    usual = _ACTIVATIONS[node.kind]
    names = tuple(name.lower() for name in node.attrs.get("activations") or usual * directions)
    require(set(names) <= {"relu", "sigmoid", "tanh"}, "OpenVINO has only Relu, Sigmoid and Tanh as activations")
    require(
        names[: len(usual) * directions] == names[: len(usual)] * directions, "its directions differ in activations"
    )
    attrs = {"direction": node["direction"], "activations": names[: len(usual)], "clip": node.attrs.get("clip", 0.0)}
    attrs |= {"activations_alpha": (), "activations_beta": ()}
    return attrs | {"linear_before_reset": bool(node.attrs.get("linear_before_reset"))} if node.kind == "GRU" else attrs
