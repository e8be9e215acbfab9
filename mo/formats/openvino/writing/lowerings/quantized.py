"""Operators on quantized operands, as float operators between quantizers. OpenVINO makes integer layers of those."""

from __future__ import annotations

from mo.formats.openvino.writing.tables import lowering
from mo.ir import Builder, Node, Value, Values, dtypes

_UNARY = ("AveragePool", "GlobalAveragePool", "LeakyRelu", "Sigmoid", "Softmax")


def _real(build: Builder, x: Value, scale: Value | None, zero: Value | None, axis: int = 1) -> Value:
    """Without a scale, the steps from the zero point."""
    if scale is None:
        scale = build.Expand(1.0, build.Shape(zero)) if zero else build.constant(1.0)
    elif zero is not None and zero.shape != scale.shape:
        scale, zero = build.Expand(scale, build.Shape(zero)), build.Expand(zero, build.Shape(scale))
    return build.DequantizeLinear(x, scale, zero, axis=axis)


def _operand(node: Node, build: Builder, first: int, axis: int = 1) -> Value:
    """An input that its scale and zero point follow."""
    return _real(build, node.inputs[first], node.inputs[first + 1], node.input(first + 2), axis)


def _result(node: Node, build: Builder, y: Value, first: int, dtype: int = 0) -> Value:
    """`dtype` is for operators that have no class, and so no inferred type."""
    return build.QuantizeLinear(y, node.inputs[first], node.input(first + 1), output_dtype=dtype or node.output.dtype)


def _are_vectors(*values: Value | None) -> bool:
    return all(value is None or value.rank <= 1 for value in values)


@lowering("MatMulInteger")
def integer_product(node: Node, build: Builder) -> Values:
    if not _are_vectors(node.input(2), node.input(3)):
        return None
    left, right = (_real(build, node.inputs[at], None, node.input(at + 2), axis) for at, axis in ((0, -2), (1, -1)))
    return build.Cast(build.MatMul(left, right), to=dtypes.INT32)


@lowering("ConvInteger")
def integer_convolution(node: Node, build: Builder) -> Values:
    x, weights = (_real(build, node.inputs[at], None, node.input(at + 2), 0) for at in (0, 1))
    return build.Cast(build.Round(build.Conv(x, weights, **node.attrs)), to=dtypes.INT32)


@lowering("QLinearMatMul")
def quantized_product(node: Node, build: Builder) -> Values:
    if not _are_vectors(node.inputs[1], node.inputs[4]):
        return None
    return _result(node, build, build.MatMul(_operand(node, build, 0, -2), _operand(node, build, 3, -1)), 6)


@lowering("QLinearConv")
def quantized_convolution(node: Node, build: Builder) -> Values:
    if bias := node.input(8):
        bias = build.Mul(build.Cast(bias, to=dtypes.FLOAT), build.Mul(node.inputs[1], node.inputs[4]))
    return _result(
        node, build, build.Conv(_operand(node, build, 0), _operand(node, build, 3, 0), bias, **node.attrs), 6
    )


@lowering("com.microsoft.QLinearAdd com.microsoft.QLinearMul")
def quantized_arithmetic(node: Node, build: Builder) -> Values:
    operands = [_operand(node, build, first) for first in (0, 3)]
    return _result(node, build, build.node(node.op.name.removeprefix("QLinear"), operands).output, 6)


@lowering("com.microsoft.QuantizeLinear com.microsoft.DequantizeLinear")
def standard_quantizer(node: Node, build: Builder) -> Values:
    return build.node(node.op.name, node.inputs, node.attrs).output


@lowering("com.microsoft.DynamicQuantizeMatMul")
def dynamic_product(node: Node, build: Builder) -> Values:
    x = build.DequantizeLinear(*build.node("DynamicQuantizeLinear", node.inputs[:1], outputs=3).outputs)
    y = build.MatMul(x, _operand(node, build, 1, -1))
    return build.Add(y, bias) if (bias := node.input(4)) else y


@lowering("com.microsoft.MatMulIntegerToFloat")
def scaled_integer_product(node: Node, build: Builder) -> Values:
    if not _are_vectors(*node.inputs[2:4]):
        return None
    factors = (_real(build, node.inputs[at], node.inputs[at + 2], node.input(at + 4), at - 2) for at in (0, 1))
    y = build.MatMul(*factors)
    return build.Add(y, bias) if (bias := node.input(6)) else y


@lowering(" ".join(f"com.microsoft.QLinear{name}" for name in _UNARY))
def quantized_unary(node: Node, build: Builder) -> Values:
    attrs = {name: held for name, held in node.attrs.items() if name not in ("channels_last", "opset")}
    if node.attrs.get("channels_last"):
        return None
    if node.attrs.get("opset", 13) < 13 and node["axis"] != -1:  # a Softmax over several axes
        attrs["flatten"] = 1
    y = build.node(node.op.name.removeprefix("QLinear"), [_operand(node, build, 0)], attrs).output
    return _result(node, build, y, 3, node.inputs[0].dtype)


@lowering("com.microsoft.QLinearConcat")
def quantized_concat(node: Node, build: Builder) -> Values:
    parts = (_operand(node, build, first) for first in range(2, len(node.inputs), 3))
    return _result(node, build, build.Concat(*parts, axis=node["axis"]), 0, node.inputs[2].dtype)


@lowering("com.microsoft.QGemm")
def quantized_gemm(node: Node, build: Builder) -> Values:
    if bias := node.input(6):
        bias = build.Mul(build.Cast(bias, to=dtypes.FLOAT), build.Mul(node.inputs[1], node.inputs[4]))
    weights = _operand(node, build, 3, 1 - node.attrs.get("transB", 0))
    y = build.Gemm(_operand(node, build, 0), weights, bias, **node.attrs, beta=node.attrs.get("alpha"))
    return _result(node, build, y, 7, node.inputs[0].dtype) if node.input(7) else y
