"""Operators on the bits of integers."""

from __future__ import annotations

import numpy as np

from mo.ir import Array, Arrays, Node
from mo.ops.elementwise import Elementwise
from mo.ops.fallback import evaluate_by_reference


class BitwiseAnd(Elementwise):
    on_arrays = np.bitwise_and
    commutative = True


class BitwiseOr(Elementwise):
    on_arrays = np.bitwise_or
    commutative = True


class BitwiseXor(Elementwise):
    on_arrays = np.bitwise_xor
    commutative = True


class BitwiseNot(Elementwise):
    on_arrays = np.invert


class BitShift(Elementwise):
    always_evaluates = False

    def evaluate(self, node: Node, x: Array, amount: Array) -> Arrays:
        if x.dtype.kind != "u" or (amount >= 8 * x.itemsize).any():  # processors differ on these
            return evaluate_by_reference(node, x, amount)
        return np.asarray(x << amount if node["direction"] == "LEFT" else x >> amount)
