import numpy as np
import pytest

from mo.testing import assert_infers, assert_rewrites

SCALES, ZEROS = np.array([0.5, 0.02, 0.1], np.float32), np.array([0, 3, -7], np.int8)
ROUND_TRIP = "q = QuantizeLinear<axis=1>(x, s, z) y = DequantizeLinear<axis=1>(q, s, z)"


def test_shapes_and_types():
    assert_infers(f"(float[N,3,W] x) => (q, y) {{ {ROUND_TRIP} }}", s=SCALES, z=ZEROS)
    assert_infers("(float[N,3] x) => (q, s, z) { q, s, z = DynamicQuantizeLinear(x) }", sizes=(1, 4))


def test_constants_round_to_even_and_saturate():
    x = np.array([[0.25, 9, -0.35], [0.75, -9, np.inf]], np.float32)
    assert_rewrites(f"() => (q, y) {{ {ROUND_TRIP} }}", to="", x=x, s=SCALES, z=ZEROS)


def test_a_dequantized_weight_stays():
    text = "(float[N,2] x) => (y) { d = DequantizeLinear(w, s, z) y = MatMul(x, d) }"
    assert_rewrites(text, to="DequantizeLinear MatMul", w=np.ones((2, 3), np.int8), s=SCALES, z=ZEROS)


def test_per_axis_is_lowered_below_opset_13():
    text = f"(float[N,3,W] x) => (y) {{ {ROUND_TRIP} }}"
    assert_rewrites(
        text, to="Div Round Add Clip Cast DequantizeLinear Sub Mul", target=11, skip="linear", s=SCALES, z=ZEROS
    )


def test_per_tensor_drops_what_old_opsets_lack():
    text = "(float[N,3] x) => (y) { y = QuantizeLinear<axis=0, saturate=1, output_dtype=2>(x, s) }"
    assert_rewrites(text, to="QuantizeLinear", opset=21, target=11, s=np.float32(0.1))


@pytest.mark.parametrize(
    ("x", "call", "weights"),
    [
        ("N,M,3", "MatMulInteger(x, w)", (3, 4)),
        ("N,M,3", "QLinearMatMul(x, s, z, w, s, z, s, z)", (3, 4)),
        ("N,2,H,W", "ConvInteger<strides=[2,1]>(x, w)", (4, 2, 3, 1)),
        ("N,2,H,W", "QLinearConv<pads=[1,0,1,0]>(x, s, z, w, s, z, s, z)", (4, 2, 3, 1)),
    ],
)
def test_integer_products(x, call, weights):
    operands = {"w": np.ones(weights, np.uint8), "s": np.float32(1), "z": np.uint8(0)}
    assert_infers(f"(uint8[{x}] x) => (y) {{ y = {call} }}", sizes=(1, 2, 5), **operands)
