"""Expand and ConstantOfShape, whose work a later broadcast often does anyway."""

from __future__ import annotations

from itertools import zip_longest

from mo.ir import ABSENT, Node, Shape, Value, Values, dtypes
from mo.ops.cast import Cast
from mo.ops.common import same_shape
from mo.ops.elementwise import Division, Elementwise
from mo.passes.common.formulas import formula
from mo.passes.common.kinds import MOVERS, has_one_result
from mo.passes.common.shape_operands import expand_targets
from mo.rewriting.rule import Rewrite, rule
from mo.symbolic import broadcast

_SPREADING = ("Expand", "ConstantOfShape")


def _broadcast(shapes: list[Shape]) -> Shape:
    return tuple(broadcast(*dims) for dims in zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1))[::-1]


def _seed(spreader: Node, build: Rewrite) -> Value:
    """What an Expand or ConstantOfShape repeats."""
    return spreader.inputs[0] if spreader.kind == "Expand" else build.constant(spreader["value"].reshaped(()))


@rule("Expand", exact=True)
def identity_expand(node: Node, build: Rewrite) -> Values:
    """expand(x, s) = x, where x has that shape already."""
    return node.inputs[0] if same_shape(node.inputs[0].shape, node.output.shape) else None


@rule("Expand", exact=True)
def constant_expand_target(node: Node, build: Rewrite) -> Values:
    """expand(x, computed) = expand(x, constant), where only sizes that x has are dynamic."""
    x, target = node.inputs
    if target.const is not None:
        return None
    for entries, _ in expand_targets(x.shape, node.output.shape):
        if all(isinstance(entry, int) for entry in entries):
            return build.Expand(x, formula(build, entries))
    return None


@rule("Expand", exact=True)
def merge_expands(node: Node, build: Rewrite) -> Values:
    """expand(expand(x, a), b) = expand(x, broadcast(a, b))"""
    if inner := node.inputs[0].made_by(*_SPREADING):
        target = formula(build, node.output.shape, node.inputs[1], inner.inputs[-1])
        return target and build.Expand(_seed(inner, build), target)
    return None


def _broadcasting_inputs(node: Node) -> tuple[int, ...]:
    if isinstance(node.op, Division) and node.output.dtype not in dtypes.FLOATS:
        return ()  # an Expand to no elements may hide a divisor of 0
    if isinstance(node.op, Elementwise) and node.kind != "PRelu" and (axes := node.op.axes(node)) and axes.broadcasts:
        return axes.data
    return ()


@rule(Elementwise, "MatMul", exact=True)
def expand_before_broadcast(node: Node, build: Rewrite) -> Values:
    """f(expand(x), y) = f(x, y), where f broadcasts to that shape anyway."""
    for position, value in enumerate(node.inputs):
        if spreader := value.made_by(*_SPREADING):
            operands = [*node.inputs[:position], _seed(spreader, build), *node.inputs[position + 1 :]]
            if node.kind == "MatMul":
                whole = (
                    same_shape(operands[position].shape[-2:], value.shape[-2:]) and min(o.rank for o in operands) >= 2
                )
                enough = whole and same_shape(_broadcast([o.shape[:-2] for o in operands]), node.output.shape[:-2])
            else:
                enough = position in _broadcasting_inputs(node) and same_shape(
                    _broadcast([o.shape for o in operands if o is not ABSENT]), node.output.shape
                )
            if enough and (has_one_result(node) or not build.exact):
                return build.like(node, operands).outputs
    return None


@rule(Elementwise, Cast, exact=True)
def expand_after_elementwise(node: Node, build: Rewrite) -> Values:
    """f(expand(x, s), y) = expand(f(x, y), s), which is less work and may let the Expand go."""
    if build.exact and not has_one_result(node):
        return None
    for position, value in enumerate(node.inputs):
        if (spreader := value.made_only_for(*_SPREADING)) and (
            isinstance(node.op, Cast) or position in _broadcasting_inputs(node)
        ):
            seed = _seed(spreader, build)
            narrow = build.like(node, [seed if operand is value else operand for operand in node.inputs]).output
            return build.Expand(narrow, spreader.inputs[-1])
    return None


def _fill(value: Value, build: Rewrite) -> Value | None:
    """The one number that fills the value, as a scalar constant."""
    while mover := value.made_by(*MOVERS):
        value = mover.inputs[0]
    const = spreader["value"] if (spreader := value.made_by("ConstantOfShape")) else value.const
    if const is None or (spreader is None and value.scalar is None):
        return None
    return build.constant(const.reshaped((const.size,)).rows(0, 1).reshape(()))


@rule(*(kind for kind in MOVERS if kind != "Expand"), exact=True)
def moved_fill(node: Node, build: Rewrite) -> Values:
    """A slice, reshape or transpose of a tensor filled with one number = that number, expanded."""
    spreader = node.inputs[0].made_only_for(*_SPREADING)
    if spreader is None or node.output.const is not None or (number := _fill(spreader.output, build)) is None:
        return None
    shape = formula(build, node.output.shape, spreader.inputs[-1], *node.inputs[1:])
    return shape and build.Expand(number, shape)


@rule("LSTM", "GRU", "RNN", exact=True)
def zero_initial_state(node: Node, build: Rewrite) -> Values:
    """A recurrent layer's initial state is zero by default."""
    zeros = [at for at in (5, 6) if (state := node.input(at)) and (fill := _fill(state, build)) and fill.scalar == 0]
    return build.like(node, [None if at in zeros else x for at, x in enumerate(node.inputs)]).outputs if zeros else None


@rule(Elementwise, exact=True)
def leading_ones_before_broadcast(node: Node, build: Rewrite) -> Values:
    """f(unsqueeze(x, [0, 1, ...]), y) = f(x, y), where y has the rank already."""
    for position, value in enumerate(node.inputs):
        if (added := value.made_by("Unsqueeze", "Reshape")) and position in (operands := _broadcasting_inputs(node)):
            x, others = added.inputs[0], [node.inputs[at] for at in operands if node.inputs[at] is not value]
            if value.shape == (1,) * (value.rank - x.rank) + x.shape and any(o.rank >= value.rank for o in others):
                return build.like(node, [x if operand is value else operand for operand in node.inputs]).outputs
    return None
