import numpy as np
import pytest

import mo
from mo.symbolic import is_opaque
from mo.testing import assert_infers, assert_rewrites, parse

COUNTED = """(float[N,2] x, float[M,2] z) => (y) {{
    n = Size(z)
    {before}
    {ends} = Loop(n, go, {start}) <body = b (int64 i, bool c, {carried} old) => (bool again, {outputs}) {{
        again = Identity(c)
        {step}
    }}>
    {after}
}}"""


def counted(step, *, before="", after="", ends="y", start="x", carried="float[?,?]", outputs="float[?,?] new"):
    parts = {"before": before, "after": after, "ends": ends, "start": start, "carried": carried, "outputs": outputs}
    return COUNTED.format(step=step, **parts)


def test_branches_keep_only_the_sizes_they_share():
    text = """(bool c, float[N,2] x) => (y) { y = If(c) <
        then_branch = t () => (float[?,?] a) { a = Concat<axis=1>(x, x) },
        else_branch = e () => (float[?,?] b) { b = Neg(x) }> }"""
    assert [is_opaque(dim) for dim in assert_infers(text, resolved=False).outputs[0].shape] == [False, True]


def test_what_a_branch_needs_does_not_hold_outside():
    text = """(bool c, float[2,N] x) => (y, float[?,?] z) { z = Neg(x) y = If(c) <
        then_branch = t () => (float[?,?] a) { a = MatMul(x, w) },
        else_branch = e () => (float[?,?] b) { b = Abs(x) }> }"""
    feed = {"c": np.array(False), "x": np.ones((2, 5), np.float32)}
    assert_infers(text, feeds=[feed], resolved=False, w=np.ones((3, 3), np.float32))


@pytest.mark.parametrize("step", ["new = Neg(old)", "new = Concat<axis=0>(old, z)"])
def test_a_carried_value_stays_or_grows_steadily(step):
    assert_infers(counted(step), go=True)


@pytest.mark.parametrize("step", ["new = Concat<axis=0>(old, old)", "new = Transpose(old)"])
def test_a_carried_value_that_changes_otherwise_is_open(step):
    assert is_opaque(assert_infers(counted(step), go=True, resolved=False, sizes=(0, 1, 2)).outputs[0].shape[0])


def test_a_sequence_grows_by_an_item_a_trip():
    text = counted(
        "new = SequenceInsert(old, x)",
        before="none = SequenceEmpty()",
        after="y = ConcatFromSequence<axis=0, new_axis=1>(all)",
        ends="all",
        start="none",
        carried="seq(float[?,?])",
        outputs="seq(float[?,?]) new",
    )
    assert_infers(text, go=True)


def test_a_loop_cannot_carry_a_sequence_below_opset_13():
    parts = {"carried": "seq(float[?,?])", "outputs": "seq(float[?,?]) new", "start": "one"}
    text = counted("new = SequenceInsert(old, x)", before="one = SequenceConstruct(z)", **parts)
    with pytest.raises(mo.Error, match="Loop"):
        mo.optimize(parse(text, go=True), opset=12)


def test_the_first_items_of_a_sequence_do_not_hold_on_later_trips():
    text = counted(
        "a = SequenceAt(old, first) b = SequenceErase(old, first) new = SequenceInsert(b, a) item = Shape(a)",
        before="pair = SequenceConstruct(x, z)",
        ends="all, y",
        start="pair",
        carried="seq(float[?,?])",
        outputs="seq(float[?,?]) new, int64[2] item",
    )
    assert "Shape" in {node.kind for node in assert_infers(text, go=True, first=0).walk()}
    assert_rewrites(
        text, to="Size SequenceConstruct Loop SequenceAt SequenceErase SequenceInsert Shape", go=True, first=0
    )


@pytest.mark.parametrize("item", ["float[?,2]", "float[]"])
def test_scan_outputs_after_no_trips(item):
    text = counted("new = Neg(old) item = Abs(old)", ends="last, y", outputs=f"float[?,?] new, {item} item")
    feed = {"x": np.ones((3, 2), np.float32), "z": np.ones((0, 2), np.float32)}
    assert_infers(text, go=True, resolved=False, feeds=[feed])


DOUBLING = """() => (y, all) {
    y, all = Loop(most, go, x) <body = b (int64 i, bool c, float old) => (bool again, float new, float item) {
        new = Add(old, old)
        again = Less(new, limit)
        item = Cast<to=1>(i)
    }> }"""


@pytest.mark.parametrize(("most", "limit"), [(3, 1e9), (1 << 62, 100)])
def test_a_constant_loop_folds(most, limit):
    assert_rewrites(DOUBLING, to="", most=most, go=True, x=np.float32(1), limit=np.float32(limit))


def test_a_long_constant_loop_stays_with_a_body_fit_for_every_trip():
    operands = {"most": 5000, "go": True, "x": np.float32(0), "limit": np.float32(1)}
    graph = assert_rewrites(DOUBLING, to="Loop Add Less Cast", sizes=(1,), **operands)
    assert all(node.output.const is None for node in graph.walk())


SCAN = """y, all = Scan(start, x) <num_scan_inputs=1, scan_input_axes=[1], scan_input_directions=[1],
    scan_output_axes=[-1], scan_output_directions=[1],
    body = b (float[?] old, float[?] row) => (float[?] new, float[?] item) { new = Add(old, row) item = Neg(new) }>"""


def test_scan_shapes():
    assert_infers(f"(float[N] start, float[N,T] x) => (y, all) {{ {SCAN} }}", sizes=(1, 2, 5))


def test_a_constant_scan_folds():
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert_rewrites(f"() => (y, all) {{ {SCAN} }}", to="", start=x[:, 0], x=x)


def test_the_batched_scan_of_opset_8():
    text = """(float[B,2] start, float[B,T,2] x) => (y, all) { y, all = Scan("", start, x) <num_scan_inputs=1,
        body = b (float[2] old, float[2] row) => (float[2] new, float[2] item) {
            new = Add(old, row) item = Neg(new) }> }"""
    assert_infers(text, 8, sizes=(1, 2))


def test_sequence_map():
    text = """(float[N,4] x) => (y) {
        rows = SplitToSequence(x)
        longer = SequenceMap(rows) <body = b (float[1,4] row) => (float[1,8] z) { z = Concat<axis=1>(row, row) }>
        y = ConcatFromSequence<axis=0>(longer) }"""
    assert_infers(text)


def test_a_loop_with_nothing_but_a_limit_keeps_two_inputs():
    text = """(int64 n, float[2] x) => (y) {
        y = Loop<body = b(int64 i, bool c) => (bool d, float[2] r) { d = Identity(c) r = Relu(x) }>(n, "") }"""
    assert_rewrites(text, to="Loop Relu", feeds=[{"n": np.array(2), "x": np.ones(2, "f")}])


def test_a_branch_in_a_loop_proves_nothing_of_the_first_trip():
    text = """(float[1,1,N] x, int64 trips) => (float[1,1,?] y) {
        y = Loop(trips, , x) <body = trip (int64 i, bool go, float[1,1,?] p) => (bool again, float[1,1,?] q) {
            again = Identity(go)
            later = Cast<to=9>(i)
            row = If(later) <
                then_branch = a () => (float[1,1,?] t) { t = Conv(p, w) },
                else_branch = b () => (float[1,1,?] e) { e = Identity(w) }>
            q = Concat<axis=2>(p, row) }> }"""
    feeds = [{"x": np.ones((1, 1, 0), "f"), "trips": np.array(2)}]
    graph = assert_infers(text, resolved=False, feeds=feeds, w=np.ones((1, 1, 1), "f"))
    assert not any(graph.inputs[0].value.shape[2] in scope.positive for scope in graph.scopes())
