import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites

BACKWARD, FORWARD = "affine_into_producer", "affine_into_readers"
f32, f16 = np.float32, np.float16


@pytest.mark.parametrize(
    ("call", "weights"),
    [
        ("Conv<pads=[1,1,1,1]>(x, w)", (6, 4, 3, 3)),
        ("Conv<group=2>(x, w, b)", (6, 2, 1, 1)),
        ("ConvTranspose<strides=[2,2]>(x, w, b)", (4, 6, 2, 2)),
        ("ConvTranspose<group=2>(x, w)", (4, 3, 2, 2)),
    ],
)
def test_batch_normalization_joins_the_convolution_before_it(call, weights, normal, statistics):
    text = f"(float[N,4,H,W] x) => (y) {{ c = {call} y = BatchNormalization(c, g, h, m, v) }}"
    to = call.partition("<")[0]
    assert_rewrites(text, to=to, by=BACKWARD, w=normal(*weights), b=normal(6), **statistics(6))


@pytest.mark.parametrize("step", ["Mul(c, k)", "Div(c, k)", "Add(k, c)", "Sub(c, k)", "Sub(k, c)", "Neg(c)"])
@pytest.mark.parametrize("attrs", ["transB=0", "transB=1, alpha=0.5, beta=2.0"])
def test_arithmetic_joins_the_gemm_before_it(step, attrs, normal):
    text = f"(float[N,4] x) => (y) {{ c = Gemm<{attrs}>(x, w, b) y = {step} }}"
    assert_rewrites(text, to="Gemm", by=BACKWARD, w=normal(4, 4), b=normal(4), k=normal(4))


@pytest.mark.parametrize(("producer", "to"), [("Gemm(x, w, b)", "Gemm Split Tanh"), ("Sin(x)", None)])
def test_maps_of_many_parts_join_the_weights_together(producer, to, normal):
    kinds = ["Add", "Mul", "Sub", "Div"] * 2
    steps = " ".join(f"y{at} = {kind}(p{at}, k{at})" for at, kind in enumerate(kinds))
    parts, outputs = (", ".join(f"{letter}{at}" for at in range(9)) for letter in "py")
    text = f"(float[N,18] x) => ({outputs}) {{ p = {producer} {parts} = Split<axis=1>(p) {steps} y8 = Tanh(p8) }}"
    weights = {"w": normal(18, 18), "b": normal(18), **{f"k{at}": normal(2) for at in range(8)}}
    if to:
        assert_rewrites(text, to=to, by="affine_parts_into_producer", **weights)
    else:
        assert_keeps(text, despite="affine_parts_into_producer", **weights)


def test_a_zero_gain_folds_and_keeps_nan(normal):
    text = "(float[2,3] x) => (y) { c = MatMul(x, w) y = Mul(c, k) }"
    feeds = [{"x": f32([[np.inf, 1, 2], [1, 2, 3]])}]
    assert_rewrites(text, to="MatMul", by=BACKWARD, w=normal(3, 2), k=f32([0, 2]), feeds=feeds)


@pytest.mark.parametrize(
    ("step", "k"),
    [
        ("Mul(c, k)", f32([1, 2, 3])),  # along the width
        ("Mul(c, k)", f32([[[[[2]]]]])),  # adds an axis
        ("Div(k, c)", f32(2)),
        ("Div(c, k)", f32([[[0]], [[1]], [[2]]])),
        ("Mul(c, k)", f32(np.inf)),
    ],
)
def test_what_is_no_finite_map_of_channels_stays(step, k, normal):
    text = f"(float[N,3,3,3] x) => (y) {{ c = Conv(x, w) y = {step} }}"
    assert_keeps(text, despite=BACKWARD, w=normal(3, 3, 1, 1), k=k)


def test_a_result_that_is_also_an_output_keeps_its_value(normal):
    assert_keeps(
        "(float[N,4] x) => (c, y) { c = MatMul(x, w) y = Mul(c, k) }", despite=BACKWARD, w=normal(4, 4), k=f32(2)
    )


def test_large_shared_weights_are_not_copied(normal):
    text = "(float[N,256] x, float[N,256] u) => (y, z) { c = MatMul(x, w) y = Mul(c, k) z = MatMul(u, w) }"
    assert_keeps(text, despite=BACKWARD, w=normal(256, 256), k=f32(2))


@pytest.mark.parametrize(("x", "w", "k"), [(1e-3, 300, 300), (1e3, 1e-3, 1e-4)])
def test_half_precision_weights_neither_overflow_nor_fade(x, w, k):
    text = "(float16[1,2] x) => (y) { c = MatMul(x, w) y = Mul(c, k) }"
    feeds = [{"x": np.full((1, 2), x, f16)}]
    assert_keeps(text, despite=BACKWARD, w=np.full((2, 2), w, f16), k=f16(k), feeds=feeds)


def test_half_precision_weights_take_a_modest_scale(normal):
    text = "(float16[N,4] x) => (y) { c = MatMul(x, w) y = Mul(c, k) }"
    assert_rewrites(text, to="MatMul", by=BACKWARD, w=f16(normal(4, 4)), k=f16(0.125))


@pytest.mark.parametrize(
    ("steps", "a", "b"),
    [("t = Sub(a, x) y = Add(t, b)", 1, 1e-12), ("t = Add(x, a) y = Sub(t, b)", 1.5 * 2**23, 1.5 * 2**23)],
)
def test_epsilons_and_rounding_by_addition_stay(steps, a, b):
    text = f"(float[2] x) => (z) {{ {steps} z = Log(y) }}"
    assert_keeps(text, despite=BACKWARD, a=f32(a), b=f32(b), feeds=[{"x": f32([1, 0.7])}])


def test_attention_scale_reaches_the_queries_in_a_joint_projection(normal):
    text = """(float[B,S,4] x) => (y, v) {
        p = MatMul(x, w)  b = Add(p, c)  r = Reshape(b, shape)  t = Transpose<perm=[0,2,1,3]>(r)
        q, k, v = Split<axis=1>(t)  kt = Transpose<perm=[0,1,3,2]>(k)  s = MatMul(q, kt)  y = Div(s, d)
    }"""
    to = "MatMul Add Reshape Transpose Split Transpose MatMul"
    assert_rewrites(text, to=to, by=BACKWARD, w=normal(4, 18), c=normal(18), shape=[0, 0, 6, 3], d=f32(3))


def test_a_scale_passes_branches_that_meet_again(normal):
    text = """(float[N,4] x, float[N,4] cos, float[N,4] sin) => (y) {
        q = MatMul(x, w)  a, b = Split<axis=1>(q)  n = Neg(b)  r = Concat<axis=1>(n, a)
        c = Mul(q, cos)  s = Mul(r, sin)  e = Add(c, s)  y = Mul(e, k)
    }"""
    graph = assert_rewrites(text, to="MatMul Split Neg Concat Mul Mul Add", by=BACKWARD, w=normal(4, 4), k=f32(3))
    assert graph.outputs[0].made_by("Add")


def test_the_scale_of_the_keys_moves_to_the_queries(normal):
    text = "(float[B,S,4] x, float[B,4,T] k) => (y) { q = MatMul(x, w) a = Mul(k, s) y = MatMul(q, a) }"
    assert_rewrites(text, to="MatMul MatMul", by=FORWARD, w=normal(4, 4), s=f32(0.3))


RECTIFIED = """(float[N,2,4,4] x) => (y) {
    c = Conv(x, w)  r = Relu(c)  p = MaxPool<kernel_shape=[2,2]>(r)  y = Mul(p, k)
}"""


def test_a_positive_scale_passes_relu_and_pools(normal):
    assert_rewrites(RECTIFIED, to="Conv Relu MaxPool", by=BACKWARD, w=normal(2, 2, 1, 1), k=f32([[[2]], [[3]]]))


def test_a_negative_scale_does_not(normal):
    assert_keeps(RECTIFIED, despite=BACKWARD, w=normal(2, 2, 1, 1), k=f32([[[2]], [[-3]]]))


@pytest.mark.parametrize(
    ("middle", "shift_passes"),
    [
        ("AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(c)", True),
        ("AveragePool<kernel_shape=[3,3], pads=[1,1,1,1], count_include_pad=1>(c)", False),
        ('Resize<mode="linear">(c, "", zoom)', True),
        ('Pad<mode="reflect">(c, pads)', True),
        ("Pad(c, pads)", False),
        ("LeakyRelu(c)", False),
    ],
)
def test_a_shift_passes_only_what_brings_in_no_zeros(middle, shift_passes, normal):
    text = f"(float[N,2,4,4] x) => (y) {{ c = Conv(x, w) m = {middle} y = Add(m, k) }}"
    weights = {"w": normal(2, 2, 1, 1), "k": normal(2, 1, 1), "zoom": f32([1, 1, 2, 2]), "pads": [0, 0, 1, 1] * 2}
    to = f"Conv {middle.partition('<')[0].partition('(')[0]}{'' if shift_passes else ' Add'}"
    assert_rewrites(text, to=to, **weights)


def test_a_scale_joins_an_embedding_table(normal):
    assert_rewrites(
        "(int64[B,S] i) => (y) { e = Gather(w, i) y = Mul(e, k) }",
        to="Gather",
        by=BACKWARD,
        w=normal(5, 4),
        k=normal(4),
    )


def test_a_shift_joins_a_layer_normalization_across_a_transpose(normal):
    text = "(float[N,3,4] x) => (y) { n = LayerNormalization(x, g) t = Transpose<perm=[0,2,1]>(n) y = Add(t, k) }"
    assert_rewrites(text, to="LayerNormalization Transpose", by=BACKWARD, g=normal(4), k=normal(4, 1))


@pytest.mark.parametrize(("call", "weights"), [("Conv(n, w)", (6, 4, 2, 2)), ("Conv<group=2>(n, w, b)", (6, 2, 2, 2))])
def test_batch_normalization_joins_the_convolution_after_it(call, weights, normal, statistics):
    text = f"(float[N,4,H,W] x) => (y) {{ n = BatchNormalization(x, g, h, m, v) y = {call} }}"
    assert_rewrites(text, to="Conv", by=FORWARD, w=normal(*weights), b=normal(6), **statistics(4))


@pytest.mark.parametrize("call", ["Conv<pads=[1,1,1,1]>", 'Conv<auto_pad="SAME_UPPER">', "ConvTranspose<group=2>"])
def test_only_the_scale_passes_padding(call, normal):
    text = f"(float[N,4,H,W] x) => (y) {{ a = Mul(x, s) n = Add(a, t) y = {call}(n, w) }}"
    weights = {"w": normal(4, 4, 3, 3), "s": f32(0.3), "t": f32(2)}
    assert_rewrites(text, to=f"Add {call.partition('<')[0]}", by="scale_past_shift", **weights)


def test_a_zero_scale_stays_before_its_shift(normal):
    text = "(float[N,2,H,W] x) => (y) { a = Mul(x, s) n = Add(a, t) y = Conv<pads=[1,1,1,1]>(n, w) }"
    assert_keeps(text, despite="scale_past_shift", w=normal(2, 2, 3, 3), s=f32([[[0]], [[2]]]), t=normal(2, 1, 1))


def test_a_map_of_channels_passes_a_flatten(normal, statistics):
    text = "(float[N,3,2,2] x) => (y) { n = BatchNormalization(x, g, h, m, v) f = Flatten(n) y = Gemm<transB=1>(f, w) }"
    assert_rewrites(text, to="Flatten Gemm", by=FORWARD, w=normal(5, 12), **statistics(3))


def test_a_map_of_channels_passes_a_concat_and_a_mean(normal):
    text = """(float[N,3,4] x, float[N,2,4] u) => (y) {
        a = Sub(x, k)  c = Concat<axis=1>(u, a)  m = ReduceMean<axes=[2], keepdims=0>(c)  y = Gemm(m, w)
    }"""
    assert_rewrites(text, to="Concat ReduceMean Gemm", by=FORWARD, w=normal(5, 2), k=normal(3, 1))


def test_gain_and_shift_join_all_the_projections(normal):
    text = """(float[B,S,4] x) => (y, z) {
        a = Mul(x, g)  n = Add(a, h)  p = MatMul(n, w)  y = Add(p, b)  q = MatMul(n, v)  z = Add(c, q)
    }"""
    weights = {"g": normal(4), "h": normal(4), "w": normal(4, 3), "b": normal(3), "v": normal(4, 5), "c": normal(5)}
    assert_rewrites(text, to="MatMul Add MatMul Add", by=FORWARD, **weights)


def test_large_weights_stream_through_a_shift(normal):
    text = "(float[N,700] x) => (y) { a = Mul(x, g) n = Add(a, h) y = Gemm(n, w) }"
    assert_rewrites(text, to="Gemm", by=FORWARD, g=normal(700), h=normal(700), w=normal(700, 1100))


def test_one_reader_that_cannot_take_the_scale_keeps_it(normal):
    text = "(float[N,4] x) => (y, z) { a = Mul(x, g) y = MatMul(a, w) z = Tanh(a) }"
    assert_keeps(text, despite=FORWARD, g=normal(4), w=normal(4, 3))


def test_a_large_offset_is_taken_off_before_the_product(normal):
    text = "(float[8,4] x) => (y) { a = Sub(x, k) y = Gemm(a, w) }"
    assert_keeps(text, despite=FORWARD, k=f32(1e5), w=normal(4, 3), feeds=[{"x": normal(8, 4) + 1e5}])


@pytest.mark.parametrize("product", ["t = Mul(x, g) a = Mul(t, half)", "t = Mul(x, half) a = Mul(t, g)"])
def test_gelu_keeps_its_half(product, normal):
    text = f"(float[N,4] x) => (y) {{ d = Div(x, root) e = Erf(d) g = Add(e, one) {product} y = MatMul(a, w) }}"
    assert_keeps(text, despite=FORWARD, root=f32(2**0.5), one=f32(1), half=f32(0.5), w=normal(4, 3))


def test_a_quantized_convolution_is_left_alone(normal):
    text = "(int8[N,2,3,3] x) => (y) { d = DequantizeLinear(x, s) c = Conv(d, w) y = Mul(c, k) }"
    assert_keeps(text, despite=BACKWARD, s=f32(0.1), w=normal(2, 2, 1, 1), k=f32(3))


def test_a_leftover_scale_and_shift_are_a_batch_normalization(normal):
    text = "(float[N,3,H,W] x) => (y) { a = Mul(x, s) y = Add(a, t) }"
    assert_rewrites(text, to="BatchNormalization", by="affine_maps_as_one_node", s=normal(3, 1, 1), t=normal(3, 1, 1))


def test_a_mask_is_no_batch_normalization():
    text = "(float[N,2,H,W] x) => (y) { a = Sub(one, x) y = Mul(a, lowest) }"
    assert_keeps(text, despite="affine_maps_as_one_node", one=f32(1), lowest=f32(-1e30))


def test_batch_normalization_joins_a_deformable_convolution(normal, statistics):
    text = """(float[1,2,3,3] x, float[1,8,2,2] offsets) => (y) {
        c = DeformConv(x, w, offsets)  y = BatchNormalization(c, g, h, m, v)
    }"""
    assert_rewrites(text, to="DeformConv", by=BACKWARD, opset=19, w=normal(3, 2, 2, 2), **statistics(3))


@pytest.mark.parametrize("last", ["Identity(n)", "Conv<pads=[1,1,1,1]>(n, w)"])
def test_a_spelled_out_batch_normalization_is_not_split(last, normal):
    text = f"(float[N,2,H,W] x) => (y) {{ c = Conv(x, w) r = Relu(c) a = Mul(r, s) n = Add(a, t) y = {last} }}"
    to = "Conv Relu BatchNormalization" + " Conv" * last.startswith("Conv")
    weights = {"w": normal(2, 2, 3, 3), "s": f32([[[2]], [[3]]]), "t": normal(2, 1, 1)}
    assert_rewrites(text, to=to, by="affine_maps_as_one_node", sizes=(3, 5), **weights)
