import numpy as np
import onnxruntime
import pytest

import mo
from mo.rewriting.driver import rewrite
from mo.rewriting.rewriter import Rewriter
from mo.rewriting.rule import Settings, all_rules
from mo.rewriting.trace import Trace
from mo.testing import assert_infers, assert_keeps, assert_rewrites, assert_same, parse

SIZES = "s = Shape(x) n = Gather(s, i0) m = Gather(s, i1)"
NUMBERS = {f"i{k}": np.int64([k]) for k in range(9)}


def sized(body, inputs="float[N,M] x"):
    return f"({inputs}) => (y) {{ {SIZES} {body} }}"


def test_rebuilt_shape_is_one_node():
    assert_rewrites(sized("y = Concat<axis=0>(n, m)"), to="y = Shape(x)", by="shape_arithmetic", **NUMBERS)


def test_shuffled_sizes_are_one_gather():
    assert_rewrites(
        sized("y = Concat<axis=0>(m, n, m)"),
        to="t0 = Shape(x) y = Gather(t0, [1, 0, 1])",
        by="shape_arithmetic",
        **NUMBERS,
    )


def test_like_arithmetic_on_two_sizes_is_done_once():
    body = "a = Add(n, i3) b = Div(a, i4) c = Add(m, i3) d = Div(c, i4) y = Concat<axis=0>(b, d)"
    assert_rewrites(sized(body), to="Shape Add Div", by="shape_arithmetic", **NUMBERS)


def test_arithmetic_that_cancels_is_a_constant():
    assert_rewrites(sized("a = Add(n, m) b = Sub(a, m) y = Sub(b, n)"), to="", by="shape_arithmetic", **NUMBERS)


def test_integers_from_data_are_left_alone():
    assert_keeps("(int64[1] k) => (y) { a = Mul(k, i6) y = Mod(a, i3) }", despite="shape_arithmetic", **NUMBERS)


def test_product_of_data_may_overflow():
    feeds = [{"k": np.int64([2**62 + 1])}]
    assert_rewrites("(int64[1] k) => (y) { a = Mul(k, i6) y = Mod(a, i3) }", to="Mul Mod", feeds=feeds, **NUMBERS)


@pytest.mark.parametrize("opset", [11, 13, 17])
@pytest.mark.parametrize(
    "body",
    [
        "a = Sub(n, i3) y = Div(a, i2)",
        "a = Sub(n, i3) y = Mod(a, i4)",
        "a = Sub(i1, n) y = Mod<fmod=1>(a, i3)",
        "a = Add(m, i1) b = Div(n, a) y = Mul(b, m)",
        "a = Sub(n, m) b = Abs(a) y = Concat<axis=0>(b, i2, a)",
        "f = Cast<to=1>(s) g = Div(f, seven) c = Ceil(g) y = Cast<to=7>(c)",
        "f = Cast<to=1>(s) g = Div(f, seven) h = Mul(g, seven) y = Cast<to=7>(h)",
        "a = Concat<axis=0>(n, i1, i2, m) b = Reshape(a, square) t = Transpose(b) y = Cast<to=6>(t)",
        "c = Less(n, i3) y = Where(c, n, m)",
        "p = Slice(x, i1, i4, i0) q = Shape(p) y = ReduceProd<keepdims=0>(q)",
    ],
)
def test_compiled_arithmetic_is_right(body, opset):
    extra = {"seven": np.float32(7), "square": np.int64([2, 2])}
    assert_keeps(sized(body), despite="decided_if", opset=opset, sizes=range(9), **NUMBERS, **extra)


def test_broadcast_size_is_neither_operand():
    feeds = [{"a": np.ones(n, "f"), "b": np.ones(m, "f")} for n, m in [(1, 4), (4, 1), (0, 1), (1, 0), (3, 3)]]
    text = "(float[N] a, float[M] b) => (y) { c = Add(a, b) y = Shape(c) }"
    assert_keeps(text, despite="decided_if", feeds=feeds)


def test_size_that_data_decides_is_read_from_its_tensor():
    text = "(bool[N] x) => (y) { z = NonZero(x) s = Shape(z) k = Gather(s, i1) a = Add(k, k) y = Sub(a, k) }"
    assert_rewrites(text, to="NonZero Shape", by="shape_arithmetic", **NUMBERS)


def test_body_reads_sizes_of_the_outer_graph():
    text = """(float[N,M] x, bool c) => (int64[?] y) {
        y = If(c) <then_branch = t () => (int64[?] a) { s = Shape(x) n = Gather(s, i0) m = Gather(s, i1)
                                                        a = Concat<axis=0>(n, m) },
                   else_branch = e () => (int64[?] b) { b = Identity(i1) }> }"""
    feeds = [{"x": np.ones((2, 3), "f"), "c": np.array(c)} for c in (True, False)]
    assert_rewrites(text, to="If Shape", by="shape_arithmetic", feeds=feeds, **NUMBERS)


@pytest.mark.parametrize("offset", ["i1", "i3"])
def test_division_of_unknown_sign_stays_one_node(offset):
    assert_rewrites(
        sized(f"a = Sub(n, {offset}) y = Div(a, i2)"),
        to="Shape Add Div",
        by="shape_arithmetic",
        sizes=range(6),
        **NUMBERS,
    )


@pytest.mark.parametrize("opset", [13, 17])
@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("source", ["Squeeze(x)", "Identity(x)"])
def test_formula_outlives_the_node_that_showed_a_rank(source, start, opset):
    text = f"""(float[] x) => (y) {{
        q = {source} t = Transpose<perm=[0,1,2]>(q) s = Shape(t) h = Slice(s, start, stop)
        c = Concat<axis=0>(h, stop) y = ConstantOfShape(c) }}"""
    model = parse(text, opset, start=[start], stop=[start + 2])
    assert_same(model, mo.optimize(model), feeds=[{"x": np.ones((n, 4, 6), "f")} for n in (2, 3)])


def test_formula_whose_value_inference_has_given_up_is_still_compiled(monkeypatch):
    text = "(float[N,M] x) => (y) { s = Shape(x) p = Mul(s, s) y = Unsqueeze(p, i0) }"
    graph = mo.load(source := parse(text, i0=[0]))
    Rewriter(graph, all_rules(), Settings(), Trace()).run()
    monkeypatch.setattr("mo.ir.inference._MOST_ATOMS", 1)
    rewrite(graph, all_rules(), Settings())
    assert_same(source, mo.to_proto(graph))


@pytest.mark.parametrize("kind", ["ReduceProd", "ReduceSum", "ReduceMax"])
def test_a_reduction_of_sizes_stays_one(kind):
    text = f"""(float[A,B,C,D] x) => (y) {{
        s = Shape(x) some = Gather(s, axes) all = {kind}(some) y = Concat<axis=0>(all, i2) }}"""
    assert_rewrites(text, to=f"Shape Gather {kind} Concat", by="shape_arithmetic", axes=[0, 2, 3], **NUMBERS)


@pytest.mark.parametrize("bounded", ["Clip(h, low, high)", "Clip(h, low, huge)", "Clip(h, , high)", "Max(h, low)"])
def test_sizes_keep_their_symbols_through_float_bounds(bounded):
    body = f"f = Cast<to=1>(n) h = Div(f, three) b = {bounded} k = Cast<to=7>(b) y = ConstantOfShape(k)"
    floats = {name: np.float32(n) for name, n in {"three": 3, "low": 1.5, "high": 4, "huge": 3e38}.items()}
    assert_infers(sized(body), sizes=range(20), **floats, **NUMBERS)


def run_by_default(source, x):
    return onnxruntime.InferenceSession(mo.optimize(source).SerializeToString()).run(None, {"x": x})[0]


def test_a_default_session_reshapes_an_empty_batch():
    body = "t = Transpose<perm=[0,2,1]>(x) target = Concat<axis=0>(n, i2, i4, m) y = Reshape(t, target)"
    source = parse(sized(body, "float[N,M,8] x"), 13, **NUMBERS)
    assert run_by_default(source, np.zeros((0, 5, 8), "f")).shape == (0, 2, 4, 5)


def test_a_default_session_gathers_from_before_the_front():
    text = """(float[N] x) => (y) {
        n = Size(x) positions = Range(zero, n, one) before = Sub(positions, one) y = Gather(x, before) }"""
    source = parse(text, zero=np.int64(0), one=np.int64(1))
    assert run_by_default(source, np.float32([1, 2, 3])).tolist() == [3, 1, 2]
