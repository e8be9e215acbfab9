import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites

HEADS = "s = Shape<end=2>(x) t = Concat<axis=0>(s, heads) y = Reshape<allowzero=1>(x, t)"


def test_computed_target_becomes_zeros():
    text = f"(float[N,M,6] x) => (y) {{ {HEADS} }}"
    assert_rewrites(text, to="y = Reshape(x, [0, 0, 2, 3])", by="constant_reshape_target", heads=[2, 3])


def test_minus_one_is_not_put_beside_a_size_that_may_be_zero():
    text = """(float[N,2,M] x) => (y) {
        s = Shape(x) n = Gather(s, zero) m = Gather(s, two) w = Mul(m, two) t = Concat<axis=0>(n, w, one)
        y = Reshape<allowzero=1>(x, t) }"""
    assert_keeps(text, despite="constant_reshape_target", zero=[0], one=[1], two=[2])


def test_minus_one_in_the_source_proves_its_neighbours_are_not_zero():
    text = "(float[N,M,6] x) => (y) { s = Shape<end=1>(x) t = Concat<axis=0>(s, rest) y = Reshape(x, t) }"
    assert_rewrites(text, to="y = Reshape(x, [0, -1, 3])", by="constant_reshape_target", rest=[-1, 3])


def test_reshape_to_the_same_shape():
    text = "(float[N,4] x) => (y) { r = Reshape(x, t) y = Relu(r) }"
    assert_rewrites(text, to="Relu", by="identity_reshape", t=[-1, 4])
    assert_keeps(text, despite="identity_reshape", t=[4, -1])


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("a = Unsqueeze(x, i0) y = Unsqueeze(a, i2)", "y = Unsqueeze(x, [0, 2])"),
        ("a = Unsqueeze(x, i0) y = Flatten<axis=2>(a)", "y = Flatten<axis=1>(x)"),
        ("a = Flatten<axis=2>(x) y = Reshape(a, rows)", "y = Reshape(x, [-1, 2])"),
    ],
)
def test_chain_is_one_node(body, left):
    assert_rewrites(f"(float[N,M,4] x) => (y) {{ {body} }}", to=left, by="merge_reshapes", i0=[0], i2=[2], rows=[-1, 2])


def test_chain_stays_where_one_node_would_need_a_computed_target():
    text = "(float[N,M,K] x) => (y) { a = Flatten<axis=2>(x) y = Unsqueeze(a, i1) }"
    assert_keeps(text, despite="merge_reshapes", i1=[1])


def test_reshapes_cancel_around_elementwise():
    text = "(float[N,6] x) => (y) { a = Reshape(x, t) b = Mul(a, k) c = Tanh(b) y = Reshape(c, back) }"
    shapes = {"t": [-1, 2, 3], "back": [-1, 6]}
    assert_rewrites(text, to="Mul Tanh", by="reshapes_around_elementwise", k=np.float32([[[3]]]), **shapes)
    assert_keeps(text, despite="reshapes_around_elementwise", k=np.float32([1, 2, 3]), **shapes)


def test_allowzero_is_lowered_for_an_old_opset():
    text = "(float[N,M] x) => (y) { s = Shape(x) t = Gather(s, swap) y = Reshape<allowzero=1>(x, t) }"
    feeds = [{"x": np.arange(n * m, dtype="f").reshape(n, m)} for n, m in [(2, 3), (0, 3), (2, 0), (0, 0)]]
    graph = assert_keeps(text, despite="merge_reshapes", target=13, feeds=feeds, swap=[1, 0])
    assert graph.model.opset == 13


def test_reshapes_around_a_function_of_a_constant_too_large_to_fold(normal):
    steps = "e = Expand(w, wide) a = Reshape(e, flat) r = Relu(a) b = Reshape(r, tall) y = Add(x, b)"
    weights = {"w": normal(400), "wide": [300, 400], "flat": [-1], "tall": [400, 300]}
    text = f"(float[400,300] x) => (y) {{ {steps} }}"
    assert_rewrites(text, to="Expand Reshape Add", by="reshapes_around_elementwise", **weights)
