"""A Loop that is a recurrent layer becomes one node, which runtimes have a kernel for."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mo.ir import Array, Builder, Graph, Node, Value, Values, dtypes
from mo.ops.control_flow import Loop
from mo.passes.common.formulas import extra_ones, formula
from mo.passes.common.kinds import RESHAPES
from mo.passes.loops.cells import Cell, cell_of
from mo.passes.loops.parts import carried_by, is_trip
from mo.rewriting.rule import Rewrite, Stage, rule
from mo.symbolic import Dim, surely_equal, surely_nonzero


class _View(NamedTuple):
    """A result of the loop as one of the layer's outputs, with more axes of size 1."""

    result: Value
    output: int
    ones: list[int]


@rule("Loop", stage=Stage.FUSE)
def recurrent_layer(node: Node, build: Rewrite) -> Values:
    """loop that applies an LSTM, GRU or RNN cell to x[trip], for all of x = that layer of x"""
    trips = Loop().trips(node)
    cell = cell_of([each for each in carried_by(node) if each.before.uses]) if trips is not None else None
    if trips is None or cell is None or not build.can_make(cell.kind) or not (row := _row_read(cell, node)):
        return None
    x, step = row.inputs[0], row.output
    state_shapes = {value.shape for state in cell.states for value in (state.initial, state.after)}
    widths = {weights.shape[-1] for gate in cell.gates for weights in gate.values()}
    if (
        x.rank != 3
        or not surely_equal(x.shape[0], trips)
        or len(widths) != 1
        or state_shapes != {(x.shape[1], *widths)}
    ):
        return None
    if not (views := _views(node, cell)):
        return None
    if all(map(surely_nonzero, x.shape)) or build.assume("nonempty", "no recurrent layer gets an empty input"):
        results = _layer(build, cell, step, x, views)
    else:  # Without steps runtimes disagree on the states, and on an empty batch onnxruntime ends the process.
        shapes = [shape for view in views if (shape := _shape_if_empty(node, build, trips, x, view))]
        if len(shapes) < len(views):
            return None
        then, otherwise = Builder(Graph(parent=build.graph)), Builder(Graph(parent=build.graph))
        for view, value, shape in zip(views, _layer(then, cell, step, x, views), shapes, strict=True):
            then.graph.add_output(value)
            otherwise.graph.add_output(otherwise.Expand(node.input(view.result.index + 2) or 0.0, shape))
        then.graph.remove_unused()
        branches = {"then_branch": then.graph, "else_branch": otherwise.graph}
        results = build.node("If", [build.Cast(build.Size(x), to=dtypes.BOOL)], branches, len(views)).outputs
    for view, result in zip(views, results, strict=True):
        build.replace(view.result, result)
    return None


def _shape_if_empty(loop: Node, build: Builder, trips: Dim, x: Value, view: _View) -> Value | None:
    """The result is then its initial value, or has no elements. Expanding that value, or 0 for a stack, gives both."""
    initial, after = loop.input(view.result.index + 2), loop["body"].outputs[view.result.index + 1]
    if initial is None:
        return formula(build, view.result.shape, x) if view.result.shape[1:] == after.shape else None
    sizes = zip(initial.shape, after.shape, strict=False)
    if initial.rank != after.rank or any(old not in (1, new) for old, new in sizes):
        return None
    shape = formula(build, after.shape, x)
    if shape is None or initial.shape == after.shape or surely_nonzero(trips):
        return shape
    return build.Where(build.Greater(loop.inputs[0], 0), shape, 1)


def _row_read(cell: Cell, loop: Node) -> Node | None:
    """x[trip], if the gates read only that and the hidden state."""
    operands, hidden = {operand for gate in cell.gates for operand in gate if operand}, cell.states[0].before
    step = (operands - {hidden}).pop() if hidden in operands and len(operands) == 2 else None
    row = step.made_by("Gather") if step else None
    if row is None or row["axis"] != 0 or row.inputs[0].graph is loop["body"]:
        return None
    return row if is_trip(row.inputs[1], loop) and row.inputs[1].rank == 0 else None


def _weights(cell: Cell, step: Value) -> list[Array]:
    """W, R and B. A gate may lack a term, and all may lack the bias."""
    known = {operand: weights for gate in cell.gates for operand, weights in gate.items()}
    known.setdefault(None, known[step][0])
    inputs, recurrent, bias = (
        np.concatenate([gate.get(operand, np.zeros_like(known[operand])) for gate in cell.gates], -1).T
        for operand in (step, cell.states[0].before, None)
    )
    return [
        inputs[None],
        recurrent[None],
        np.concatenate([bias, *(cell.recurrent_biases or [np.zeros_like(bias)])])[None],
    ]


def _views(loop: Node, cell: Cell) -> list[_View] | None:
    """One for each result of the loop that is read."""
    states, views = [state.after for state in cell.states], []
    for value, result in zip(loop["body"].outputs[1:], loop.outputs, strict=False):
        if not result.uses:
            continue
        is_stack = loop.input(result.index + 2) is None
        source = reshape.inputs[0] if (reshape := value.made_by(*RESHAPES)) else value
        if (
            source not in (states[:1] if is_stack else states)
            or (ones := extra_ones(value.shape, source.shape)) is None
        ):
            return None
        views.append(_View(result, 0 if is_stack else 1 + states.index(source), [axis + is_stack for axis in ones]))
    return views


def _layer(build: Builder, cell: Cell, step: Value, x: Value, views: list[_View]) -> list[Value]:
    initial = [build.Unsqueeze(state.initial, [0]) for state in cell.states]
    attributes = {"hidden_size": cell.states[0].initial.shape[1], **cell.attributes}
    layer = build.node(cell.kind, [x, *_weights(cell, step), None, *initial], attributes, 1 + len(initial))
    results = [build.Squeeze(value, [0 if value.index else 1]) for value in layer.outputs]  # the axis of directions
    return [build.Unsqueeze(results[output], ones) if ones else results[output] for _, output, ones in views]
