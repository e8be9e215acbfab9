"""Arithmetic, comparisons and conversions."""

from __future__ import annotations

import math
from functools import reduce

import numpy as np

from mo.formats.openvino.writing.layers import Port
from mo.formats.openvino.writing.moves import scalar
from mo.formats.openvino.writing.net import Net, require
from mo.formats.openvino.writing.tables import Emitter, emitter
from mo.ir import Node, dtypes

_SAME_NAME = (
    "Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Cos Cosh Erf Exp Floor Log Sigmoid Sign Sin Sinh Sqrt Tan Tanh"
)
_UNARY = {
    **{name: name for name in _SAME_NAME.split()},
    "Ceil": "Ceiling",
    "HardSwish": "HSwish",
    "IsNaN": "IsNaN",
    "Mish": "Mish",
    "Neg": "Negative",
    "Relu": "ReLU",
    "Softplus": "SoftPlus",
    "Softsign": "SoftSign",
}
_BROADCASTING = {
    **{name: name for name in ("Add", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Equal", "Greater", "Less")},
    "And": "LogicalAnd",
    "GreaterOrEqual": "GreaterEqual",
    "LessOrEqual": "LessEqual",
    "Max": "Maximum",
    "Min": "Minimum",
    "Mul": "Multiply",
    "Or": "LogicalOr",
    "Sub": "Subtract",
    "Sum": "Add",
    "Xor": "LogicalXor",
}


def _unary(kind: str) -> Emitter:
    def emit(node: Node, net: Net) -> Port:
        return net.layer(kind, node.inputs, node.output)

    emit.__doc__ = kind
    return emit


def _broadcasting(kind: str) -> Emitter:
    def emit(node: Node, net: Net) -> Port:
        # The CPU plugin saturates arithmetic in 8 bits, but wraps round where it converts, as ONNX does in both.
        wraps = kind in ("Add", "Subtract", "Multiply") and node.output.dtype in (dtypes.INT8, dtypes.UINT8)
        operands = (net.convert(x, dtypes.INT32 if wraps else x.dtype) for x in node.inputs)
        return net.convert(reduce(lambda left, right: net.binary(kind, left, right), operands), node.output.dtype)

    emit.__doc__ = kind
    return emit


for _table, _make in ((_UNARY, _unary), (_BROADCASTING, _broadcasting)):
    for _operator, _kind in _table.items():
        emitter(_operator)(_make(_kind))


@emitter("Div Reciprocal")
def divide(node: Node, net: Net) -> Port:
    """Divide"""
    divisor = net.port(node.inputs[-1])
    dividend = net.port(node.inputs[0]) if node.kind == "Div" else net.constant(1, divisor.dtype)
    if dividend.layer.tensor and divisor.layer.kind.startswith("Reduce") and set(divisor.shape or [0]) == {1}:
        # On the way to a shape, the CPU plugin merges the two layers and swaps the operands.
        divisor = net.unary("CumSum", divisor, 0, exclusive=False, reverse=False)
    return net.binary("Divide", dividend, divisor, m_pythondiv=divisor.dtype not in dtypes.INTEGERS)


@emitter("Mod")
def remainder(node: Node, net: Net) -> Port:
    """Mod or FloorMod"""
    return net.binary("Mod" if node["fmod"] else "FloorMod", *node.inputs)


@emitter("Pow")
def power(node: Node, net: Net) -> Port:
    """Power"""
    base, exponent = node.inputs
    dtype = base.dtype if base.dtype in dtypes.FLOATS else dtypes.FLOAT
    return net.convert(net.binary("Power", net.convert(base, dtype), net.convert(exponent, dtype)), base.dtype)


@emitter("Round")
def round_(node: Node, net: Net) -> Port:
    """Round"""
    return net.unary("Round", node.inputs[0], mode="half_to_even")


@emitter("Clip")
def clip(node: Node, net: Net) -> Port:
    """Clamp, or Maximum and Minimum"""
    x, bounds = node.inputs[0], (node.input(1), node.input(2))
    if x.dtype in (dtypes.FLOAT, dtypes.FLOAT16):
        largest = float(np.finfo(dtypes.to_numpy(x.dtype)).max)
        low, high = (bound.scalar if bound else end for bound, end in zip(bounds, (-largest, largest), strict=True))
        if low is not None and high is not None and -math.inf < low <= high < math.inf:
            return net.unary("Clamp", x, min=low, max=high)
    y = net.port(x)
    for kind, bound in zip(("Maximum", "Minimum"), bounds, strict=True):
        if bound:
            y = net.binary(kind, y, net.convert(scalar(net, bound), x.dtype))
    return y


@emitter("Not")
def not_(node: Node, net: Net) -> Port:
    """LogicalNot or NotEqual"""
    x = net.port(node.inputs[0])
    return net.binary("NotEqual", *equal.inputs) if (equal := x.made_by("Equal")) else net.unary("LogicalNot", x)


@emitter("IsInf")
def is_infinite(node: Node, net: Net) -> Port:
    """IsInf"""
    sides = {name: bool(node.attrs.get(name, 1)) for name in ("detect_negative", "detect_positive")}
    return net.layer("IsInf", node.inputs, node.output, **sides)


@emitter("BitShift")
def shift(node: Node, net: Net) -> Port:
    """BitwiseLeftShift or BitwiseRightShift"""
    return net.binary("BitwiseLeftShift" if node["direction"] == "LEFT" else "BitwiseRightShift", *node.inputs)


@emitter("Where")
def where(node: Node, net: Net) -> Port:
    """Select"""
    return net.select(*node.inputs)


@emitter("Cast")
def cast(node: Node, net: Net) -> Port:
    """Convert, or NotEqual for booleans"""
    target = node.output.dtype
    is_ordinary = target in dtypes.FLOATS | dtypes.INTEGERS | {dtypes.BOOL}
    require(is_ordinary, f"OpenVINO rounds to {dtypes.name(target)} in its own way")
    if target == dtypes.BOOL != node.inputs[0].dtype:  # OpenVINO may drop a Convert to boolean and back
        return net.binary("NotEqual", node.inputs[0], 0)
    return net.convert(node.inputs[0], target)
