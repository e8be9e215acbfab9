"""One node under a permutation of its axes, as its operator's `axes()` describes it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeAlias

import numpy as np

from mo.ir import ABSENT, Axes, Builder, Info, Node, Op, Rank, UnknownRankError, Value, dtypes
from mo.ir.axes import Operand
from mo.ir.op import find_op
from mo.ops.formula import Formula
from mo.ops.movement import permutation
from mo.ops.reshape import Reshaping
from mo.passes.common.formulas import extra_ones

Perm: TypeAlias = tuple[int, ...]
Layout: TypeAlias = tuple[int, ...]  # a tensor's axes in another order, perhaps with NEW among them
Port: TypeAlias = tuple[int, ...]  # which of a node's axes one of its tensors has

NEW = -1  # an axis of size 1 that a broadcast operand gains


@cache
def identity(rank: int) -> Perm:
    return tuple(range(rank))


def inverse(perm: Sequence[int]) -> Perm:
    return tuple(sorted(range(len(perm)), key=perm.__getitem__))


@cache
def composed(perm: Perm, layout: Layout) -> Layout:
    """A layout of `transpose(x, perm)` as a layout of x."""
    return tuple(NEW if axis == NEW else perm[axis] for axis in layout)


@cache
def order_of(layout: Layout) -> Perm:
    return tuple(axis for axis in layout if axis != NEW)


def transposition(node: Node) -> Perm | None:
    """The permutation of a Transpose, or of a Reshape that only moves axes of size 1, as in squeeze and excitation."""
    if node.kind not in ("Transpose", "Reshape") or (before := node.inputs[0].info.shape) is None:
        return None
    if node.kind == "Transpose":
        return permutation(node)
    after = node.output.info.shape
    if after is None or len(after) != len(before) or node.inputs[1].const is None:
        return None
    ones, others = ([axis for axis, size in enumerate(before) if (size == 1) == is_one] for is_one in (True, False))
    if [before[axis] for axis in others] != [size for size in after if size != 1]:
        return None
    return tuple((ones if size == 1 else others).pop(0) for size in after)


@dataclass(frozen=True, eq=False)
class Permutable:
    """A node that Transposes can pass through. Its axes are those of its tensors of the highest rank."""

    node: Node
    op: Op  # what it is built anew as
    axes: Axes
    rank: int
    inputs: dict[int, Port]  # by position, without those that no permutation changes
    outputs: dict[int, Port]

    def allows(self, perm: Perm) -> bool:
        return all(perm[axis] in group for group in self.axes.closed for axis in group)

    def input_layout(self, position: int, perm: Perm) -> Layout:
        port = self.inputs[position]
        if len(port) == self.rank or not self.axes.broadcasts:
            return _within(port, perm)
        first = min(map(perm.index, port))
        return tuple(port.index(axis) if axis in port else NEW for axis in perm[first:])

    def output_layout(self, index: int, perm: Perm) -> Perm:
        return _within(self.outputs[index], perm)

    def perm_giving(self, port: Port, order: Perm) -> Perm:
        """The permutation that puts one tensor's axes in this order, and leaves the other axes in place."""
        moved = {axis: port[source] for axis, source in zip(port, order, strict=True)}
        return tuple(moved.get(axis, axis) for axis in range(self.rank))

    @cached_property
    def gathers(self) -> int:
        """How many nodes it takes to permute the computed axes and vectors."""
        held = (_held(self.node, self.axes, operand) for operand in _operands(self.axes))
        return sum(isinstance(one, Value) and one.const is None and not one.made_by(Formula.kind) for one in held)

    def rebuilt(self, build: Builder, perm: Perm, inputs: list[Value]) -> list[Value]:
        """The outputs in their new layouts, from inputs that are in theirs."""
        node, axes = self.node, self.axes
        operands: dict[Operand, Any] = {**dict(enumerate(inputs)), **axes.spelled}
        for operand in _operands(axes):
            held = operands[operand] if operand in operands else _held(node, axes, operand)
            if _is_empty(held):
                continue
            if operand == axes.names:
                operands[operand] = _taken(build, inverse(perm), held)
            else:
                ends = [axis + self.rank for axis in perm] if operand in axes.pads else []
                operands[operand] = _taken(build, held, [*perm, *ends])
        attrs = {name: held for name, held in operands.items() if isinstance(name, str)}
        values = [operands.get(at) for at in range(1 + max(at for at in operands if isinstance(at, int)))]
        copy = build.like(node, values, **attrs) if self.op is node.op else build.node(self.op, values)
        for index in self.outputs:  # inferring anew would give new names to sizes that only the data decides
            old, new = node.outputs[index], copy.outputs[index]
            new.info = Info(old.dtype, [old.shape[axis] for axis in self.output_layout(index, perm)]).refined(new.info)
        return copy.outputs


def permutable(node: Node) -> Permutable | None:
    """None if the operator declares no axes, or too little is known of the node to follow the declaration."""
    try:
        op, axes = _declaration(node)
        return None if axes is None or node.bodies or op.is_random(node) else _described(node, op, axes)
    except UnknownRankError:
        return None


def _declaration(node: Node) -> tuple[Op, Axes | None]:
    """A reshape that only adds or drops axes of size 1 counts as the Unsqueeze or Squeeze that it is."""
    axes = node.op.axes(node)
    if axes is None and isinstance(node.op, Reshaping):
        before, after = node.inputs[0].shape, node.output.shape
        if added := extra_ones(after, before):
            return find_op("Unsqueeze"), Axes(names=1, rank=Rank.INSERTED, spelled={1: added})
        if dropped := extra_ones(before, after):
            return find_op("Squeeze"), Axes(names=1, rank=Rank.DROPPED, spelled={1: dropped})
    return node.op, axes


def _described(node: Node, op: Op, axes: Axes) -> Permutable | None:
    data = {at: value for at in axes.data if (value := node.input(at))}
    results = {value.index: value for value in node.outputs if value.name != ""}
    rank = max(value.rank for value in (*data.values(), *results.values()))
    names = None if axes.names is None else _numbers(_held(node, axes, axes.names))
    if rank < 2 or any(not -rank <= axis < rank for axis in names or ()):
        return None
    if names is None and axes.rank is not Rank.KEPT:
        return None
    for operand in (*axes.vectors, *axes.pads):
        held = _held(node, axes, operand)
        if not _is_empty(held) and _shape(held) != (rank * (1 + (operand in axes.pads)),):
            return None
    whole = identity(rank)
    unnamed = tuple(axis for axis in whole if axis not in (names or ()) and axis - rank not in (names or ()))
    read, written = (unnamed if axes.rank is kind else whole for kind in (Rank.INSERTED, Rank.DROPPED))
    if axes.broadcasts:
        inputs = {at: whole[rank - value.rank :] for at, value in data.items() if set(value.shape) - {1}}
    else:
        inputs = dict.fromkeys(data, read)
    outputs = {index: written for index, value in results.items() if value.rank}
    sides = ((inputs, data), (outputs, results))
    if any(len(port) != values[at].rank for ports, values in sides for at, port in ports.items()):
        return None
    return Permutable(node, op, axes, rank, inputs, outputs)


def _within(port: Port, perm: Perm) -> Perm:
    return perm if len(port) == len(perm) else tuple(port.index(axis) for axis in perm if axis in port)


def _operands(axes: Axes) -> Iterator[Operand]:
    if axes.names is not None:
        yield axes.names
    yield from axes.vectors
    yield from axes.pads


def _held(node: Node, axes: Axes, operand: Operand) -> Any:
    """A value, a number, a sequence of numbers, or None."""
    if operand in axes.spelled:
        return axes.spelled[operand]
    return node.input(operand) if isinstance(operand, int) else node.attrs.get(operand, node.op.defaults.get(operand))


def _shape(held: Any) -> tuple[Any, ...] | None:
    return held.info.shape if isinstance(held, Value) else np.shape(held)


def _is_empty(held: Any) -> bool:
    return held is None or held is ABSENT or _shape(held) == (0,)


def _numbers(held: Any) -> list[int] | None:
    return held.ints if isinstance(held, Value) else None if held is None else np.ravel(held).tolist()


def _taken(build: Builder, table: Any, indices: Any) -> Any:
    """`table[indices]`, as a value if one of the two is a value, and then in that one's type."""
    if isinstance(indices, Value):
        table = build.constant(table, indices.dtype or dtypes.INT64)
    if not isinstance(table, Value):
        taken = np.take(table, indices)
        return taken.astype(indices.dtype) if isinstance(indices, np.ndarray) else taken.tolist()
    gathered = build.Gather(table, indices)
    return gathered if gathered.const is None else build.constant(gathered.const)
