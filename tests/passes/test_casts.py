import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites

FLOATS = [{"x": np.float32([0.4, -2.5, 1000.3, 0])}]


def test_cast_to_its_own_type():
    assert_rewrites("(float[4] x) => (y) { a = Cast<to=1>(x) y = Neg(a) }", to="Neg", by="identity_cast")
    assert_keeps("(float[4] x) => (y) { y = Cast<to=11>(x) }", despite="identity_cast")


def test_cast_like():
    assert_rewrites(
        "(float[4] x, int32[2] k) => (y) { y = CastLike(x, k) }", to="y = Cast<to=6>(x)", by="known_cast_like"
    )


def test_widening_round_trip_across_a_reshape():
    text = "(float[4] x) => (y) { a = Cast<to=11>(x) b = Unsqueeze(a, axes) y = Cast<to=1>(b) }"
    assert_rewrites(text, to="Unsqueeze", by="merge_casts", feeds=FLOATS, axes=[0])


@pytest.mark.parametrize("middle", [6, 9, 10])
def test_lossy_round_trip(middle):
    text = f"(float[4] x) => (y) {{ a = Cast<to={middle}>(x) y = Cast<to=1>(a) }}"
    assert_keeps(text, despite="merge_casts", feeds=FLOATS)


def test_float_does_not_hold_every_int32():
    text = "(int32[1] x) => (y) { a = Cast<to=1>(x) y = Cast<to=7>(a) }"
    assert_keeps(text, despite="merge_casts", feeds=[{"x": np.int32([2**24 + 1])}])
