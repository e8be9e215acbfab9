import numpy as np
import pytest

from mo.testing import assert_infers, assert_rewrites

OPERANDS = {"mask": [True, False, True], "pair": np.float32([0, 1])}


@pytest.mark.parametrize(
    "body",
    ["y = Compress<axis=1>(x, mask)", "y = EyeLike<k=1>(x)", "n = Size(x) y = OneHot<axis=1>(x, n, pair)"],
)
def test_shapes(body):
    assert_infers(f"(int64[N,3] x) => (y) {{ {body} }}", **OPERANDS)


@pytest.mark.parametrize("axis", ["", "<axis=0>"])
def test_unique_values_and_their_counts_share_a_size(axis):
    text = f"(int64[N,3] x) => (y, first, back, counts) {{ y, first, back, counts = Unique{axis}(x) }}"
    y, first, _, counts = assert_infers(text, resolved=False).outputs
    assert y.shape[:1] == first.shape == counts.shape


def test_a_mask_longer_than_the_axis_claims_no_size():
    assert_infers("(int64[N] x) => (y) { y = Compress(x, mask) }", resolved=False, **OPERANDS)


def test_an_eye_needs_only_its_shape():
    assert_rewrites("(float[2,3] x) => (y) { y = EyeLike<k=1, dtype=7>(x) }", to="")
