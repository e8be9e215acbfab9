"""Reading operands whose rank an operator fixes, so that an unknown rank need not end inference."""

from __future__ import annotations

from mo.errors import ModelError
from mo.info import Shape
from mo.node import Value
from mo.ops.common import unknown_shape
from mo.symbolic import Dim, require_at_least, resolve, unknown_size


def shape_of_rank(value: Value, rank: int, what: str = "the input") -> Shape:
    shape = value.info.shape
    if shape is not None and len(shape) != rank:
        raise ModelError(f"{what} must have rank {rank}")
    return tuple(unknown_shape(rank)) if shape is None else shape


def one_size(value: Value, what: str, least: int = 0) -> Dim:
    """The size that a scalar operand gives."""
    dims = value.dims
    if dims is None or len(dims) != 1:
        return unknown_size(least)
    require_at_least(dims[0], least, what)
    return resolve(dims[0])
