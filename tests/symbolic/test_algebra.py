"""The algebra against plain integers."""

import contextlib
import operator

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from mo import symbolic
from mo.errors import ModelError
from mo.symbolic import Facts, Real, bounds, evaluate, named_size, resolve
from mo.symbolic.real import InexactError
from mo.symbolic.text import Printer

NAMES = ("a", "b", "c")


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def broadcast(a, b):
    if min(a, b) < 0 or (a != b and 1 not in (a, b)):
        raise ArithmeticError
    return b if a == 1 else a


# Each operation on integers, and on Dims.
OPERATIONS = {
    "+": (operator.add, operator.add),
    "-": (operator.sub, operator.sub),
    "*": (operator.mul, operator.mul),
    "//": (operator.floordiv, operator.floordiv),
    "%": (operator.mod, operator.mod),
    "div": (truncated, symbolic.trunc_div),
    "ceil": (lambda a, b: -(-a // b), symbolic.ceil_div),
    "min": (min, symbolic.minimum),
    "max": (max, symbolic.maximum),
    ">=": (lambda a, b: int(a >= b), symbolic.at_least),
    "==": (lambda a, b: int(a == b), symbolic.equal),
    "broadcast": (broadcast, symbolic.broadcast),
}

numbers = st.integers(-4, 9)
trees = st.recursive(
    st.sampled_from(NAMES),
    lambda inner: (
        st.tuples(st.sampled_from(list(OPERATIONS)), inner, inner | numbers)
        | st.tuples(st.sampled_from(["-", "//", "%"]), numbers, inner)
    ),
    max_leaves=6,
)
points = st.fixed_dictionaries(dict.fromkeys(NAMES, st.integers(0, 3) | st.integers(0, 40)))


def compute(tree, leaves, side):
    if isinstance(tree, tuple):
        return OPERATIONS[tree[0]][side](compute(tree[1], leaves, side), compute(tree[2], leaves, side))
    return leaves.get(tree, tree)


def number_at(tree, point):
    with contextlib.suppress(ArithmeticError):
        return compute(tree, point, 0)
    return assume(False)


def symbols():
    return {name: named_size(name) for name in NAMES}


@settings(max_examples=400)
@given(trees, points)
def test_value_bounds_and_text_agree_with_integers(tree, point):
    want = number_at(tree, point)
    dim = compute(tree, symbols(), 1)
    low, high = bounds(dim)
    assert evaluate(dim, point) == want
    assert low <= want <= high
    assert want or not symbolic.surely_nonzero(dim)
    if "unknown" not in (text := Printer().text(dim)):
        assert eval(text, {}, point) == want


@settings(max_examples=400)
@given(st.lists(st.tuples(trees, trees, st.booleans()), min_size=1, max_size=3), trees, points)
def test_facts_that_hold_at_a_point_change_nothing_there(claims, tree, point):
    want = number_at(tree, point)
    gaps = [number_at(left, point) - number_at(right, point) for left, right, _ in claims]
    with Facts.scope(nested=False):
        leaves = symbols()
        early = compute(tree, leaves, 1)
        for (left, right, is_equation), gap in zip(claims, gaps, strict=True):
            require = symbolic.require_equal if is_equation else symbolic.require_at_least
            require(resolve(compute(left, leaves, 1)), resolve(compute(right, leaves, 1)) + gap, "it")
        late = compute(tree, {name: resolve(leaf) for name, leaf in leaves.items()}, 1)
        for dim in (resolve(early), late):
            low, high = bounds(dim)
            assert low <= want <= high
            assert evaluate(dim, point) == want


def test_five_strided_convolutions_are_one_division():
    size = named_size("h")
    for _ in range(5):
        size = (size + 2 - 3) // 2 + 1
    assert str(size) == "(h + 31) // 32"


def test_padding_to_a_multiple_is_a_multiple():
    h = named_size("h")
    assert (h + (7 - h % 7) % 7) % 7 == 0


def test_broadcast_is_not_max():
    a, b = named_size("a"), named_size("b")
    assert evaluate(symbolic.broadcast(a, b), {"a": 0, "b": 1}) == 0
    assert str(symbolic.broadcast(a, b)) == "(b if a == 1 else a)"


def test_odd_name_is_one_symbol():
    name = named_size("past+sequence")
    assert (str(name), str(2 * name)) == ("past+sequence", "2 * (past+sequence)")


def test_formula_is_not_written_like_an_input_of_that_name():
    assert Printer(["a + b"]).text(named_size("a") + named_size("b")) != "a + b"


def test_a_body_proves_nothing_about_outer_sizes():
    with Facts.scope(nested=False):
        outer = named_size("n")
        with Facts.scope(nested=True):
            inner = symbolic.unknown_size()
            symbolic.require_equal(outer, 4, "it")
            symbolic.require_equal(inner, outer, "it")
        assert resolve(outer) is outer is resolve(inner)


def test_contradiction_is_an_error():
    with pytest.raises(ModelError, match="must be equal"):
        symbolic.require_equal(2 * named_size("n"), 7, "sizes")


def test_rounded_quotient_takes_no_further_arithmetic():
    third = Real(named_size("n")) / Real.of(3.0)
    assert evaluate(third.ceil().numerator, {"n": 7}) == 3
    with pytest.raises(InexactError):
        third * Real.of(3.0)


def test_common_factor_gives_the_sign():
    n = symbolic.unknown_size(at_least=1)
    assert symbolic.surely_at_least(2 * n * n - n, 1)
