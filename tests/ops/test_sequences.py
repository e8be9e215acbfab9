import numpy as np
import pytest

import mo
from mo.testing import assert_infers, assert_rewrites, parse


@pytest.mark.parametrize(
    "body",
    [
        "s = SequenceConstruct(x, z) y = SequenceAt(s, last)",
        "s = SequenceConstruct(x, z) y = ConcatFromSequence<axis=0>(s)",
        "s = SequenceConstruct(x, x) y = ConcatFromSequence<axis=-1, new_axis=1>(s)",
        "e = SequenceEmpty() a = SequenceInsert(e, x) s = SequenceInsert(a, z, last) y = SequenceAt(s, last)",
        "a = SequenceConstruct(x, z) s = SequenceErase(a) y = SequenceAt(s, last)",
        "s = SplitToSequence<keepdims=0>(x) y = ConcatFromSequence<axis=1, new_axis=1>(s)",
        "s = SplitToSequence(x) y = SequenceAt(s, last)",
        "s = SplitToSequence(x, four) y = SequenceLength(s)",
        "s = SplitToSequence<axis=1>(x, four) y = SequenceAt(s, last)",
        "s = SplitToSequence<axis=1, keepdims=0>(x, parts) y = SequenceAt(s, last)",
        "o = Optional(x) y = OptionalGetElement(o)",
        "o = Optional(x) y = OptionalHasElement(o)",
    ],
)
def test_items_keep_their_shapes(body):
    assert_infers(f"(float[N,6] x, float[M,6] z) => (y) {{ {body} }}", last=-1, four=4, parts=[5, 1])


def test_uneven_pieces_have_no_common_size():
    text = "(float[N,6] x) => (y) { s = SplitToSequence(x, four) y = SequenceAt(s, last) }"
    assert assert_infers(text, last=-1, four=4, resolved=False).outputs[0].shape[1] == 6


def test_constant_items_fold():
    text = """() => (y) {
        s = SplitToSequence<keepdims=0>(w) t = SequenceErase(s) y = ConcatFromSequence<axis=1, new_axis=1>(t) }"""
    assert_rewrites(text, to="", w=np.arange(12).reshape(3, 4))


def test_a_position_out_of_range_is_an_error():
    with pytest.raises(mo.Error, match="out of range for a sequence of 1"):
        mo.load(parse("(float[2] x) => (y) { s = SequenceConstruct(x) y = SequenceAt(s, at) }", at=1))


def test_no_rank_is_claimed_where_runtimes_differ_on_keepdims():
    text = "(float[N,6] x) => (y) { s = SplitToSequence<keepdims=0>(x, one) y = SequenceAt(s, last) }"
    assert assert_infers(text, last=-1, one=1, resolved=False).outputs[0].info.shape is None
