"""Spelled-out activations and normalizations, which runtimes fuse only as long as none of their constants moves."""

from __future__ import annotations

from collections.abc import Iterator

from mo.ir import Node, Value
from mo.passes.common.scalar_arithmetic import close, number, squared


def is_fused_by_runtimes(node: Node) -> bool:
    """Whether such a pattern needs the node as it is."""
    if node.kind == "Reshape":  # to the shape that a group normalization's input had
        return _is_normalized(node.output)
    if node.kind == "ReduceMean":
        return _is_statistic(node)
    if node.kind not in ("Add", "Mul", "Div"):
        return False
    return _belongs_to_gelu(node) or _belongs_to_hard_swish(node) or _is_gain(node) or _is_shift(node)


def _belongs_to_gelu(node: Node) -> bool:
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


def _belongs_to_hard_swish(node: Node) -> bool:
    """Whether it is the Add or the division in x * clip(x + 3, 0, 6) / 6, with or without the factor x."""
    if node.kind == "Add":
        reader = node.output.only_user
        return reader is not None and _is_ramp(reader.output)
    sixth = 6 if node.kind == "Div" else 1 / 6
    for x, constant in node.both_orders():
        if (factor := number(constant, x)) and close(factor, sixth, x.dtype):
            product = x.made_by("Mul")
            return any(map(_is_ramp, product.inputs if product else [x]))
    return False


def _is_ramp(value: Value) -> bool:
    clip = value.made_by("Clip")
    add = clip and clip.inputs[0].made_by("Add")
    if clip is None or add is None or [bound.scalar for bound in clip.inputs[1:]] != [0, 6]:
        return False
    return any(number(constant, x) == 3 for x, constant in add.both_orders())


def _is_shift(node: Node) -> bool:
    """Whether it adds a constant to a normalization's scaled result."""
    return node.kind == "Add" and any(_is_gain(x.producer) for x in _beside_constant(node))


def _is_gain(node: Node | None) -> bool:
    return node is not None and node.kind == "Mul" and any(map(_is_normalized, _beside_constant(node)))


def _beside_constant(node: Node) -> Iterator[Value]:
    return (x for x, constant in node.both_orders() if constant.const is not None)


def _is_normalized(value: Value) -> bool:
    """Whether it is x / sqrt(mean(x * x) + e), where x may be centred, or normalized in groups as exporters do it."""
    if reshape := value.made_by("Reshape"):
        return reshape.inputs[0].made_by("InstanceNormalization") is not None
    cast = value.made_by("Cast")  # half precision is widened for the statistics
    quotient = (cast.inputs[0] if cast else value).made_by("Div")
    root = quotient and quotient.inputs[1].made_by("Sqrt")
    shifted = root and root.inputs[0].made_by("Add")
    return shifted is not None and any(_is_mean_square(x.producer) for x in _beside_constant(shifted))


def _is_statistic(mean: Node) -> bool:
    """Whether it is one of the means in (x - mean(x)) / sqrt(mean(square(x - mean(x))) + e)."""
    reader = mean.output.only_user
    if reader is None or reader.kind not in ("Sub", "Add"):
        return False
    if reader.kind == "Sub":
        return _is_along_last_axis(mean) and reader.inputs[0] is mean.inputs[0]
    root = reader.output.only_user
    return root is not None and root.kind == "Sqrt" and _is_mean_square(mean)


def _is_mean_square(node: Node | None) -> bool:
    return node is not None and _is_along_last_axis(node) and squared(node.inputs[0]) is not None


def _is_along_last_axis(mean: Node) -> bool:
    """Runtimes fuse normalizations over no other."""
    axes = mean.input(1) if mean.kind == "ReduceMean" and mean["keepdims"] else None
    shape = mean.output.info.shape
    return axes is not None and (axes.ints == [-1] or (shape is not None and axes.ints == [len(shape) - 1]))
