import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites

RULE = "reordering_into_weights"


@pytest.mark.parametrize("reorder", ["Gather<axis=3>(x, order)", "Slice(x, last, front, last, last)"])
def test_preprocessing_leaves_only_the_mean_before_padding(reorder, normal):
    text = f"""(uint8[N,5,5,3] x) => (y) {{
        g = {reorder}  f = Cast<to=1>(g)  s = Sub(f, mean)  d = Div(s, scale)
        t = Transpose<perm=[0,3,1,2]>(d)  p = Pad(t, pads)  y = Conv(p, w)
    }}"""
    weights = {"order": [1, -1, 0], "last": [-1], "front": [-9], "pads": [0, 0, 1, 1] * 2, "w": normal(4, 3, 3, 3)}
    assert_rewrites(text, to="Cast Sub Transpose Conv", by=RULE, mean=normal(3), scale=normal(3), **weights)


def test_a_reordering_passes_normalization_pools_and_flatten(normal, statistics):
    text = """(float[N,3,4,4] x) => (y) {
        o = Gather<axis=1>(x, order)  n = BatchNormalization(o, g, h, m, v)  r = Tanh(n)
        p = MaxPool<kernel_shape=[3,3]>(r)  f = Flatten(p)  y = Gemm<transB=1>(f, w)
    }"""
    to = "BatchNormalization Tanh MaxPool Flatten Gemm"
    assert_rewrites(text, to=to, by=RULE, order=[2, 0, 1], w=normal(2, 12), **statistics(3))


@pytest.mark.parametrize(("axis", "order", "group"), [(1, [2, 0, 0], 1), (2, [2, 0, 1], 1), (1, [2, 0, 1], 3)])
def test_what_the_weights_cannot_undo_stays(axis, order, group, normal):
    text = f"(float[N,3,3,3] x) => (y) {{ o = Gather<axis={axis}>(x, order) y = Conv<group={group}>(o, w) }}"
    assert_keeps(text, despite=RULE, order=np.int64(order), w=normal(3, 3 // group, 2, 2))


def flattened(perm):
    return f"(float[N,2,3,4] x) => (y) {{ t = Transpose<perm={perm}>(x) f = Flatten(t) y = MatMul(f, w) }}"


def test_a_change_of_layout_before_a_dense_layer_goes(normal):
    assert_rewrites(
        flattened([0, 2, 3, 1]), to="Reshape MatMul", by="flattened_transpose_into_weights", w=normal(24, 2)
    )


def test_a_transpose_across_the_rows_stays(normal):
    assert_keeps(flattened([1, 0, 2, 3]).replace("N", "2"), despite="flattened_transpose_into_weights", w=normal(24, 2))


@pytest.mark.parametrize(
    ("focus", "to"),
    [
        ("f = SpaceToDepth<blocksize=2>(d)", "SpaceToDepth"),
        ("a = Slice(d, zero, two, two) b = Relu(a) c = Sin(u) f = Concat<axis=1>(a, c, a, b)", "Slice Relu Sin Concat"),
    ],
)
def test_order_and_scale_pass_a_stem_that_stacks_samples(focus, to, normal):
    text = f"""(float[N,3,4,4] x, float[N,3,2,4] u) => (y) {{
        o = Gather<axis=1>(x, order)  d = Div(o, k)  {focus}  y = Conv(f, w)
    }}"""
    weights = {"order": [1, 2, 0], "k": abs(normal(3, 1, 1)), "zero": [0], "two": [2], "w": normal(2, 12, 1, 1)}
    assert_rewrites(text, to=f"{to} Conv", by=RULE, **weights)


def test_a_concat_of_images_in_different_orders_stays(normal):
    text = "(float[N,3,2,2] x) => (y) { o = Gather<axis=1>(x, order) c = Concat<axis=2>(o, x) y = Conv(c, w) }"
    assert_keeps(text, despite=RULE, order=[1, 2, 0], w=normal(2, 3, 1, 1))
