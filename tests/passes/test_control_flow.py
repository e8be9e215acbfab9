import numpy as np

from mo.testing import assert_keeps, assert_rewrites

BRANCH = """(float[N,SIZE] x) => (float[?,?] y) {
    s = Shape<start=1>(x) c = Equal(s, three)
    y = If(c) <then_branch = t () => (float[?,?] a) { a = Tanh(x) },
               else_branch = e () => (float[?,?] b) { b = Neg(x) }> }"""


def test_condition_that_shapes_decide():
    assert_rewrites(BRANCH.replace("SIZE", "3"), to="y = Tanh(x)", by="decided_if", three=[3])


def test_condition_that_depends_on_a_size():
    assert_keeps(BRANCH.replace("SIZE", "M"), despite="decided_if", three=[3])


def test_what_a_branch_needs_says_nothing_outside_it():
    text = """(float[N,M] x, bool c) => (float[?,?] y, int64[2] s) {
        y = If(c) <then_branch = t () => (float[?,?] a) { a = MatMul(x, w) },
                   else_branch = e () => (float[?,?] b) { b = Neg(x) }>
        s = Shape(x) }"""
    feeds = [{"x": np.ones((2, m), "f"), "c": np.array(m == 3)} for m in (3, 5)]
    assert_rewrites(text, to="If MatMul Neg Shape", feeds=feeds, w=np.ones((3, 4), "f"))


def test_local_function_is_inlined():
    text = """(float[N] x) => (float[N] y) { a = local.Leak<slope=0.5>(x) y = local.Leak<slope=2.0>(a) }
        <domain: "local", opset_import: ["": 17]>
        Leak <slope> (v) => (out) { out = Elu<alpha: float = @slope>(v) }"""
    assert_rewrites(text, to="t0 = Elu<alpha=0.5>(x) y = Elu<alpha=2.0>(t0)", by="inline_function")
