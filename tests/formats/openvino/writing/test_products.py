import numpy as np
import pytest


def test_products(same, each):
    calls = ["MatMul(a, b)", "MatMul(a, v)", "MatMul(v, b)", "Gemm<transB=1>(m, m)", "Gemm<transA=1>(m, m, v)"]
    calls += ["Gemm<alpha=0.5, beta=2.0, transA=1>(m, m, v)", 'Einsum<equation="nij, jk -> kn">(a, b)']
    same(each(calls, "float[N,2,3] a, float[3,4] b, float[3] v, float[M,3] m"))


def test_a_product_takes_over_a_transpose(same):
    same("(float[N,2,3] a, float[N,4,3] b) => (y) { t = Transpose<perm=[0,2,1]>(b) y = MatMul(a, t) }", to="MatMul")


def test_normalizations(same, each, normal):
    calls = ["LayerNormalization(x, last, last)", "LayerNormalization<axis=2, epsilon=0.1>(x, plane)"]
    calls += ["RMSNormalization(x, last)", "InstanceNormalization(x, scale, bias)", "LpNormalization<axis=1>(x)"]
    calls += ["GroupNormalization<num_groups=2>(x, scale, bias)", "MeanVarianceNormalization(x)"]
    calls += [
        "BatchNormalization(x, scale, bias, bias, variance)",
        "LRN<size=3, alpha=0.5>(x)",
        "LRN<size=3, bias=1.5>(x)",
    ]
    weights = {
        "last": normal(5),
        "plane": normal(3, 5),
        "scale": normal(4),
        "bias": normal(4),
        "variance": normal(4) ** 2,
    }
    same(each(calls, "float[N,4,3,5] x"), 23, **weights)


def test_the_statistics_of_a_normalization_may_be_used(same, normal):
    same("(float[N,5] x) => (y, mean, factor) { y, mean, factor = LayerNormalization(x, scale) }", scale=normal(5))


def test_a_spelled_normalization_fuses_whatever_the_opset(same, normal):
    text = """(float[N,3,5] x) => (y) <float two = {2}, float epsilon = {1e-5}> {
        mean = ReduceMean<axes=[-1]>(x)
        centred = Sub(x, mean)
        squares = Pow(centred, two)
        variance = ReduceMean<axes=[-1]>(squares)
        padded = Add(variance, epsilon)
        deviation = Sqrt(padded)
        normal = Div(centred, deviation)
        scaled = Mul(normal, scale)
        y = Add(scaled, bias)
    }"""
    same(text, 11, to="MVN Multiply Add", scale=normal(5), bias=normal(5))


@pytest.mark.parametrize("masking", ["masked = Identity(scaled)", "masked = Add(scaled, mask)"])
def test_spelled_attention_fuses_whatever_the_opset(same, masking):
    text = f"""(float[2,2,3,4] q, float[2,2,5,4] k, float[2,2,5,4] v, bool[2,1,1,5] keep) => (y)
        <float factor = {{0.3}}, float open = {{0}}, float closed = {{-3.4028235e38}}> {{
        t = Transpose<perm=[0,1,3,2]>(k)
        scores = MatMul(q, t)
        scaled = Mul(scores, factor)
        mask = Where(keep, open, closed)
        {masking}
        weights = Softmax<axis=3>(masked)
        y = MatMul(weights, v)
    }}"""
    layers = same(text, 11).layers
    assert layers["ScaledDotProductAttention"] == 1
    assert not layers["ReduceMax"]


@pytest.mark.parametrize(
    "call",
    [
        "Attention(q, k, k)",
        "Attention<is_causal=1, scale=0.3>(q, k, k)",
        "Attention(q, k, k, keep)",
        "Attention<is_causal=1>(q, k, k, bias)",
        "Attention(q, one, one, bias)",
        "Attention<q_num_heads=2, kv_num_heads=1>(merged, narrow, narrow)",
    ],
)
def test_attention(same, normal, call):
    shapes = {
        "q": (2, 2, 3, 4),
        "k": (2, 2, 5, 4),
        "one": (2, 1, 5, 4),
        "bias": (3, 5),
        "merged": (2, 3, 8),
        "narrow": (2, 5, 4),
    }
    inputs = ", ".join(f"float{list(shape)} {name}" for name, shape in shapes.items())
    feed = {name: normal(*shape) for name, shape in shapes.items()} | {"keep": np.tri(3, 5, -1, bool)}  # closes a row
    written = same(f"({inputs}, bool[3,5] keep) => (y) {{ y = {call} }}", 23, feeds=[feed])
    assert written.layers["ScaledDotProductAttention"] == 1


def test_attention_with_a_cache(same):
    text = """(float[1,4,L,4] q, float[1,2,L,4] k, float[1,2,P,4] past) => (y, keys, values) {
        y, keys, values = Attention<is_causal=1>(q, k, k, "", past, past)
    }"""
    assert same(text, 23).layers["ScaledDotProductAttention"] == 1


def test_rotary_embedding(same):
    same("(float[N,2,3,4] x, float[N,3,2] c, float[N,3,2] s) => (y) { y = RotaryEmbedding(x, c, s) }", 23)
