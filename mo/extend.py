"""Everything that a file of operators and rules imports. Ours are written with the same names."""

from mo.errors import ModelError
from mo.ir import Axes, Builder, Info, Node, Op, Rank, Value, checked_axis, dtypes
from mo.ops.common import broadcast_shapes
from mo.rewriting.rule import Rewrite, Stage, graph_rule, rule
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
from mo.targets import define_target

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
    "define_target",
    "dtypes",
    "graph_rule",
    "maximum",
    "minimum",
    "require_at_least",
    "require_equal",
    "rule",
    "surely_at_least",
    "surely_equal",
    "unknown_size",
]
