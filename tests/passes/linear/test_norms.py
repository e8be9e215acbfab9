import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites

ROOT = "p = Pow({0}, two) v = ReduceMean<axes=[{1}]>(p) s = Add(v, eps) r = Sqrt(s) n = Div({0}, r) a = Mul(n, g)"


@pytest.fixture
def weights(normal):
    numbers = {"two": np.float32(2), "eps": np.float32(0.01)}
    return {"g": normal(4), "h": normal(4), "w": normal(4, 5), "b": normal(5), "opset": 14, **numbers}


def layer_norm(shape, end):
    return f"(float[{shape}] x) => (y) {{ m = ReduceMean<axes=[-1]>(x) c = Sub(x, m) {ROOT.format('c', -1)} {end} }}"


@pytest.mark.parametrize(
    ("shape", "to"),
    [("N,3,4", "MatMul Add"), ("N,4", "Unsqueeze Squeeze Gemm"), ("N,2,3,4", "Reshape Reshape MatMul Add")],
)
def test_a_layer_normalization_before_a_projection(shape, to, weights):
    text = layer_norm(shape, "z = Add(a, h) q = MatMul(z, w) y = Add(q, b)")
    assert_rewrites(text, to=f"InstanceNormalization {to}", **weights)


def test_a_whole_layer_normalization_is_left_for_the_runtime_to_fuse(weights):
    assert_keeps(layer_norm("N,3,4", "y = Add(a, h)"), despite="bare_layer_normalization", **weights)


@pytest.mark.parametrize(("axis", "left"), [(-1, "Mul MatMul"), (1, "MatMul")])
def test_an_rms_normalization_keeps_its_gain_where_the_runtime_fuses_it(axis, left, weights):
    text = f"(float[B,S,4] x) => (y) {{ {ROOT.format('x', axis)} y = MatMul(a, w) }}"
    assert_rewrites(text, to=f"Pow ReduceMean Add Sqrt Div {left}", **weights)


def test_rows_of_a_dynamic_length_need_no_reshape(weights):
    # The Conv shows that no row is empty.
    text = layer_norm("N,3,T", "y = Conv(n, k)").replace("a = Mul(n, g)", "")
    kernel = np.ones((2, 3, 3), np.float32)
    assert_rewrites(
        text, to="InstanceNormalization Conv", by="bare_layer_normalization", skip="fusions", k=kernel, **weights
    )


def test_rows_that_may_be_empty_stay(weights):
    text = layer_norm("N,3,T", "y = Sin(n)").replace("a = Mul(n, g)", "")
    assert_keeps(text, despite="bare_layer_normalization", **weights)
