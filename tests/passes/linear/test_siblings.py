import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites

RULE = "merge_siblings"


def test_queries_keys_and_values_share_one_projection(normal):
    text = """(float[B,S,16] x) => (s, v) {
        q0 = MatMul(x, wq)  q1 = Add(q0, bq)  q2 = Reshape(q1, heads)  q = Transpose<perm=[0,2,1,3]>(q2)
        k0 = MatMul(x, wk)                    k2 = Reshape(k0, heads)  k = Transpose<perm=[0,2,3,1]>(k2)
        v0 = MatMul(x, wv)  v1 = Add(bv, v0)  v2 = Reshape(v1, more)   v = Transpose<perm=[0,2,1,3]>(v2)
        s = MatMul(q, k)
    }"""
    weights = {"wq": normal(16, 8), "wk": normal(16, 8), "wv": normal(16, 12), "bq": normal(8), "bv": normal(12)}
    to = "MatMul Add Reshape Transpose Split Transpose MatMul"
    assert_rewrites(text, to=to, by=RULE, heads=[0, 0, 2, 4], more=[0, 0, 3, 4], **weights)


def pair(first, second):
    return f"(float[B,S,16] x) => (y, z) {{ a = MatMul(x, v) b = MatMul(x, w) {first} {second} }}"


def test_two_products_alone_gain_nothing(normal):
    assert_keeps(pair("y = Sin(a)", "z = Cos(b)"), despite=RULE, v=normal(16, 4), w=normal(16, 4))


def test_branches_with_other_attributes_stay_apart(normal):
    text = pair("y = Elu<alpha=0.5>(a)", "z = Elu(b)")
    assert_keeps(text, despite=RULE, v=normal(16, 4), w=normal(16, 4))


def test_a_shared_operand_that_varies_along_the_channels_keeps_them_apart(normal):
    text = "(float[N,16] x, float[N,4] u) => (y, z) { a = MatMul(x, v) b = MatMul(x, w) y = Mul(a, u) z = Mul(b, u) }"
    assert_keeps(text, despite=RULE, v=normal(16, 4), w=normal(16, 4))


def test_reshapes_that_mix_rows_and_channels_keep_them_apart(normal):
    text = pair("y = Reshape(a, shape)", "z = Reshape(b, shape)")
    assert_keeps(text, despite=RULE, v=normal(16, 4), w=normal(16, 4), shape=[-1])


def convolutions(attrs):
    return f"""(float[N,8,9] x) => (y, z) {{
        a = Conv(x, v, c)  s = Sigmoid(a)  m = Mul(a, s)  y = PRelu(m, p)
        b = Conv<{attrs}>(x, w)  t = Sigmoid(b)  n = Mul(b, t)  z = PRelu(n, q)
    }}"""


@pytest.fixture
def kernels(normal):
    return {"v": normal(3, 8, 3), "c": normal(3), "w": normal(2, 8, 3), "p": normal(3, 1), "q": normal(1)}


def test_convolutions_share_their_activation(kernels):
    assert_rewrites(convolutions("strides=[1]"), to="Conv Sigmoid Mul PRelu Split", by=RULE, **kernels)


def test_convolutions_with_other_windows_stay_apart(kernels):
    assert_keeps(convolutions("dilations=[2], pads=[1,1]"), despite=RULE, **kernels)


def quantized(second):
    return f"""(float[B,S,16] x) => (y, z) {{
        q, s, o = DynamicQuantizeLinear(x)
        a = MatMulInteger(q, v, o, vo)  af = Cast<to=1>(a)  as = Mul(s, vs)  y = Mul(af, as)
        b = MatMulInteger(q, w, o, wo)  bf = Cast<to=1>(b)  bs = Mul(s, ws)  z = {second}(bf, bs)
    }}"""


@pytest.fixture
def integers(normal):
    v, w = (np.int8(normal(16, columns) * 10) for columns in (4, 3))
    return {
        "v": v,
        "w": w,
        "vo": np.int8(1),
        "wo": np.int8([0, 2, 3]),
        "vs": normal(),
        "ws": normal(3),
        "sizes": (1, 3),
    }


def test_quantized_products_merge_with_their_scaling(integers):
    to = "DynamicQuantizeLinear MatMulInteger Cast Mul Mul Split"
    assert_rewrites(quantized("Mul"), to=to, by="merge_quantized_siblings", **integers)


def test_no_split_comes_between_a_quantized_product_and_its_scaling(integers):
    assert_keeps(quantized("Add"), despite="merge_quantized_siblings", **integers)


def rotations(axis):
    both = " ".join(
        f"{x}a, {x}b = Split<axis={axis}>({x}) {x}r = Concat<axis={axis}>({x}b, {x}a) "
        f"{x}s = Mul({x}r, sin) {x}y = Add({x}, {x}s)"
        for x in "qk"
    )
    return f"(float[N,6,4] x, float[N,1,4] sin) => (qy, ky, v) {{ q, k, v = Split<axis=1>(x) {both} }}"


def test_queries_and_keys_rotate_together():
    assert_rewrites(rotations(2), to="Split Split Concat Mul Add Split", by="split_later")


def test_work_along_the_split_axis_stays_after_it():
    assert_keeps(rotations(1), despite="split_later")
