import pytest

from mo.testing import assert_keeps, assert_rewrites

HEAD = "(float[4,4] x) => (y) {{ m = ReduceMax<axes=[{}]>(x) s = Sub(x, m) e = Exp(s) t = ReduceSum<axes=[0]>(e) {} }}"
ENDS = [("y = Div(e, t)", "Softmax", "fuse_softmax"), ("l = Log(t) y = Sub(s, l)", "LogSoftmax", "fuse_log_softmax")]


@pytest.mark.parametrize(("end", "kind", "rule"), ENDS)
def test_stable_form(end, kind, rule):
    assert_rewrites(HEAD.format(0, end), opset=12, target=13, to=f"y = {kind}<axis=0>(x)", by=rule)


@pytest.mark.parametrize(("end", "kind", "rule"), ENDS)
def test_maximum_along_another_axis(end, kind, rule):
    assert_keeps(HEAD.format(1, end), opset=12, target=13, despite=rule)


@pytest.mark.parametrize("opset", [11, 13])
def test_log_of_softmax(opset):
    text = "(float[N,3,4] x) => (y) { s = Softmax<axis=1>(x) y = Log(s) }"
    assert_rewrites(text, opset=opset, to="LogSoftmax", by="log_of_softmax")


def test_softmax_that_is_needed_too():
    assert_keeps("(float[N,3] x) => (y, s) { s = Softmax(x) y = Log(s) }", despite="log_of_softmax")
