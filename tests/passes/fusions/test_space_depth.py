import numpy as np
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


def focus(order, shape="N,3,4,6", end="y = Identity(c)"):
    slices = " ".join(f"p{at} = Slice(x, start{at}, far, axes, steps)" for at in range(4))
    text = f"(float[{shape}] x) => (y) {{ {slices} c = Concat<axis=1>({', '.join(f'p{at}' for at in order)}) {end} }}"
    weights = np.random.default_rng(0).standard_normal((5, 12, 1, 1), np.float32)
    starts = {f"start{at}": list(divmod(at, 2)) for at in range(4)}
    return {"text": text, "far": [1 << 40] * 2, "axes": [2, 3], "steps": [2, 2], "w": weights, **starts}


def test_strided_slices():
    assert_rewrites(**focus([0, 1, 2, 3]), to="SpaceToDepth", by="fuse_strided_slices")


def test_convolution_makes_up_for_the_order():
    assert_rewrites(**focus([2, 0, 3, 1], end="y = Conv(c, w)"), to="SpaceToDepth Conv", by="fuse_strided_slices")


@pytest.mark.parametrize("order", [[0, 2, 1, 3], [0, 1, 2, 2]])
def test_other_slices(order):
    assert_keeps(**focus(order), despite="fuse_strided_slices")
