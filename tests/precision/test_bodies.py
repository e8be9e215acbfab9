import numpy as np
import pytest

BRANCHES = """(float[N,T,128] x, bool c) => (float[N,T,128] y) {
    y = If(c) <then_branch = a () => (float[N,T,128] p) { p = MatMul(x, w) },
               else_branch = b () => (float[N,T,128] q) { r = Relu(x)  q = MatMul(r, w) }> }"""
LOOP = """(float[N,T,128] x, int64 n, bool c) => (float[N,T,128] y, float[?,N,T,128] all) {
    y, all = Loop(n, , x) <body = turn (int64 i, bool go, float[N,T,128] h)
            => (bool on, float[N,T,128] next, float[N,T,128] seen) {
        on = Identity(go)
        next = If(c) <then_branch = a () => (float[N,T,128] p) { p = MatMul(h, w) },
                      else_branch = b () => (float[N,T,128] q) { q = Neg(h) }>
        seen = Identity(next) }> }"""
SCAN = """(float[N,T,128] x) => (float[N,T,128] y) {
    y = Scan(x) <num_scan_inputs = 1, body = turn (float[T,128] h) => (float[T,128] p) { p = MatMul(h, w) }> }"""


@pytest.fixture
def weights(normal):
    return {"w": normal(128, 128) / 11}


@pytest.mark.parametrize(
    ("precision", "size", "most", "kernel"),
    [("int8", 0.4, 0.02, "MatMulIntegerToFloat"), ("int4", 0.2, 0.1, "MatMulNBits"), ("fp16", 0.55, 0.002, "MatMul")],
)
def test_branches_share_one_copy_of_a_weight(lower, weights, normal, precision, size, most, kernel):
    result = lower(BRANCHES, weights, precision, verify=True)
    assert result.loss.lowered == 2 and result.size < size
    assert result.kernels()[kernel] == 2
    assert all(0 < result.error(x=normal(1, 3, 128), c=np.array(c)) < most for c in (True, False))


@pytest.mark.parametrize(("taken", "at_run_time"), [((True, False), 0), ((True,), 1)])
def test_a_branch_gets_fixed_ranges_if_calibration_takes_it(lower, weights, normal, taken, at_run_time):
    feeds = [{"x": normal(2, 8, 128), "c": np.array(c)} for c in taken]
    result = lower(BRANCHES, weights, "int8", calibrate=feeds)
    assert (result.kinds["QuantizeLinear"], result.kinds["ReduceMax"]) == (2, at_run_time)
    assert all(result.error(x=feeds[0]["x"] / 2, c=np.array(c)) < 0.05 for c in (True, False))


def test_calibration_sees_every_turn_of_a_loop(lower, weights, normal):
    feed = {"x": normal(2, 8, 128), "n": np.array(3), "c": np.array(True)}
    result = lower(LOOP, {"w": weights["w"] * 2}, "int8", calibrate=[feed, feed | {"n": np.array(0)}], verify=True)
    assert (result.kinds["QuantizeLinear"], result.kinds["ReduceMax"]) == (1, 0)
    assert result.error(**feed) < 0.06
    assert result.loss.layers[0].error > 0


def test_a_branch_that_the_inputs_miss_is_named(lower, weights, normal):
    feed = {"x": normal(1, 3, 128), "c": np.array(False)}
    result = lower(BRANCHES.replace("{ p =", "{ [missed] p ="), weights, "int8", calibrate=[feed], max_error=1)
    assert result.conversion.warnings[0].endswith("unmeasured: 'missed'")


def test_a_scan_finds_its_scales_as_it_runs(lower, weights, normal):
    result = lower(SCAN, weights, "int8", calibrate=[{"x": normal(2, 3, 128)}])
    assert result.kinds["ReduceMax"] == 1
    assert result.error(x=normal(2, 3, 128)) < 0.02
