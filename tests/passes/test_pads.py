import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites


def test_empty_pad():
    text = "(float[N] x) => (y) { p = Pad(x, pads) y = Exp(p) }"
    assert_rewrites(text, to="y = Exp(x)", by="empty_pad", pads=[0, 0])
    assert_keeps(text, despite="empty_pad", pads=[1, -1])


def twice(mode="constant", fill=""):
    return f'(float[N,4] x) => (y) {{ p = Pad<mode="{mode}">(x, first) y = Pad<mode="{mode}">(p, second{fill}) }}'


@pytest.mark.parametrize(
    ("mode", "second"), [("constant", [1, 1, 0, 2]), ("edge", [1, 1, 0, 2]), ("reflect", [1, 0, 1, 0])]
)
def test_pads_merge(mode, second):
    assert_rewrites(twice(mode), to="Pad", by="merge_pads", first=[0, 1, 0, 2], second=second)


@pytest.mark.parametrize(
    ("text", "first"),
    [(twice("reflect"), [0, 1, 0, 2]), (twice(fill=", fill"), [0, 1, 0, 2]), (twice(), [0, -1, 0, 0])],
)
def test_pads_that_differ_stay_apart(text, first):
    assert_keeps(text, despite="merge_pads", first=first, second=[0, 2, 0, 2], fill=np.float32(1))


def test_slice_undoes_pad():
    text = "(float[N] x) => (y) { p = Pad(x, pads) s = Slice(p, start, end) y = Exp(s) }"
    assert_rewrites(text, to="y = Exp(x)", by="slice_undoes_pad", pads=[1, 2], start=[1], end=[-2])
    assert_keeps(text, despite="slice_undoes_pad", pads=[1, 2], start=[2], end=[-1])


def test_tile():
    text = "(float[N,1] x) => (y) { t = Tile(x, repeats) y = Softmax(t) }"
    assert_rewrites(text, to="Softmax", by="tile_as_broadcast", repeats=[1, 1])
    assert_rewrites(text, to="Expand Softmax", by="tile_as_broadcast", repeats=[1, 3])
    assert_keeps(text, despite="tile_as_broadcast", repeats=[2, 3])
    assert_keeps(text, despite="tile_as_broadcast", repeats=[1, 0])
