import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites


@pytest.mark.parametrize("step", ["Add(p, c)", "Add(c, p)", "Sub(p, c)", "Sub(c, p)"])
@pytest.mark.parametrize("term", ["3", "M,3", "M,1"])
def test_a_sum_joins_the_product(step, term):
    text = f"(float[M,K] a, float[K,3] b, float[{term}] c) => (y) {{ p = MatMul(a, b) y = {step} }}"
    assert_rewrites(text, to="Gemm", by="sum_into_gemm")


@pytest.mark.parametrize(
    "inputs",
    [
        "float[1,2] a, float[2,3] b, float[M,3] c",
        "float[2,M,2] a, float[2,3] b, float[3] c",
        "int32[M,2] a, int32[2,3] b, int32[3] c",
    ],
)
def test_a_sum_that_gemm_cannot_do_stays(inputs):
    assert_keeps(f"({inputs}) => (y) {{ p = MatMul(a, b) y = Add(p, c) }}", despite="sum_into_gemm")


def test_transposed_factors():
    text = "(float[K,M] a, float[N,K] b) => (y) { s = Transpose(a) t = Transpose(b) y = MatMul(s, t) }"
    assert_rewrites(text, to="Gemm", by="transpose_into_gemm")


def test_a_batch_of_transposed_factors_stays():
    text = "(float[2,K,M] a, float[K,N] b) => (y) { s = Transpose<perm=[0,2,1]>(a) y = MatMul(s, b) }"
    assert_keeps(text, despite="transpose_into_gemm")


BIASED = "(float[N,2,3,3] x) => (y) { y = Conv(x, w, b) }"


def test_a_zero_bias_goes(normal):
    graph = assert_rewrites(BIASED, to="Conv", by="zero_bias", w=normal(2, 2, 1, 1), b=np.float32([0, 0]))
    assert len(graph.constants()) == 1


def test_a_nearly_zero_bias_stays(normal):
    assert_keeps(BIASED, despite="zero_bias", w=normal(2, 2, 1, 1), b=np.float32([0, 1e-30]))


SANDWICH = "(float[2,3,4] x) => (y) { f = Reshape(x, flat) g = Gemm<transB=1>(f, w, b) y = Reshape(g, shape) }"


def test_reshapes_around_a_gemm_cancel(normal):
    weights = {"flat": [-1, 4], "w": normal(5, 4), "b": normal(5)}
    assert_rewrites(SANDWICH, to="MatMul Add", by="unflatten_gemm", shape=[2, 3, 5], **weights)


def test_reshapes_around_a_matmul_cancel(normal):
    text = """(float[B,S,4] x) => (y) {
        f = Reshape(x, flat)  p = MatMul(f, w)  rows = Shape<end=2>(x)  shape = Concat<axis=0>(rows, width)
        y = Reshape<allowzero=1>(p, shape)
    }"""
    assert_rewrites(text, to="MatMul", by="unflatten_gemm", flat=[-1, 4], width=[5], w=normal(4, 5))


def test_reshapes_that_regroup_the_rows_stay(normal):
    assert_keeps(SANDWICH, despite="unflatten_gemm", flat=[-1, 4], w=normal(5, 4), b=normal(5), shape=[3, 2, 5])


def test_an_empty_product_still_adds_its_term(normal):
    text = "(float[2,K] a, float[K,3] b) => (y) { p = MatMul(a, b) y = Add(p, c) }"
    assert_rewrites(text, to="Gemm", by="sum_into_gemm", c=normal(3), sizes=(0,))


def test_weights_stay_in_their_matmul(normal):
    text = "(float[M,4] a) => (y) { p = MatMul(a, w) y = Add(p, c) }"
    assert_keeps(text, despite="sum_into_gemm", w=normal(4, 3), c=normal(3))


@pytest.mark.parametrize(("shape", "to"), [((3, 1, 1), "DequantizeLinear Conv"), ((3,), None)])
def test_a_bias_joins_a_convolution_with_quantized_weights(shape, to, normal):
    text = "(float[N,2,3,3] x) => (y) { w = DequantizeLinear(q, s) c = Conv(x, w) y = Add(c, b) }"
    weights = {"q": np.int8(9 * normal(3, 2, 1, 1)), "s": np.float32(0.1), "b": normal(*shape)}
    if to:
        assert_rewrites(text, to=to, by="bias_into_convolution", **weights)
    else:
        assert_keeps(text, despite="bias_into_convolution", **weights)
