import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites

N = {"zero": [0], "one": [1], "two": [2], "three": [3], "five": [5], "end": [2**63 - 1]}
AT = {f"i{index}": np.int64(index) for index in range(3)}


def test_one_used_part_is_a_slice():
    text = "(float[N,6] x) => (%s) { a, b, c = Split<axis=1>(x) }"
    assert_rewrites(text % "b", to="b = Slice(x, [2], [4], [1])", by="split_with_one_part")
    assert_keeps(text % "a, c", despite="split_with_one_part")


def test_nested_splits():
    text = "(float[2,8] x) => (a, c, d) { a, b = Split<axis=1>(x) c, d = Split<axis=%d>(b) }"
    assert_rewrites(text % -1, to="a, c, d = Split<axis=1>(x, [4, 2, 2])", by="nested_splits")
    assert_keeps(text % 0, despite="nested_splits")


def test_squeezed_parts_are_gathers():
    text = "(float[N,2] x) => (c, d) { a, b = Split<axis=1>(x) c = Squeeze(a, one) d = %s }"
    assert_rewrites(text % "Squeeze(b, one)", to="Gather Gather", by="squeezed_split", **N)
    assert_keeps(text % "Exp(b)", despite="squeezed_split", **N)


@pytest.mark.parametrize("opset", [11, 13, 18])
def test_sibling_slices_are_a_split(opset):
    text = "(float[N,6] x) => (a, b) { b = Slice(x, three, end, one) a = Slice(x, zero, two, one) }"
    assert_rewrites(text, to="a, t0, b = Split<axis=1>(x, [2, 1, 3])", by="sibling_slices", opset=opset, **N)


def test_sibling_gathers_of_ranges_are_a_split():
    text = "(float[N,4] x) => (a, b) { a = Gather<axis=1>(x, low) b = Gather<axis=1>(x, high) }"
    assert_rewrites(text, to="Split", by="sibling_slices", low=[0, 1], high=[2, 3])


def test_slices_of_sibling_slices():
    text = """(float[4,4] x) => (a, b, c) {
        a = Slice(x, zero, two) rest = Slice(x, two, end) e = Exp(rest)
        b = Slice(e, zero, two, one) c = Slice(e, two, end, one) }"""
    assert_rewrites(text, to="Split Exp Split", by="sibling_slices", **N)


@pytest.mark.parametrize(("size", "start"), [("6", "two"), ("M", "three"), ("100", "three")])
def test_slices_that_overlap_or_may_be_clamped_or_leave_most_unread(size, start):
    text = f"(float[N,{size}] x) => (a, b) {{ a = Slice(x, zero, three, one) b = Slice(x, {start}, five, one) }}"
    assert_keeps(text, despite="sibling_slices", **N)


def test_queries_keys_and_values_come_from_one_split():
    text = """(float[N,5,24] x) => (q, k, v) {
        heads = Reshape(x, shape) t = Transpose<perm=[2,0,3,1,4]>(heads)
        q = Gather(t, i0) k = Gather(t, i1) v = Gather(t, i2) }"""
    assert_rewrites(text, to="Reshape Transpose Split", by="sibling_gathers", shape=[0, 5, 3, 2, 4], **AT)


def test_unbinding():
    text = (
        "(float[%s] x) => (a, b, c) { a = Gather<axis=1>(x, i0) b = Gather<axis=1>(x, i1) c = Gather<axis=1>(x, i2) }"
    )
    assert_rewrites(text % "N,3,4", to="Reshape Split", by="sibling_gathers", **AT)
    assert_keeps(text % "N,3", despite="sibling_gathers", **AT)
    assert_keeps(text % "N,4,4", despite="sibling_gathers", **AT)
