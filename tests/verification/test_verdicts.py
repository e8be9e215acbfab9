"""What `mo.verify` makes of pairs of models."""

import numpy as np
import onnx
import pytest

import mo
from mo.execution.runnable import Runnable
from mo.execution.runtime import Runtime
from mo.testing import parse
from mo.verification import noise
from mo.verification.verdict import Status

RNG = np.random.default_rng(0)
W = RNG.standard_normal((32, 32)).astype(np.float32)


def verdict(signature, first, second, opset=17, options=None, **weights):
    models = [parse(f"{signature} {{ {body} }}", opset, **weights) for body in (first, second)]
    return mo.verify(*models, **options or {})


def test_a_pass_says_what_was_tried():
    result = verdict(
        "(float[N,M] x) => (y)", "t = Mul(x, a) y = Mul(t, a)", "y = Mul(x, b)", a=np.float32(0.3), b=np.float32(0.09)
    )
    assert result.status is Status.PASSED
    assert {"N": 1, "M": 1} in result.sizes
    assert any(1 < sizes["N"] != sizes["M"] > 1 for sizes in result.sizes)
    assert 0 < result.largest_error < 1e-6
    assert "N=2, M=3" in result.detail


@pytest.mark.parametrize(
    ("signature", "first", "second"),
    [
        ("(float[N,4] x) => (y)", "y = Identity(x)", "y = CumSum(x, zero)"),
        ("(float[N,M] x) => (y)", "y = Squeeze(x)", "y = Identity(x)"),  # only at size 1
        ("(float[N,M] x) => (y)", "y = Transpose(x)", "s = Shape(x) t = Transpose(x) y = Reshape(t, s)"),
        ("(float[N,16] x) => (y)", "y = Clip(x, low, six)", "y = Relu(x)"),  # only for large values
        ("(float[3] x) => (y)", "y = Relu(x)", "y = Identity(x)"),
        ("(float[N,8] x) => (y)", "y = Identity(x)", "y = Mul(x, nearly_one)"),
        ("(float[N,8] x) => (y)", "y = Gelu(x)", 'y = Gelu<approximate="tanh">(x)'),
        ("(float[N,4] x) => (y)", "y = Add(x, mask)", "t = Neg(x) y = Add(t, mask)"),  # beside a huge value
        ("(float[N,4] x) => (y)", "y = Identity(x)", "y = Cast<to=11>(x)"),
        ("(float[N,4] x) => (y)", "y = Abs(x)", "t = Sqrt(x) y = Mul(t, t)"),  # NaN
        ("(int64[N,8] x) => (y)", "y = Mod(x, three)", "y = Mod<fmod=1>(x, three)"),  # only for negative values
        ("(float[N,8] x) => (y)", "y = ArgMax<axis=1>(x)", "y = ArgMin<axis=1>(x)"),
        ("(float16[N,8] x) => (y)", "y = Tanh(x)", "y = Softsign(x)"),
        ("(float[4] x, bool c) => (y)", "t = Neg(x) y = Where(c, x, t)", "y = Identity(x)"),
        ("(float[4] x, int64 r) => (y)", "c = Equal(r, rate) t = Neg(x) y = Where(c, t, x)", "y = Identity(x)"),
        ("(float[N,4] x) => (seq(float[1,4]) y)", "y = SplitToSequence(x)", "t = Neg(x) y = SplitToSequence(t)"),
    ],
)
def test_subtle_faults_fail(signature, first, second):
    constants = {"zero": np.int64(0), "three": np.int64(3), "rate": np.int64(16000), "low": np.float32(0)}
    constants |= {"six": np.float32(6), "nearly_one": np.float32(1.0005), "mask": np.float32([0, 0, -3e38, -3e38])}
    assert verdict(signature, first, second, 20, **constants).status is Status.FAILED


def test_a_fault_that_only_an_empty_cache_shows():
    result = verdict(
        "(float[N,2] x, float[past,2] cache) => (y)",
        "y = Concat<axis=0>(cache, x)",
        "s = Shape(cache) c = Reshape(cache, free) d = Reshape(c, s) y = Concat<axis=0>(d, x)",
        free=np.int64([0, -1]),
    )
    assert result.status is Status.FAILED
    assert result.sizes[0]["past"] == 0


def test_the_first_shared_tensor_that_parts_is_named():
    result = verdict(
        "(float[N,4] x) => (y)",
        "a = Neg(x) b = Abs(a) c = Sin(b) d = Exp(c) y = Tanh(d)",
        "a = Identity(x) b = Abs(a) c = Cos(b) d = Exp(c) y = Tanh(d)",  # `a` differs too, to no effect
    )
    assert result.status is Status.FAILED
    assert "first part at 'c', from Sin" in result.detail


def test_other_interfaces_fail():
    source = parse("(float[4] x) => (y) { y = Neg(x) }")
    assert "no output 'y'" in mo.verify(source, parse("(float[4] x) => (z) { z = Neg(x) }")).detail
    assert mo.verify(source, parse("(float[4] w) => (y) { y = Neg(w) }")).status is Status.FAILED


def test_a_result_that_only_the_checker_rejects_fails():
    source, unsorted = (parse("(float[4] x) => (float[4] y) { t = Neg(x) y = Abs(t) }") for _ in range(2))
    unsorted.graph.node.reverse()
    assert "checker" in mo.verify(source, unsorted).detail
    assert mo.verify(unsorted, source).status is Status.PASSED


def test_a_chosen_tolerance_is_the_tolerance():
    pair = "(float[N,8] x) => (y)", "y = Identity(x)", "y = Mul(x, c)"
    assert verdict(*pair, c=np.float32(1.01), options={"rtol": 0.02}).status is Status.PASSED
    assert verdict(*pair, c=np.float32(1.01), options={"atol": 1}).status is Status.PASSED
    assert verdict(*pair, c=np.float32(1.0000002), options={"rtol": 0, "atol": 0}).status is Status.FAILED


def test_random_outputs_cannot_be_verified_but_their_neighbours_can():
    signature, source = "(float[N,4] x) => (y, z)", "r = RandomNormalLike(x) y = Add(x, r) z = Neg(x)"
    result = verdict(signature, source, source.replace("Like", "Like<seed=1.0>"))
    assert (result.status, "'y' is random" in result.detail) == (Status.UNVERIFIED, True)
    assert verdict(signature, source, source.replace("Neg", "Abs")).status is Status.FAILED


REORDERED = "t = Mul(x, c) h = MatMul(t, w)", "t = MatMul(x, w) h = Mul(t, c)"


def test_a_chaotic_output_is_no_alarm():
    bodies = [f"{start} p = Mul(h, big) y = Sin(p)" for start in REORDERED]
    result = verdict("(float[N,32] x) => (y)", *bodies, w=W, c=np.float32(0.3), big=np.float32(1e7))
    assert (result.status, "ill-conditioned" in result.detail) == (Status.UNVERIFIED, True)


def test_dynamic_quantization_is_no_alarm_and_no_excuse():
    signature, tail = "(float[8192,32] x) => (y)", " q, s, z = DynamicQuantizeLinear(h) d = DequantizeLinear(q, s, z)"
    first, second = (start + tail for start in REORDERED)
    weights = {"w": W, "c": np.float32(0.3), "off": np.float32(1.01)}
    result = verdict(signature, first + " y = Neg(d)", second + " y = Neg(d)", **weights)
    assert result.status is Status.PASSED
    assert result.largest_error > 1e-3
    assert (
        verdict(signature, first + " y = Identity(d)", second + " y = Mul(d, off)", **weights).status is Status.FAILED
    )


def test_float16_inside_a_float32_model_is_no_alarm():
    half = "a = Cast<to=10>(x) b = Transpose(a) c = Cast<to=1>(b) y = Transpose(c)"
    assert verdict("(float[N,32] x) => (y)", half, "y = Identity(x)").status is Status.PASSED


def test_a_source_that_gives_only_nan_proves_nothing():
    result = verdict("(float[4] x) => (y)", *["z = Sub(x, x) y = Div(z, z)"] * 2)
    assert (result.status, "NaN" in result.detail) == (Status.UNVERIFIED, True)


def test_an_unknown_operator_says_what_to_supply():
    result = verdict("(float[4] x) => (float[4] y)", *["y = my.Thing(x)"] * 2)
    assert (result.status, "--custom-ops-library" in result.detail) == (Status.UNVERIFIED, True)


def test_a_tensor_too_large_to_hold_is_never_built():
    result = verdict("(float[1] x) => (y)", *["y = Expand(x, size)"] * 2, size=np.int64([10**6, 10**6]))
    assert (result.status, "1e+12 elements" in result.detail) == (Status.UNVERIFIED, True)


def test_weights_behind_links_as_in_a_hub_cache(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshot"
    blobs.mkdir(), snapshot.mkdir()
    model = parse("(float[N,32] x) => (y) { y = MatMul(x, w) }", w=W)
    onnx.save(model, blobs / "1", "protobuf", save_as_external_data=True, location="weights")
    (blobs / "weights").rename(blobs / "2")
    (snapshot / "model.onnx").symlink_to("../blobs/1")
    (snapshot / "weights").symlink_to("../blobs/2")
    result = mo.verify(snapshot / "model.onnx", parse("(float[N,32] x) => (y) { y = MatMul(x, w) }", w=W))
    assert (result.status, "translation" in result.detail) == (Status.PASSED, False)


def test_a_bias_inside_the_normalization_of_a_flat_channel_is_no_alarm():
    first, second = "t = InstanceNormalization(x, s, zero) y = Add(t, column)", "y = InstanceNormalization(x, s, b)"
    weights = {"s": W[0] * 3, "zero": W[0] * 0, "b": W[1], "column": W[1][:, None]}
    assert verdict("(float[N,32,L] x) => (y)", first, second, **weights).status is Status.PASSED


@pytest.mark.parametrize("opset", [7, 13, 21, 24])
@pytest.mark.parametrize(("name", "ulp"), [("float16", 2**-10), ("float", 2**-23), ("double", 2**-52)])
def test_the_noisy_copy_errs_in_the_last_places(runtime, opset, name, ulp):
    model = parse(f"({name}[4,32] x) => (y) {{ y = Neg(x) }}", opset)
    dtype = model.graph.input[0].type.tensor_type.elem_type
    x = W[:4].astype(onnx.helper.tensor_dtype_to_np_dtype(dtype))
    x[0, 0] = np.inf
    feed = {**noise.jittered_feed({}, np.random.default_rng(0)), "x": x}
    y = runtime.run(noise.jittered(Runnable.of(model), {"y": dtype}), feed)["y"]
    assert y[0, 0] == -np.inf
    assert ulp / 2 < np.abs(y[1:].astype(float) / x[1:] + 1).max() < 12 * ulp


@pytest.fixture(scope="module")
def runtime():
    with Runtime() as started:
        yield started


def test_a_kernel_that_only_the_new_opset_lacks_is_no_alarm():
    text = "(float[4] x) => (float[4] y) { y = RandomUniformLike(x) }"
    result = mo.verify(parse(text, 17), parse(text, 23))
    assert result.status is Status.UNVERIFIED
    assert "RandomUniformLike at opset 23" in result.detail or "is random" in result.detail


def test_what_a_large_offset_rounds_away_is_no_alarm():
    offset = "t = Add(x, big) y = Softmax(t)"
    assert verdict("(float[N,32] x) => (y)", offset, "y = Softmax(x)", big=np.float32(6e4)).status is not Status.FAILED


def test_only_a_pass_is_true():
    assert [bool(mo.Verdict(status, "")) for status in Status] == [status is Status.PASSED for status in Status]


def test_outputs_keep_their_order():
    models = [parse(f"(float[4] x) => ({ends}) {{ y = Neg(x) z = Abs(x) }}") for ends in ("y, z", "z, y")]
    assert "in the order 'z', 'y'" in mo.verify(*models).detail


def test_each_output_has_its_error_and_cosine():
    same = "a = Abs(x) b = Identity(x)"
    outputs = verdict("(float[N,8] x) => (a, b)", same, same.replace("Identity", "Neg")).outputs
    assert (outputs["a"].error, outputs["a"].cosine) == (0, 1)
    assert (outputs["b"].error, outputs["b"].cosine) == (1, pytest.approx(-1))
