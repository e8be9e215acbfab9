import numpy as np
import onnx
import pytest

import mo
from mo.edits import preprocessing
from mo.testing import parse, run

CONV = "(float[N,3,H,W] x) => (y) { y = Conv<pads=[1,1,1,1]>(x, w) }"
MEAN, SCALE = np.float32([[1, -2, 3], [2, 0.5, 4]]).reshape(2, 3, 1, 1)


def test_reverse_then_mean_then_scale(convert, normal):
    options = {"reverse_input_channels": True, "mean_values": "x[1,-2,3]", "scale_values": [2, 0.5, 4]}
    result, x = convert(CONV, {"w": normal(4, 3, 3, 3)}, **options), normal(2, 3, 5, 4)
    result.gives(run(result.source, {"x": (x[:, ::-1] - MEAN) / SCALE}), 1e-4, x=x)


def test_scale_and_reversal_go_into_the_weights(convert, normal):
    assert convert(CONV, {"w": normal(4, 3, 3, 3)}, reverse_input_channels=True, scale=255).kinds == ["Conv"]


def test_camera_frames_in_and_channels_last_out(convert, normal):
    options = {"input": "x[1,3,5,4]{u8}", "layout": "x(nchw->nhwc),y(nchw->nhwc)", "mean_values": "[1,-2,3]"}
    result, frame = convert(CONV, {"w": normal(2, 3, 3, 3)}, **options), np.uint8(abs(normal(1, 5, 4, 3)) * 50)
    assert (result.inputs, result.outputs) == ({"x": [1, 5, 4, 3]}, {"y": [1, 5, 4, 2]})
    (y,) = run(result.source, {"x": frame.transpose(0, 3, 1, 2) - MEAN})
    result.gives([y.transpose(0, 2, 3, 1)], 1e-4, x=frame)


def test_a_layout_settles_which_axis_holds_the_channels(convert, normal):
    text, x = "(float[1,3,3,3] x) => (y) { y = Abs(x) }", normal(1, 3, 3, 3)
    convert(text, layout="n...c", mean_values="[1,-2,3]").gives([abs(x - MEAN.ravel())], x=x)
    with pytest.raises(mo.UsageError, match=r"3 axes of size 3.*--layout"):
        convert(text, reverse_input_channels=True)


def test_only_floats_are_scaled_and_only_images_reversed(convert, normal):
    text = "(float16[1,3,2] x, int64[1,3] k) => (y, z) { y = Abs(x) z = Neg(k) }"
    x, k = normal(1, 3, 2).astype(np.float16), np.int64([[1, 2, 3]])
    convert(text, scale=2, reverse_input_channels=True).gives([abs(x[:, ::-1] / 2), -k], 1e-3, x=x, k=k)


def test_bfloat16_is_normalized_in_a_form_that_runs(tmp_path):
    source = parse("(bfloat16[3] x) => (y) { y = Cast<to=1>(x) }")
    mo.convert_model(source, tmp_path / "out.onnx", input="x{f32}", mean_values="[1]", scale=4)
    x = np.float32([1, 3, -6])
    np.testing.assert_array_equal(run(onnx.load(tmp_path / "out.onnx"), {"x": x})[0], (x - 1) / 4)


def test_labels_become_numbers_only_if_they_are_numbers(convert):
    text = '(int64[1] k) => (y) {{ labels = Constant<value = string[2] {{"7", "{}"}}>()  y = Gather(labels, k) }}'
    convert(text.format("12"), output="y{i32}").gives([np.int32([12])], k=np.int64([1]))
    with pytest.raises(mo.UsageError, match=r"'y' holds text that does not fit the new type.*'cat'"):
        convert(text.format("cat"), output="y{i32}")


def test_verification_catches_an_edit_that_went_wrong(convert, normal, monkeypatch):
    monkeypatch.setattr(preprocessing, "adapt_input", lambda *_: None)
    with pytest.raises(mo.VerificationError):
        convert(CONV, {"w": normal(4, 3, 3, 3)}, reverse_input_channels=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mean_values": "x[1,2,3]"}, r"'x' is \[N,4,8\], with no axis of size 3"),
        ({"mean_values": "x[1,2,3]", "layout": "x(ncw)"}, "has 4 channels, but 3 values"),
        ({"mean_values": "x[1,2,3]", "layout": "x(nhw)"}, "has no 'c'"),
        ({"mean_values": "[1]"}, "expected 2 items"),
        ({"mean_values": "xx[1]"}, "no input is named 'xx'.*did you mean 'x'"),
        ({"scale_values": "k[2]"}, "only floats"),
        ({"scale": 1e-60}, "cannot hold"),
        ({"reverse_input_channels": True}, "expected an image with 3 channels"),
        ({"reverse_input_channels": True, "layout": "x(chw)"}, "channels of 'x' are dynamic"),
        ({"layout": "x(nchw->nhwc)"}, "has 4 axes, but 'x' has rank 3"),
        ({"layout": "y(ncw->ncd)"}, "has 'd', which 'ncw' lacks"),
    ],
)
def test_errors(options, message):
    with pytest.raises(mo.UsageError, match=message):
        mo.optimize(parse("(float[N,4,8] x, int64[2] k) => (y) { y = Gather(x, k) }"), **options)
