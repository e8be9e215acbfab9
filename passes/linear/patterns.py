"""Spelled-out functions that onnxruntime fuses by itself, and would run slower with a constant missing."""

from __future__ import annotations

from mo.node import Node, Value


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
