import pytest

from mo.testing import assert_keeps, assert_rewrites


@pytest.mark.parametrize(
    ("nodes", "to"),
    [
        ("r = ReduceSum<keepdims=0>(x, axes) y = Unsqueeze(r, axes)", "ReduceSum"),
        ("r = ReduceMean<axes=[1]>(x) y = Flatten(r)", "ReduceMean"),
        ("r = ArgMax<axis=1, keepdims=0>(x) y = Unsqueeze(r, axes)", "ArgMax"),
    ],
)
def test_reshape_becomes_keepdims(nodes, to):
    assert_rewrites(f"(float[N,3,4] x) => (y) {{ {nodes} }}", to=to, by="reshape_into_keepdims", axes=[1])


def test_an_axis_put_back_elsewhere():
    text = "(float[3,3,3] x) => (y) { r = ReduceMean<axes=[1], keepdims=0>(x) y = Unsqueeze(r, axes) }"
    assert_keeps(text, despite="reshape_into_keepdims", axes=[2])


def test_reducing_one_element():
    text = "(float[N,1] x) => (y) { y = ReduceMax<axes=[%d], keepdims=0>(x) }"
    assert_rewrites(text % 1, to="y = Squeeze(x, [1])", by="reduce_single_element")
    assert_keeps(text % 0, despite="reduce_single_element")
