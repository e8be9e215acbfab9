"""Reads PaddlePaddle inference models, without Paddle. `translates` teaches it another operator.

Imports the shared modules of formats, and below.
"""

from mo.formats.paddle.arguments import DType, Scalar, Vector
from mo.formats.paddle.reader import read_paddle
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates

__all__ = ["DType", "Scalar", "Scope", "Vector", "read_paddle", "translates"]
