"""Symbolic integers: what a dimension, or an element of a shape vector, is in terms of the inputs' sizes.

Imports only errors.
"""

from mo.symbolic.algebra import (
    at_least,
    broadcast,
    ceil_div,
    divide_exactly,
    equal,
    maximum,
    minimum,
    product,
    resolve,
    select,
    substitute,
    trunc_div,
)
from mo.symbolic.bounds import bounds, surely_at_least, surely_different, surely_equal, surely_nonzero
from mo.symbolic.evaluation import Evaluator, evaluate
from mo.symbolic.expr import Dim, Expr, Symbol, is_opaque, symbols_of, total
from mo.symbolic.facts import (
    Facts,
    named_size,
    require_at_least,
    require_broadcast,
    require_equal,
    unknown_integer,
    unknown_size,
)
from mo.symbolic.real import Real

__all__ = [
    "Dim",
    "Evaluator",
    "Expr",
    "Facts",
    "Real",
    "Symbol",
    "at_least",
    "bounds",
    "broadcast",
    "ceil_div",
    "divide_exactly",
    "equal",
    "evaluate",
    "is_opaque",
    "maximum",
    "minimum",
    "named_size",
    "product",
    "require_at_least",
    "require_broadcast",
    "require_equal",
    "resolve",
    "select",
    "substitute",
    "surely_at_least",
    "surely_different",
    "surely_equal",
    "surely_nonzero",
    "symbols_of",
    "total",
    "trunc_div",
    "unknown_integer",
    "unknown_size",
]
