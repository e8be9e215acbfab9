"""Groups of operators."""

from __future__ import annotations

from mo.ir import Node, Value, dtypes

RESHAPES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze")


MOVERS = (*RESHAPES, "Transpose", "Expand", "Slice", "Gather", "Tile")  # give only elements of their first input

_SELECTING = ("Constant", "ConstantOfShape", "Identity", "Where", "Min", "Max", "Clip", "Relu", "Trilu", "EyeLike")
_PRODUCTS = ("MatMul", "Gemm", "Conv", "ConvTranspose", "RNN", "GRU", "LSTM")
_CORRECTLY_ROUNDED = ("Add", "Sub", "Mul", "Div", "Neg", "Abs", "Sign", "Floor", "Ceil", "Round", "Cast", "CastLike")


def has_one_result(node: Node) -> bool:
    """Whether every kernel gives the same bits. Sums and functions such as Exp vary with the library and the shape."""
    if node.op.moves or node.kind in _SELECTING or not any(value.dtype in dtypes.FLOATS for value in node.outputs):
        return True
    return node.kind in _CORRECTLY_ROUNDED and node.output.dtype != dtypes.FLOAT16  # which runtimes widen at will


def is_summed_over(value: Value) -> bool:
    """Runtimes pack such weights if they are stored, and then add the products in another order."""
    return any(reader.kind in _PRODUCTS for reader, _ in value.uses)
