import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites

AROUND = [0, 0, 1, 0, 0, 0, 2, 1]


def model(reader, first="Sin", pad="Pad(a, pads, fill)"):
    return f"(float[N,2,5,4] x) => (y) {{ a = {first}(x) p = {pad} y = {reader} }}"


@pytest.mark.parametrize(
    ("reader", "first", "fill"),
    [
        ("Conv<pads=[1,0,0,1], strides=[2,1]>(p, w)", "Sin", 0),
        ('Conv<auto_pad="VALID">(p, w)', "Sin", 0),
        ('Conv<auto_pad="SAME_UPPER", strides=[2,2]>(p, w)', "Sin", 0),
        ('Conv<auto_pad="SAME_LOWER", strides=[2,2]>(p, w)', "Sin", 0),
        ("AveragePool<kernel_shape=[3,3]>(p)", "Sin", 0),
        ("MaxPool<kernel_shape=[3,3]>(p)", "Relu", 0),
        ("MaxPool<kernel_shape=[3,3]>(p)", "Sin", -np.inf),
    ],
)
def test_the_reader_pads_by_itself(reader, first, fill, normal):
    to = f"{first} {reader.partition('<')[0]}"
    assert_rewrites(
        model(reader, first), to=to, by="pad_into_windows", pads=AROUND, fill=np.float32(fill), w=normal(3, 2, 3, 3)
    )


@pytest.mark.parametrize(
    ("text", "pads", "fill"),
    [
        (model("Conv(p, w)"), AROUND, 1),
        (model("Conv(p, w)"), [0, 0, -1, 0, 0, 0, 1, 1], 0),
        (model("Conv(p, w)"), [1, 0, 1, 0, 0, 0, 1, 1], 0),
        (model("Conv(p, w)", pad='Pad<mode="edge">(a, pads)'), AROUND, 0),
        (model('Conv<auto_pad="SAME_UPPER", strides=[2,2]>(p, w)').replace("5,4", "H,4"), AROUND, 0),
        (model("MaxPool<kernel_shape=[3,3]>(p)"), AROUND, 0),
        (model("MaxPool<kernel_shape=[2,2]>(p)", "Relu"), AROUND, 0),
        (model("AveragePool<kernel_shape=[4,4], pads=[1,1,1,1]>(p)"), AROUND, 0),
        (model("AveragePool<kernel_shape=[3,3], strides=[2,2], ceil_mode=1>(p)"), AROUND, 0),
    ],
)
def test_padding_that_the_reader_would_do_differently_stays(text, pads, fill, normal):
    assert_keeps(text, despite="pad_into_windows", pads=pads, fill=np.float32(fill), w=normal(3, 2, 3, 3))


def test_an_input_that_may_be_empty_is_padded_right(normal):
    text = "(float[1,2,H,W] x) => (y) { p = Pad(x, pads) y = Conv(p, w, b) }"
    assert_rewrites(text, to="Conv", by="pad_into_windows", pads=[0, 0, 2, 2] * 2, w=normal(3, 2, 3, 3), b=normal(3))


def test_padding_passes_the_transpose_to_channels_first(normal):
    text = "(float[N,H,W,2] x) => (y) { p = Pad(x, pads) t = Transpose<perm=[0,3,1,2]>(p) y = Conv(t, w) }"
    pads = [0, 3, 2, 0, 0, 1, 2, 0]
    assert_rewrites(text, to="Transpose Conv", by="pad_into_windows", pads=pads, w=normal(3, 2, 3, 3))


CROPPED = """(float[N,2,H,W] x) => (y) {
    c = Conv<pads=[1,1,1,1]>(x, w)  t = ConvTranspose<strides=[2,2], pads=[0,1,0,1], output_padding=[1,1]>(c, w, b)
    y = Slice(t, starts, ends, axes, steps)
}"""


def test_a_transposed_convolution_crops_by_itself(normal):
    cut = {
        "starts": [1, 0],
        "ends": [-1, 1 << 40],
        "axes": [2, 3],
        "steps": [1, 1],
        "w": normal(2, 2, 3, 3),
        "b": normal(2),
    }
    assert_rewrites(CROPPED, to="Conv ConvTranspose", by="crop_into_transposed_convolution", **cut)


@pytest.mark.parametrize(
    ("start", "end", "axis", "step"), [(0, 3, 2, 1), (0, -1, 2, 1), (0, -1, 1, 1), (1, -1, 2, 2), (3, -3, 2, 1)]
)
def test_what_is_no_even_margin_of_a_filled_image_stays(start, end, axis, step, normal):
    cut = {"starts": [start], "ends": [end], "axes": [axis], "steps": [step], "w": normal(2, 2, 3, 3), "b": normal(2)}
    assert_keeps(CROPPED, despite="crop_into_transposed_convolution", **cut)
