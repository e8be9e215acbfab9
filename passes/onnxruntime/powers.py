"""Pow is slow in onnxruntime, most of all where the last axes are short."""

from __future__ import annotations

from mo.ir import Node, Values, dtypes
from mo.passes.common.scalar_arithmetic import squared
from mo.rewriting.rule import Rewrite, Stage, rule


@rule("Pow", stage=Stage.FINISH, needs="onnxruntime", exact=True)
def square_as_product(node: Node, build: Rewrite) -> Values:
    """x ** 2 = x * x, except in a spelled-out normalization, which onnxruntime knows by its Pow."""
    x, reader = squared(node.output), node.output.only_user
    if x is None or x.dtype != dtypes.FLOAT or (reader and reader.kind == "ReduceMean"):
        return None
    return build.Mul(x, x)
