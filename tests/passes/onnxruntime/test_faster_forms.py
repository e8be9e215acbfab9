import numpy as np
import onnx
import onnxruntime
import pytest

import mo
from mo.testing import assert_keeps, assert_rewrites, parse, run
from tests.weights import seeded_normal

normal = seeded_normal()
rng = np.random.default_rng(0)


def model(inputs, body, **more):
    return {"text": f"({inputs}) => (y) {{ {body} }}", "target": "onnxruntime", **more}


def kinds_as_run(source, tmp_path, **options):
    """The operators that onnxruntime's own optimizer leaves of our result."""
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    settings.optimized_model_filepath = str(tmp_path / "run.onnx")
    onnxruntime.InferenceSession(mo.optimize(source, target="onnxruntime", **options).SerializeToString(), settings)
    return {node.op_type for node in onnx.load(tmp_path / "run.onnx").graph.node}


@pytest.mark.parametrize(
    ("first", "last", "opset"), [("Relu", "Softmax", 17), ("Softmax", "Relu", 23), ("Softmax", "RandomNormalLike", 21)]
)
def test_the_opset_rises_as_far_as_is_of_use_and_every_kernel_lasts(first, last, opset):
    result = mo.optimize(parse(f"(float[3] x) => (y) {{ t = {first}(x) y = {last}(t) }}", 13), target="onnxruntime")
    assert [entry.version for entry in result.opset_import] == [opset]


def test_no_skip_layer_normalization_forms(tmp_path):
    text = "(float[2,3,8] a, float[2,3,8] b) => (y) { s = Add(a, b) y = LayerNormalization(s, g, g) }"
    source = parse(text, g=normal(8))
    assert kinds_as_run(source, tmp_path, skip="residual_as_sum") == {"SkipLayerNormalization"}
    assert kinds_as_run(source, tmp_path) == {"Sum", "LayerNormalization"}


@pytest.mark.parametrize(
    ("conv", "shape", "pad"),
    [
        ("Conv<pads=[2,1],strides=[2],dilations=[2],kernel_shape=[3]>", (4, 12, 3), ""),
        ('Conv<auto_pad="SAME_LOWER",group=12>', (12, 1, 2), ""),
        ("Conv<pads=[1,1]>", (4, 9, 3), "Pad"),
    ],
)
def test_sequence_as_image(conv, shape, pad):
    how = model(f"float[N,{9 if pad else 12},T] x", f"y = {conv}(x, w, b)", w=normal(*shape), b=normal(shape[0]))
    assert_rewrites(**how, to=f"Unsqueeze {pad} Conv Squeeze", by="sequence_as_image")


def test_grouped_channels_are_not_padded():
    assert_keeps(**model("float[N,18,T] x", "y = Conv<group=2>(x, w)"), w=normal(4, 9, 3), despite="sequence_as_image")


def test_a_residual_block_stays_an_image():
    body = "a = Conv(x, w) r = LeakyRelu(a) b = Conv<pads=[1,1]>(r, v) s = Add(a, b) t = Tanh(s) y = Conv(t, u)"
    how = model("float[N,4,T] x", body, w=normal(4, 4, 2), v=normal(4, 4, 3), u=normal(2, 4, 2))
    assert_rewrites(**how, to="Unsqueeze Conv LeakyRelu Conv Add Tanh Conv Squeeze", by="elementwise_on_image")


def test_operand_by_channel_does_not_fit_the_image():
    how = model("float[N,4,1,T] x", "s = Squeeze(x, axis) y = Max(s, c)", axis=[2], c=normal(4, 1))
    assert_keeps(**how, despite="elementwise_on_image")


def shifted(*shape):
    body = "a = Conv(x, w) h = HardSwish(a) s = Add(c, h) y = Conv<pads=[1,1,1,1]>(s, v)"
    return model("float[N,3,5,4] x", body, w=normal(4, 3, 1, 1), v=normal(2, 4, 3, 3), c=normal(*shape))


@pytest.mark.parametrize("shape", [(), (4, 1, 1)])
def test_shift_between_convolutions(shape):
    assert_rewrites(**shifted(*shape), to="Conv HardSwish BatchNormalization Conv", by="shift_as_convolution")


def test_shift_along_the_width_stays():
    assert_keeps(**shifted(4), despite="shift_as_convolution")


def test_square():
    how = model("float[N,3] x", "y = Pow(x, two)", two=np.float32(2))
    assert_rewrites(**how, to="y = Mul(x, x)", by="square_as_product")
    assert_keeps(**{**how, "target": None}, despite="square_as_product")


def attention(keys="K", attrs="", mask=""):
    inputs = f"float[2,3,8] q, float[2,{keys},8] k, float[2,{keys},4] v, bool[3,{keys}] m"
    return model(inputs, f"y = Attention<q_num_heads=2,kv_num_heads=2{attrs}>(q, k, v{mask})", opset=23)


@pytest.mark.parametrize("how", [attention(), attention(512, ",scale=0.3")])
def test_long_attention_is_tiled(how):
    assert_rewrites(**how, to="com.microsoft.MultiHeadAttention", by="tiled_attention")


@pytest.mark.parametrize(
    "how", [attention(16), attention(mask=", m"), attention(attrs=",is_causal=1"), attention(attrs=",softcap=2.0")]
)
def test_other_attention_stays(how):
    assert_keeps(**how, despite="tiled_attention")


LAYER = "n = LayerNormalization(x, g) m = MatMul(n, w) b = Add(m, g) r = Tanh(b) s = Add(r, x)"


@pytest.mark.parametrize("read", ["Gather<axis=1>(s, first)", "Gather<axis=1>(s, last)", "Slice(s, one, two, one)"])
@pytest.mark.parametrize("tokens", [4, "S"])
def test_only_the_token_read_is_computed(read, tokens):
    how = model(f"float[N,{tokens},8] x", f"{LAYER} y = {read}", first=0, last=-1, one=[1], two=[2])
    graph = assert_keeps(**how, g=normal(8), w=normal(8, 8), despite="square_as_product")
    [rows] = [node.output.shape[1] for node in graph if node.kind == "MatMul"]
    assert (rows == 1) == (tokens == 4 or "Gather" in read)


def test_tokens_that_are_mixed_or_read_elsewhere_stay():
    mixed = model("float[N,4,8] x", "n = LayerNormalization<axis=1>(x, g) y = Gather<axis=1>(n, i)", i=0)
    assert_keeps(**mixed, g=normal(4, 8), despite="only_the_token_read")
    shared = model("float[N,4,8] x", "n = Tanh(x) t = Gather<axis=1>(n, i) y = Add(t, n)", i=[0])
    assert_keeps(**shared, despite="only_the_token_read")


def test_quantized_layers_stay_whole():
    weights = {"q": rng.integers(-9, 9, (4, 4, 3)).astype(np.int8), "s": np.float32(0.1)}
    how = model("float[N,4,T] x", "w = DequantizeLinear(q, s) y = Conv(x, w)")
    assert_keeps(**how, **weights, despite="sequence_as_image")
    body = "m = MatMulInteger(x, q) c = Cast<to=1>(m) t = Mul(c, s) y = Gather<axis=1>(t, i)"
    how = model("uint8[N,5,4] x", body, q=weights["q"][..., 0], s=weights["s"], i=0)
    assert_keeps(**how, despite="only_the_token_read")


@pytest.mark.parametrize("seed", range(12))
def test_any_convolution_is_right_in_the_blocked_layout(seed):
    draw = np.random.default_rng(seed)
    channels, filters, width, stride, dilation = (int(draw.integers(1, most)) for most in (20, 20, 6, 5, 4))
    group = channels if draw.random() < 0.3 else 1
    attrs = f"pads={draw.integers(0, 7, 2).tolist()},strides=[{stride}],dilations=[{dilation}],group={group}"
    weights = normal(channels if group > 1 else filters, channels // group, width)
    source = parse(f"(float[N,{channels},T] x) => (y) {{ c = Conv<{attrs}>(x, w) y = Relu(c) }}", w=weights)
    session = onnxruntime.InferenceSession(mo.optimize(source, target="onnxruntime").SerializeToString())
    for batch, length in [(0, 13), (1, 13), (3, 40)]:
        feed = {"x": normal(batch, channels, length)}
        np.testing.assert_allclose(session.run(None, feed)[0], run(source, feed)[0], atol=1e-4, strict=True)
