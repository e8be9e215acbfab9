import pytest

from mo.testing import assert_keeps, assert_rewrites

RULE = "merge_consecutive_products"


def convolutions(first, second):
    return f"(float[N,2,H,W] x) => (y) {{ c = Conv<{first}>(x, v, a) y = Conv<{second}>(c, w, b) }}"


@pytest.mark.parametrize(
    ("first", "second", "kernels"),
    [("pads=[1,1,1,1], strides=[2,2]", "group=1", (3, 1)), ("group=1", "dilations=[1,2]", (1, 2))],
)
def test_a_pointwise_convolution_joins_its_neighbour(first, second, kernels, normal):
    v, w = normal(8, 2, kernels[0], kernels[0]), normal(3, 8, kernels[1], kernels[1])
    assert_rewrites(convolutions(first, second), to="Conv", by=RULE, v=v, a=normal(8), w=w, b=normal(3))


def test_the_first_bias_does_not_reach_the_padding(normal):
    text = convolutions("group=1", "pads=[1,1,1,1]")
    assert_keeps(text, despite=RULE, v=normal(8, 2, 1, 1), a=normal(8), w=normal(3, 8, 3, 3), b=normal(3))


def test_two_dense_layers_become_one(normal):
    text = "(float[N,4] x) => (y) { p = MatMul(x, v) y = Gemm<transB=1>(p, w, b) }"
    assert_rewrites(text, to="Gemm", by=RULE, v=normal(4, 8), w=normal(3, 8), b=normal(3))


def test_a_low_rank_pair_stays(normal):
    text = "(float[B,S,8] x) => (y) { p = MatMul(x, v) y = MatMul(p, w) }"
    assert_keeps(text, despite=RULE, v=normal(8, 2), w=normal(2, 8))
