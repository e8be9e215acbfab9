"""Comparisons, boolean operators and Where. A symbolic truth value is a Dim that is 0 or 1."""

from __future__ import annotations

import operator

import numpy as np

from mo import symbolic
from mo.ir import Arrays, Builder, Node, Values, dtypes
from mo.ops.elementwise import Elementwise


class Predicate(Elementwise, register=False):
    result_dtype = dtypes.BOOL


class Equal(Predicate):
    on_arrays = operator.eq
    on_dims = symbolic.equal
    commutative = True


class Less(Predicate):
    on_arrays = operator.lt
    on_dims = staticmethod(lambda a, b: symbolic.at_least(b, a + 1))


class Greater(Predicate):
    on_arrays = operator.gt
    on_dims = staticmethod(lambda a, b: symbolic.at_least(a, b + 1))


class LessOrEqual(Predicate):
    on_arrays = operator.le
    on_dims = staticmethod(lambda a, b: symbolic.at_least(b, a))

    def lower(self, node: Node, build: Builder) -> Values:
        return build.Or(build.Less(*node.inputs), build.Equal(*node.inputs))


class GreaterOrEqual(Predicate):
    on_arrays = operator.ge
    on_dims = symbolic.at_least

    def lower(self, node: Node, build: Builder) -> Values:
        return build.Or(build.Greater(*node.inputs), build.Equal(*node.inputs))


class IsNaN(Predicate):
    on_arrays = np.isnan


class Not(Predicate):
    on_arrays = np.logical_not
    on_dims = staticmethod(lambda a: 1 - a)


class And(Predicate):
    on_arrays = np.logical_and
    on_dims = operator.mul
    commutative = True


class Or(Predicate):
    on_arrays = np.logical_or
    on_dims = staticmethod(lambda a, b: a + b - a * b)
    commutative = True


class Xor(Predicate):
    on_arrays = np.logical_xor
    on_dims = staticmethod(lambda a, b: a + b - 2 * a * b)
    commutative = True


class Where(Elementwise):
    on_arrays = staticmethod(np.where)
    on_dims = symbolic.select
    typed_like = 1

    def evaluate_symbolic(self, node: Node) -> Arrays:
        condition, then, otherwise = node.inputs[0].array, node.inputs[1].elements, node.inputs[2].elements
        if condition is None or then is None or otherwise is None:
            return super().evaluate_symbolic(node)
        return np.where(condition, then, otherwise)
