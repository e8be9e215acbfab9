import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites

AT = {"first": np.int64(0), "second": np.int64(1), "last": np.int64(-1)}
LIST = """(float[N,2] a, float[N,2] b, int64 i) => (y) {
    e = SequenceEmpty() s = SequenceInsert(e, a) t = SequenceInsert(s, b, %s) %s }"""


@pytest.mark.parametrize(
    ("reading", "to"),
    [
        ("p = SequenceAt(t, last) y = Exp(p)", "y = Exp(a)"),
        ("u = SequenceErase(t) p = SequenceAt(u, last) y = Exp(p)", "y = Exp(b)"),
        ("y = ConcatFromSequence<axis=1>(t)", "y = Concat<axis=1>(b, a)"),
        ("y = ConcatFromSequence<axis=1, new_axis=1>(t)", "Concat Reshape"),
    ],
)
def test_lists_dissolve(reading, to):
    assert_rewrites(
        LIST % ("first", reading), to=to, by="item_of_list" if "SequenceAt" in reading else "concat_of_list", **AT
    )


def test_computed_positions_keep_the_list():
    assert_keeps(LIST % ("first", "y = SequenceAt(t, i)"), despite="item_of_list", **AT)
    graph = assert_keeps(LIST % ("i", "y = ConcatFromSequence<axis=0>(t)"), despite="concat_of_list", **AT)
    assert "SequenceInsert" in [node.kind for node in graph]


def test_stacking_on_a_last_axis_keeps_the_list():
    assert_keeps(LIST % ("first", "y = ConcatFromSequence<axis=-1, new_axis=1>(t)"), despite="concat_of_list", **AT)


@pytest.mark.parametrize(
    ("split", "at", "to"),
    [
        ("<keepdims=0>(x)", "last", "Gather"),
        ("(x)", "last", "Slice"),
        ("(x, step)", "second", "Slice"),
        ("<axis=1>(x, step)", "last", "Slice"),
        ("<axis=1>(x, parts)", "second", "Slice"),
    ],
)
def test_item_of_a_split(split, at, to):
    text = f"(float[N,5] x) => (y) {{ s = SplitToSequence{split} y = SequenceAt(s, {at}) }}"
    assert_rewrites(text, to=to, by="item_of_split", step=np.int64(2), parts=[1, 4], **AT)


def test_the_last_of_an_unknown_number_of_parts():
    text = "(float[N,5] x) => (y) { s = SplitToSequence(x, step) y = SequenceAt(s, last) }"
    assert_keeps(text, despite="item_of_split", step=np.int64(2), **AT)
