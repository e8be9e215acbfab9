"""Sizes that a model has cast to floating point, followed for as long as no rounding can have changed them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from mo.symbolic.algebra import ceil_div, maximum, minimum, resolve, trunc_div
from mo.symbolic.expr import Dim

# Constants with few significant bits, such as 2, 0.5 or 1.25, keep sums and products of sizes exact.
_FINEST_STEP = 16
_LARGEST = 1 << 24


class InexactError(Exception):
    """Rounding may decide the result, so it has no symbolic form."""


@dataclass(frozen=True, slots=True)
class Real:
    """The float nearest to numerator / denominator.

    Rounding a quotient of two exact floats never carries it across an integer, so floor, ceil and
    truncation still apply to it. Further arithmetic does not.
    """

    numerator: Dim
    denominator: int = 1

    @staticmethod
    def of(number: float) -> Real:
        if not math.isfinite(number) or abs(number) > _LARGEST or (number * _FINEST_STEP) % 1:
            raise InexactError
        return Real(*number.as_integer_ratio())

    def _exact(self) -> tuple[Dim, int]:
        if _FINEST_STEP % self.denominator:
            raise InexactError
        return self.numerator, self.denominator

    def __add__(self, other: Real) -> Real:
        (a, b), (c, d) = self._exact(), other._exact()
        step = math.lcm(b, d)
        return Real(a * (step // b) + c * (step // d), step)

    def __neg__(self) -> Real:
        return Real(-self.numerator, self.denominator)

    def __sub__(self, other: Real) -> Real:
        return self + -other

    def __mul__(self, other: Real) -> Real:
        (a, b), (c, d) = self._exact(), other._exact()
        result = Real(a * c, b * d)
        result._exact()
        return result

    def __truediv__(self, other: Real) -> Real:
        (a, b), (c, d) = self._exact(), other._exact()
        if not isinstance(c, int) or c == 0:
            raise InexactError  # a float may be divided by zero
        return Real(a * d, b * c) if c > 0 else Real(-a * d, -b * c)

    def _extreme(self, other: Real, pick: Callable[[Dim, Dim], Dim]) -> Real:
        """Rounding keeps the order of two numbers, so neither has to be exact."""
        step = math.lcm(self.denominator, other.denominator)
        mine, theirs = (real.numerator * (step // real.denominator) for real in (self, other))
        picked = pick(mine, theirs)
        return self if picked == mine else other if picked == theirs else Real(picked, step)

    def maximum(self, other: Real) -> Real:
        return self._extreme(other, maximum)

    def minimum(self, other: Real) -> Real:
        return self._extreme(other, minimum)

    def floor(self) -> Real:
        return Real(self.numerator // self.denominator)

    def ceil(self) -> Real:
        return Real(ceil_div(self.numerator, self.denominator))

    def truncated(self) -> Dim:
        return trunc_div(self.numerator, self.denominator)

    def resolved(self) -> Real:
        return Real(resolve(self.numerator), self.denominator)
