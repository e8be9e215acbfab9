"""A custom rule: `mo convert MODEL --extensions examples/extensions/softsign.py`."""

from mo.extend import Node, Rewrite, Stage, Value, rule


@rule("Div", stage=Stage.FUSE)
def softsign_from_parts(node: Node, build: Rewrite) -> Value | None:
    """x / (1 + |x|) = softsign(x)"""
    x, divisor = node.inputs
    add = divisor.made_only_for("Add")
    if add is None:
        return None
    for one, magnitude in (add.inputs, add.inputs[::-1]):
        absolute = magnitude.made_by("Abs")
        # A tensor of ones could broadcast x to a larger shape.
        if absolute and absolute.inputs[0] is x and one.scalar == 1 and node.output.shape == x.shape:
            return build.Softsign(x)
    return None
