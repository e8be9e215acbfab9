import pytest

from mo.testing import assert_keeps, assert_rewrites


def repeated(axes, counts, shape, kind="Tile"):
    text = f"(float[N,3,4,5] x) => (y) {{ u = Unsqueeze(x, axes) t = {kind}(u, counts) y = Reshape(t, shape) }}"
    return {"text": text, "axes": axes, "counts": counts, "shape": shape}


@pytest.mark.parametrize(
    "how",
    [
        repeated([2, 4], [1, 1, 2, 1, 3, 1], [0, 6, 12, 5]),
        repeated([3, 5], [1, 1, 1, 7, 1, 2], [0, 3, 28, 10], "Expand"),
    ],
)
def test_both_axes_at_once(how):
    assert_rewrites(**how, to="Resize", by="fuse_upsampling")


def test_axis_by_axis_with_a_transpose_between():
    text = """(float[N,3,4,5] x) => (y) { a = Unsqueeze(x, three) b = Tile(a, twice) c = Transpose<perm=[0,2,3,4,1]>(b)
        d = Reshape(c, tall) e = Unsqueeze(d, three) f = Tile(e, twice) y = Reshape(f, wide) }"""
    shapes = {"tall": [0, 8, 5, 3], "wide": [0, 8, 10, 3]}
    assert_rewrites(text, three=[3], twice=[1, 1, 1, 2, 1], **shapes, to="Transpose Resize", by="fuse_upsampling")


@pytest.mark.parametrize(
    "how",
    [
        repeated([2], [1, 1, 2, 1, 1], [0, 6, 4, 5]),  # heads of keys
        repeated([1, 3], [1, 2, 1, 2, 1, 1], [0, 6, 8, 5]),  # whole axes, not their elements
        repeated([2, 4], [1, 1, 2, 1, 2, 1], [0, 8, 6, 5]),
    ],
)
def test_other_repetition(how):
    assert_keeps(**how, despite="fuse_upsampling")
