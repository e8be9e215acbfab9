"""Operators that reduce, sum or sort along axes."""

from __future__ import annotations

from mo.formats.openvino.writing import moves
from mo.formats.openvino.writing.layers import Port, Type
from mo.formats.openvino.writing.net import Net, Operand, Ports, require
from mo.formats.openvino.writing.tables import emitter
from mo.ir import Node, checked_axis, dtypes
from mo.passes.common.scalar_arithmetic import squared

_ON_BOOLEANS = {"ReduceMax": "ReduceLogicalOr", "ReduceMin": "ReduceLogicalAnd"}


@emitter("ReduceL1 ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum")
def reduction(node: Node, net: Net) -> Port:
    """the layer of the same name, or on booleans ReduceLogicalAnd or ReduceLogicalOr"""
    x, given = node.inputs[0], node.input(1)
    if given is None or given.info.shape == (0,):
        require(not node["noop_with_empty_axes"], "it reduces no axis")
        axes: Operand = list(range(x.rank))
    else:
        axes = given if given.ints is None or x.info.shape is None else sorted({axis % x.rank for axis in given.ints})
    kind = _ON_BOOLEANS[node.kind] if x.dtype == dtypes.BOOL else node.kind
    is_statistic = squared(x) or any(x in user.inputs for user in node.output.users)
    if not node["keepdims"] and isinstance(axes, list) and node.output.info.shape and is_statistic:
        # OpenVINO's fusions to normalizations and SoftMax overlook that the result meets `x` along other axes.
        sizes = tuple(1 if axis in axes else size for axis, size in enumerate(moves.shape(net.port(x))))
        kept = net.layer(kind, [x, axes], Type(x.dtype, sizes), keep_dims=True)
        return net.layer("Squeeze", [kept, axes], node.output)
    return net.layer(kind, [x, axes], node.output, keep_dims=bool(node["keepdims"]))


def _top(net: Net, x: Operand, count: Operand, result: Type, axis: int, largest: bool) -> list[Port]:
    """Among equals the lower index comes first."""
    results, mode = [result, Type(dtypes.INT64, result.shape)], "max" if largest else "min"
    return net.layers(
        "TopK", [x, count], results, axis=axis, mode=mode, sort="value", index_element_type="i64", stable=True
    )


@emitter("TopK")
def top_k(node: Node, net: Net) -> Ports:
    """TopK"""
    x, count = node.inputs
    return _top(net, x, moves.scalar(net, count), Type.of(node.output.info), node["axis"], node["largest"])


@emitter("ArgMax ArgMin")
def arg_extreme(node: Node, net: Net) -> Port:
    """TopK, Squeeze"""
    require(not node["select_last_index"], "TopK takes the first among equals")
    x = net.port(node.inputs[0])
    sizes = list(moves.shape(x))
    sizes[axis := checked_axis(node["axis"], len(sizes))] = 1
    index = _top(net, x, 1, Type(x.dtype, tuple(sizes)), axis, node.kind == "ArgMax")[1]
    return index if node["keepdims"] else moves.squeeze(net, index, axis)


@emitter("CumSum")
def running_sum(node: Node, net: Net) -> Port:
    """CumSum"""
    x, axis = node.inputs
    return net.unary(
        "CumSum", x, moves.scalar(net, axis), exclusive=bool(node["exclusive"]), reverse=bool(node["reverse"])
    )
