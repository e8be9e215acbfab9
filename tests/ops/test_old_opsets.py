"""Rules must not build what an opset allows only later, or what onnxruntime runs only later."""

import numpy as np
import pytest

import mo
from mo.testing import assert_keeps, assert_rewrites, assert_same, parse

W = np.arange(16, dtype="f").reshape(4, 4)


def test_max_keeps_its_operands_alike_at_opset_7():
    text = "(float[1,4] x, float[4] z) => (y) { u = Unsqueeze<axes=[0]>(z) y = Max(u, x) }"
    assert_keeps(text, despite="leading_ones_before_broadcast", opset=7)


def test_a_sum_that_needs_a_size_to_be_1_is_still_written():
    assert_rewrites("(float[N] x, float[1] z) => (y) { y = Sum(x, z) }", to="Add", opset=7)


@pytest.mark.parametrize(("opset", "left"), [(10, "Relu Min"), (11, "Relu Min"), (12, "Clip")])
def test_clip_takes_float64_from_opset_12(opset, left):
    assert_rewrites("(double[N] x) => (y) { r = Relu(x) y = Min(r, top) }", to=left, opset=opset, top=0.3)


def test_a_wrapping_pad_that_only_onnxruntime_allows_stays():
    assert_rewrites('(float[3] x) => (y) { y = Pad<mode="wrap">(x, pads) }', to="Pad", opset=13, pads=[1, 2])


def test_the_mean_variance_normalization_of_opset_8():
    source = parse("(float[N,2,2,3] x) => (y) { y = MeanVarianceNormalization<across_channels=1>(x) }", 8)
    assert_same(source, mo.optimize(source), sizes=[2])
