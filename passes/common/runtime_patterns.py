"""Spelled-out functions that onnxruntime fuses by itself, and would run slower with a constant missing."""

from __future__ import annotations

from mo.ir import Node, Value, dtypes
from mo.passes.common.scalar_arithmetic import number, squared


def is_fused_by_runtimes(node: Node) -> bool:
    return belongs_to_gelu(node) or is_gain_of_rms_normalization(node)


def belongs_to_gelu(node: Node) -> bool:
    """Whether it is one of the two Muls in x * 0.5 * (1 + erf(...)), or in the same with tanh."""
    if node.kind != "Mul":
        return False
    reader = node.output.only_user
    products = [node, *(value.made_by("Mul") for value in node.inputs), reader and reader.output.made_by("Mul")]
    for inner, outer in ((products[1], node), (products[2], node), (node, products[3])):
        factors = [*inner.inputs, *outer.inputs] if inner and outer else []
        if any(map(_is_gate, factors)) and any(v.const and v.const.size == 1 and v.scalar == 0.5 for v in factors):
            return True
    return False


def _is_gate(value: Value) -> bool:
    add = value.made_by("Add")
    return add is not None and any(operand.made_by("Erf", "Tanh") for operand in add.inputs)


def is_gain_of_rms_normalization(node: Node) -> bool:
    """Whether it is the Mul in gain * (x / sqrt(mean(x * x) + e)), where x is not a layer normalization's x - mean."""
    quotients = filter(None, (value.made_only_for("Div") for value in node.inputs)) if node.kind == "Mul" else ()
    return any(root_mean_square(div) is not None and not div.inputs[0].made_by("Sub") for div in quotients)


def row_mean_of(value: Value) -> Value | None:
    mean = value.made_only_for("ReduceMean")
    if mean is None or not mean["keepdims"] or (axes := mean.input(1)) is None:
        return None
    return mean.inputs[0] if value.rank and axes.ints in ([-1], [value.rank - 1]) else None


def root_mean_square(node: Node) -> float | None:
    """The e, if the node is x / sqrt(mean(x * x) + e) along the last axis."""
    x, root = node.inputs[0], node.inputs[1].made_only_for("Sqrt")
    shifted = root and root.inputs[0].made_only_for("Add")
    if shifted is None or x.dtype != dtypes.FLOAT:
        return None
    for mean, constant in (shifted.inputs, shifted.inputs[::-1]):
        squares, epsilon = row_mean_of(mean), number(constant, mean)
        if squares and squares.only_user and squared(squares) is x and epsilon is not None and 0 <= epsilon <= 1:
            return epsilon
    return None
