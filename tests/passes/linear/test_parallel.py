import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites

RULE = "merge_summed_convolutions"


@pytest.mark.parametrize("groups", [1, 2, 4])
@pytest.mark.parametrize("total", ["s = Add(p, q) y = Add(s, r)", "s = Add(r, q) y = Add(s, p)"])
def test_a_repvgg_block_is_one_convolution(groups, total, normal, statistics):
    text = f"""(float[N,4,H,W] x) => (y) {{
        a = Conv<pads=[1,1,1,1], group={groups}>(x, wide)  p = BatchNormalization(a, g, h, m, v)
        b = Conv<group={groups}>(x, point)  q = BatchNormalization(b, h, g, m, v)
        r = BatchNormalization(x, m, g, h, v)  {total}
    }}"""
    weights = {"wide": normal(4, 4 // groups, 3, 3), "point": normal(4, 4 // groups, 1, 1), **statistics(4)}
    assert_rewrites(text, to="Conv", by=RULE, **weights)


def summed(main, other, outputs="y"):
    return f"(float[N,2,6,6] x) => ({outputs}) {{ a = Conv<{main}>(x, w, b) c = {other} y = Add(c, a) }}"


@pytest.fixture
def weights(normal):
    kernels = {"w": normal(2, 2, 3, 3), "point": normal(2, 2, 1, 1), "row": normal(2, 2, 1, 3)}
    return {"b": normal(2), "columns": normal(6), **kernels}


@pytest.mark.parametrize(
    ("main", "other"),
    [
        ("pads=[1,1,1,1], strides=[2,2]", "Conv<strides=[2,2]>(x, point, b)"),
        ("pads=[2,0,0,2]", "Conv(x, point)"),
        ("pads=[2,2,2,2], dilations=[2,2]", "Conv<pads=[0,2,0,2], dilations=[1,2]>(x, row)"),
        ("pads=[0,1,2,1]", "Identity(x)"),
    ],
)
def test_a_window_within_another_joins_it(main, other, weights):
    assert_rewrites(summed(main, other), to="Conv", by=RULE, **weights)


@pytest.mark.parametrize(
    "text",
    [
        summed("pads=[1,1,3,3], dilations=[2,2]", "Conv(x, point)"),  # between two taps
        summed("pads=[2,2,2,2], dilations=[2,2]", "Conv<pads=[0,1,0,1]>(x, row)"),
        summed("pads=[1,1,1,1]", "Conv<pads=[0,2,0,0]>(x, row)"),  # sticks out
        summed("pads=[1,1,1,1]", "Mul(x, columns)"),
        summed("pads=[1,1,1,1]", "Relu(x)"),
        summed("pads=[1,1,1,1]", "Conv(x, point)", "y, a"),
    ],
)
def test_other_sums_stay(text, weights):
    assert_keeps(text, despite=RULE, **weights)


def test_half_precision_stays(normal):
    text = "(float16[N,2,3,3] x) => (y) { c = Conv(x, w) y = Add(c, x) }"
    assert_keeps(text, despite=RULE, w=np.float16(normal(2, 2, 1, 1)))
