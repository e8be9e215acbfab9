"""The graph and what it is made of: nodes, values, tensors, the base of operators, and inference.

Imports only symbolic, options, catalogue and errors.
"""

from mo.ir.axes import Axes, Lane, Lanes, Rank, checked_axes, checked_axis, lanes_of
from mo.ir.builder import Builder
from mo.ir.graph import Graph, Input
from mo.ir.info import Info, OptionalInfo, OtherInfo, SequenceInfo, Shape
from mo.ir.node import ABSENT, Node, UnknownRankError, Value
from mo.ir.op import Arrays, Form, Infos, Op, Values
from mo.ir.tensor import SMALL, Array, ArrayTensor, Tensor

__all__ = [
    "ABSENT",
    "SMALL",
    "Array",
    "ArrayTensor",
    "Arrays",
    "Axes",
    "Builder",
    "Form",
    "Graph",
    "Info",
    "Infos",
    "Input",
    "Lane",
    "Lanes",
    "Node",
    "Op",
    "OptionalInfo",
    "OtherInfo",
    "Rank",
    "SequenceInfo",
    "Shape",
    "Tensor",
    "UnknownRankError",
    "Value",
    "Values",
    "checked_axes",
    "checked_axis",
    "lanes_of",
]
