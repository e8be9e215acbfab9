"""Operators that read or write at indices, or find them."""

from __future__ import annotations

import numpy as np

from mo.formats.openvino.writing import moves
from mo.formats.openvino.writing.layers import Port, Type
from mo.formats.openvino.writing.net import Net, Operand, Ports, require
from mo.formats.openvino.writing.tables import emitter
from mo.ir import Node, Value, checked_axis, dtypes
from mo.ops.common import vector_length
from mo.ops.slice import FAR, TO_END, Slice
from mo.passes.common.value_ranges import modest_array
from mo.symbolic import surely_at_least, surely_equal

_REDUCTIONS = {"none": "none", "add": "sum", "mul": "prod", "max": "max", "min": "min"}


@emitter("Slice")
def slice_(node: Node, net: Net) -> Port:
    """Slice"""
    (x, starts, ends), axes, steps = node.inputs[:3], node.input(3), node.input(4)
    first, last = net.port(starts), net.port(ends)
    if steps and min(steps.ints or [-1]) < 0:
        last = _backward_ends(net, ends, steps)
        if min(starts.ints or [-FAR]) < -1:
            # Going backwards from before the front, OpenVINO's parts disagree on whether the first element is taken.
            require(sliced := Slice().sliced_axes(node), "its axes are computed")
            sizes = net.convert(moves.sizes_of(net, x, sliced), starts.dtype)
            first = net.binary("Maximum", first, net.unary("Negative", sizes))
    strides = steps or net.constant(np.ones(vector_length(starts)), starts.dtype)
    return net.layer("Slice", [x, first, last, strides, *filter(None, [axes])], node.output)


def _backward_ends(net: Net, ends: Value, steps: Value) -> Port:
    """Going backwards, onnxruntime takes the largest integer to mean "to the front"."""
    if ends.dims and all(surely_at_least(FAR - 1, end) for end in ends.dims):
        return net.port(ends)
    if ends.ints and steps.ints:
        pairs = zip(ends.ints, steps.ints, strict=True)
        return net.constant([-FAR if step < 0 and end in (FAR, TO_END) else end for end, step in pairs], ends.dtype)
    if ends.ints:
        turned = net.constant([-FAR if end in (FAR, TO_END) else end for end in ends.ints], ends.dtype)
    else:
        largest = [net.binary("Equal", ends, end) for end in (FAR, dtypes.integer_range(ends.dtype)[1])]
        turned = net.select(net.binary("LogicalOr", *largest), net.constant(-FAR, ends.dtype), ends)
    return net.select(net.binary("Less", steps, 0), turned, ends)


@emitter("Gather")
def gather(node: Node, net: Net) -> Port:
    """Gather or ShuffleChannels"""
    x, indices = node.inputs
    order = modest_array(indices) if x.info.shape and indices.info.shape == (x.shape[node["axis"]],) else None
    if order is None or not np.array_equal(np.sort(order), counted := np.arange(order.size)):
        return net.layer("Gather", [x, indices, node["axis"]], node.output, batch_dims=0)
    groups = order.size // int(order[1]) if order.size > 3 and order[1] > 1 and order.size % order[1] == 0 else 0
    if groups and np.array_equal(order, counted.reshape(groups, -1).T.ravel()):
        return net.unary("ShuffleChannels", x, axis=checked_axis(node["axis"], x.rank), group=groups)
    # OpenVINO takes any permutation of channels for their reversal, and moves it into the next weights as one.
    # It leaves the older version of the layer alone.
    return net.unary("Gather", x, indices, node["axis"], opset=7, batch_dims=0)


@emitter("GatherElements")
def gather_elements(node: Node, net: Net) -> Port:
    """GatherElements, after a Slice where the indices may be smaller than the data"""
    x, indices = node.inputs
    axis, data = checked_axis(node["axis"], x.rank), net.port(x)
    if others := [at for at in range(x.rank) if at != axis and not surely_equal(x.shape[at], indices.shape[at])]:
        sizes = [moves.shape(data if at == axis else net.port(indices))[at] for at in range(x.rank)]
        # OpenVINO removes a Slice from 0 here, and then refuses the sizes.
        operands: list[Operand] = [data, [-FAR] * len(others), moves.sizes_of(net, indices, others), [1] * len(others)]
        data = net.layer("Slice", [*operands, others], Type(x.dtype, tuple(sizes)))
    return net.layer("GatherElements", [data, indices], node.output, axis=axis)


@emitter("GatherND")
def gather_nd(node: Node, net: Net) -> Port:
    """GatherND"""
    return net.layer("GatherND", node.inputs, node.output, batch_dims=node["batch_dims"])


def _reduction(node: Node) -> str:
    require(node["reduction"] in _REDUCTIONS, f"it has no reduction {node['reduction']!r}")
    return _REDUCTIONS[node["reduction"]]


@emitter("ScatterElements")
def scatter_elements(node: Node, net: Net) -> Port:
    """ScatterElementsUpdate"""
    return net.unary("ScatterElementsUpdate", *node.inputs, node["axis"], reduction=_reduction(node), use_init_val=True)


@emitter("ScatterND")
def scatter_nd(node: Node, net: Net) -> Port:
    """ScatterNDUpdate"""
    if node["reduction"] == "none":
        return net.unary("ScatterNDUpdate", *node.inputs)
    return net.unary("ScatterNDUpdate", *node.inputs, opset=15, reduction=_reduction(node))


@emitter("OneHot")
def one_hot(node: Node, net: Net) -> Port:
    """OneHot"""
    indices, depth = (net.convert(value, dtypes.INT64) for value in node.inputs[:2])
    depth, values = moves.scalar(net, depth), node.inputs[2]
    indices = net.select(net.binary("Less", indices, 0), net.binary("Add", indices, depth), indices)
    off, on = (moves.scalar(net, moves.take(net, values, [at])) for at in (0, 1))
    return net.layer("OneHot", [indices, depth, on, off], node.output, axis=node["axis"])


@emitter("NonZero")
def non_zero(node: Node, net: Net) -> Port:
    """NonZero"""
    return net.layer("NonZero", node.inputs, node.output, output_type="i64")


@emitter("Unique")
def unique(node: Node, net: Net) -> Ports:
    """Unique"""
    require(node.attrs.get("sorted", 1), "the CPU plugin gets the original order wrong")
    operands: list[Operand] = [node.inputs[0], *([node["axis"]] if "axis" in node.attrs else [])]
    results: list[Value | Type] = [*node.outputs, *[Type(dtypes.INT64, (-1,))] * (4 - len(node.outputs))]
    return net.layers("Unique", operands, results, sorted=True, index_element_type="i64", count_element_type="i64")
