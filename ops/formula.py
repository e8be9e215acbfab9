"""Formula: shape arithmetic as one node. It exists only while a graph is being rewritten."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mo.ir import Info, Infos, Node, Op, Shape
from mo.ops.common import unknown_shape
from mo.symbolic import substitute


class Reduction(NamedTuple):
    kind: str
    parts: Shape


class Formula(Op):
    """A small integer tensor of `dtype` and `shape` whose `elements` are expressions over sizes.

    `sources` says, for each of their symbols, which axis of which input has that size. Only the inputs' shapes
    are read. `reductions` pairs some elements with the `Reduction` by which the source computed them.
    """

    domain = "mo"
    standard = False

    @staticmethod
    def source_shape(node: Node, position: int) -> Shape:
        """An input's shape. If the node that showed its rank has gone since, one with more axes than are read."""
        if (shape := node.inputs[position].info.shape) is not None:
            return shape
        return tuple(unknown_shape(2 + max(axis for _, at, axis in node["sources"] if at == position)))

    def infer(self, node: Node) -> Infos:
        sizes = {symbol: self.source_shape(node, position)[axis] for symbol, position, axis in node["sources"]}
        elements = np.array([substitute(element, sizes) for element in node["elements"]], object)
        return Info.of_elements(node["dtype"], elements.reshape(node["shape"]))
