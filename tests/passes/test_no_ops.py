import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites

X = "(float[N,3] x) => (y)"


def test_identity():
    assert_rewrites(f"{X} {{ a = Identity(x) y = Relu(a) }}", to="y = Relu(x)", by="identity")
    assert_keeps(f"{X} {{ y = Relu(x) }}", despite="identity")


def test_dropout_and_its_mask():
    assert_rewrites("(float[2] x) => (y, m) { d, m = Dropout(x) y = Neg(d) }", to="Neg", by="inference_dropout")
    text = "(float[N,3] x, bool training) => (y) { y = Dropout(x, half, training) }"
    feeds = [{"x": np.ones((2, 3), "f"), "training": np.array(False)}]
    assert_keeps(text, despite="inference_dropout", feeds=feeds, half=np.float32(0.5))


@pytest.mark.parametrize(("call", "k"), [("Add(k, x)", 0), ("Sub(x, k)", 0), ("Mul(x, k)", 1), ("Div(x, k)", 1)])
def test_neutral_operand(call, k):
    assert_rewrites(f"{X} {{ a = {call} y = Tanh(a) }}", to="Tanh", by="neutral_operand", k=np.full(3, k, "f"))


@pytest.mark.parametrize(
    ("call", "k"),
    [("Sub(k, x)", 0), ("Div(k, x)", 1), ("Mul(x, k)", 0), ("Add(x, k)", 1e-30), ("Add(x, k)", [[0], [0]])],
)
def test_operand_that_only_looks_neutral(call, k):
    assert_keeps(f"{X} {{ y = {call} }}", despite="neutral_operand", k=np.float32(k), sizes=(1, 2))


def test_single_operand():
    assert_rewrites(f"{X} {{ a = Max(x, x) b = Sum(a) y = Tanh(b) }}", to="Tanh", by="single_operand")
    assert_keeps(f"{X} {{ y = Sum(x, x) }}", despite="single_operand")


def test_repeated_function():
    assert_rewrites(f"{X} {{ a = Neg(x) b = Neg(a) c = Abs(b) y = Abs(c) }}", to="y = Abs(x)", by="repeated_function")
    assert_keeps(f"{X} {{ a = Floor(x) y = Ceil(a) }}", despite="repeated_function")


def test_decided_where():
    text = f"{X} {{ n = Neg(x) w = Where(c, n, x) y = Tanh(w) }}"
    assert_rewrites(text, to="y = Tanh(x)", by="decided_where", c=[False] * 3)
    assert_keeps(text, despite="decided_where", c=[False, True, False])


def test_decided_where_still_broadcasts():
    text = "(float[3] x, float[N,3] z) => (y) { y = Where(c, x, z) }"
    assert_keeps(text, despite="decided_where", c=np.array(True))
