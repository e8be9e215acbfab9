"""A projection's bias and the residual connection after it."""

from __future__ import annotations

from mo.ir import Node, Value, Values, dtypes
from mo.passes.linear.layers import bias_add
from mo.rewriting.rule import Rewrite, Stage, rule


def _is_product(value: Value) -> bool:
    """Whether a MatMul makes it, or a MatMulInteger that is scaled back to floats."""
    scaling = value.made_by("Mul")
    casts = filter(None, (factor.made_by("Cast") for factor in scaling.inputs)) if scaling else ()
    return bool(value.made_by("MatMul")) or any(cast.inputs[0].made_by("MatMulInteger") for cast in casts)


# Last of all, because the other rules look for a bias in an Add. The Sum also keeps onnxruntime from forming a
# SkipLayerNormalization, whose CPU kernel takes several times as long as the nodes that it replaces.
@rule("Add", stage=Stage.FINISH)
def bias_and_residual_as_sum(node: Node, build: Rewrite) -> Values:
    """(x @ W + b) + r = sum(x @ W, b, r)"""
    if node.output.dtype != dtypes.FLOAT or node.output.rank < 3:
        return None
    for biased, residual in (node.inputs, node.inputs[::-1]):
        add = biased.made_only_for("Add")
        for product in add.inputs if add and biased is not residual and biased.shape == residual.shape else ():
            if _is_product(product) and (found := bias_add(product)):
                return build.Sum(product, found[1], residual)
    return None
