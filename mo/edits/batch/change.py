"""Changes a fixed batch size, so that each sample gives what it gave in the source.

The source's nodes stay, reading one batch of the old size, and each node that depends on the batch gets a copy
that computes all samples at once. A copy's output has the source's shape, except that one factor of one axis is the
new batch. The source's nodes then live on only where something reads their shapes, until rewriting sees through that.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mo.edits.batch.batched_values import Batch, Position, UnprovenError
from mo.edits.batch.equivalent_forms import Rephrasing, with_flat_indices, with_leading_axis, without_idle_axes
from mo.errors import ModelError
from mo.ir import Builder, Graph, Info, Lane, Node, UnknownRankError, Value, lanes_of
from mo.ir.inference import infer_graph
from mo.ops.common import replaced
from mo.ops.reshape import Reshaping
from mo.symbolic import Dim, divide_exactly, is_opaque

_TRANSPOSING = 100  # the cost of moving a batch out of order, where a Reshape or an Expand costs 1
_MOST_REPHRASINGS = 8  # nested in one another; two forms might each lead to the other


class _Placement(NamedTuple):
    """Where the batch might lie while a node runs."""

    cost: int
    lane: Lane
    outer: Dim


def change_batch(graph: Graph, axes: Mapping[str, int], old_size: int) -> dict[str, int]:
    """The named inputs already declare their new batch along `axes`. Returns the axis of each batched output."""
    samples = {}
    for entry in graph.inputs:
        if (axis := axes.get(entry.name)) is not None:
            sample = graph.add("Gather", [entry.value, graph.constant(np.zeros(old_size, np.int64))], {"axis": axis})
            graph.replace(entry.value, sample.output)
            samples[sample.output] = entry.value, Position(axis)
    infer_graph(graph)
    whole, position = next(iter(samples.values()))
    batch = Batch(Builder(graph), old_size, whole.shape[position.axis])
    batch.update(samples)
    batcher = _Batcher(graph, batch)
    for node in graph.sorted_nodes():
        if node.output not in samples:
            batcher.add_copy(node)
    outputs = batcher.replace_outputs()
    graph.remove_unused()
    return outputs


class _Batcher:
    def __init__(self, graph: Graph, batch: Batch) -> None:
        self.graph = graph
        self.batch = batch

    def add_copy(self, node: Node) -> None:
        try:
            self._visit(node, 0)
        except UnprovenError as error:
            raise _failure(str(node), error) from None

    def replace_outputs(self) -> dict[str, int]:
        """Each batched output holds its samples one after another, along an axis of their own if it has one."""
        axes = {}
        for at, (value, end) in enumerate(zip(self.graph.outputs, self.graph.declared_outputs, strict=True)):
            if value in self.batch:
                now = self.batch[value][1]
                axis = now.axis
                if self.batch.old == 1 and now != Position(0) and value.shape[axis] != 1:
                    axis = value.shape.index(1) if 1 in value.shape else 0
                try:
                    placed = self.batch.placed(value, value.shape, Position(axis))
                except UnprovenError as error:
                    raise _failure(f"the output {end.name!r}", error) from None
                self.graph.set_input(self.graph.sink, at, placed)
                axes[end.name] = axis
        return axes

    def _visit(self, node: Node, depth: int) -> None:
        if any(value in self.batch for value in node.dependencies()):
            try:
                self._visit_batched(node, depth)
            except UnknownRankError:
                raise UnprovenError("has an operand or a result of unknown rank") from None
        self.batch.note_sizes(node.outputs)

    def _visit_batched(self, node: Node, depth: int) -> None:
        if node.bodies:
            raise UnprovenError("has a body, which may treat the samples differently")
        if node.kind in ("Shape", "Size"):
            # Rewriting could not see through an opaque size, and the source's nodes would stay for it.
            if any(map(is_opaque, node.inputs[0].shape)) and (dims := node.output.dims):
                self.graph.replace(node.output, self.batch.shaped(self.batch.vector(dims), node.output.shape))
        elif isinstance(node.op, Reshaping) and not any(value in self.batch for value in node.inputs[1:]):
            self._reshape(node)
        else:
            self._compute(node, depth)

    def _reshape(self, node: Node) -> None:
        x, shape = node.inputs[0], node.output.shape
        positions = list(self.batch.positions(shape, self.batch[x][1].before(x.shape)))
        if not positions and (self.batch.old > 1 or not shape):
            raise UnprovenError("gives a shape with no place for the batch")
        position = min(positions, key=lambda p: (shape[p.axis] != self.batch.old, p.outer != 1), default=Position(0))
        self.batch[node.output] = self.batch.moved(x, shape, shape, position), position

    def _compute(self, node: Node, depth: int) -> None:
        batched = {at: value for at, value in enumerate(node.inputs) if value in self.batch}
        known = lanes_of(node) if node.op.standard else []
        lanes = [lane for lane in known if batched.keys() <= lane.inputs.keys()]
        # A batch that shares its axis may step aside. One with an axis of its own is what the node is about.
        works_across = any(
            value.shape[axis := self.batch[value][1].axis] == self.batch.old
            and not any(lane.inputs[at] in (axis, axis - value.rank) for lane in lanes)
            for at, value in batched.items()
        )
        places = [self._placement(node, lane, outer) for lane in lanes for outer in self._outers(node, lane)]
        if works_across:
            places = [p for p in places if p.cost < _TRANSPOSING and p.lane.size(node) == self.batch.old == 1]
        best = min(places, key=lambda place: place.cost, default=None)
        if best is None or best.cost >= _TRANSPOSING:
            ways: list[Rephrasing] = [without_idle_axes]
            if self.batch.old == 1:
                ways.append(with_flat_indices)
            if self.batch.old == 1 and not works_across and all(lane.size(node) != 1 for lane in lanes):
                ways.append(with_leading_axis)
            if best is None:
                ways.append(node.op.lower)
            if any(self._rephrase(node, way, depth) for way in ways):
                return
        if best is None:
            raise UnprovenError("works across the samples" if known else "is not known to keep the samples apart")
        self._run_along(node, best.lane, best.outer)

    def _rephrase(self, node: Node, way: Rephrasing, depth: int) -> bool:
        """Go through other nodes that compute the same, if `way` builds any."""
        build = Builder(self.graph)
        if depth == _MOST_REPHRASINGS or (result := way(node, build)) is None:
            return False
        for made in build.created:
            self._visit(made, depth + 1)
        for old, new in zip(node.outputs, [result] if isinstance(result, Value) else result, strict=False):
            if new in self.batch:
                self.batch[old] = self.batch[new]
            else:
                self.graph.replace(old, new)
        return True

    def _outers(self, node: Node, lane: Lane) -> list[Dim]:
        """The places within a lane that are worth trying: its front, and those that keep an operand in order."""
        outers: list[Dim] = [1]
        for at in lane.inputs:
            if (value := node.inputs[at]) in self.batch:
                shape, axis = _in_lane(node, lane, at)
                before = self.batch[value][1].before(value.shape)
                outers += (position.outer for position in self.batch.positions(shape, before) if position.axis == axis)
        return list(dict.fromkeys(outers))

    def _placement(self, node: Node, lane: Lane, outer: Dim) -> _Placement:
        cost = 0
        for at in lane.inputs:
            value, (shape, axis) = node.inputs[at], _in_lane(node, lane, at)
            if value not in self.batch:
                cost += not _broadcasts(value, lane.inputs[at])
            elif (now := self.batch[value][1]).before(value.shape) != Position(axis, outer).before(shape):
                cost += _TRANSPOSING
            else:
                cost += (shape, Position(axis, outer)) != (value.shape, now)
        return _Placement(cost, lane, outer)

    def _run_along(self, node: Node, lane: Lane, outer: Dim) -> None:
        shapes = [value.shape for value in node.outputs]
        if divide_exactly(lane.size(node), outer * self.batch.old) is None:
            raise UnprovenError("works across the samples")
        inputs = list(node.inputs)
        for at, lane_axis in lane.inputs.items():
            value, (shape, axis) = node.inputs[at], _in_lane(node, lane, at)
            if value in self.batch:
                inputs[at] = self.batch.placed(value, shape, Position(axis, outer))
            elif not _broadcasts(value, lane_axis):
                inputs[at] = self.batch.repeated(value, shape, Position(axis, outer))
        if lane.sizes is not None:
            inputs[lane.sizes] = self.batch.sizes(node.inputs[lane.sizes], shapes[0], lane.outputs[0])
        copy = self.batch.build.like(node, inputs)
        for old, new, shape, axis in zip(node.outputs, copy.outputs, shapes, lane.outputs, strict=True):
            new.name, new.info = old.name, Info(old.dtype, self.batch.widened(shape, axis))
            self.batch[old] = new, Position(axis, outer)


def _failure(what: str, error: UnprovenError) -> ModelError:
    return ModelError(
        f"the batch cannot change, as {what} {error}. If that axis is no batch, say so with a --layout that lacks 'n'"
    )


def _in_lane(node: Node, lane: Lane, at: int) -> tuple[tuple[Dim, ...], int]:
    """An input's shape once it is broadcast along the lane, and the lane's axis in that."""
    axis, shape = lane.inputs[at], node.inputs[at].shape
    shape = (1,) * (-axis - len(shape)) + shape
    axis %= len(shape)
    return replaced(shape, axis, lane.size(node)), axis


def _broadcasts(value: Value, lane_axis: int) -> bool:
    return lane_axis < 0 and (value.rank < -lane_axis or value.shape[lane_axis] == 1)
