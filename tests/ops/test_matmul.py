import numpy as np
import pytest

import mo
from mo.testing import assert_infers, assert_same, parse, run

W, B = np.arange(12, dtype=np.float32).reshape(4, 3), np.arange(4, dtype=np.float32)


@pytest.mark.parametrize(("left", "right"), [("N,1,M,K", "2,K,3"), ("K", "N,K,3"), ("N,K", "K"), ("K", "K")])
def test_matmul_shapes(left, right):
    assert_infers(f"(float[{left}] a, float[{right}] b) => (y) {{ y = MatMul(a, b) }}")


def test_determinants_keep_the_batch():
    assert_infers("(float[N,3,3] a) => (y) { y = Det(a) }")


def test_gemm_is_lowered():
    source = parse("(float[3,N] x) => (y) { y = Gemm<alpha=2.0, beta=0.5, transA=1, transB=1>(x, w, b) }", w=W, b=B)
    assert_infers(source)
    assert_same(source, mo.optimize(source, avoid="Gemm"))


def test_a_gemm_of_higher_rank_becomes_a_matmul():
    source = parse("(float[N,2,3] x) => (y) { y = Gemm<transB=1>(x, w, b) }", 29, w=W, b=B)
    x = np.arange(12, dtype=np.float32).reshape(2, 2, 3)
    np.testing.assert_allclose(run(mo.optimize(source, opset=21), {"x": x})[0], x @ W.T + B)
