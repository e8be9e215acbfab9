from mo.testing import assert_keeps, assert_rewrites

TEXT = """(float[4,4] x) => (y) {
    m = ReduceMax<axes=[%d]>(x) s = Sub(x, m) e = Exp(s) t = ReduceSum<axes=[0]>(e) y = Div(e, t) }"""


def test_stable_form():
    assert_rewrites(TEXT % 0, opset=12, target=13, to="y = Softmax<axis=0>(x)", by="fuse_softmax")


def test_maximum_along_another_axis():
    assert_keeps(TEXT % 1, opset=12, target=13, despite="fuse_softmax")
