import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites
from tests.weights import seeded_normal

normal = seeded_normal()
ROOT = "p = Pow({0}, two) v = ReduceMean<axes=[{1}]>(p) s = Add(v, eps) r = Sqrt(s) n = Div({0}, r) a = Mul(n, g)"


@pytest.fixture
def weights():
    numbers = {"two": np.float32(2), "eps": np.float32(0.01)}
    return {"g": normal(4), "h": normal(4), "w": normal(4, 5), "b": normal(5), "opset": 14, **numbers}


def layer_norm(shape, end):
    return f"(float[{shape}] x) => (y) {{ m = ReduceMean<axes=[-1]>(x) c = Sub(x, m) {ROOT.format('c', -1)} {end} }}"


@pytest.mark.parametrize("shape", ["N,3,4", "N,2,3,4"])
def test_a_layer_normalization_keeps_its_gain_and_shift(shape, weights):
    text = layer_norm(shape, "z = Add(a, h) q = MatMul(z, w) y = Add(q, b)")
    assert_rewrites(text, to="ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul Add MatMul Add", **weights)


def test_a_layer_normalization_stays_on_the_last_axis(weights):
    text = layer_norm("N,4,3", "z = Add(a, h) y = Transpose<perm=[0,2,1]>(z)")
    text = text.replace(" x) => (y) {", " u) => (y) { x = Transpose<perm=[0,2,1]>(u)")
    assert_keeps(text, despite="permute_regions", **weights)


@pytest.mark.parametrize("end", ["m = Mul(c, r) h = Div(m, six)", "m = Mul(r, sixth) h = Mul(c, m)"])
def test_a_hard_swish_keeps_its_constants(end):
    steps = f"c = Conv(x, w) a = Add(c, three) r = Clip(a, zero, six) {end} y = Conv(h, w)"
    numbers = dict(zip(("zero", "three", "six", "sixth"), np.float32([0, 3, 6, 1 / 6]), strict=True))
    how = {"opset": 13, "skip": "fusions", "w": normal(2, 2, 1, 1), **numbers}
    assert_keeps(f"(float[N,2,3,3] x) => (y) {{ {steps} }}", despite="affine_into_readers", **how)


@pytest.mark.parametrize(("axis", "left"), [(-1, "Mul MatMul"), (1, "MatMul")])
def test_an_rms_normalization_keeps_its_gain_where_the_runtime_fuses_it(axis, left, weights):
    text = f"(float[B,S,4] x) => (y) {{ {ROOT.format('x', axis)} y = MatMul(a, w) }}"
    assert_rewrites(text, to=f"Pow ReduceMean Add Sqrt Div {left}", **weights)


def test_a_group_normalization_keeps_its_gain_and_shift():
    text = """(float[N,4,3,3] x) => (y) {
        r = Reshape(x, groups)  i = InstanceNormalization(r, ones, zeros)  s = Shape(x)  n = Reshape(i, s)
        a = Mul(n, g)  z = Add(a, h)  y = Conv(z, w)
    }"""
    plain = {"groups": [0, 2, 18], "ones": np.ones(2, "f"), "zeros": np.zeros(2, "f")}
    weights = {"g": normal(4, 1, 1), "h": normal(1, 4, 1, 1), "w": normal(2, 4, 1, 1)}
    assert_rewrites(text, to="Shape Reshape InstanceNormalization Reshape Mul Add Conv", **plain, **weights)


def test_an_image_becomes_tokens_with_no_transpose_in_front_of_the_normalization(weights):
    tokens = " u) => (y) { f = Reshape(u, flat) x = Transpose<perm=[0,2,1]>(f)"
    text = layer_norm("N,4,3,5", "y = Add(a, h)").replace(" x) => (y) {", tokens)
    to = "Transpose Reshape ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul Add"
    graph = assert_rewrites(text, to=to, by="transpose_before_flattening", flat=[0, 4, 15], **weights)
    assert [node.kind for node in graph.walk()] == to.split()
