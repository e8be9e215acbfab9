import numpy as np
import pytest

import mo
from mo.testing import assert_infers, parse

WEIGHTS = {
    "v": np.ones(32, np.float32),
    "w": np.ones((32, 96), np.float32),
    "b": np.ones(96, np.float32),
    "q": np.ones((32, 5), np.uint8),
    "packed": np.ones((5, 1, 16), np.uint8),
    "scales": np.ones(5, np.float32),
    "table": np.ones((64, 8), np.float32),
    "words": np.ones((64, 32), np.float32),
    "first": np.array([0]),
}


def infers(inputs, ends, call, **how):
    outputs = ", ".join(f"float[] {end}" for end in ends.split(",") if end.strip())
    return assert_infers(f"({inputs}) => ({outputs}) {{ {ends} = com.microsoft.{call} }}", **WEIGHTS, **how)


@pytest.mark.parametrize(
    ("ends", "call"),
    [
        ("y", "Gelu(x)"),
        ("y", "FastGelu(x, v)"),
        ("y", "BiasGelu(x, v)"),
        ("y", "QuickGelu(x)"),
        ("y, , , sum", "SkipLayerNormalization(x, x, v)"),
        ("y, , , sum", "SkipSimplifiedLayerNormalization(x, x, v)"),
        ("y", "RotaryEmbedding(x, first, table, table)"),
        ("y", "MatMulNBits<K=32, N=5, bits=4, block_size=32>(x, packed, scales)"),
        ("y", "DynamicQuantizeMatMul(x, q, scales)"),
        ("y", "FusedMatMul<transB=1>(x, x)"),
        ("y", "FusedMatMul<transA=1, transBatchA=1, transBatchB=1>(x, x)"),
        ("y", "Attention<num_heads=2>(x, w, b)"),
        ("y, keys, values", "MultiHeadAttention<num_heads=2>(x, x, x)"),
    ],
)
def test_shapes(ends, call):
    infers("float[N,T,32] x", ends, call)


def test_caches_grow():
    infers("float[N,T,32] x, float[2,N,2,P,16] past", "y, present", "Attention<num_heads=2>(x, w, b, , past)")
    call = "MultiHeadAttention<num_heads=2>(x, x, x, , , , past, past)"
    infers("float[N,T,32] x, float[N,2,P,16] past", "y, keys, values", call)


@pytest.mark.parametrize(("width", "operands"), [(32, "x, k, k"), (64, "x, , ")])
def test_group_query_attention(width, operands):
    inputs = f"float[N,T,{width}] x, float[N,T,16] k, float[N,1,P,16] past, int32[N] lengths, int32 total"
    shapes = {"x": (1, 3, width), "k": (1, 3, 16), "past": (1, 1, 2, 16)}
    feed = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
    feed |= {"lengths": np.int32([4]), "total": np.array(5, np.int32)}
    call = f"GroupQueryAttention<num_heads=2, kv_num_heads=1>({operands}, past, past, lengths, total)"
    assert infers(inputs, "y, keys, values", call, feeds=[feed], resolved=False).outputs[0].shape[2] == 32


def test_embedding():
    text = """(int32[N,T] ids) => (float[] y, int32[] lengths) {
        y, lengths = com.microsoft.EmbedLayerNormalization(ids, , words, words, , v, v) }"""
    assert_infers(text, **WEIGHTS)


def test_simplified_layer_normalization():
    assert_infers("(float[N,32] x) => (float[] y) { y = SimplifiedLayerNormalization(x, v) }", **WEIGHTS)


def test_a_missing_input_is_an_error():
    with pytest.raises(mo.Error, match="lacks its input 1"):
        mo.load(parse("(float[2,2] x) => (float[] y) { y = com.microsoft.FusedMatMul(x) }"))
