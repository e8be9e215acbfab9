import numpy as np

from mo.testing import assert_keeps, assert_rewrites

PAIR = "(float[N,4] x, float[M,4] z)"
UNEQUAL = [{"x": np.ones((n, 4), "f"), "z": np.ones((m, 4), "f")} for n, m in [(1, 3), (3, 1), (2, 2), (1, 0)]]


def test_expand_to_its_own_shape():
    assert_rewrites(
        "(float[N,4] x) => (y) { s = Shape(x) e = Expand(x, s) y = Neg(e) }", to="Neg", by="identity_expand"
    )
    assert_keeps(f"{PAIR} => (y) {{ s = Shape(z) y = Expand(x, s) }}", despite="identity_expand", feeds=UNEQUAL)


def test_target_needs_only_the_sizes_that_grow():
    text = "(float[N,1] x) => (y) { s = Shape<end=1>(x) t = Concat<axis=0>(s, k) y = Expand(x, t) }"
    assert_rewrites(text, to="y = Expand(x, [1, 3])", by="constant_expand_target", k=[3])
    assert_keeps(f"{PAIR} => (y) {{ s = Shape(z) y = Expand(x, s) }}", despite="constant_expand_target", feeds=UNEQUAL)


def test_two_expands():
    text = "(float[1,1] x) => (y) { e = Expand(x, a) y = Expand(e, b) }"
    assert_rewrites(text, to="y = Expand(x, [2, 3])", by="merge_expands", a=[2, 1], b=[1, 3])
    text = "(float[1,1] x) => (y) { e = Expand(x, a) t = Softmax(e) y = Expand(t, b) }"
    assert_keeps(text, despite="merge_expands", a=[2, 3], b=[4, 1, 1])


def test_consumer_broadcasts_anyway():
    text = f"{PAIR} => (y) {{ s = Shape(z) e = Expand(x, s) y = Add(e, z) }}"
    assert_rewrites(text, to="y = Add(x, z)", by="expand_before_broadcast", feeds=UNEQUAL)
    text = f"{PAIR} => (y) {{ s = Shape(z) e = Expand(x, s) y = Add(e, x) }}"
    assert_keeps(text, despite="expand_before_broadcast", feeds=UNEQUAL)


def test_matmul_broadcasts_only_its_batch():
    text = "(float[1,2,3] x, float[5,3,4] z) => (y) { e = Expand(x, s) y = MatMul(e, z) }"
    assert_rewrites(text, to="MatMul", by="expand_before_broadcast", s=[5, 1, 1])
    assert_keeps(text.replace("1,2,3", "5,2,1"), despite="expand_before_broadcast", s=[1, 1, 3])


def test_expand_sinks_to_the_broadcast():
    text = f"{PAIR} => (y) {{ s = Shape(z) e = Expand(x, s) t = Tanh(e) y = Add(t, z) }}"
    assert_rewrites(text, to="Tanh Add", by="expand_after_elementwise", feeds=UNEQUAL)
    text = f"{PAIR} => (y) {{ s = Shape(z) e = Expand(x, s) y = Softmax<axis=0>(e) }}"
    assert_keeps(text, despite="expand_after_elementwise", feeds=UNEQUAL)


def test_transposed_fill():
    text = "(float[N,3] x) => (y) { s = Shape(x) f = ConstantOfShape<value=float[1] {2}>(s) y = Transpose(f) }"
    assert_rewrites(text, to="Shape Gather Expand", by="moved_fill")
    text = "(float[N,3] x) => (y) { s = Shape(x) f = Expand(row, s) y = Transpose(f) }"
    assert_keeps(text, despite="moved_fill", row=np.float32([1, 2, 3]))


def test_zero_state_is_the_default():
    text = """(float[T,N,2] x) => (y) {
        n = Shape<start=1, end=2>(x) s = Concat<axis=0>(one, n, three) h = ConstantOfShape<value=float[1] {FILL}>(s)
        y = RNN<hidden_size=3>(x, w, r, , , h) }"""
    rng = np.random.default_rng(0)
    given = {
        "w": rng.random((1, 3, 2), "f"),
        "r": rng.random((1, 3, 3), "f"),
        "one": [1],
        "three": [3],
        "sizes": (1, 3),
    }
    assert_rewrites(text.replace("FILL", "0"), to="RNN", by="zero_initial_state", **given)
    assert_keeps(text.replace("FILL", "1"), despite="zero_initial_state", **given)


def test_leading_ones_are_implied():
    text = "(float[4] x, float[N,4] z) => (y) { u = Unsqueeze(x, axes) y = Add(u, z) }"
    assert_rewrites(text, to="y = Add(x, z)", by="leading_ones_before_broadcast", axes=[0])
    assert_keeps(text, despite="leading_ones_before_broadcast", axes=[0, 1])


def test_bfloat16_is_not_expanded():
    text = """(float[2,1] x, int64[2] r) => (y) {
        e = Expand(x, s) b = Cast<to=16>(e) t = Reshape(b, r) y = Cast<to=1>(t) }"""
    feeds = [{"x": np.ones((2, 1), "f"), "r": np.array([4, 2])}]
    assert_keeps(text, despite="expand_after_elementwise", feeds=feeds, s=[1, 4])


def test_a_divisor_of_zero_that_is_expanded_to_nothing():
    text = "(int64[N] x, int64[1] z) => (y) { s = Shape(x) e = Expand(z, s) y = Div(k, e) }"
    feeds = [{"x": np.zeros(0, np.int64), "z": np.zeros(1, np.int64)}]
    assert_keeps(text, despite="expand_after_elementwise", feeds=feeds, k=[4])
