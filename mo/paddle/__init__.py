"""Reads PaddlePaddle inference models, without Paddle. `translates` teaches it another operator."""

from mo.paddle import operators  # noqa: F401  (registers the translations, before an extension can replace one)
from mo.paddle.conversion import read_paddle
from mo.paddle.parameters import DType, Scalar, Vector
from mo.paddle.scope import Scope
from mo.paddle.translation import translates

__all__ = ["DType", "Scalar", "Scope", "Vector", "read_paddle", "translates"]
