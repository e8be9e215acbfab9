import pytest

import mo
from mo.testing import assert_rewrites, parse


@pytest.mark.parametrize("target", [None, 17])
@pytest.mark.parametrize(
    ("call", "to"),
    [
        ("Scale<scale=3.0>", "Mul"),
        ("ImageScaler<scale=0.25, bias=[-1.0, 2.0]>", "Mul Add"),
        ("Affine<alpha=3.0, beta=2.0>", "Mul Add"),
        ("ScaledTanh<alpha=3.0, beta=2.0>", "Mul Tanh Mul"),
        ("ParametricSoftplus<alpha=3.0, beta=2.0>", "Mul Softplus Mul"),
    ],
)
def test_lowering(call, to, target):
    text = f"(float[N,2,2,1] x) => (float[N,2,2,1] y) {{ y = {call}(x) }}"
    assert_rewrites(text, to=to, opset=8, target=target, sizes=(1, 3))


def test_dynamic_slice():
    text = "(float[6] x, int64[1] start) => (float[?] y) { y = DynamicSlice(x, start, end) }"
    assert_rewrites(text, to="Slice", opset=9, target=13, end=[4])


def test_another_operator_of_such_a_name_passes_through():
    source = parse("(float[2] x) => (float[2] y) { y = Scale<axis=1>(x, x) }", 9)
    assert [node.op_type for node in mo.optimize(source).graph.node] == ["Scale"]
