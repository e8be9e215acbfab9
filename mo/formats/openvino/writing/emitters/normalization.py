"""Operators that scale a tensor by statistics."""

from __future__ import annotations

from collections.abc import Iterable

from mo.formats.openvino.writing.layers import Port, Type
from mo.formats.openvino.writing.moves import along_channels
from mo.formats.openvino.writing.net import Net, require
from mo.formats.openvino.writing.tables import emitter
from mo.ir import Node, Value, checked_axes, dtypes
from mo.ops.normalization import BatchNormalization, LayerNormalization


def _standardized(net: Net, x: Value, axes: Iterable[int], epsilon: float, mode: str = "INSIDE_SQRT") -> Port:
    return net.unary("MVN", x, list(axes), eps=epsilon, normalize_variance=True, eps_mode=mode)


def _scaled(net: Net, x: Port, scale: Value, bias: Value | None, channels_of_rank: int = 0) -> Port:
    for kind, operand, neutral in (("Multiply", scale, 1), ("Add", bias, 0)):
        if operand is not None and operand.scalar != neutral:
            x = net.binary(kind, x, along_channels(net, operand, channels_of_rank) if channels_of_rank else operand)
    return x


@emitter("LayerNormalization")
def layer_normalization(node: Node, net: Net) -> Port:
    """MVN, Multiply, Add"""
    x, axes = node.inputs[0], LayerNormalization().normalized_axes(node)
    return _scaled(net, _standardized(net, x, axes, node["epsilon"]), node.inputs[1], node.input(2))


@emitter("RMSNormalization")
def rms_normalization(node: Node, net: Net) -> Port:
    """Power, ReduceMean, Add, Sqrt, Multiply, which the CPU plugin fuses"""
    x, scale = node.inputs
    wide = net.convert(x, x.dtype if x.dtype == dtypes.DOUBLE else dtypes.FLOAT)
    axes = LayerNormalization().normalized_axes(node)
    reduced = Type(wide.dtype, wide.shape and (*wide.shape[: -len(axes)], *[1] * len(axes)))
    mean = net.layer("ReduceMean", [net.binary("Power", wide, 2), axes], reduced, keep_dims=True)
    factor = net.binary("Power", net.unary("Sqrt", net.binary("Add", mean, node["epsilon"])), -1)
    return net.binary("Multiply", scale, net.convert(net.binary("Multiply", wide, factor), scale.dtype))


@emitter("InstanceNormalization")
def instance_normalization(node: Node, net: Net) -> Port:
    """MVN, Multiply, Add"""
    x, scale, bias = node.inputs
    require(x.rank > 2, "it has no spatial axis")
    return _scaled(net, _standardized(net, x, range(2, x.rank), node["epsilon"]), scale, bias, x.rank)


@emitter("GroupNormalization")
def group_normalization(node: Node, net: Net) -> Port:
    """GroupNormalization"""
    require(not node["per_group"], "its scale is for each group")
    return net.unary("GroupNormalization", *node.inputs, num_groups=node["num_groups"], epsilon=node["epsilon"])


@emitter("MeanVarianceNormalization")
def mean_variance_normalization(node: Node, net: Net) -> Port:
    """MVN"""
    x = node.inputs[0]
    return _standardized(net, x, checked_axes(node["axes"], x.rank) or range(x.rank), node["epsilon"], "OUTSIDE_SQRT")


@emitter("BatchNormalization")
def batch_normalization(node: Node, net: Net) -> Port:
    """BatchNormInference"""
    x = node.inputs[0]
    require(BatchNormalization.is_inference(node) and x.rank > 1, "it is not a scale and a shift for each channel")
    operands = (net.convert(operand, x.dtype) for operand in node.inputs)
    return net.unary("BatchNormInference", *operands, epsilon=node["epsilon"])


@emitter("LRN")
def local_response(node: Node, net: Net) -> Port:
    """LRN"""
    require(node["size"] % 2, "its window has no centre")
    require(node["bias"] == int(node["bias"]), "the CPU plugin truncates its bias")
    return net.unary("LRN", node.inputs[0], [1], **{name: node[name] for name in ("alpha", "beta", "bias", "size")})
