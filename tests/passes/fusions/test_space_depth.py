import pytest

from mo.testing import assert_keeps, assert_rewrites


def shuffle(split, perm, merged):
    text = f"(float[N,8,4,6] x) => (y) {{ b = Reshape(x, split) t = Transpose<perm={perm}>(b) y = Reshape(t, merged) }}"
    return {"text": text, "split": split, "merged": merged}


@pytest.mark.parametrize(
    ("how", "opset", "to"),
    [
        (shuffle([0, 2, 2, 2, 4, 6], [0, 1, 4, 2, 5, 3], [0, 2, 8, 12]), 13, "DepthToSpace"),
        (shuffle([0, 2, 2, 2, 4, 6], [0, 3, 4, 1, 5, 2], [0, 2, 8, 12]), 13, "DepthToSpace"),
        (shuffle([0, 8, 2, 2, 3, 2], [0, 3, 5, 1, 2, 4], [0, 32, 2, 3]), 13, "SpaceToDepth"),
        (shuffle([0, 8, 2, 2, 3, 2], [0, 1, 3, 5, 2, 4], [0, 32, 2, 3]), 28, "SpaceToDepth"),
    ],
)
def test_block_shuffle(how, opset, to):
    assert_rewrites(**how, opset=opset, to=to, by="fuse_block_shuffle")


@pytest.mark.parametrize(
    "how",
    [
        shuffle([0, 8, 2, 2, 3, 2], [0, 1, 3, 5, 2, 4], [0, 32, 2, 3]),  # that mode needs opset 28
        shuffle([0, 8, 2, 2, 2, 3], [0, 3, 5, 1, 2, 4], [0, 48, 2, 2]),
        shuffle([0, 2, 2, 2, 6, 4], [0, 1, 4, 2, 5, 3], [0, 2, 12, 8]),
    ],
)
def test_other_shuffle(how):
    assert_keeps(**how, despite="fuse_block_shuffle")
