"""Constant folding, and merging what is computed or stored twice."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from mo.ir import (
    ABSENT,
    SMALL,
    ArrayTensor,
    Graph,
    Info,
    Node,
    OptionalInfo,
    SequenceInfo,
    Tensor,
    Value,
    Values,
    dtypes,
)
from mo.ir.tensor import DeclinedError, FileTensor, SparseTensor, digest
from mo.passes.common.kinds import has_one_result, is_summed_over
from mo.rewriting.rule import Rewrite, Stage, graph_rule, rule

_NODE_BYTES = 24  # the least that a node and its stored type take in a file, beside their names
_MOST_SIBLINGS = 64  # readers of a value that are scanned for each of them


@rule(stage=Stage.FOLD, exact=True)
def common_subexpression(node: Node, build: Rewrite) -> Values:
    """f(x) is computed once."""
    readers = [value.uses for value in node.inputs if value is not ABSENT]
    if not readers or len(fewest := min(readers, key=len)) < 2 or node.bodies:
        return None
    for other in (reader for reader, _ in fewest) if len(fewest) <= _MOST_SIBLINGS else _filed_alike(node):
        if other.op is not node.op or other is node or not _same_call(node, other) or node.op.is_random(node):
            continue
        # The one with more readers stays, or they would be handed on from one to the next.
        if len(node.output.uses) > len(other.output.uses) and _can_replace(node, other, build.opset):
            for old, new in zip(other.outputs, node.outputs, strict=True):
                build.replace(old, new)
            return None
        if _can_replace(other, node, build.opset):
            return other.outputs
    return None


def _filed_alike(node: Node) -> list[Node]:
    """Scanning a popular value's readers for each of them is quadratic, so they are filed by what they compute."""
    if node.op.is_random(node):
        return []
    attrs = {**node.op.defaults, **node.attrs}
    plain = frozenset(item for item in attrs.items() if isinstance(item[1], int | float | str | tuple))
    key = (node.op, frozenset(node.inputs), plain)
    files = node.graph.graph.setdefault(__name__, {})
    found = files[key] = [*(other for other in files.get(key, ()) if other.alive and other is not node), node]
    scope = node.graph
    while scope.parent is not None:
        scope = scope.parent
        found = found + [other for other in scope.graph.get(__name__, {}).get(key, ()) if other.alive]
    return found


def _same_call(node: Node, other: Node) -> bool:
    same_operands = other.inputs == node.inputs or (node.op.commutative and other.inputs == node.inputs[::-1])
    return same_operands and node.same_call(other)


def _can_copy(info: Info, opset: int) -> bool:
    """Identity takes no maps, and before opset 16 tensors are all that it surely takes."""
    if isinstance(info, OptionalInfo):
        return opset >= 16 and _can_copy(info.content, opset)
    return opset >= 16 and bool(info.item_dtype) if isinstance(info, SequenceInfo) else type(info) is Info


def _can_replace(kept: Node, merged: Node, opset: int) -> bool:
    # An output that merges with another value is written as a copy.
    if any(not _can_copy(value.info, opset) and not value.only_user for value in merged.outputs):
        return False
    pairs = zip(merged.outputs, kept.outputs, strict=True)
    return merged.graph.sees(kept.output) and not any(old.uses and new.name == "" for old, new in pairs)


@rule(stage=Stage.FOLD, exact=True)
def fold_constant(node: Node, build: Rewrite) -> Values:
    """f(constants) = constant, while the model's size stays within the budget."""
    if node.outputs[0].info.const is None and len(node.outputs) == 1:
        return None
    if not _may_fold(node, build):
        return None
    # Views of one weight free it only together, so they are weighed together.
    stored = [value for value in node.inputs if value.graph is None and value.const and value.const.size > SMALL]
    siblings = [user for value in stored if len(value.uses) <= _MOST_SIBLINGS for user in value.users]
    group = list(dict.fromkeys([node, *siblings]))
    if not all(user is not user.graph.sink and _may_fold(user, build) for user in group):
        group = [node]
    growth = _growth(group)
    # A second copy of a weight saves one cheap node, so it may not take most of the budget.
    is_copy = any(user not in group for value in stored for user, _ in value.uses)
    if growth * (2 if is_copy else 1) > build.budget:
        build.trace.left_unfolded[node] = f"it would add {growth:,} bytes, which is over the budget"
        return None
    try:
        tensors = {
            value: _storable(value.const) for member in group for value in member.outputs if value.uses and value.const
        }
    except DeclinedError:
        for member in group:
            for value in member.outputs:
                value.info = value.info.without_value()
        return None
    build.growth += growth  # also where it is negative, or a long chain would pay for every link
    for value, tensor in tensors.items():
        build.replace(value, build.constant(tensor))
    return None


def _may_fold(node: Node, build: Rewrite) -> bool:
    if build.exact:  # an operand that is constant but not folded may come from an inexact node
        unfolded = any(value.const is not None and value.graph is not None for value in node.inputs)
        if unfolded or node.bodies or not has_one_result(node) or any(map(is_summed_over, node.outputs)):
            return False
    return all(value.const is not None for value in node.outputs if value.uses)


def _storable(tensor: Tensor) -> Tensor:
    """One that cannot fail when it is written."""
    return tensor if tensor.certain else ArrayTensor(tensor.array())


def _stored_bytes(tensor: Tensor) -> int:
    return tensor.proto.ByteSize() if isinstance(tensor, SparseTensor) else tensor.nbytes


def _growth(group: list[Node]) -> int:
    read = {value for node in group for value in node.inputs if value.graph is None}
    freed = [value.const for value in read if value.const and all(user in group for user, _ in value.uses)]
    made = [value.const for node in group for value in node.outputs if value.uses and value.const]
    overhead = sum(_NODE_BYTES + len(node.name) + len(node.kind) for node in group)
    return sum(map(_stored_bytes, made)) - sum(map(_stored_bytes, freed)) - overhead


@graph_rule(stage=Stage.FOLD, exact=True)
def merge_equal_weights(graph: Graph, build: Rewrite) -> None:
    """Equal constants are stored once."""
    # Small ones are pooled already. Recipes are left alone, since comparing them means computing them.
    weights = [
        v for v in graph.constants() if v.const and v.const.size > SMALL and v.const.certain and not v.const.work
    ]
    groups: list[list[Value]] = [weights]
    for key in (lambda tensor: (tensor.dtype, tensor.shape), _sample, digest):
        groups = [part for group in groups for part in _alike(group, key)]
    for first, *others in groups:
        for other in others:
            build.replace(other, first)


def _alike(values: Iterable[Value], key: Callable[[Any], Hashable]) -> list[list[Value]]:
    parts: dict[Hashable, list[Value]] = defaultdict(list)
    for value in values:
        parts[key(value.const)].append(value)
    return [part for part in parts.values() if len(part) > 1]


def _sample(tensor: Tensor) -> Hashable:
    if isinstance(tensor, FileTensor) and dtypes.is_plain(tensor.dtype):
        return tensor.reshaped((tensor.size,)).rows(tensor.size // 2, tensor.size // 2 + 64).tobytes()
    if not dtypes.is_plain(tensor.dtype):
        return None
    return tensor.array().flat[tensor.size // 2 : tensor.size // 2 + 64].tobytes()
