import numpy as np
import pytest
from onnx import TensorProto, helper


def integers(dtype, *shape):
    """Those of int8 are small enough not to saturate onnxruntime's kernels on any processor."""
    low, high = {"int4": (-8, 7), "uint4": (0, 15), "int8": (-60, 60), "uint8": (0, 200)}[dtype]
    return (
        np.random.default_rng(shape)
        .integers(low, high + 1, shape)
        .astype(helper.tensor_dtype_to_np_dtype(getattr(TensorProto, dtype.upper())))
    )


def scales(*shape):
    return np.asarray(np.random.default_rng(0).uniform(0.01, 0.02, shape), np.float32)


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
@pytest.mark.parametrize("shape", [(), (3,)])
def test_a_pair_is_one_layer(same, dtype, shape):
    text = "(float[N,3,8] x) => (y) { q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z) }"
    same(text, to="FakeQuantize", s=scales(*shape), z=integers(dtype, *shape))


def test_a_lone_quantizer_rounds_ties_as_onnx_does(same):
    feeds = [{"x": np.float32([-900, -1.5, -0.5, 0.5, 1.5, 2.5, 900])}]
    same("(float[7] x) => (y) { y = QuantizeLinear(x, s, z) }", feeds=feeds, s=np.float32(1), z=np.uint8(3))


@pytest.mark.parametrize(
    ("dtype", "attributes", "shape"),
    [
        ("int8", "", (32,)),
        ("uint8", "", ()),
        ("int4", "<axis=0, block_size=16>", (4, 32)),
        ("uint4", "<axis=1, block_size=16>", (64, 2)),
        ("int8", "<axis=0, block_size=48>", (2, 32)),
        ("uint4", "<axis=0, block_size=48>", (2, 32)),
    ],
)
def test_weights_stay_quantized(same, dtype, attributes, shape):
    text = f"(float[N,64] x) => (y) {{ real = DequantizeLinear{attributes}(w, s, z) y = MatMul(x, real) }}"
    written = same(text, 21, w=integers(dtype, 64, 32), s=scales(*shape), z=integers(dtype, *shape))
    stored = {data.get("element_type") for data in written.net.iter("data") if int(data.get("size", 0)) >= 1024}
    assert dtype[0] + dtype[-1] in stored
    assert written.weight_bytes < 4 * 64 * 32


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize(("inner", "zero"), [(64, ""), (48, ", z"), (40, ", z")])
def test_packed_weights_stay_packed(same, bits, inner, zero):
    blocks = -(-inner // 16)
    text = f"""(float[N,{inner}] x) => (float[N,32] y) {{
        y = com.microsoft.MatMulNBits<K={inner}, N=32, bits={bits}, block_size=16>(x, w, s{zero})
    }}"""
    weights = {"w": integers("uint8", 32, blocks, 2 * bits), "z": integers("uint8", 32, -(-blocks * bits // 8))}
    assert same(text, s=scales(32, blocks), **weights).weight_bytes < 2 * inner * 32


def test_dynamic_quantization(same):
    text = """(float[N,16] x) => (y) {
        q, scale, zero = DynamicQuantizeLinear(x)
        sums = MatMulInteger(q, w, zero, z)
        real = Cast<to=1>(sums)
        factor = Mul(scale, s)
        y = Mul(real, factor)
    }"""
    same(text, w=integers("int8", 16, 8), z=integers("int8", 8), s=scales(8))


def test_integer_products_are_exact(same, each):
    calls = ["MatMulInteger(x, m, z, z)", "MatMulInteger(x, m)", "ConvInteger<pads=[1,1,1,1]>(x, w, z, z)"]
    weights = {"m": integers("uint8", 4, 3), "w": integers("uint8", 3, 2, 2, 2), "z": np.uint8(77)}
    same(each(calls, "uint8[1,2,4,4] x"), feeds=[{"x": integers("uint8", 1, 2, 4, 4)}], **weights)


@pytest.mark.parametrize(
    "call",
    [
        "QLinearConv<pads=[1,1,1,1]>(q, s, z, w, ws, wz, out, z, b)",
        "QLinearMatMul(q, s, z, m, ws, wz, out, z)",
        "com.microsoft.QLinearAdd(q, s, z, q, s, z, out, z)",
        "com.microsoft.QLinearMul(q, s, z, q, s, z, out, z)",
        "com.microsoft.QLinearLeakyRelu<alpha=0.3>(q, s, z, out, z)",
        "com.microsoft.QLinearAveragePool<kernel_shape=[2,2]>(q, s, z, s, z)",
        "com.microsoft.QLinearConcat<axis=1>(out, z, q, s, z, q, out, z)",
        "com.microsoft.QGemm<alpha=0.5>(rows, s, z, m, ws, wz, b, out, z)",
    ],
)
def test_quantized_operators_are_right_within_a_step(same, call):
    text = f"""(float[N,2,4,4] x) => (float[] y) {{
        q = QuantizeLinear(x, s, z)
        rows = Flatten<axis=3>(q)
        r = {call}
        y = DequantizeLinear(r, out, z)
    }}"""
    weights = {
        "w": integers("int8", 3, 2, 2, 2),
        "m": integers("int8", 4, 3),
        "ws": scales(3),
        "wz": np.zeros(3, np.int8),
    }
    numbers = {"s": np.float32(0.02), "z": np.uint8(128), "out": np.float32(0.05), "b": np.int32([900, -500, 0])}
    same(text, tolerance=0.02, **weights, **numbers)


def test_float16_weights_are_marked_and_need_no_reshape(same, normal):
    text = "(float[N,32,5,5] x) => (y) { y = Conv<group=2>(x, w, b) }"
    options = {"compress_to_fp16": True}
    written = same(
        text,
        to="GroupConvolution Add Convert Convert",
        options=options,
        tolerance=2e-3,
        w=normal(32, 16, 3, 3),
        b=normal(32),
    )
    assert [mark.get("name") for mark in written.net.iter("attribute")] == ["decompression"] * 2
    assert written.weight_bytes == 2 * (32 * 16 * 9 + 32)


@pytest.mark.parametrize(("largest", "stored"), [(127, "u8"), (64, "i8")])
def test_integer_kernels_are_kept_only_where_they_cannot_saturate(same, largest, stored):
    text = """(float[N,64] x) => (y) {
        q = QuantizeLinear(x, s, z)
        data = DequantizeLinear(q, s, z)
        real = DequantizeLinear(w, ws)
        y = MatMul(data, real)
    }"""
    weights = {"w": np.full((64, 32), largest, np.int8), "ws": scales(32), "s": np.float32(0.01), "z": np.uint8(0)}
    written = same(text, feeds=[{"x": np.full((2, 64), 2.5, np.float32)}], **weights)
    assert {data.get("element_type") for data in written.net.iter("data") if data.get("size") == "2048"} == {stored}
    assert any("--skip unsigned_weights" in line for line in written.conversion.warnings) == (stored == "u8")


@pytest.mark.parametrize(("precision", "share"), [("fp16", 0.55), ("int8", 0.3), ("int4", 0.2)])
def test_a_lowered_precision_reaches_the_file(same, normal, precision, share):
    text = "(float[N,256] x) => (y) { h = MatMul(x, w) r = Relu(h) y = MatMul(r, v) }"
    tolerance = {"fp16": 2e-3, "int8": 0.03, "int4": 0.2}[precision]
    written = same(text, options={"precision": precision}, tolerance=tolerance, w=normal(256, 256), v=normal(256, 256))
    assert written.weight_bytes < share * 2 * 4 * 256 * 256


@pytest.mark.parametrize(
    ("call", "shape"),
    [("ConvTranspose<strides=[2,2]>", (8, 6, 2, 2)), ("Conv<group=8>", (16, 1, 3, 3)), ("Conv", (6, 8, 3, 3))],
)
def test_convolutions_over_the_whole_range_of_int8(same, call, shape):
    text = f"""(float[1,8,6,6] x) => (y) {{
        q = QuantizeLinear(x, s, z)
        data = DequantizeLinear(q, s, z)
        real = DequantizeLinear(w, s)
        y = {call}(data, real)
    }}"""
    same(text, sizes=(1,), w=2 * integers("int8", *shape), s=np.float32(0.02), z=np.int8(0))
