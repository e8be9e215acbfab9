import numpy as np
import pytest
from onnx import TensorProto, numpy_helper

LINEAR = "(float[N,T,128] x) => (y) { p = MatMul(x, w)  y = Add(p, b) }"
MODES = [("int8", 0.02, "MatMulIntegerToFloat"), ("int4", 0.1, "MatMulNBits")]


@pytest.fixture
def linear(normal):
    return {"w": normal(128, 256), "b": normal(256)}


@pytest.mark.parametrize(("precision", "most", "kernel"), MODES)
def test_a_product_is_smaller_close_and_fused(lower, linear, normal, precision, most, kernel):
    result = lower(LINEAR, linear, precision, source_opset=11)
    assert result.size < {"int8": 0.32, "int4": 0.17}[precision]
    assert 0 < result.error(x=normal(2, 5, 128)) < most
    assert result.kernels()[kernel] == 1
    assert {entry.domain for entry in result.model.opset_import} == {""}
    assert result.run(x=normal(2, 0, 128))[0].shape == (2, 0, 256)


@pytest.mark.parametrize("shape", [(4, 128), (1, 4, 128)])
@pytest.mark.parametrize("calibrated", [False, True])
@pytest.mark.parametrize(("precision", "most", "kernel"), MODES)
def test_fixed_sizes_do_not_turn_it_into_a_float_gemm(
    lower, linear, normal, shape, calibrated, precision, most, kernel
):
    feeds = [{"x": normal(*shape)} for _ in range(3)]
    result = lower(
        LINEAR.replace("[N,T,128]", str(list(shape))), linear, precision, calibrate=feeds if calibrated else None
    )
    assert result.kernels()[kernel] == 1
    assert result.error(**feeds[0]) < most


@pytest.mark.parametrize(("precision", "most"), [("int8", 0.02), ("int4", 0.1), ("fp16", 0.002)])
@pytest.mark.parametrize(
    ("text", "weight", "x"),
    [
        ("(float[N,64] x) => (y) { y = Gemm<transB = 1, alpha = 0.5, beta = 3.0>(x, w, b) }", (33, 64), (3, 64)),
        ("(float[64,N] x) => (y) { y = Gemm<transA = 1>(x, w, b) }", (64, 33), (64, 3)),
        ("(float[N,75] x) => (y) { y = MatMul(x, w) }", (75, 33), (3, 75)),
        ("(float[64] x) => (y) { y = MatMul(x, w) }", (64, 33), (64,)),
        ("(float[N,2,3,64] x) => (y) { y = MatMul(x, w) }", (2, 64, 33), (2, 2, 3, 64)),
        ("(float[64,N] x) => (y) { y = MatMul(w, x) }", (33, 64), (64, 3)),
        ("(float[T,1,64] x) => (y, h) { y, h = RNN<hidden_size = 33>(x, w, r) }", (1, 33, 64), (3, 1, 64)),
    ],
)
def test_every_kind_of_product(lower, normal, text, weight, x, precision, most):
    weights = {"w": normal(*weight) / 8, "b": normal(33), "r": normal(1, 33, 33) / 8}
    result = lower(text, weights, precision)
    assert result.loss.lowered == 1
    assert 0 < result.error(x=normal(*x)) < most


@pytest.mark.parametrize(("precision", "most"), [("int8", 0.02), ("int4", 0.1)])
def test_a_float16_model(lower, normal, precision, most):
    result = lower("(float16[N,128] x) => (y) { y = MatMul(x, w) }", {"w": np.float16(normal(128, 256))}, precision)
    assert result.size < 0.65
    assert result.error(x=np.float16(normal(3, 128))) < most


def test_a_loud_row_does_not_drown_the_others(lower, linear, normal):
    x = normal(1, 3, 128) * np.float32([[1e4], [1], [0]])
    (y,) = lower(LINEAR, linear, "int8").run(x=x)
    want = x @ linear["w"] + linear["b"]
    assert (np.linalg.norm(y - want, axis=-1) < 0.02 * np.linalg.norm(want, axis=-1)).all()


@pytest.mark.parametrize(("precision", "most"), [("int8", 0.03), ("int4", 0.15)])
@pytest.mark.parametrize(
    "normalization",
    [
        "n = LayerNormalization(x, g)",
        "s = Mul(x, x)  m = ReduceMean<axes = [-1]>(s)  r = Sqrt(m)  d = Div(x, r)  n = Mul(d, g)",
    ],
)
def test_a_loud_channel_is_seen_in_the_gain_before_it(lower, normal, normalization, precision, most):
    gain = np.float32([1000, *[1] * 127])
    text = f"(float[N,128] x) => (y, n) {{ {normalization}  y = MatMul(n, w) }}"
    result = lower(text, {"g": gain, "w": normal(128, 64) / gain[:, None]}, precision)
    assert result.error(x=normal(8, 128)) < most


def test_neighbouring_weights_cannot_saturate_sixteen_bits(lower, normal):
    result = lower("(float[N,70] x) => (y) { y = MatMul(x, w) }", {"w": 5 + normal(70, 64)}, "int8")
    (codes,) = (numpy_helper.to_array(tensor) for tensor in result.stored.values() if tensor.dims == [70, 64])
    assert 255 * 120 < 255 * np.abs(np.int32(codes[0::2]) + codes[1::2]).max() < 1 << 15
    assert result.error(x=np.ones((2, 70), np.float32)) < 0.01


@pytest.mark.parametrize(("precision", "most"), [("int8", 0.02), ("int4", 0.1)])
@pytest.mark.parametrize("factor", [1e-12, 1e9])
def test_weights_of_any_size_and_dead_channels(lower, normal, factor, precision, most):
    w = normal(64, 64) * np.float32(factor)
    w[:32, :8] = w[:, 9] = w[40] = 0
    text = "(float[N,64] x) => (y) { n = LayerNormalization(x, g)  y = MatMul(n, w) }"
    assert lower(text, {"w": w, "g": np.float32([0, *[1] * 63])}, precision).error(x=normal(4, 64)) < most


@pytest.mark.parametrize("target", ["portable", "onnxruntime"])
def test_weights_larger_than_a_block_of_rows(lower, normal, target):
    result = lower("(float[N,1100] x) => (y) { y = MatMul(x, w) }", {"w": normal(1100, 301)}, "int4", target=target)
    assert result.kinds["MatMulNBits"] == (target == "onnxruntime")
    assert result.error(x=normal(2, 1100)) < 0.1


@pytest.mark.parametrize(("precision", "most", "kernel"), MODES)
def test_layers_that_share_a_weight_store_it_once(lower, normal, precision, most, kernel):
    text = "(float[N,T,128] x) => (y, z) { y = MatMul(x, w)  r = Relu(x)  z = MatMul(r, w) }"
    result = lower(text, {"w": normal(128, 256)}, precision, target="onnxruntime")
    assert result.size < {"int8": 0.32, "int4": 0.17}[precision] and result.kernels()[kernel] == 2
    assert result.error(x=normal(1, 3, 128)) < most


def test_calibration_lets_channels_make_up_for_each_other(lower, normal):
    text, weights, sources = "(float[N,200] x) => (y) { y = MatMul(x, w) }", {"w": normal(200, 64)}, normal(20, 200)
    seen, unseen = ({"x": normal(1000, 20) @ sources + normal(1000, 200) / 10} for _ in range(2))
    assert (
        lower(text, weights, "int4", calibrate=[seen]).error(**unseen)
        < lower(text, weights, "int4").error(**unseen) / 2
    )


def test_readers_of_one_input_round_it_once(lower, normal):
    text = "(float[N,64] x) => (y, z) { y = MatMul(x, v)  z = MatMul(x, w) }"
    result = lower(text, {"v": normal(64, 64), "w": normal(64, 32)}, "int8")
    assert (result.kinds["QuantizeLinear"], result.loss.lowered) == (1, 2)


@pytest.mark.parametrize(("precision", "most"), [("int8", 0.01), ("int4", 0.1), ("fp16", 0.001)])
@pytest.mark.parametrize(("shape", "ids"), [("[N,T]", [[0, 5, -1]]), ("", 7)])
def test_a_table_is_read_without_expanding_it(lower, normal, shape, ids, precision, most):
    result = lower(f"(int64{shape} i) => (y) {{ y = Gather(w, i) }}", {"w": normal(300, 64)}, precision)
    assert result.size < {"int8": 0.28, "int4": 0.17, "fp16": 0.51}[precision]
    assert 0 < result.error(i=np.array(ids)) < most
    assert all(node.input[0] in result.stored for node in result.model.graph.node if node.op_type == "Gather")


@pytest.mark.parametrize(("precision", "size"), [("fp16", 0.51), ("int8", 0.55), ("int4", 0.32)])
def test_a_tied_embedding_leaves_no_float_copy(lower, normal, precision, size):
    text = "(int64[N] i) => (y) { e = Gather(w, i)  t = Transpose(w)  y = MatMul(e, t) }"
    result = lower(text, {"w": normal(1000, 128)}, precision)
    assert result.size < size and result.error(i=np.arange(4)) < 0.15


def test_a_generated_weight_is_not_written_out(lower):
    text = "(float[N,512] x) => (y) { w = ConstantOfShape<value = float[1] {2}>(s)  y = MatMul(x, w) }"
    assert lower(text, {"s": np.array([512, 512])}, "int8").conversion.after.bytes < 1000


def test_what_is_not_finite_is_left_alone(lower, normal):
    w = normal(300, 64)
    w[0, 0] = -np.inf
    result = lower("(int64[N] i) => (y) { y = Gather(w, i) }", {"w": w}, "int8")
    assert result.stored["w"].data_type == TensorProto.FLOAT
    assert "found no float weights" in result.conversion.warnings[0]


@pytest.mark.parametrize("precision", ["int8", "int4", "fp16"])
@pytest.mark.parametrize("weight", ["w = DequantizeLinear(q, s)", "f = Cast<to = 1>(q)  w = Mul(f, s)"])
def test_what_is_quantized_is_left_alone(lower, normal, weight, precision):
    q = np.int8(normal(256, 256) * 20)
    result = lower(
        f"(float[N,256] x) => (y) {{ {weight}  y = MatMul(x, w) }}", {"q": q, "s": np.float32(0.1)}, precision
    )
    assert result.loss.lowered == 0
    assert np.array_equal(numpy_helper.to_array(result.stored["q"]), q)


@pytest.mark.parametrize("precision", ["int8", "int4"])
def test_a_table_of_masks_is_left_alone(lower, normal, precision):
    text = "(int64[N] at) => (y) { biases = Gather(table, at)  y = Softmax(biases) }"
    table = np.where(np.tri(64, dtype=bool), normal(64, 64), np.finfo(np.float32).min)
    assert lower(text, {"table": table}, precision).error(at=np.int64([5, 40])) < 1e-6
