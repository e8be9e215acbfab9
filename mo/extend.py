"""Everything that a file of operators and rules imports. Ours are written with the same names."""

from mo.errors import ModelError
from mo.ir import dtypes
from mo.ir.axes import Axes, Rank, checked_axis
from mo.ir.builder import Builder
from mo.ir.info import Info
from mo.ir.node import Node, Value
from mo.ir.op import Op
from mo.ops.common import broadcast_shapes
from mo.rewriting.rule import Rewrite, Stage, rule
from mo.symbolic import (
    Dim,
    maximum,
    minimum,
    require_at_least,
    require_equal,
    surely_at_least,
    surely_equal,
    unknown_size,
)

__all__ = [
    "Axes",
    "Builder",
    "Dim",
    "Info",
    "ModelError",
    "Node",
    "Op",
    "Rank",
    "Rewrite",
    "Stage",
    "Value",
    "broadcast_shapes",
    "checked_axis",
    "dtypes",
    "maximum",
    "minimum",
    "require_at_least",
    "require_equal",
    "rule",
    "surely_at_least",
    "surely_equal",
    "unknown_size",
]
