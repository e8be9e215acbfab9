import numpy as np
import onnxruntime
import pytest

import mo
from mo.testing import assert_keeps, assert_rewrites, parse, run

PAIR = "(float[1,3,4] x) => (y) { q = QuantizeLinear(x, scale, zero) d = DequantizeLinear(q, scale, zero) %s }"
SIGNED = {"scale": np.float32(0.0625), "zero": np.int8(3)}


@pytest.mark.parametrize(
    "moves",
    [
        "y = Transpose<perm=[0,2,1]>(d)",
        "t = Transpose<perm=[0,2,1]>(d) r = Reshape(t, rows) y = Sin(r)",
        "y = MaxPool<kernel_shape=[2]>(d)",
    ],
)
def test_a_default_session_runs_the_result(moves):
    source = parse(PAIR % moves, 13, rows=[2, 6], **SIGNED)
    feed = {"x": np.linspace(-9, 9, 12, dtype="f").reshape(1, 3, 4)}
    session = onnxruntime.InferenceSession(mo.optimize(source, opset=21).SerializeToString())
    np.testing.assert_array_equal(session.run(None, feed), run(source, feed))


def test_only_signed_pairs_at_new_opsets_are_repeated():
    text, pair = PAIR % "y = Transpose<perm=[0,2,1]>(d)", "QuantizeLinear DequantizeLinear"
    assert_rewrites(text, to=f"{pair} Transpose {pair}", by="requantize_moved", opset=21, **SIGNED)
    assert_keeps(text, despite="requantize_moved", opset=19, **SIGNED)
    assert_keeps(text, despite="requantize_moved", opset=21, scale=SIGNED["scale"], zero=np.uint8(3))


def test_lowering_a_quantizer_is_told(tmp_path):
    source = parse(PAIR % "y = Sin(d)", 13, **SIGNED)
    for opset, is_told in ((23, False), (28, True)):
        conversion = mo.convert_model(source, tmp_path / "out.onnx", opset=opset, verify=False)
        assert any("quantized" in line for line in conversion.warnings) == is_told
