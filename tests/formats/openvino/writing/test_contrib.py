import numpy as np
import pytest

import mo


@pytest.mark.parametrize(
    "call",
    [
        "Gelu(x)",
        "BiasGelu(x, b)",
        "FastGelu(x, b)",
        "QuickGelu(x)",
        "FusedMatMul<alpha=0.5, transB=1>(x, x)",
        "FusedMatMul<transA=1, transBatchA=1, transBatchB=1>(x, x)",
        'FusedGemm<activation="LeakyRelu", activation_alpha=0.2, transB=1>(m, m)',
        'FusedConv<activation="HardSigmoid", activation_params=[0.3, 0.4]>(x, w)',
        "SkipLayerNormalization(x, x, b, b, b)",
        "SkipSimplifiedLayerNormalization(x, x, b, b)",
    ],
)
def test_fused_operators_of_onnxruntime(same, normal, call):
    same(
        f"(float[N,3,4] x, float[N,4] m) => (float[] y) {{ y = com.microsoft.{call} }}", b=normal(4), w=normal(2, 3, 2)
    )


@pytest.mark.parametrize(
    "call",
    [
        "Attention<num_heads=2>(x, w, b)",
        "Attention<num_heads=2, unidirectional=1>(x, w, b, keep)",
        'Attention<num_heads=2, qkv_hidden_sizes=[6,6,12], scale=0.3>(x, w, b, lengths, "", bias)',
        "MultiHeadAttention<num_heads=2>(x, x, x, b, keep, bias)",
        'MultiHeadAttention<num_heads=2, unidirectional=1>(x, x, x, "", lengths)',
        "RotaryEmbedding(x, positions, cos, sin)",
        "RotaryEmbedding<interleaved=1, num_heads=1, rotary_embedding_dim=4>(x, first, cos, sin)",
        "EmbedLayerNormalization(keep, keep, w8, w8, w8, b8, b8, keep)",
    ],
)
def test_operators_for_transformers(same, normal, call):
    inputs = "float[N,3,8] x, int32[N,3] keep, int32[N] lengths, float[N,2,3,3] bias, int64[N,3] positions"
    feed = {"x": normal(2, 3, 8), "keep": np.int32([[1, 1, 1], [1, 1, 0]]), "lengths": np.int32([3, 1])}
    feed |= {"bias": normal(2, 2, 3, 3), "positions": np.int64([[0, 1, 2], [4, 2, 2]])}
    weights = {"w": normal(8, 24), "b": normal(24), "cos": normal(5, 2), "sin": normal(5, 2), "first": np.int64([1])}
    text = f"({inputs}) => (float[] y) {{ y{', n' * ('Embed' in call[:5])} = com.microsoft.{call} }}"
    same(text, feeds=[feed], w8=normal(4, 8), b8=normal(8), **weights)


@pytest.mark.parametrize(
    ("attributes", "operands", "width"),
    [("", "q, k, k", 32), (", do_rotary=1", 'q, "", ""', 64), (", local_window_size=2, scale=0.3", "q, k, k", 32)],
)
def test_group_query_attention(same, normal, attributes, operands, width):
    text = f"""(float[B,S,{width}] q, float[B,S,16] k, float[B,1,P,16] past, int32[B] last, int32 total)
        => (float[] y, float[] keys, float[] values) {{
        y, keys, values = com.microsoft.GroupQueryAttention<num_heads=2, kv_num_heads=1{attributes}>(
            {operands}, past, past, last, total{", cos, sin" * ("rotary" in attributes)})
    }}"""
    feeds = [
        {"q": normal(batch, new, width), "k": normal(batch, new, 16), "past": normal(batch, 1, old, 16)}
        | {"last": np.full(batch, old + new - 1, np.int32), "total": np.array(old + new, np.int32)}
        for batch, old, new in ((2, 0, 4), (2, 4, 1), (1, 3, 2))
    ]
    same(text, feeds=feeds, cos=normal(8, 8), sin=normal(8, 8))


def test_causal_attention_to_more_keys_than_queries_is_refused(write):
    call = "com.microsoft.MultiHeadAttention<num_heads = 2, unidirectional = 1>(q, k, k)"
    with pytest.raises(mo.ModelError, match="MultiHeadAttention"):
        write(f"(float[1,2,4] q, float[1,3,4] k) => (float[1,2,4] y) {{ y = {call} }}")
