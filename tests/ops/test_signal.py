import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

import mo
from mo.testing import assert_infers, assert_rewrites, parse, run


@pytest.mark.parametrize(
    ("opset", "call", "parts"),
    [
        (17, "DFT(x)", 1),
        (17, "DFT<onesided=1>(x)", 1),
        (17, "DFT<axis=2, inverse=1>(x, six)", 2),
        (20, "DFT<onesided=1>(x)", 1),
        (20, "DFT<onesided=1>(x, six, one)", 1),
        (20, "DFT<onesided=1, inverse=1>(x)", 2),
    ],
)
def test_dft_shapes(opset, call, parts):
    assert_infers(f"(float[N,H,W,{parts}] x) => (y) {{ y = {call} }}", opset, six=6, one=1, sizes=(2, 5))


@pytest.mark.parametrize(("opset", "target"), [(17, 20), (20, 17)])
def test_dft_keeps_its_default_axis(opset, target):
    assert_rewrites("(float[2,4,8,1] x) => (y) { y = DFT(x) }", to="DFT", opset=opset, target=target)


@pytest.mark.parametrize("call", ["STFT(x, step, window)", "STFT<onesided=0>(x, step, , length)"])
def test_stft_shapes(call):
    operands = {"step": 3, "length": 4, "window": np.ones(6, np.float32)}
    assert_infers(f"(float[N,T,1] x) => (y) {{ y = {call} }}", sizes=(5, 6, 7, 20), **operands)


@pytest.mark.parametrize("kind", ["HannWindow", "HammingWindow", "BlackmanWindow"])
def test_windows(kind):
    assert_infers(f"(float[N] x) => (y) {{ n = Size(x) y = {kind}(n) }}")
    assert_rewrites(f"() => (y) {{ y = {kind}(n) }}", to="", n=16)


def test_the_new_hamming_window_keeps_its_coefficients():
    source, feed = parse("(int64 n) => (y) { y = HammingWindow<periodic=0>(n) }", 29), {"n": np.array(9)}
    np.testing.assert_allclose(ReferenceEvaluator(source).run(None, feed)[0], np.hamming(9), atol=1e-6)
    np.testing.assert_allclose(run(mo.optimize(source, opset=20), feed)[0], np.hamming(9), atol=1e-6)
