"""Reductions and the reshapes around them."""

from __future__ import annotations

from mo.ir import Node, Values
from mo.ops.common import same_shape
from mo.ops.reduce import ArgReduce, Reduce
from mo.passes.common.kinds import RESHAPES
from mo.rewriting.rule import Rewrite, rule


def _reduced_axes(node: Node) -> list[int] | None:
    if isinstance(node.op, ArgReduce):
        return [node["axis"] % node.inputs[0].rank]
    return node.op.reduced_axes(node) if isinstance(node.op, Reduce) else None


@rule(*RESHAPES, exact=True)
def reshape_into_keepdims(node: Node, build: Rewrite) -> Values:
    """unsqueeze(reduce(x, keepdims=0)) = reduce(x, keepdims=1), and the reverse with squeeze."""
    reduction = node.inputs[0].producer
    if reduction is None or not (axes := _reduced_axes(reduction)) or not reduction.output.only_user:
        return None
    keeps, dims = not reduction["keepdims"], enumerate(reduction.inputs[0].shape)
    if not same_shape(
        [1 if axis in axes else dim for axis, dim in dims if keeps or axis not in axes], node.output.shape
    ):
        return None
    return build.like(reduction, keepdims=keeps).outputs


@rule("ReduceSum", "ReduceMean", "ReduceProd", "ReduceMax", "ReduceMin", exact=True)
def reduce_single_element(node: Node, build: Rewrite) -> Values:
    """sum(x) = mean(x) = prod(x) = max(x) = min(x) = x, along axes of size 1."""
    x, axes = node.inputs[0], _reduced_axes(node)
    if axes is None or any(x.shape[axis] != 1 for axis in axes):
        return None
    return x if node["keepdims"] or not axes else build.Squeeze(x, axes)
