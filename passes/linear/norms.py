"""Spelled-out layer normalizations whose gain has moved into the weights after them.

onnxruntime fuses only those that end in their gain, so these get a form that is as fast.
"""

from __future__ import annotations

import numpy as np

from mo.ir import Node, Value, Values
from mo.passes.common.formulas import reshape
from mo.passes.common.runtime_patterns import root_mean_square, row_mean_of
from mo.passes.linear.affine import stored
from mo.passes.linear.weight_edits import may_grow
from mo.rewriting.rule import Rewrite, Stage, rule
from mo.symbolic import surely_nonzero


def _with_constant(value: Value, kind: str) -> Value | None:
    """The result of the value's only reader, if that is of this kind and has a constant operand."""
    reader = value.only_user
    return reader.output if reader and reader.kind == kind and any(map(stored, reader.inputs)) else None


@rule("Div", stage=Stage.MERGE)
def bare_layer_normalization(node: Node, build: Rewrite) -> Values:
    """(x - mean(x)) / sqrt(variance(x) + e) = instance_norm(x), with each row as an instance"""
    centring = node.inputs[0].made_by("Sub")
    if centring is None or (epsilon := root_mean_square(node)) is None or len(centring.output.users) != 2:
        return None
    x, width = centring.inputs[0], node.output.shape[-1]
    scaled = _with_constant(node.output, "Mul")
    if row_mean_of(centring.inputs[1]) is not x or (scaled and _with_constant(scaled, "Add")):
        return None
    rows = x.shape[1] if x.rank == 3 and isinstance(x.shape[1], int) else 0
    direct = rows and may_grow(build, 8 * rows)
    if not surely_nonzero(width) or not (direct or isinstance(width, int)):
        return None
    instances = x if direct else build.Unsqueeze(x, [1]) if x.rank == 2 else build.Reshape(x, [-1, 1, width])
    ones = np.ones(rows if direct else 1, np.float32)
    y = build.InstanceNormalization(instances, ones, ones * 0, epsilon=epsilon)
    return reshape(build, y, x.shape, x)
