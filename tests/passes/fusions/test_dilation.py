import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites

rng = np.random.default_rng(0)
TO_BATCH, TO_SPACE = [2, 4, 0, 1, 3, 5], [2, 3, 0, 4, 1, 5]


def atrous(conv="Conv", to_space=TO_SPACE, pads=(2, 3, 3, 4)):
    """Dilations 2 and 3 on a 7 by 8 image with its channels last, as converters from TensorFlow spell them."""
    top, left, bottom, right = pads
    text = f"""(float[N,7,8,2] x) => (y) {{ p = Pad(x, pads) a = Reshape(p, blocks) b = Transpose<perm={TO_BATCH}>(a)
        c = Reshape(b, batch) d = Transpose<perm=[0,3,1,2]>(c) e = {conv}(d, w) f = Transpose<perm=[0,2,3,1]>(e)
        g = Reshape(f, phases) h = Transpose<perm={to_space}>(g) i = Reshape(h, image)
        y = Slice(i, i0, ends, axes) }}"""
    shapes = {"blocks": [-1, 6, 2, 5, 3, 2], "batch": [-1, 6, 5, 2], "phases": [2, 3, -1, 4, 3, 5]}
    return {
        "text": text,
        "pads": [0, top, left, 0, 0, bottom, right, 0],
        "w": rng.standard_normal((5, 2, 3, 3), np.float32),
        "image": [-1, 8, 9, 5],
        "i0": [0, 0],
        "ends": [7, 8],
        "axes": [1, 2],
        **shapes,
    }


@pytest.mark.parametrize("pads", [(2, 3, 3, 4), (0, 7, 5, 0)])
def test_space_to_batch_around_a_convolution(pads):
    graph = assert_keeps(**atrous(pads=pads), despite="fuse_upsampling")
    assert [node["dilations"] for node in graph if node.kind == "Conv"] == [(2, 3)]


def test_padding_and_cropping_go_too():
    assert_rewrites(**atrous(), to="Transpose Conv Transpose", by="fuse_dilation")


@pytest.mark.parametrize("how", [atrous(to_space=[2, 3, 1, 4, 0, 5]), atrous("Conv<pads=[1,1,1,1],dilations=[2,2]>")])
def test_lookalike(how):
    assert_keeps(**how, despite="fuse_dilation")


def test_square_blocks_by_space_to_depth():
    text = """(float[2,6,8,3] x) => (y) { a = Transpose<perm=[3,0,1,2]>(x) b = SpaceToDepth<blocksize=2>(a)
        c = Transpose<perm=[1,0,2,3]>(b) d = Conv<group=3>(c, w) e = Transpose<perm=[1,0,2,3]>(d)
        f = DepthToSpace<blocksize=2>(e) y = Transpose<perm=[1,0,2,3]>(f) }"""
    assert_rewrites(text, w=rng.standard_normal((3, 1, 2, 2), np.float32), to="Transpose Conv", by="fuse_dilation")


def cropped(conv, start, end, pad="Identity(x)"):
    text = f"(float[N,2,9] x) => (y) {{ p = {pad} c = {conv}(p, w) y = Slice(c, start, end, axis) }}"
    more = {"pads": [0, 0, 2, 0, 0, 2], "one": np.float32(1)}
    return {
        "text": text,
        "w": rng.standard_normal((3, 2, 3), np.float32),
        "start": [start],
        "end": [end],
        "axis": [2],
        **more,
    }


def test_causal_convolution_by_cropping():
    assert_rewrites(**cropped("Conv<pads=[2,2]>", 0, -2), to="Conv", by="crop_into_padding")


@pytest.mark.parametrize(
    "how",
    [
        cropped("Conv<pads=[2,2]>", 3, 99),
        cropped("Conv<pads=[2,2]>", 2, 2),
        cropped("Conv<pads=[2,2],strides=[2]>", 1, 99),
        cropped("Conv", 1, -1, "Pad(x, pads, one)"),
    ],
)
def test_crop_that_is_no_padding(how):
    assert_keeps(**how, despite="crop_into_padding")
