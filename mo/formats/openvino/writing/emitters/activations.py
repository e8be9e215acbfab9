"""Activation functions that have attributes. The others are in elementwise.py."""

from __future__ import annotations

from mo.formats.openvino.writing.layers import Port
from mo.formats.openvino.writing.moves import reshape, shape
from mo.formats.openvino.writing.net import Net, require
from mo.formats.openvino.writing.tables import emitter
from mo.ir import Node, checked_axis
from mo.passes.common.scalar_arithmetic import close


@emitter("Gelu")
def gelu(node: Node, net: Net) -> Port:
    """Gelu"""
    return net.unary("Gelu", node.inputs[0], approximation_mode="TANH" if node["approximate"] == "tanh" else "ERF")


@emitter("Swish")
def swish(node: Node, net: Net) -> Port:
    """Swish"""
    x = node.inputs[0]
    return net.unary("Swish", x, *([] if node["alpha"] == 1 else [net.constant(node["alpha"], x.dtype)]))


@emitter("HardSigmoid")
def hard_sigmoid(node: Node, net: Net) -> Port:
    """HSigmoid"""
    x = node.inputs[0]
    # The HardSigmoid layer runs in reference code. A lowered one merges into the weights before it.
    require(close(node["alpha"], 1 / 6, x.dtype) and node["beta"] == 0.5, "HSigmoid has other factors")
    return net.unary("HSigmoid", x)


@emitter("Elu")
def elu(node: Node, net: Net) -> Port:
    """Elu"""
    return net.unary("Elu", node.inputs[0], alpha=node["alpha"])


@emitter("Selu")
def selu(node: Node, net: Net) -> Port:
    """Selu"""
    x = node.inputs[0]
    return net.unary("Selu", x, *(net.constant([node[name]], x.dtype) for name in ("alpha", "gamma")))


@emitter("LeakyRelu")
def leaky_relu(node: Node, net: Net) -> Port:
    """PReLU"""
    x = node.inputs[0]
    require(x.info.shape != (), "PReLU takes no scalar")
    return net.unary("PReLU", x, net.constant([node["alpha"]], x.dtype))


@emitter("PRelu")
def parametric_relu(node: Node, net: Net) -> Port:
    """PReLU"""
    x, slope = node.inputs[0], net.port(node.inputs[1])
    require(x.rank, "PReLU takes no scalar")
    if len(shape(slope)) == 1 and shape(slope) != (1,):  # which OpenVINO would lay along axis 1
        slope = reshape(net, slope, [*[1] * (x.rank - 1), -1])
    return net.unary("PReLU", x, slope)


@emitter("Softmax LogSoftmax")
def softmax(node: Node, net: Net) -> Port:
    """SoftMax or LogSoftmax"""
    x, axis = node.inputs[0], node["axis"]
    if node["flatten"]:
        require(all(size == 1 for size in x.shape[checked_axis(axis, x.rank) + 1 :]), "it spans several axes")
    return net.unary("SoftMax" if node.kind == "Softmax" else "LogSoftmax", x, axis=axis)
