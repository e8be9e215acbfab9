import numpy as np
import pytest


def test_branches_read_outer_values_and_weights(same, normal):
    text = """(float[N,4] x, bool c, bool d) => (y, z) {
        outer = Relu(x)
        y, z = If(c) <
            then_branch = a () => (float[] p, float[] q) { p = MatMul(outer, w) q = Identity(x) },
            else_branch = b () => (float[] r, float[] s) {
                r = If(d) <
                    then_branch = e () => (float[] t) { t = Concat<axis=0>(outer, x) },
                    else_branch = f () => (float[] u) { u = Identity(w) }>
                s = Neg(r)
            }>
    }"""
    feeds = [{"x": normal(2, 4), "c": np.array(c), "d": np.array(d)} for c in (True, False) for d in (True, False)]
    assert same(text, feeds=feeds, w=normal(4, 4)).layers["If"] == 2


def loop(controls, condition, step="Add(v, x)", item="Mul(v, count)"):
    return f"""(float[N] x, int64 trips, bool go) => (y, items) <float limit = {{20}}> {{
        start = Neg(x)
        y, items = Loop({controls}, x) <body = b (int64 i, bool c, float[] v)
            => (bool again, float[] next, float[] item) {{
            count = Cast<to=1>(i)
            next = {step}
            item = {item}
            total = ReduceSum<keepdims=0>(next)
            again = {condition}
        }}>
    }}"""


def feeds(*counts, go=True):
    return [{"x": np.float32([1, 2]), "trips": np.array(trips), "go": np.array(go)} for trips in counts]


@pytest.mark.parametrize(
    ("controls", "condition"),
    [
        ("trips, go", "Identity(c)"),
        ('trips, ""', "Identity(c)"),
        ("trips, go", "Less(total, limit)"),
        ('"", go', "Less(total, limit)"),
    ],
)
def test_loops_end_by_count_or_condition(same, controls, condition):
    same(loop(controls, condition), feeds=feeds(1, 3, 9))


def test_a_loop_may_make_no_trip(same):
    text = loop("trips, go", "Identity(c)", item="Identity(count)")
    same(text, feeds=[*feeds(2, 0, -1), *feeds(3, go=False)])


@pytest.mark.parametrize("step", ["Concat<axis=0>(v, x)", "Identity(v)", "Identity(x)", "Identity(start)"])
def test_what_a_loop_carries_may_grow_or_stay(same, step):
    same(loop("trips, go", "Identity(c)", step, item="ReduceMax<keepdims=0>(v)"), feeds=feeds(1, 3))


@pytest.mark.parametrize(
    "attributes",
    ["", "scan_input_axes=[1], scan_output_axes=[-1],", "scan_input_directions=[1],", "scan_output_directions=[1],"],
)
@pytest.mark.parametrize("size", ["N", "3"])
def test_scan(same, attributes, size):
    same(f"""(float[{size}] start, float[{size},{size}] xs) => (y, items) {{
        y, items = Scan(start, xs) <num_scan_inputs=1, {attributes}
            body = b (float[{size}] v, float[{size}] x) => (float[{size}] next, float[{size}] item) {{
                next = Add(v, x)
                item = Mul(next, start)
            }}>
    }}""")
