from mo.testing import assert_keeps, assert_rewrites


def test_empty_pad():
    text = "(float[N] x) => (y) { p = Pad(x, pads) y = Exp(p) }"
    assert_rewrites(text, to="y = Exp(x)", by="empty_pad", pads=[0, 0])
    assert_keeps(text, despite="empty_pad", pads=[1, -1])


def test_tile():
    text = "(float[N,1] x) => (y) { t = Tile(x, repeats) y = Softmax(t) }"
    assert_rewrites(text, to="Softmax", by="tile_as_broadcast", repeats=[1, 1])
    assert_rewrites(text, to="Expand Softmax", by="tile_as_broadcast", repeats=[1, 3])
    assert_keeps(text, despite="tile_as_broadcast", repeats=[2, 3])
    assert_keeps(text, despite="tile_as_broadcast", repeats=[1, 0])
