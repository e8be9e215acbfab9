import numpy as np
import pytest

import mo
from mo.symbolic import is_opaque
from mo.testing import assert_infers, assert_rewrites, assert_same, parse

SIZES = (0, 1, 2, 3, 7, 10, 30)


def floats(*numbers):
    return np.array(numbers, np.float32)


@pytest.mark.parametrize("scale", [1, 2, 0.5, 1.5, 0.125, 300, 1 / 3, 1.1])
def test_simple_scales_give_symbolic_sizes(scale):
    assert_infers("(float[N,2,W] x) => (y) { y = Resize(x, , s) }", s=floats(1, 1, scale), sizes=SIZES)


@pytest.mark.parametrize("width", ["10", "W"])
def test_a_size_that_rounding_decides_is_not_claimed(width):
    graph = assert_infers(f"(float[3,{width}] x) => (y) {{ y = Resize(x, , s) }}", s=floats(1, 0.7), resolved=False)
    assert graph.outputs[0].shape[0] == 3
    assert is_opaque(graph.outputs[0].shape[1])


def test_sizes_come_from_shape_arithmetic():
    assert_infers(
        """(float[N,2,H,W] x, float[N,2,A,B] like) => (y) {
            s = Shape(like)
            y = Resize<mode="linear">(x, , , s) }"""
    )


@pytest.mark.parametrize("policy", ["stretch", "not_larger", "not_smaller"])
def test_axes_and_aspect_ratio(policy):
    text = f'(float[N,2,4,6] x) => (y) {{ y = Resize<axes=[3,2], keep_aspect_ratio_policy="{policy}">(x, , , s) }}'
    assert_infers(text, 18, s=[9, 3])


def test_a_cropped_scale_is_not_claimed():
    text = '(float[4,8] x) => (y) { y = Resize<coordinate_transformation_mode="tf_crop_and_resize">(x, r, s) }'
    graph = assert_infers(text, r=floats(0, 0, 1, 0.5), s=floats(2, 2), resolved=False)
    assert [is_opaque(dim) for dim in graph.outputs[0].shape] == [False, True]


@pytest.mark.parametrize("target", [None, 11, 13, 19])
@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize(
    ("opset", "call"),
    [
        (7, 'Upsample<mode="{}", scales=[1.0,1.0,2.0,1.5]>(x)'),
        (9, 'Upsample<mode="{}">(x, s)'),
        (10, 'Resize<mode="{}">(x, s)'),
    ],
)
def test_old_forms_convert(opset, call, mode, target):
    text = f"(float[1,2,H,W] x) => (y) {{ y = {call.format(mode)} }}"
    assert_rewrites(text, to="Resize", opset=opset, target=target, s=floats(1, 1, 2, 1.5))


@pytest.mark.parametrize("target", [11, 18])
@pytest.mark.parametrize(("scales", "steps"), [((0.75, 1), 1), ((0.75, 2.5), 2), ((0.6, 1.1), 3)])
def test_opset_10_rounds_by_direction(target, scales, steps):
    text = "(float[1,2,H,W] x) => (y) { y = Resize(x, s) }"
    assert_rewrites(text, to="Resize", opset=10, s=floats(1, 1, *scales), sizes=(4, 7))
    assert_rewrites(text, to="Resize " * steps, opset=10, target=target, s=floats(1, 1, *scales), sizes=(4, 7, 20))


def test_opset_10_with_computed_scales():
    source = parse("(float[1,1,5,5] x, float[4] s) => (y) { y = Resize(x, s) }", 10)
    x = np.arange(25, dtype="f").reshape(1, 1, 5, 5)
    feeds = [{"x": x, "s": floats(1, 1, h, w)} for h in (0.6, 1, 1.1, 2.5) for w in (0.3, 1, 1.1, 1.7)]
    assert_same(source, mo.optimize(source, opset=17), feeds=feeds)


@pytest.mark.parametrize("target", [11, 13])
def test_axes_are_spelled_out_for_older_opsets(target):
    text = '(float[1,2,H,W] x) => (y) { y = Resize<axes=[3,2], mode="linear", antialias=0>(x, , s) }'
    assert_rewrites(text, to="Resize", opset=19, target=target, s=floats(2, 3))


def test_a_position_embedding_folds():
    table = np.random.default_rng(0).standard_normal((1, 16, 14, 14), np.float32)
    assert_rewrites('() => (y) { y = Resize<mode="cubic">(w, , , s) }', to="", w=table, s=[1, 16, 9, 9])


def test_a_transpose_passes_a_nearest_resize():
    text = """(float[N,H,W,3] x) => (y) {
        a = Transpose<perm=[0,3,1,2]>(x)
        b = Resize(a, , s)
        y = Transpose<perm=[0,2,3,1]>(b) }"""
    assert_rewrites(text, to="Resize", s=floats(1, 1, 2, 3))
