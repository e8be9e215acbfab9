"""Recurrent layers."""

from __future__ import annotations

from mo import symbolic
from mo.ir import Builder, Info, Infos, Lane, Lanes, Node, Values
from mo.ops.fallback import EvaluatedByReference
from mo.ops.operands import shape_of_rank
from mo.symbolic import Dim, product, require_equal

_STATES = (5, 6)  # the positions of the initial hidden and cell states


class Recurrent(EvaluatedByReference, register=False):
    defaults = {"direction": "forward", "layout": 0}

    def infer(self, node: Node) -> Infos:
        x, batch_first = node.inputs[0], node["layout"]
        *leading, features = shape_of_rank(x, 3)
        steps, batch = leading[::-1] if batch_first else leading
        require_equal(features, shape_of_rank(node.inputs[1], 3, "the weights")[2], "the input's and weights' widths")
        hidden = node.attrs.get("hidden_size", shape_of_rank(node.inputs[2], 3, "the recurrence weights")[2])
        for state in filter(None, map(node.input, _STATES)):
            given = shape_of_rank(state, 3, "an initial state")[0 if batch_first else 1]
            batch = require_equal(batch, given, "the batch sizes of the input and the initial state")
        directions = 2 if node["direction"] == "bidirectional" else 1
        every = [batch, steps, directions, hidden] if batch_first else [steps, directions, batch, hidden]
        last = Info(x.dtype, [batch, directions, hidden] if batch_first else [directions, batch, hidden])
        return [Info(x.dtype, every), last, last]

    def axis_map(self, node: Node) -> Lanes:
        axis = 0 if node["layout"] else 1
        yield Lane({0: axis, 4: 0, 5: axis, 6: axis}, [2 * axis, axis, axis][: len(node.outputs)])

    def multiply_accumulates(self, node: Node) -> Dim:
        weights = sum(product(value.shape) for value in node.inputs[1:3])
        return symbolic.product([*node.inputs[0].shape[:2], weights])

    def lower(self, node: Node, build: Builder) -> Values:
        if not node["layout"]:
            return None
        inputs = [
            build.Transpose(value, perm=[1, 0, 2]) if at in (0, *_STATES) and node.input(at) else value
            for at, value in enumerate(node.inputs)
        ]
        every, *last = build.like(node, inputs, layout=None).outputs
        return [build.Transpose(every, perm=[2, 0, 1, 3]), *(build.Transpose(end, perm=[1, 0, 2]) for end in last)]


class RNN(Recurrent):
    pass


class GRU(Recurrent):
    pass


class LSTM(Recurrent):
    pass
