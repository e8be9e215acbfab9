import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mo
from mo.testing import assert_keeps, assert_rewrites, assert_same, parse

END = 2**63 - 1
N = {"zero": [0], "one": [1], "two": [2], "three": [3], "back": [-1], "far": [-3], "end": [END], "front": [-END]}


def test_full_slice():
    assert_rewrites(
        "(float[N,3] x) => (y) { s = Slice(x, zero, end) y = Exp(s) }", to="y = Exp(x)", by="full_slice", **N
    )


@pytest.mark.parametrize("bounds", ["zero, three", "back, front, zero, back"])
def test_slices_that_may_keep_the_shape_are_not_full(bounds):
    assert_keeps(f"(float[N,3] x) => (y) {{ y = Slice(x, {bounds}) }}", despite="full_slice", **N)


def test_an_end_equal_to_the_size_becomes_constant():
    text = "(float[N] x) => (y) { n = Shape(x) y = Slice(x, one, n) }"
    assert_rewrites(text, to=f"y = Slice(x, [1], [{END}], [0])", by="constant_slice_bounds", **N)


def test_a_start_that_may_turn_negative_stays_computed():
    text = "(float[N] x) => (y) { n = Shape(x) a = Sub(n, three) y = Slice(x, a, end) }"
    assert_keeps(text, despite="constant_slice_bounds", **N)


def test_slices_of_different_axes_merge():
    text = "(float[N,M] x) => (y) { s = Slice(x, one, end, zero, two) y = Slice(s, zero, back, one) }"
    assert_rewrites(text, to=f"y = Slice(x, [1, 0], [{END}, -1], [0, 1], [2, 1])", by="merge_slices", **N)


def test_slices_from_the_back_of_a_dynamic_axis_stay_apart():
    text = "(float[N] x) => (y) { s = Slice(x, far, end) y = Slice(s, one, two) }"
    assert_keeps(text, despite="merge_slices", **N)


@settings(max_examples=60)
@given(
    st.sampled_from(["N", "7"]),
    st.lists(st.integers(-4, 6) | st.sampled_from([END, -END]), min_size=4, max_size=4),
    st.lists(st.sampled_from([1, 1, 2, 3, -1]), min_size=2, max_size=2),
)
def test_any_two_slices_keep_their_result(size, bounds, steps):
    operands = {name: [number] for name, number in zip("abcdst", bounds + steps, strict=True)}
    source = parse(
        f"(float[{size}] x) => (y) {{ u = Slice(x, a, b, zero, s) y = Slice(u, c, d, zero, t) }}", zero=[0], **operands
    )
    assert_same(source, mo.optimize(source), sizes=range(12))


@pytest.mark.parametrize(
    ("indices", "to"),
    [([0, 1, 2, 3], "y = Exp(x)"), ([-3, -1], f"t0 = Slice(x, [-3], [{END}], [1], [2]) y = Exp(t0)")],
)
def test_gather_of_a_range(indices, to):
    assert_rewrites(
        "(float[N,4] x) => (y) { g = Gather<axis=1>(x, at) y = Exp(g) }", to=to, by="gather_range", at=indices
    )


@pytest.mark.parametrize("indices", [[-1, 0, 1], [0, 1, 3], [1, 1]])
def test_gather_of_no_range(indices):
    assert_keeps("(float[N,4] x) => (y) { y = Gather<axis=1>(x, at) }", despite="gather_range", at=indices)


def test_gather_from_an_axis_of_size_one():
    text = "(float[N,1] x) => (y) { y = Gather<axis=%d>(x, at) }"
    assert_rewrites(text % 1, to="y = Squeeze(x, [1])", by="gather_only_element", at=np.int64(-1))
    assert_keeps(text % 0, despite="gather_only_element", at=np.int64(-1))


def test_slice_and_squeeze_are_a_gather():
    text = "(float[N,4] x) => (y) { s = Slice(x, back, end) y = Squeeze(s, zero) }"
    assert_rewrites(text, to="y = Gather<axis=0>(x, -1)", by="squeezed_slice", **N)


def test_a_clamped_start_is_no_index():
    assert_keeps("(float[N,4] x) => (y) { s = Slice(x, far, one) y = Squeeze(s, zero) }", despite="squeezed_slice", **N)


def test_gather_and_unsqueeze_are_a_slice():
    text = "(float[N,4] x) => (y) { g = Gather<axis=1>(x, at) y = Unsqueeze(g, axes) }"
    assert_rewrites(text, to=f"y = Slice(x, [-1], [{END}], [1])", by="unsqueezed_gather", at=np.int64(-1), axes=[1])
    assert_keeps(text, despite="unsqueezed_gather", at=np.int64(-1), axes=[0])


def test_a_slice_that_others_read_too_is_not_bypassed():
    text = "(float[N,4] x) => (a, b) { s = Slice(x, zero, two, one) a = Slice(s, zero, one, one) b = Exp(s) }"
    assert_keeps(text, despite="merge_slices", **N)
