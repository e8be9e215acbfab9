"""A stretch of the graph that treats every row alike runs on matrices, where a MatMul and its bias are one Gemm.

In a transformer that is everything but attention itself, whose reshapes are there anyway.
"""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import TypeAlias

from networkx.utils import UnionFind

from mo.ir import ABSENT, Graph, Info, Node, Shape, UnknownRankError, Value
from mo.ops.formula import Formula
from mo.ops.reduce import Reduce
from mo.ops.reshape import Reshaping
from mo.passes.common.formulas import reshape
from mo.passes.common.shape_operands import constant_target, reshape_targets
from mo.passes.linear.affine import stored
from mo.passes.linear.commuting import is_elementwise
from mo.passes.linear.layers import bias_add, linear_of
from mo.rewriting.rule import Rewrite, Stage, graph_rule
from mo.symbolic import product

Region: TypeAlias = "dict[Node, list[Value]]"  # its nodes in order, each with the operands that have rows

_MOST_READERS = 8
_ALONG_AN_AXIS = ("LayerNormalization", "RMSNormalization", "Softmax", "LogSoftmax", "Split", "Concat")


@graph_rule(stage=Stage.MERGE)
def rows_as_matrices(graph: Graph, build: Rewrite) -> None:
    """f(x @ W + b) = reshape(f(gemm(reshape(x), W, b))) for f on the last axis, where that leaves fewer nodes"""
    if not any(_is_biased_product(node) for node in graph):
        return
    known = {tuple(node["elements"]) for node in graph if isinstance(node.op, Formula)}
    done: set[Value] = set()
    for region in map(_trim, _regions(graph)):
        # A new node keeps reading what it was built on, so the neighbour of a flattened region waits for the next call.
        touched = {*_values(region), *(needed for needed, _ in _exits(region))}
        if not done.isdisjoint(touched):
            continue
        # Siblings count once, as they are about to be merged.
        gain = len({node.inputs[0] for node in region if _is_biased_product(node)})
        cost = sum(_needs_reshape(value, region) for value in _values(region))
        if gain > cost and (formulas := _formulas(region, known, build.opset)) is not None and gain > cost + formulas:
            _flatten(build, region)
            done |= touched


def _is_biased_product(node: Node) -> bool:
    shape = node.output.info.shape if node.kind == "MatMul" else None
    return shape is not None and len(shape) > 2 and linear_of(node) is not None and bias_add(node.output) is not None


def _row_operands(node: Node) -> list[Value] | None:
    """The operands with the rows of the result, if the node maps each row by itself and all rows alike."""
    rank = node.output.rank
    if rank < 3 or not _keeps_to_rows(node, rank):
        return None
    leading = node.output.shape[:-1]
    operands = [value for value in node.inputs if value is not ABSENT]
    candidates = operands if is_elementwise(node) or node.kind == "Concat" else operands[:1]
    rows = [value for value in candidates if value.graph is not None and value.shape[:-1] == leading]
    for value in () if node.kind == "MatMul" else operands:
        is_vector = value.rank <= 1 or (stored(value) and set(value.shape[:-1]) == {1} and node.kind != "Concat")
        if value not in rows and not is_vector:
            return None
    widths = [value.shape[-1] for value in (*rows, *node.outputs)]
    return rows if rows and all(isinstance(width, int) and width for width in widths) else None


def _keeps_to_rows(node: Node, rank: int) -> bool:
    if node.kind in _ALONG_AN_AXIS:
        return node["axis"] in (-1, rank - 1) and (node.kind == "Split" or len(node.outputs) == 1)
    if isinstance(node.op, Reduce):
        axes = node.input(1)
        return axes is not None and axes.ints in ([-1], [rank - 1]) and node.inputs[0].rank == rank
    return is_elementwise(node) or (node.kind == "MatMul" and linear_of(node) is not None)


def _regions(graph: Graph) -> list[Region]:
    members: Region = {}
    joined: UnionFind[Value] = UnionFind()
    for node in graph.sorted_nodes():
        try:
            rows = _row_operands(node)
        except UnknownRankError:
            continue
        if rows:
            members[node] = rows
            joined.union(*rows, *node.outputs)
    regions: dict[Value, Region] = {}
    for node, rows in members.items():
        regions.setdefault(joined[node.output], {})[node] = rows
    return [region for region in regions.values() if any(map(_is_biased_product, region))]


def _values(region: Region) -> dict[Value, None]:
    return {value: None for node, rows in region.items() for value in (*rows, *node.outputs)}


def _is_reshape(node: Node | None, graph: Graph | None) -> bool:
    return node is not None and node.graph is graph and isinstance(node.op, Reshaping)


def _needs_reshape(value: Value, region: Container[Node | None]) -> bool:
    """Whether the value crosses the region's border with no reshape there that could do the job as well."""
    outside = [user for user, _ in value.uses if user not in region]
    if value.producer in region:
        return not all(_is_reshape(user, value.graph) and user.inputs[0] is value for user in outside)
    return len(outside) < len(value.uses) and not (_is_reshape(value.producer, value.graph) and not outside)


def _trim(region: Region) -> Region:
    """Without the nodes at the border that call for more reshapes inside the region than outside it."""
    kept = set(region)
    for node in [*region, *reversed(region)]:
        around = {*region[node], *node.outputs}
        if node not in kept or any(value.made_by("MatMul") or len(value.uses) > _MOST_READERS for value in around):
            continue
        before = sum(_needs_reshape(value, kept) for value in around)
        kept.remove(node)
        if sum(_needs_reshape(value, kept) for value in around) >= before:
            kept.add(node)
    return {node: rows for node, rows in region.items() if node in kept}


def _exits(region: Region) -> Iterator[tuple[Value, Value]]:
    """What is needed outside the region, with the value of the region that it is a reshape of."""
    for value in (value for node in region for value in node.outputs):
        if _needs_reshape(value, region):
            yield value, value
        else:
            yield from ((user.output, value) for user in value.users if user not in region)


def _matrix(value: Value) -> Shape:
    return product(value.shape[:-1]), value.shape[-1]


def _formulas(region: Region, known: set[Shape], opset: int) -> int | None:
    """About how many nodes it takes to compute the shapes to return to. None if the opset cannot say one of them."""
    computed = set()
    for needed, value in _exits(region):
        if needed.info.shape is None or not any(reshape_targets(_matrix(value), needed.shape, opset)):
            return None
        if needed.shape in known:
            continue
        if all(target.const for target in _targets(needed, value)) and not constant_target(
            _matrix(value), needed.shape, opset
        ):
            computed.add((needed.shape[:2], needed.rank))
    return len(computed) + bool(computed and not known)


def _flatten(build: Rewrite, region: Region) -> None:
    matrices: dict[Value, Value] = {}
    for node, rows in region.items():
        for value in rows:
            if value not in matrices:
                matrices[value] = build.Reshape(value, [-1, value.shape[-1]])
                matrices[value].info = Info(value.dtype, _matrix(value))
        inputs = [matrices[value] if value in rows else _as_vector(build, value) for value in node.inputs]
        if isinstance(node.op, Reduce):
            inputs[1] = build.constant([-1])
        copy = build.like(node, inputs, **({"axis": -1} if node.kind in _ALONG_AN_AXIS else {}))
        matrices.update(zip(node.outputs, copy.outputs, strict=True))
    entries = [value for value in matrices if value.producer not in region]
    results = {
        needed: reshape(build, matrices[value], needed.shape, *_targets(needed, value), *entries[:1])
        for needed, value in _exits(region)
    }
    if None not in results.values():
        for needed, result in results.items():
            build.replace(needed, result or needed)


def _targets(needed: Value, value: Value) -> list[Value]:
    """The operand that gave a reshape at the border its shape."""
    return needed.producer.inputs[1:] if needed is not value and needed.producer else []


def _as_vector(build: Rewrite, value: Value) -> Value:
    const = stored(value)
    if const is None or len(const.shape) <= 2:
        return value
    return build.constant(const.reshaped(const.shape[-1:]))
