"""Spelled-out normalizations whose gain has moved into the weights after them.

onnxruntime fuses only those that end in their gain, so these get a shorter form here.
"""

from __future__ import annotations

import math

import numpy as np

from mo import dtypes
from mo.node import Node, Value
from mo.op import Values
from mo.passes.fusions.algebra import number, squared
from mo.passes.linear.affine import Affine, stored
from mo.passes.linear.forward import Search
from mo.passes.linear.plan import carry_out, may_grow
from mo.passes.shapes.formulas import reshape
from mo.rule import Rewrite, Stage, rule
from mo.symbolic import surely_nonzero


def _row_mean_of(value: Value) -> Value | None:
    mean = value.made_only_for("ReduceMean")
    if mean is None or not mean["keepdims"] or (axes := mean.input(1)) is None:
        return None
    return mean.inputs[0] if value.rank and axes.ints in ([-1], [value.rank - 1]) else None


def _root_mean_square(node: Node) -> float | None:
    """The e, if the node is x / sqrt(mean(x * x) + e) along the last axis."""
    x, root = node.inputs[0], node.inputs[1].made_only_for("Sqrt")
    shifted = root and root.inputs[0].made_only_for("Add")
    if shifted is None or x.dtype != dtypes.FLOAT:
        return None
    for mean, constant in (shifted.inputs, shifted.inputs[::-1]):
        squares, epsilon = _row_mean_of(mean), number(constant, mean)
        if squares and squares.only_user and squared(squares) is x and epsilon is not None and 0 <= epsilon <= 1:
            return epsilon
    return None


def _with_constant(value: Value, kind: str) -> Value | None:
    """The result of the value's only reader, if that is of this kind and has a constant operand."""
    reader = value.only_user
    return reader.output if reader and reader.kind == kind and any(map(stored, reader.inputs)) else None


@rule("Div", stage=Stage.MERGE)
def bare_layer_normalization(node: Node, build: Rewrite) -> Values:
    """(x - mean(x)) / sqrt(variance(x) + e) = instance_norm(x), with each row as an instance"""
    centring = node.inputs[0].made_by("Sub")
    if centring is None or (epsilon := _root_mean_square(node)) is None or len(centring.output.users) != 2:
        return None
    x, width = centring.inputs[0], node.output.shape[-1]
    scaled = _with_constant(node.output, "Mul")
    if _row_mean_of(centring.inputs[1]) is not x or (scaled and _with_constant(scaled, "Add")):
        return None
    rows = x.shape[1] if x.rank == 3 and isinstance(x.shape[1], int) else 0
    direct = rows and may_grow(build, 8 * rows)
    if not surely_nonzero(width) or not (direct or isinstance(width, int)):
        return None
    instances = x if direct else build.Unsqueeze(x, [1]) if x.rank == 2 else build.Reshape(x, [-1, 1, width])
    ones = np.ones(rows if direct else 1, np.float32)
    y = build.InstanceNormalization(instances, ones, ones * 0, epsilon=epsilon)
    return reshape(build, y, x.shape, x)


@rule("Div", stage=Stage.MERGE)
def bare_rms_normalization(node: Node, build: Rewrite) -> Values:
    """W (x / sqrt(mean(x * x) + e)) = (W sqrt(n)) (x / sqrt(sum_square(x) + n e))"""
    if _with_constant(node.output, "Mul") or (epsilon := _root_mean_square(node)) is None:
        return None
    x, width = node.inputs[0], node.output.shape[-1]
    if not (isinstance(width, int) and width) or x.made_by("Sub"):
        return None
    if (search := Search()).settles(node.output, Affine(math.sqrt(width))):
        length = build.Sqrt(build.Add(build.ReduceSumSquare(x, [-1]), float(width * epsilon)))
        carry_out(build, search.plan, [node], build.Div(x, length))
    return None
