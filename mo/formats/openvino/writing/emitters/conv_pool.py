"""Convolutions and pools."""

from __future__ import annotations

from typing import Any

from mo.formats.openvino.writing.layers import Port, Type
from mo.formats.openvino.writing.moves import along_channels, reshape, shape
from mo.formats.openvino.writing.net import Net, Ports, require
from mo.formats.openvino.writing.tables import emitter
from mo.ir import Node, Value, dtypes
from mo.ops.conv_pool import pads_to_same


def _geometry(node: Node, count: int) -> dict[str, Any]:
    """The attributes that say how a window moves along `count` axes."""
    require(1 <= count <= 3, f"it has {count} spatial axes")
    pads = (node["auto_pad"] in ("NOTSET", "") and node.attrs.get("pads")) or (0,) * (2 * count)
    return {
        **{name: node.attrs.get(name) or (1,) * count for name in ("strides", "dilations")},
        "pads_begin": pads[:count],
        "pads_end": pads[count:],
        "auto_pad": node["auto_pad"].lower() if pads_to_same(node) else "explicit",
    }


def _convolution(node: Node, net: Net, kind: str, attrs: dict[str, Any]) -> Port:
    x, weights, groups = node.inputs[0], net.port(node.inputs[1]), node["group"]
    if groups > 1:
        require(-1 not in shape(weights)[1:], "the sizes of its weights are open")
        kind, weights = f"Group{kind}", reshape(net, weights, [groups, -1, *shape(weights)[1:]])
    return _biased(net, net.layer(kind, [x, weights], node.output, **attrs), node.input(2), node.inputs[1].rank)


def _biased(net: Net, y: Port, bias: Value | None, rank: int) -> Port:
    return net.binary("Add", y, along_channels(net, bias, rank)) if bias else y


@emitter("Conv")
def convolution(node: Node, net: Net) -> Port:
    """Convolution or GroupConvolution, Add"""
    return _convolution(node, net, "Convolution", _geometry(node, node.inputs[1].rank - 2))


@emitter("ConvTranspose")
def transposed_convolution(node: Node, net: Net) -> Port:
    """ConvolutionBackpropData or GroupConvolutionBackpropData, Add"""
    count = node.inputs[1].rank - 2
    attrs = _geometry(node, count) | {"output_padding": node.attrs.get("output_padding") or (0,) * count}
    if pads_to_same(node) or "output_shape" in node.attrs:
        attrs |= _implied_pads(node, attrs)
    return _convolution(node, net, "ConvolutionBackpropData", attrs)


def _implied_pads(node: Node, attrs: dict[str, Any]) -> dict[str, Any]:
    """OpenVINO's automatic pads differ from ONNX's, so they are spelled out."""
    x, weights = node.inputs[:2]
    begins, ends, extras = [], [], []
    for axis, (stride, gap, extra) in enumerate(
        zip(*(attrs[k] for k in ("strides", "dilations", "output_padding")), strict=True), 2
    ):
        full = (x.shape[axis] - 1) * stride + extra + (weights.shape[axis] - 1) * gap + 1
        excess: Any = full - (node.output.shape[axis] if "output_shape" in node.attrs else x.shape[axis] * stride)
        require(isinstance(excess, int), "its pads depend on an open size")
        total = max(excess, 0)
        begins.append(total // 2 if node["auto_pad"] == "SAME_UPPER" else total - total // 2)
        ends.append(total - begins[-1])
        extras.append(extra + (total - excess if "output_shape" in node.attrs else 0))
    return {"pads_begin": begins, "pads_end": ends, "output_padding": extras, "auto_pad": "explicit"}


@emitter("DeformConv")
def deformable_convolution(node: Node, net: Net) -> Port:
    """DeformableConvolution, Add"""
    x, weights, offsets = node.inputs[:3]
    require(weights.rank == 4, "it is not over images")
    operands = [x, offsets, weights, *filter(None, [node.input(4)])]
    groups = {"group": node["group"], "deformable_group": node["offset_group"], "bilinear_interpolation_pad": True}
    y = net.layer("DeformableConvolution", operands, node.output, **_geometry(node, 2), **groups)
    return _biased(net, y, node.input(3), 4)


def _pooling(node: Node) -> dict[str, Any]:
    kernel = list(node["kernel_shape"])
    attrs = _geometry(node, len(kernel))
    dilated = max(attrs["dilations"]) > 1
    require(not (dilated and pads_to_same(node)), "runtimes disagree on automatic pads with dilations")
    if pads_to_same(node):
        return attrs | {"kernel": kernel, "rounding_type": "floor"}
    rounds_up = may_start_in_padding = False
    for at, size in enumerate((node.inputs[0].info.shape or ())[2:]):
        stride, gap, after = attrs["strides"][at], attrs["dilations"][at], attrs["pads_end"][at]
        padded, span = size + attrs["pads_begin"][at] + after, (kernel[at] - 1) * gap + 1
        if isinstance(padded, int) and padded < span:  # OpenVINO refuses a window that sticks out
            require(node.output.shape[at + 2] == 1, "its result is empty")
            attrs["pads_end"] = (*attrs["pads_end"][:at], after + span - padded, *attrs["pads_end"][at + 1 :])
        elif node["ceil_mode"]:
            rounds_up |= (padded - span) % stride != 0
            may_start_in_padding |= after + stride > span
    unknown = node["ceil_mode"] and node.inputs[0].info.shape is None
    rounding = "ceil_torch" if may_start_in_padding or unknown else "ceil" if rounds_up else "floor"
    return attrs | {"kernel": kernel, "rounding_type": rounding}


@emitter("MaxPool")
def max_pool(node: Node, net: Net) -> Ports:
    """MaxPool"""
    y = Type.of(node.output.info)
    results = [y, Type(dtypes.INT64, y.shape)]
    ports = net.layers("MaxPool", node.inputs, results, **_pooling(node), index_element_type="i64", axis=0)
    return ports[:1] if node.attrs.get("storage_order") else ports


@emitter("AveragePool")
def average_pool(node: Node, net: Net) -> Port:
    """AvgPool"""
    attrs = _pooling(node)
    counts_pads = bool(node["count_include_pad"]) and (
        pads_to_same(node) or any(attrs["pads_begin"] + attrs["pads_end"])
    )
    attrs["exclude-pad"] = not counts_pads
    require(not counts_pads or attrs["rounding_type"] == "floor", "the CPU plugin counts what lies past the pads too")
    is_lengthened = tuple(attrs["pads_end"]) != tuple(_geometry(node, len(attrs["kernel"]))["pads_end"])
    require(not (counts_pads and node["ceil_mode"] and is_lengthened), "its window sticks out past the pads")
    if max(attrs["dilations"]) > 1:
        return net.layer("AvgPool", node.inputs, node.output, opset=16, **attrs)
    del attrs["dilations"]
    return net.layer("AvgPool", node.inputs, node.output, **attrs)


@emitter("GlobalAveragePool GlobalMaxPool")
def global_pool(node: Node, net: Net) -> Port:
    """ReduceMean or ReduceMax"""
    x, kind = node.inputs[0], "ReduceMax" if node.kind == "GlobalMaxPool" else "ReduceMean"
    return net.layer(kind, [x, list(range(2, x.rank))], node.output, keep_dims=True)
