import numpy as np
import onnx.parser
import pytest

import mo
from mo.testing import assert_keeps, assert_rewrites, parse, run

WHOLE = [{"x": np.arange(500, dtype="f")}]
NUMBERS = {name: np.float32(n) for name, n in {"a": 41, "b": 2, "one": 1, "zero": 0, "top": 999, "eps": 1e-9}.items()}
ROUND_TRIP = "(float[N] x) => (y) { t = Div(x, a) u = Mul(t, a) %s }"
RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "step",
    [
        "y = Floor(u)",
        "y = Ceil(u)",
        "y = Cast<to=7>(u)",
        "y = Mod<fmod=1>(u, b)",
        "y = Equal(u, x)",
        "y = Less(u, x)",
        "y = QuantizeLinear(u, b)",
        "v = Sub(u, b) y = Sign(v)",
    ],
)
def test_factors_stay_apart_before_a_step(step):
    assert_keeps(ROUND_TRIP % step, despite="merge_affine_maps", feeds=WHOLE, **NUMBERS)


@pytest.mark.parametrize(
    "way",
    [
        "v = Clip(u, zero, top)",
        "p = Concat<axis=0>(u, x) q = Abs(p) r = Neg(q) v = Max(r, p)",
        "s = SequenceConstruct(u, x) v = ConcatFromSequence<axis=0>(s)",
        "v = If(flag) <then_branch = p () => (float[N] r) { r = Abs(u) }, else_branch = q () => (float[N] s) "
        "{ s = Neg(u) }>",
        "v = Loop(trips, , u) <body = p (int64 i, bool c, float[N] s) => (bool d, float[N] r) "
        "{ d = Identity(c) r = Neg(s) }>",
    ],
)
def test_the_step_may_come_much_later(way):
    text = ROUND_TRIP % f"{way} y = Floor(v)"
    assert_keeps(text, despite="merge_affine_maps", feeds=WHOLE, flag=np.True_, trips=np.int64(2), **NUMBERS)


def test_a_step_inside_a_function_counts_once_it_is_inlined():
    source = parse("(float[N] x) => (float[N] y) { t = Div(x, a) u = Mul(t, a) y = own.Whole(u) }", **NUMBERS)
    text = '<domain: "own", opset_import: ["": 17]> Whole (p) => (q) { q = Floor(p) }'
    source.functions.append(onnx.parser.parse_function(text))
    assert_keeps(source, despite="merge_affine_maps", feeds=WHOLE)


def test_a_reciprocal_stays_before_a_size():
    text = "(float[N] x, float z) => (y) { t = Reciprocal(z) u = Mul(x, t) v = ReduceMax<keepdims=0>(u) "
    feeds = [{**WHOLE[0], "z": np.array(NUMBERS["a"])}]
    assert_keeps(text + "y = Range(zero, v, one) }", despite="times_reciprocal", feeds=feeds, **NUMBERS)


@pytest.mark.parametrize("reader", ["y = Sin(u)", "y = Log(u)", "y = Greater(u, zero)"])
def test_factors_merge_before_anything_else(reader):
    assert_rewrites(ROUND_TRIP % reader, to=reader[4:].split("(")[0], feeds=WHOLE, **NUMBERS)


def test_only_a_trained_layer_ends_the_way_to_a_step():
    text = "(float[N,3] x) => (y) { t = Div(x, a) u = Mul(t, a) v = MatMul(u, w) y = Floor(v) }"
    assert_rewrites(text, to="Div Mul MatMul Floor", w=np.eye(3, dtype="f"), **NUMBERS)
    assert_rewrites(text, to="MatMul Floor", by="affine_into_readers", w=RNG.standard_normal((3, 32), "f"), **NUMBERS)


@pytest.mark.parametrize(
    "nodes",
    [
        "free = Sub(one, x) mass = MatMul(free, w) safe = Add(mass, eps) y = Log(safe)",
        "free = Sub(one, x) mass = MatMul(free, w) turned = Transpose(mass) y = Sqrt(turned)",
        "free = Sub(one, x) safe = Add(free, each) y = Div(x, safe)",
        "free = Sub(x, one) safe = Add(free, each) y = Reciprocal(safe)",
    ],
)
def test_exact_zeros_and_epsilons_survive(nodes):
    weights = {"w": RNG.random((16, 8), "f"), "each": np.geomspace(1e-12, 1e-9, 16, dtype="f")}
    source, feed = parse(f"(float[N,16] x) => (y) {{ {nodes} }}", **weights, **NUMBERS), {"x": np.ones((2, 16), "f")}
    np.testing.assert_array_equal(run(mo.optimize(source), feed), run(source, feed))


def test_a_normalization_does_not_freeze_the_layers_before_it():
    text = """(float[N,16] x) => (y) {
        p = MatMul(x, w) q = Mul(p, a) s = Mul(q, q) m = ReduceMean<axes=[1]>(s) e = Add(m, eps) r = Sqrt(e)
        n = Div(q, r) k = MatMul(n, w2) h = Mul(k, a) y = LpNormalization(h) }"""
    weights = {name: RNG.standard_normal((16, 16), "f") for name in ("w", "w2")}
    graph = mo.optimize(parse(text, **weights, **NUMBERS)).graph
    assert sum(node.op_type == "Mul" for node in graph.node) <= 1


@pytest.mark.parametrize("epsilon", [1e-3, 0.5])
def test_a_variance_cannot_cancel_a_large_epsilon(epsilon):
    text = ROUND_TRIP % "s = Mul(u, u) m = ReduceMean(s) e = Add(m, large) y = Sqrt(e)"
    assert_rewrites(text, to="Mul ReduceMean Add Sqrt", sizes=[3], large=np.float32(epsilon), **NUMBERS)


@pytest.mark.parametrize(("target", "left"), [("portable", 3), ("onnxruntime", 1)])
def test_the_target_says_whether_a_dynamic_quantizer_counts(target, left):
    source = parse(ROUND_TRIP % "y, scale, point = DynamicQuantizeLinear(u)", **NUMBERS)
    assert len(mo.optimize(source, target=target).graph.node) == left
