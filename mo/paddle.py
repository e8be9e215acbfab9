"""The released names of the Paddle reader."""

from mo.formats.paddle import DType, Scalar, Scope, Vector, read_paddle, translates

__all__ = ["DType", "Scalar", "Scope", "Vector", "read_paddle", "translates"]
