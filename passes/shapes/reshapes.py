"""Reshape, Flatten, Squeeze and Unsqueeze, which all just give their input another shape."""

from __future__ import annotations

from mo.ir import ABSENT, Node, Value, Values
from mo.ops.cast import Cast
from mo.ops.common import same_shape
from mo.ops.elementwise import Elementwise
from mo.passes.common.formulas import reshape, reshape_for_free
from mo.passes.common.kinds import RESHAPES
from mo.rewriting.rule import Rewrite, rule

_LONGEST_CHAIN = 8  # elementwise nodes; enough for a spelled-out activation


def _computes_target(node: Node) -> bool:
    return any(operand.const is None for operand in node.inputs[1:])


def _in_place_of(build: Rewrite, x: Value, outer: Node, inner: Node) -> Value | None:
    """`x` in the outer node's shape, at no more cost than the two nodes had."""
    if _computes_target(outer) or (_computes_target(inner) and inner.output.only_user):
        return reshape(build, x, outer.output.shape, *outer.inputs[1:], *inner.inputs[1:])
    return reshape_for_free(build, x, outer.output.shape)


@rule(*RESHAPES, exact=True)
def identity_reshape(node: Node, build: Rewrite) -> Values:
    """reshape(x, shape(x)) = x"""
    return node.inputs[0] if same_shape(node.inputs[0].shape, node.output.shape) else None


@rule(*RESHAPES, exact=True)
def merge_reshapes(node: Node, build: Rewrite) -> Values:
    """reshape(reshape(x, a), b) = reshape(x, b)"""
    inner = node.inputs[0].made_by(*RESHAPES)
    return _in_place_of(build, inner.inputs[0], node, inner) if inner else None


@rule("Reshape", exact=True)
def constant_reshape_target(node: Node, build: Rewrite) -> Values:
    """reshape(x, computed) = reshape(x, constant), where 0 and -1 can stand for the dynamic sizes."""
    if not _computes_target(node) or build.target.keeps(node):
        return None
    return reshape_for_free(build, node.inputs[0], node.output.shape)


@rule(*RESHAPES, exact=True)
def reshapes_around_elementwise(node: Node, build: Rewrite) -> Values:
    """reshape(f(reshape(x, a)), b) = reshape(f(x), b), for an elementwise f."""
    chain: list[tuple[Node, int]] = []
    value = node.inputs[0]
    while len(chain) < _LONGEST_CHAIN and value.only_user and (link := value.producer):
        varying = [at for at, operand in enumerate(link.inputs) if operand is not ABSENT and not _is_single(operand)]
        if not isinstance(link.op, Elementwise | Cast) or len(varying) != 1:
            break
        chain.append((link, varying[0]))
        value = link.inputs[varying[0]]
    if not chain or not (inner := value.made_only_for(*RESHAPES)):
        return None
    x = inner.inputs[0]
    for link, position in reversed(chain):
        operands = [x if at == position else _as_scalar(build, operand) for at, operand in enumerate(link.inputs)]
        x = build.like(link, operands).output
    return _in_place_of(build, x, node, inner)


def _is_single(value: Value) -> bool:
    return value.info.shape == () or (value.const is not None and value.const.size == 1)


def _as_scalar(build: Rewrite, single: Value) -> Value:
    return single if single.const is None else build.constant(single.const.reshaped(()))
