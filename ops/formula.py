"""Formula: shape arithmetic as one node. It exists only while a graph is being rewritten."""

from __future__ import annotations

import numpy as np

from mo.info import Info
from mo.node import Node
from mo.op import Infos, Op
from mo.symbolic import substitute


class Formula(Op):
    """A small integer tensor of `dtype` and `shape` whose `elements` are expressions over sizes.

    `sources` says, for each of their symbols, which axis of which input has that size. Only the inputs' shapes
    are read.
    """

    domain = "mo"
    standard = False

    def infer(self, node: Node) -> Infos:
        sizes = {symbol: node.inputs[position].shape[axis] for symbol, position, axis in node["sources"]}
        elements = np.array([substitute(element, sizes) for element in node["elements"]], object)
        return Info.of_elements(node["dtype"], elements.reshape(node["shape"]))
