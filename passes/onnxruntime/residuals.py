"""Keeps onnxruntime from making a SkipLayerNormalization, whose CPU kernel is four times slower than its parts."""

from __future__ import annotations

from itertools import islice

from mo.ir import Node, Values, dtypes
from mo.rewriting.rule import Rewrite, Stage, rule

_MOST_READERS = 4  # a residual has the normalization, which may be spelled out, and the next residual


@rule("Add", stage=Stage.FINISH, needs="onnxruntime", exact=True)
def residual_as_sum(node: Node, build: Rewrite) -> Values:
    """layer_norm(a + b) = layer_norm(sum(a, b)), which onnxruntime leaves as it is."""
    readers = {reader.kind for reader, _ in islice(node.output.uses, _MOST_READERS)}
    if node.output.dtype != dtypes.FLOAT or not ("LayerNormalization" in readers or {"ReduceMean", "Sub"} <= readers):
        return None
    is_residual = node.output.rank == 3 and all(operand.rank == 3 for operand in node.inputs)
    return build.Sum(*node.inputs) if is_residual else None
