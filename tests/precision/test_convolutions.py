import numpy as np
import pytest

BLOCK = """(float[N,8,H,W] x) => (y) {
    [first] a = Conv<pads = [1,1,1,1]>(x, u, b)
    r = Relu(a)
    p = MaxPool<kernel_shape = [2,2], strides = [2,2]>(r)
    [middle] c = Conv<pads = [1,1,1,1], group = 16>(p, v)
    k = Clip(c, zero, six)
    [last] d = Conv<group = 2>(k, w)
    s = Add(d, p)
    y = GlobalAveragePool(s) }"""


@pytest.fixture
def block(normal):
    weights = {
        "u": normal(16, 8, 3, 3) / 8,
        "b": normal(16),
        "v": normal(16, 1, 3, 3) / 3,
        "w": normal(16, 8, 1, 1) / 3,
    }
    return weights | {"zero": np.float32(0), "six": np.float32(6)}


@pytest.fixture
def feeds(normal):
    return [{"x": normal(2, 8, 12, 12)} for _ in range(4)]


def test_calibrated_convolutions_stay_in_integers_throughout(lower, block, feeds, normal):
    result = lower(BLOCK, block, "int8", calibrate=feeds)
    kernels = result.kernels()
    assert (kernels["QLinearConv"], kernels["QLinearAdd"]) == (3, 1)
    assert (kernels["QuantizeLinear"], kernels["DequantizeLinear"]) == (1, 1)
    assert result.error(x=normal(1, 8, 10, 14)) < 0.02


def test_without_calibration_the_weights_are_only_stored(lower, block, feeds):
    result = lower(BLOCK, block, "int8")
    assert result.stored.keys().isdisjoint({"u"}) and not result.kinds["QuantizeLinear"]
    assert 0 < result.error(**feeds[0]) < 0.01
    assert "only with --calibrate" in result.conversion.warnings[0]


def test_a_kept_convolution_runs_in_float(lower, block, feeds):
    text = """(float[N,8,H,W] x) => (y) {
        a = Conv(x, u)  r = Relu(a)  [middle] c = Conv(r, m)  s = Relu(c)  y = Conv(s, n) }"""
    weights = {name: np.resize(block["u"], (8, 8, 3, 3)) + shift for name, shift in zip("umn", (0, 1, 2), strict=True)}
    result = lower(text, weights, "int8", calibrate=feeds, keep_precision="middle")
    assert result.kernels()["QLinearConv"] == 2


def test_quiet_channels_are_not_rounded_away(lower, feeds, normal):
    loudness = np.float32([30, *[1] * 15])
    weights = {
        "u": normal(16, 8, 1, 1) * loudness[:, None, None, None],
        "v": normal(16, 1, 1, 1) / loudness[:, None, None, None],
    }
    text = "(float[N,8,H,W] x) => (y) { a = Conv(x, u)  r = Relu(a)  y = Conv<group = 16>(r, v) }"
    assert lower(text, weights, "int8", calibrate=feeds[:3]).error(**feeds[0]) < 0.04


def test_a_filter_of_nothing_keeps_its_bias(lower, block, feeds):
    block["u"][3], block["b"][3] = 0, 4
    (y,) = lower("(float[N,8,H,W] x) => (y) { y = Conv(x, u, b) }", block, "int8", calibrate=feeds).run(**feeds[0])
    np.testing.assert_allclose(y[:, 3], 4, atol=0.05)


def test_joined_channels(lower, block, feeds):
    text = """(float[N,8,H,W] x) => (y) { a = Conv<pads = [1,1,1,1]>(x, u)  c = Conv(x, w)  r = Relu(c)
        j = Concat<axis = 1>(a, r)  y = AveragePool<kernel_shape = [2,2]>(j) }"""
    result = lower(text, block, "int8", calibrate=feeds[:3])
    assert result.kernels()["QLinearConcat"] == 1
    assert result.error(**feeds[0]) < 0.05


@pytest.mark.parametrize("form", ["dilations = [1,1]", "dilations = [2,2]", "ceil_mode = 1, count_include_pad = 1"])
def test_pooling_that_onnxruntime_cannot_do_in_integers(lower, feeds, normal, form):
    text = f"""(float[N,8,H,W] x) => (y) {{
        a = Conv(x, u)
        p = AveragePool<kernel_shape = [3,3], strides = [2,2], pads = [1,1,1,1], {form}>(a)
        y = Conv(p, v) }}"""
    weights = {"u": np.eye(8, dtype=np.float32)[..., None, None] + normal(8, 8, 1, 1) / 99, "v": normal(4, 8, 1, 1)}
    result = lower(text, weights, "int8", 19, calibrate=feeds)
    assert result.error(**feeds[0]) < 0.04 and result.kernels()["QLinearConv"] == 2


def test_a_sum_whose_operands_have_their_channels_on_different_axes(lower, normal):
    text = "(float[1,8,8,8] x, float[1,8,8] z) => (y) { a = Conv(x, u)  b = Conv(z, v)  y = Add(a, b) }"
    sizes = np.geomspace(0.1, 1, 8, dtype=np.float32)[:, None, None]
    feed = {"x": normal(1, 8, 8, 8), "z": normal(1, 8, 8)}
    weights = {"u": normal(8, 8, 1, 1) * sizes[..., None], "v": normal(8, 8, 1) * sizes}
    assert lower(text, weights, "int8", calibrate=[feed]).error(**feed) < 0.04
