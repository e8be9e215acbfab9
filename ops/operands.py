"""Checked reading of operands and attributes, such that an unknown rank need not end inference."""

from __future__ import annotations

from mo.errors import ModelError
from mo.ir import Node, Shape, Value, dtypes
from mo.ops.common import unknown_shape
from mo.symbolic import Dim, require_at_least, resolve, unknown_size


def shape_of_rank(value: Value, rank: int, what: str = "the input") -> Shape:
    shape = value.info.shape
    if shape is not None and len(shape) != rank:
        raise ModelError(f"{what} must have rank {rank}")
    return tuple(unknown_shape(rank)) if shape is None else shape


def element_type(node: Node, name: str, otherwise: int = dtypes.UNKNOWN) -> int:
    """The type that an attribute names, or `otherwise` where neither it nor its default does."""
    named: int = node.attrs.get(name) or node.op.defaults.get(name, dtypes.UNKNOWN)
    if named:
        dtypes.to_numpy(named)  # raises unless it is one
    return named or otherwise


def one_size(value: Value, what: str, least: int = 0) -> Dim:
    """The size that a scalar operand gives."""
    dims = value.dims
    if dims is None or len(dims) != 1:
        return unknown_size(least)
    require_at_least(dims[0], least, what)
    return resolve(dims[0])
