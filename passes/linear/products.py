"""Two linear operators in a row become one where neither size nor work grows."""

from __future__ import annotations

import math

import numpy as np

from mo.ir import Array, ArrayTensor, Node, Values, dtypes
from mo.passes.linear.layers import Linear, layer_of
from mo.rewriting.rule import Rewrite, Stage, rule

MOST_WEIGHTS = 1 << 22  # they are multiplied in memory


def _mixes_channels_only(linear: Linear) -> bool:
    return linear.is_pointwise and linear.sees_only_input and set(linear.node.attrs.get("strides", ())) <= {1}


def _by_output(linear: Linear) -> Array:
    """The weights as output channels, input channels, and the window's axes."""
    return np.moveaxis(linear.weights.array().astype(np.float64), (linear.gives, linear.takes), (0, 1))


@rule("Conv", "Gemm", "MatMul", stage=Stage.MERGE)
def merge_consecutive_products(node: Node, build: Rewrite) -> Values:
    """B (A x + a) + b = (B A) x + (B a + b), where B A is no larger than A and B together"""
    inner = layer_of(node)
    outer = inner and layer_of(inner.result.only_user)
    if inner is None or outer is None or outer.linear.rank != inner.linear.rank:
        return None
    if node.output.dtype not in (dtypes.FLOAT, dtypes.DOUBLE):
        return None
    first, second = inner.linear, outer.linear
    # The one that has a window keeps its attributes.
    kept = first if _mixes_channels_only(second) and node.kind == "Conv" else second
    if kept is second and not (_mixes_channels_only(first) and (inner.stored_bias is None or second.sees_only_input)):
        return None
    size = second.channels(second.gives) * first.channels(first.takes) * math.prod(kept.weights.shape[2:])
    freed = sum(linear.weights.size for linear in (first, second) if len(linear.node.inputs[1].uses) == 1)
    if size > freed or first.weights.size + second.weights.size > MOST_WEIGHTS:
        return None
    a, b = _by_output(first), _by_output(second)
    if kept is first:
        product = np.tensordot(b.reshape(b.shape[:2]), a, 1)
    else:
        product = np.moveaxis(np.tensordot(b, a.reshape(a.shape[:2]), (1, 0)), -1, 1)
    bias = outer.bias
    if (levels := inner.bias) is not None:
        bias = second.response(levels) + (0 if bias is None else bias)
    largest = np.finfo(dtypes.to_numpy(node.output.dtype)).max
    if all((np.abs(array) <= largest).all() for array in (product, bias) if array is not None):
        weights = ArrayTensor(np.moveaxis(product, (0, 1), (kept.gives, kept.takes)), node.output.dtype)
        build.replace(outer.result, kept.applied(build, node.inputs[0], weights, bias))
    return None
