import numpy as np
import pytest

import mo
from mo.testing import assert_keeps, assert_rewrites, parse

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


def test_no_rule_starts_in_a_branch_that_cannot_run():
    text = """(float[1,1,4] x, bool c) => (float[?,?,?] y) {
        y = If(c) <then_branch = t () => (float[?,?,?] a) { p = Pad(x, pads) q = Identity(p) a = Conv(q, w) },
                   else_branch = e () => (float[?,?,?] b) { n = Identity(x) b = Neg(n) }> }"""
    result = mo.optimize(parse(text, pads=[1, 1], w=np.ones((1, 1, 3), "f")), skip="failing_body")
    branches = {branch.name: [node.op_type for node in branch.g.node] for branch in result.graph.node[0].attribute}
    assert branches == {"then_branch": ["Pad", "Identity", "Conv"], "else_branch": ["Neg"]}


# onnxruntime loads these only as long as it cannot see that r is x.
HIDDEN = "s = Shape(x) n = Size(x) zeros = Div(s, n) same = Add(s, zeros) r = Reshape(x, same)"
UNTAKEN = {"feeds": [{"c": np.array(False), "x": np.ones((2, 3), "f")}]}


def beside_a_branch(nodes):
    return f"""(bool c, float[2,3] x) => (y) {{ {HIDDEN}
        y = If(c) <then_branch = t () => (a) {{ {nodes} }}, else_branch = e () => (b) {{ b = Neg(r) }}> }}"""


@pytest.mark.parametrize("nodes", ["a = Squeeze(r, first)", "a = MatMul(r, r)", "q = Div(s, zeros) a = Cast<to=1>(q)"])
def test_a_branch_that_cannot_run_goes(nodes):
    assert_rewrites(beside_a_branch(nodes), to="Neg", by="failing_body", first=[0], **UNTAKEN)


def test_a_branch_that_can_run_stays():
    assert_keeps(beside_a_branch("a = Add(r, r)"), despite="failing_body", **UNTAKEN)


def test_a_loop_that_cannot_make_a_trip_goes():
    text = f"""(bool c, float[2,3] x) => (y) {{ {HIDDEN}
        z = Loop("", c, r) <body = b (int64 i, bool d, u) => (bool e, v) {{ e = Not(d) v = MatMul(r, r) }}>
        y = Neg(z) }}"""
    assert_rewrites(text, to="Neg", by="failing_body", **UNTAKEN)


def test_inlined_function_proves_facts_for_its_caller():
    text = """(float[N,K] x) => (float[N,2] y, int64[1] k) { y = local.Project(x, w) k = Shape<start=1>(x) }
        <domain: "local", opset_import: ["": 17]>
        Project (v, m) => (out) { out = MatMul(v, m) }"""
    assert_rewrites(text, to="MatMul", by="inline_function", sizes=[2], w=np.ones((3, 2), "f"))


@pytest.mark.parametrize(
    ("call", "how", "left"),
    [("Softmax(v)", {"target": 17}, "Flatten Softmax Reshape"), ("LeakyRelu(v)", {"avoid": "LeakyRelu"}, "Mul Max")],
)
def test_a_function_whose_nodes_need_lowering_is_inlined(call, how, left):
    text = f"""(float[2,3,2] x) => (float[2,3,2] y) {{ y = local.F(x) }}
        <domain: "local", opset_import: ["": 11]> F (v) => (w) {{ w = {call} }}"""
    assert_rewrites(text, to=left, opset=11, **how)
