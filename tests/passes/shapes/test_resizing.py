import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites

TO_FIXED = """(float[N,2,4,6] x) => (y) {
    all = Shape(x) kept = Slice(all, zero, two) sizes = Concat<axis=0>(kept, extent)
    y = Resize<%s>(x, none, none, sizes) }"""
OPERANDS = {"zero": [0], "two": [2], "none": np.float32([]), "opset": 11}


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("coordinates", ["half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"])
def test_sizes_that_are_simple_multiples(mode, coordinates):
    text = TO_FIXED % f'mode="{mode}", coordinate_transformation_mode="{coordinates}"'
    assert_rewrites(text, to="Resize", by="sizes_as_scales", extent=[1, 9], tolerance=1e-9, **OPERANDS)


def test_sizes_that_are_twice_the_dynamic_ones():
    text = "(float[N,2,H,W] x) => (y) { all = Shape(x) sizes = Mul(all, times) y = Resize(x, , , sizes) }"
    assert_rewrites(text, to="Resize", by="sizes_as_scales", times=[1, 1, 2, 2])


def test_a_ratio_that_would_be_rounded():
    assert_keeps(TO_FIXED % 'mode="linear"', despite="sizes_as_scales", extent=[4, 7], **OPERANDS)
