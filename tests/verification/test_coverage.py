"""A pass means that something was compared: every output spoke, and every branch ran."""

import numpy as np
import pytest

import mo
from mo.testing import parse
from mo.verification.verdict import Status

RNG = np.random.default_rng(0)
NUMBERS = {"zero": np.float32(0), "one": np.float32(1), "sixty": np.float32(60), "first": np.int64(0)}


def judged(text, right, wrong, **weights):
    """The verdicts on the same model, and on one with `wrong` in place of the @."""
    source, other = (parse(text.replace("@", filling), **NUMBERS, **weights) for filling in (right, wrong))
    return mo.verify(source, source), mo.verify(source, other)


def branch(condition, then, otherwise, name="y"):
    bodies = [
        f"{name}{at} () => (float[?,?] {name}{at}) {{ {body.replace('#', f'{name}{at}')} }}"
        for at, body in enumerate((then, otherwise))
    ]
    return f"{name} = If({condition}) <then_branch = {bodies[0]}, else_branch = {bodies[1]}>"


LONG = "t = Shape<start=1>(x) c = Greater(t, long)"
FAULTS = {
    "under a threshold": "(float[1,8] x) => (y) { c = Greater(x, sixty) v = @(x) y = Where(c, v, zero) }",
    "NaN": "(float[N,4] x) => (a, y) { a = Relu(x) d = Sub(x, sixty) r = Sqrt(d) y = @(r) }",
    "empty": "(float[N] x) => (y) { d = Sub(x, sixty) c = Greater(d, zero) f = Compress(x, c) y = @(f) }",
    "one label": "(float[N,4] x) => (y) { s = @(x) z = Add(s, bias) y = ArgMax<axis=1>(z) }",
    "tiny": "(float[N,4] x) => (y) { s = Mul(x, tiny) y = @(s) }",
    "a float mask": """(float[B,T] x, float[B,T] keep) => (y) { closed = Sub(one, keep) low = Mul(closed, lowest)
        s = @(x) z = Add(s, low) y = Softmax(z) }""",
    "one token": "(int64[N,T] ids) => (y) { c = Equal(ids, long) v = @(ids) y = Where(c, v, ids) }",
    "long inputs": f"(float[1,T] x) => (y) {{ {LONG} {branch('c', '# = @(x)', '# = Abs(x)')} }}",
    "a long choice": f"(float[1,T] x) => (y) {{ {LONG} v = @(x) y = Where(c, v, x) }}",
    "two flags": f"""(float[2,2] x, bool p, bool q) => (y) {{
        {branch("p", branch("q", "z0 = Abs(x)", "z1 = @(x)", "z") + " # = Relu(z)", "# = Sin(x)")} }}""",
    "a rare sum": f"""(float[2,2] x) => (y) {{ s = ReduceMin(x) c = Greater(s, one)
        {branch("c", "# = @(x)", "# = Abs(x)")} }}""",
    "a late trip": """(float[1,T] x) => (y) { t = Shape<start=1>(x) c = Equal(t, long) trips = Cast<to=7>(c)
        y = Loop(trips, , x) <body = g (int64 i, bool go, float[1,?] a) => (bool on, float[1,?] b) {
        on = Identity(go) b = @(a) }> }""",
}
WEIGHTS = {
    "long": np.int64([5000]),
    "bias": np.float32([50, 0, 0, 0]),
    "tiny": np.float32(1e-8),
    "lowest": np.float32(-1e9),
}


@pytest.mark.parametrize("name", FAULTS)
def test_inputs_are_found_that_show_a_hidden_fault(name):
    right, wrong = judged(FAULTS[name], "Identity", "Neg", **WEIGHTS)
    assert (right.status, wrong.status) == (Status.PASSED, Status.FAILED), (right.detail, wrong.detail)


DETECTOR = """(float[1,16] x) => (y) {{ t = Tanh(x) f = {body}(t) l = MatMul(f, w) z = Sub(l, sixty) s = Sigmoid(z)
    c = Greater(s, half) found = NonZero(c) y = {tail}(found) }}"""
HEAD = {"w": RNG.standard_normal((16, 12)).astype("f"), "half": np.float32(0.5), **NUMBERS}


@pytest.mark.parametrize(("body", "tail"), [("Identity", "Identity"), ("Neg", "Identity"), ("Identity", "Neg")])
def test_a_detector_that_finds_nothing_is_compared_in_two_parts(body, tail):
    source = parse(DETECTOR.format(body="Identity", tail="Identity"), **HEAD)
    verdict = mo.verify(source, parse(DETECTOR.format(body=body, tail=tail), **HEAD))
    assert verdict.status is (Status.PASSED if body == tail else Status.UNVERIFIED)
    assert "'y'" in verdict.detail


def test_a_tiny_output_counts_if_it_agrees_at_its_own_scale():
    right, wrong = judged(FAULTS["tiny"], "Identity", "Neg", tiny=np.float32(1e-25))
    assert (right.status, wrong.status) == (Status.PASSED, Status.UNVERIFIED)


def test_an_output_that_sizes_settle_need_not_vary():
    model = parse("(float[2,3] x) => (s, y) { s = Shape(x) y = ConstantOfShape(s) }")
    assert mo.verify(model, model)


def test_a_branch_that_no_input_takes_is_named():
    rare = branch("c", "# = Neg(x)", "# = Abs(x)")
    text = f"(float[2,2] x) => (y) {{ t = Tanh(x) s = ReduceMax(t) c = Greater(s, sixty) {rare} }}"
    model = parse(text, **NUMBERS)
    verdict = mo.verify(model, model)
    assert (verdict.status, "then_branch of If" in verdict.detail) == (Status.UNVERIFIED, True)
    verdict = mo.verify(model, model, verify_with={"x": RNG.standard_normal((2, 2))})
    assert (verdict.status, "then_branch of If" in verdict.detail) == (Status.PASSED, True)


def test_a_branch_that_cannot_run_is_not_asked_for():
    model = parse(f"(float[N,4] x) => (y) {{ {LONG} {branch('c', '# = Neg(x)', '# = Abs(x)')} }}", **WEIGHTS)
    assert mo.verify(model, model)


def test_branches_are_seen_inside_a_scan():
    inner = f"m = ReduceMax(row) c = Greater(m, @) {branch('c', '# = Neg(row)', '# = Abs(row)', 'r')}"
    body = f"g (float[1,2] row) => (float[1,2] r) {{ {inner} }}"
    text = f"(float[N,1,2] x) => (y) {{ t = Tanh(x) y = Scan(t) <num_scan_inputs=1, body = {body}> }}"
    for bound, status in (("zero", Status.PASSED), ("sixty", Status.UNVERIFIED)):
        model = parse(text.replace("@", bound), **NUMBERS)
        assert mo.verify(model, model).status is status


def test_a_freed_size_must_have_varied(tmp_path):
    fixed = "# = Reshape(x, s)"  # inference proves nothing from a branch
    model = parse(f"(float[1,64] x, bool c) => (y) {{ {branch('c', fixed, fixed)} }}", s=np.int64([8, 8]))
    with pytest.raises(mo.Error, match=r"ran only where it is 64|old sizes built in"):
        mo.convert_model(model, tmp_path / "o.onnx", input="x[1,?]", strict=True)
