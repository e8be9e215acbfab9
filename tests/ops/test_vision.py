import numpy as np
import pytest

import mo
from mo.testing import assert_infers, assert_rewrites, assert_same, parse

BOXES = "(float[2,3,8,8] x, float[R,4] boxes, int64[R] images) => (y)"
ALIGN = "RoiAlign<output_height=2, output_width=3>(x, boxes, images)"


@pytest.mark.parametrize(
    "text",
    [
        "(float[N,3,H,W] x, float[N,A,B,2] grid) => (y) { y = GridSample(x, grid) }",
        "(float[N,2,3] t, float[N,3,H,W] x) => (y) { s = Shape(x) y = AffineGrid(t, s) }",
        f"{BOXES} {{ y = {ALIGN} }}",
        "(float[N,H,W] x) => (y) { y = CenterCropPad<axes=[2,1]>(x, pair) }",
        "(float[N,12,1] x) => (y) { y = Col2Im(x, pair, pair) }",
    ],
)
def test_shapes(text):
    assert_infers(text, 20, pair=[2, 3], sizes=(1, 2, 5))


@pytest.mark.parametrize(
    ("opset", "mode", "target"), [(16, "bilinear", 20), (16, "bicubic", 22), (20, "linear", 16), (20, "nearest", 16)]
)
def test_grid_sample_modes_are_renamed(opset, mode, target):
    text = f'(float[1,3,4,5] x, float[1,A,B,2] grid) => (y) {{ y = GridSample<mode="{mode}">(x, grid) }}'
    assert_rewrites(text, to="GridSample", opset=opset, target=target, sizes=(2, 5))


@pytest.mark.parametrize("target", [11, 16])
def test_roi_align_keeps_the_old_coordinates(target):
    assert_rewrites(f"{BOXES} {{ y = {ALIGN} }}", to="RoiAlign", opset=13, target=target)


def test_the_half_pixel_shift_cannot_be_written_below_opset_16():
    with pytest.raises(mo.Error, match="RoiAlign"):
        mo.optimize(parse(f"{BOXES} {{ y = {ALIGN} }}", 16), opset=13)


def test_the_number_of_kept_boxes_is_one_symbol():
    text = "(float[1,N,4] b, float[1,2,N] s) => (y, z) { y = NonMaxSuppression(b, s, most) z = Transpose(y) }"
    kept, transposed = assert_infers(text, most=np.array([3]), resolved=False).outputs
    assert kept.shape == transposed.shape[::-1]


def test_empty_block_is_refused():
    with pytest.raises(mo.ModelError, match="block"):
        mo.load(parse("(float[N,12,1] x) => (y) { y = Col2Im(x, image, block) }", image=[2, 2], block=[0, 2]))


@pytest.mark.parametrize("corners", [0, 1])
@pytest.mark.parametrize("inputs", ["float[N,2,3] t, float[N,1,H,W] x", "float[N,3,4] t, float[N,1,D,H,W] x"])
def test_affine_grid_is_lowered_for_any_batch(inputs, corners):
    source = parse(f"({inputs}) => (y) {{ s = Shape(x) y = AffineGrid<align_corners={corners}>(t, s) }}", 20)
    assert_same(source, mo.optimize(source, opset=17), sizes=(1, 2, 5))
