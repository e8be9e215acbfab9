"""What the installed onnxruntime is too old to load is written, and reported as unverified."""

import numpy as np

import mo
from mo.testing import parse
from mo.verification.verdict import Status
from tests.old_runtime import IS_OLD

EXPECTED = Status.UNVERIFIED if IS_OLD else Status.PASSED


def test_a_newer_opset(tmp_path):
    conversion = mo.convert_model(parse("(float[N] x) => (y) { y = Relu(x) }"), tmp_path / "out.onnx", opset=24)
    assert conversion.verdict.status is EXPECTED
    assert ("too old" in conversion.verdict.detail) == IS_OLD


def test_a_translation_that_needs_a_newer_kernel(tmp_path):
    text = "(float[1,2,4,4] x, float[1,8,3,3] offsets) => (y) { y = DeformConv(x, w, offsets) }"
    mo.convert_model(parse(text, 19, w=np.ones((1, 2, 2, 2), np.float32)), tmp_path / "source.xml", verify=False)
    assert mo.convert_model(tmp_path / "source.xml", tmp_path / "out.onnx").verdict.status is EXPECTED
