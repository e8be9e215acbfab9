import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites

N = {"zero": [0], "one": [1], "two": [2], "three": [3], "five": [5], "end": [2**63 - 1]}
ROW = np.float32([[1, 2]])


def test_empty_inputs_go():
    text = "(float[N,2] x) => (y) { c = Concat<axis=0>(nothing, x) y = Exp(c) }"
    assert_rewrites(text, to="y = Exp(x)", by="empty_concat_inputs", nothing=np.zeros((0, 2), np.float32))


def test_inputs_that_may_be_empty_stay():
    assert_keeps("(float[N,2] a, float[M,2] b) => (y) { y = Concat<axis=0>(a, b) }", despite="empty_concat_inputs")


def test_nested_concats():
    text = "(float[N,2] a, float[N,2] b) => (y) { c = Concat<axis=-1>(a, b) d = Concat<axis=1>(c, a) y = %s }"
    assert_rewrites(text % "Concat<axis=1>(b, d)", to="y = Concat<axis=1>(b, a, b, a)", by="nested_concats")
    assert_keeps(
        "(float[2,2] a, float[1,4] b) => (y) { c = Concat<axis=1>(a, a) y = Concat<axis=0>(c, b) }",
        despite="nested_concats",
    )


def test_adjacent_constants():
    text = "(float[N,2] x) => (y) { y = Concat<axis=0>(%s) }"
    assert_rewrites(
        text % "x, a, b",
        to="y = Concat<axis=0>(x, [[1.0, 2.0], [2.0, 4.0]])",
        by="adjacent_constants",
        a=ROW,
        b=2 * ROW,
    )
    assert_keeps(text % "a, x, b", despite="adjacent_constants", a=ROW, b=2 * ROW)


@pytest.mark.parametrize(
    ("nodes", "to"),
    [
        ("a, b, c = Split<axis=1>(x) j = Concat<axis=-1>(a, b, c)", "Exp"),
        ("a = Slice(x, zero, two) b = Slice(x, two, end) j = Concat<axis=0>(a, b)", "Exp"),
        ("a = Slice(x, one, two, one) b = Slice(x, two, five, one) j = Concat<axis=1>(a, b)", "Slice Exp"),
    ],
)
def test_pieces_rejoin(nodes, to):
    assert_rewrites(f"(float[N,6] x) => (y) {{ {nodes} y = Exp(j) }}", to=to, by="rejoin_pieces", **N)


@pytest.mark.parametrize("concat", ["Concat<axis=1>(b, a)", "Concat<axis=0>(a, b)"])
def test_pieces_in_another_order_or_direction(concat):
    assert_keeps(f"(float[N,6] x) => (y) {{ a, b = Split<axis=1>(x) y = {concat} }}", despite="rejoin_pieces")


def test_a_roll_is_a_gather():
    text = "(float[%s] x) => (y) { a = Slice(x, two, end) b = Slice(x, zero, two) y = Concat<axis=0>(a, b) }"
    assert_rewrites(text % "5,N", to="y = Gather<axis=0>(x, [2, 3, 4, 0, 1])", by="reordered_pieces", **N)
    assert_keeps(text % "5", despite="reordered_pieces", **N)
    assert_keeps(text % "M,3", despite="reordered_pieces", **N)


JOINED = "(float[N,2] a, float[N,3] b) => (y) { c = Concat<axis=1>(a, b) %s y = Exp(p) }"


@pytest.mark.parametrize(
    ("node", "to"),
    [
        ("p = Slice(c, two, end, one)", "y = Exp(b)"),
        ("p = Slice(c, three, five, one)", "t0 = Slice(b, [1], [3], [1]) y = Exp(t0)"),
        ("p = Gather<axis=1>(c, last)", "t0 = Gather<axis=1>(b, 2) y = Exp(t0)"),
        ("p, q = Split<axis=1>(c, parts)", "y = Exp(a)"),
    ],
)
def test_piece_of_a_concat(node, to):
    assert_rewrites(JOINED % node, to=to, by="piece_of_concat", last=np.int64(-1), parts=[2, 3], **N)


def test_piece_across_two_inputs():
    assert_keeps(JOINED % "p = Slice(c, one, three, one)", despite="piece_of_concat", **N)


def test_stacking_is_a_concat_and_a_reshape():
    text = "(float[N,3] a, float[N,3] b) => (y) { c = Unsqueeze(a, at) d = Unsqueeze(b, at) y = Concat<axis=%d>(c, d) }"
    assert_rewrites(text % 1, to="Concat Reshape", by="concat_of_reshapes", at=[1])
    assert_keeps(text % 2, despite="concat_of_reshapes", at=[2])
