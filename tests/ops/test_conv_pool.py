import numpy as np
import pytest

import mo
from mo.testing import assert_infers, assert_rewrites, assert_same, parse

RNG = np.random.default_rng(0)
IMAGE, WEIGHTS = RNG.standard_normal((2, 4, 7, 6), np.float32), RNG.standard_normal((4, 2, 3, 2), np.float32)
PLACINGS = [
    "strides=[1,1]",
    "strides=[2,3], pads=[1,0,2,1]",
    "strides=[2,1], dilations=[2,2]",
    'strides=[2,2], auto_pad="SAME_UPPER"',
    'strides=[2,1], auto_pad="SAME_LOWER"',
    'strides=[2,2], auto_pad="VALID"',
]
CALLS = [
    "Conv<group=2, {}>(x, w, b)",
    "ConvTranspose<{}>(x, w)",
    "MaxPool<kernel_shape=[3,2], {}>(x)",
    "AveragePool<kernel_shape=[3,2], {}>(x)",
    "AveragePool<kernel_shape=[3,2], count_include_pad=1, {}>(x)",
    "LpPool<kernel_shape=[3,2], p=3, {}>(x)",
]


@pytest.mark.parametrize("placing", PLACINGS)
@pytest.mark.parametrize("call", CALLS)
def test_shapes_and_values(call, placing):
    body, operands = f"{{ y = {call.format(placing)} }}", {"w": WEIGHTS, "b": IMAGE[0, :, 0, 0]}
    assert_infers(f"(float[N,4,H,W] x) => (y) {body}", 19, sizes=(0, 1, 2, 5, 6), **operands)
    assert assert_infers(f"() => (y) {body}", 19, sizes=(1,), x=IMAGE, **operands).outputs[0].array is not None


@pytest.mark.parametrize("kind", ["MaxPool", "AveragePool"])
def test_ceil_mode_drops_a_window_that_starts_in_the_padding(kind):
    body = f"{{ y = {kind}<kernel_shape=[2,3], strides=[2,2], pads=[1,0,1,0], ceil_mode=1>(x) }}"
    assert_infers(f"(float[N,4,H,W] x) => (y) {body}", sizes=(1, 2, 5, 6))
    assert_rewrites(f"() => (y) {body}", to="", x=IMAGE)


@pytest.mark.parametrize("placing", ['auto_pad="SAME_UPPER", dilations=[2]', 'auto_pad="VALID", ceil_mode=1'])
def test_pools_on_which_runtimes_differ_stay(placing):
    text = f"() => (y) {{ y = MaxPool<kernel_shape=[3], strides=[2], {placing}>(x) }}"
    assert_rewrites(text, to="MaxPool", x=IMAGE[0])


@pytest.mark.parametrize("kind", ["GlobalAveragePool", "GlobalMaxPool"])
def test_global_pools_fold(kind):
    assert_rewrites(f"() => (y) {{ y = {kind}(x) }}", to="", x=IMAGE)


def test_idle_attributes_are_dropped_for_older_opsets():
    text = "(float[N,4,H] x) => (y) { y = LpPool<kernel_shape=[2], dilations=[1], ceil_mode=0>(x) }"
    assert_rewrites(text, to="LpPool", opset=19, target=11)


def test_unpooling():
    text = """(float[N,2,H] x) => (y) {
        p, at = MaxPool<kernel_shape=[2], strides=[2]>(x)
        y = MaxUnpool<kernel_shape=[2], strides=[2]>(p, at) }"""
    assert_infers(text, sizes=(1, 3, 5))


@pytest.mark.parametrize(("opset", "target"), [(11, 19), (19, 11)])
@pytest.mark.parametrize("window", ["kernel_shape=[3], strides=[3]", "kernel_shape=[7], strides=[3], pads=[1,2]"])
def test_an_average_keeps_its_divisor_where_the_window_sticks_out(opset, target, window):
    source = parse(f"(float[1,2,W] x) => (y) {{ y = AveragePool<{window}, count_include_pad=1>(x) }}", opset)
    assert_same(source, mo.optimize(source, opset=target), sizes=range(1, 9))


def test_an_average_whose_window_fits_stays_one_node():
    text = "(float[N,2,8] x) => (y) { y = AveragePool<kernel_shape=[3], strides=[3], count_include_pad=1>(x) }"
    assert_rewrites(text, to="AveragePool", opset=11, target=19)
