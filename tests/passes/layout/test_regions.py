import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mo
from mo.testing import assert_keeps, assert_rewrites, assert_same, parse

FIRST, LAST = "Transpose<perm=[0,3,1,2]>", "Transpose<perm=[0,2,3,1]>"
RNG = np.random.default_rng(0)


def weights(*shape):
    return RNG.standard_normal(shape, np.float32)


def kinds(graph):
    return [node.kind for node in graph.walk()]


def between_transposes(nodes, inputs=""):
    """The nodes make `b` of `a`, with channels last."""
    return f"(float[N,3,H,W] x{inputs}) => (y) {{ a = {LAST}(x) {nodes} y = {FIRST}(b) }}"


def test_a_residual_block_with_several_entries_and_exits():
    text = f"""(float[N,H,W,3] x) => (y) {{
        t0 = {FIRST}(x) c0 = Conv(t0, w) a = {LAST}(c0) r = Relu(a)
        t1 = {FIRST}(r) c1 = Conv(t1, w) b = {LAST}(c1) s = Add(r, b) e = Tanh(s)
        t2 = {FIRST}(e) c2 = Conv(t2, w) c = {LAST}(c2) m = Mul(c, s)
        y = ReduceMean<axes=[1,2], keepdims=0>(m) }}"""
    assert_rewrites(
        text,
        to="Transpose Conv Relu Conv Add Tanh Conv Mul ReduceMean",
        by="permute_regions",
        skip="linear",
        w=weights(3, 3, 1, 1),
    )


@pytest.mark.parametrize(
    ("nodes", "inputs", "to"),
    [
        ("b = Max(a, gain)", "", "Max"),
        ("b = Max(a, v)", ", float[3] v", "Unsqueeze Max"),
        ("b = Tile(a, n)", ", int64[4] n", "Gather Tile"),
        ("b = ReduceSum(a, n)", ", int64[1] n", "Gather ReduceSum"),
        ("s = Shape(a) b = Pad(a, pads) z = Identity(s)", "", "Pad"),
        ("r = ReduceMax<axes=[1], keepdims=0>(a) e = Exp(r) u = Unsqueeze(e, one) b = Sub(a, u)", "", None),
        ("r = ReduceMax<axes=[1,2], keepdims=0>(a) e = Exp(r) u = Reshape(e, column) b = Sub(a, u)", "", None),
    ],
)
def test_transposes_cancel_across(nodes, inputs, to):
    operands = {"gain": weights(3), "pads": [0, 1, 2, 3, 0, 0, 1, 0], "one": [1], "column": [-1, 1, 1, 3]}
    assert_rewrites(
        between_transposes(nodes, inputs), to=to or "ReduceMax Exp Unsqueeze Sub", by="permute_regions", **operands
    )


def test_a_transpose_that_would_only_move_stays():
    assert_keeps(f"(float[N,3,H,W] x) => (y) {{ a = {LAST}(x) y = Relu(a) }}", despite="permute_regions")


def test_other_entries_that_cost_as_much():
    text = between_transposes("b = Sum(a, u, v)", ", float[N,H,W,3] u, float[N,H,W,3] v")
    assert_keeps(text, despite="permute_regions")


def test_only_the_part_of_a_region_that_gains_is_permuted():
    text = f"""(float[N,3,H,W] x, float[N,H,W,3] u, float[N,H,W,3] v) => (y, z) {{
        a = {LAST}(x) b = Relu(a) y = {FIRST}(b) c = Add(b, u) d = Exp(c) e = Mul(c, d) z = Sub(e, v) }}"""
    assert_rewrites(text, to="Relu Transpose Add Exp Mul Sub", by="permute_regions")


def test_two_small_transposes_do_not_become_a_large_one():
    text = "(float[300,1,2] u, float[1,300,2] v) => (y) { a = Transpose(u) b = Transpose(v) y = Add(a, b) }"
    assert_keeps(text, despite="permute_regions")


@pytest.mark.parametrize(("opset", "axis", "passes"), [(11, 1, True), (11, 2, False), (11, 3, False), (13, 3, True)])
def test_softmax_spans_several_axes_before_opset_13(opset, axis, passes):
    text = between_transposes(f"b = Softmax<axis={axis}>(a)")
    assert_rewrites(text, opset=opset, to="Softmax" if passes else "Transpose Softmax Transpose")


def test_old_softmax_over_one_axis_passes_at_a_newer_opset():
    assert_rewrites(
        between_transposes("b = Softmax<axis=3>(a)"), opset=11, target=13, to="Softmax", by="permute_regions"
    )


def test_per_axis_quantization():
    text = between_transposes("q = QuantizeLinear<axis=3>(a, scale) b = DequantizeLinear<axis=-1>(q, scale)")
    assert_rewrites(text, to="QuantizeLinear DequantizeLinear", by="permute_regions", scale=np.float32([0.1, 0.2, 0.3]))


def test_no_transpose_comes_between_an_operator_and_its_quantization():
    text = f"""(uint8[N,3,4,4] u, uint8[N,3,4,4] v) => (y) {{
        a = {LAST}(u) b = {LAST}(v) c = Concat<axis=2>(a, b) d = DequantizeLinear(c, scale) y = Conv(d, w) }}"""
    graph = assert_rewrites(
        text,
        to="Concat Transpose DequantizeLinear Conv",
        by="permute_regions",
        scale=np.float32(0.5),
        w=weights(2, 4, 1, 1),
    )
    assert kinds(graph)[-2:] == ["DequantizeLinear", "Conv"]


def test_a_shared_weight_is_not_copied_beyond_the_budget():
    text = "(float[200,200] x) => (y, z) { a = Transpose(x) b = Max(a, w) y = Transpose(b) z = MatMul(x, w) }"
    assert_keeps(text, despite="permute_regions", w=weights(200, 200))


def test_sizes_that_only_the_data_decides_are_read_from_the_permuted_tensor():
    text = f"""(float[N,3,H,W] x, int64[1] k) => (y, n) {{
        a = {LAST}(x) b, at = TopK<axis=1>(a, k) n = Shape(b) y = {FIRST}(b) }}"""
    feeds = [{"x": weights(2, 3, 6, 5), "k": np.array([4])}]
    assert_rewrites(text, to="TopK Shape Gather", by="sizes_before_transpose", feeds=feeds)


def test_regions_in_bodies_and_values_that_bodies_read():
    text = f"""(float[N,3,H,W] x, bool c) => (y) {{
        a = {LAST}(x) b = Relu(a) r = {FIRST}(b)
        y = If(c) <then_branch = p () => (float[N,3,H,W] o) {{ o = Exp(r) }},
                   else_branch = q () => (float[N,3,H,W] o) {{ s = Sin(r)
                                                            t = {LAST}(s) e = Neg(t) o = {FIRST}(e) }}> }}"""
    feeds = [{"x": weights(2, 3, 4, 5), "c": np.array(c)} for c in (True, False)]
    assert_rewrites(text, to="Relu If Exp Sin Neg", by="permute_regions", feeds=feeds)


STEPS = [
    "Transpose<perm=[1,2,0]>({a})",
    "Transpose<perm=[2,0,1]>({a})",
    "Transpose<perm=[0,2,1]>({a})",
    "Tanh({a})",
    "Sub({a}, {b})",
    "Max({a}, row)",
    "Min({a}, matrix)",
    "Softmax<axis=1>({a})",
    "MatMul({a}, {b})",
    "CumSum({a}, last)",
]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 2), st.integers(0, 9)), min_size=4, max_size=14))
def test_any_graph_keeps_its_result_and_never_grows(steps):
    nodes = [
        f"v{at + 1} = " + step.format(a=f"v{max(at - near, 0)}", b=f"v{max(at - far, 0)}")
        for at, (step, near, far) in enumerate(steps)
    ]
    ends = ", ".join(f"v{len(steps) - back}" for back in range(3))
    text = f"(float[3,3,3] v0, float[3,3] matrix) => ({ends}) {{ {' '.join(nodes)} }}"
    source = parse(text, row=np.float32([1, -1, 0]), last=np.int64(-1))
    result = mo.optimize(source)
    assert_same(source, result, sizes=[2])
    assert len(result.graph.node) <= len(mo.optimize(source, skip="layout").graph.node)
    assert len(mo.optimize(result).graph.node) == len(result.graph.node)


def test_the_transposes_at_the_ends_leave_a_quantized_operator_whole():
    text = f"""(uint8[N,4,4,3] x) => (y) {{
        d = DequantizeLinear(x, scale) t = {FIRST}(d) c = Conv(t, w) b = {LAST}(c) y = QuantizeLinear(b, scale) }}"""
    to = "Transpose DequantizeLinear Conv QuantizeLinear Transpose"
    graph = assert_rewrites(text, to=to, by="permute_regions", scale=np.float32(0.5), w=np.ones((2, 3, 1, 1), "f"))
    assert kinds(graph) == to.split()


def test_a_squeeze_and_excitation_block():
    steps = f"""m = ReduceMean<axes=[1,2], keepdims=0>(a) r = Reshape(m, column)
        t = {FIRST}(r) c = Conv(t, w) e = {LAST}(c) g = Sigmoid(e) b = Mul(a, g)"""
    to = "ReduceMean Conv Sigmoid Mul"
    assert_rewrites(between_transposes(steps), to=to, by="permute_regions", column=[-1, 1, 1, 3], w=weights(3, 3, 1, 1))


def test_reshapes_that_move_axes_of_size_one_count_as_transposes():
    steps = """m = ReduceMean<axes=[1,2]>(a) r = Reshape(m, first) c = Conv(r, w) e = Reshape(c, last)
        g = Sigmoid(e) b = Mul(a, g)"""
    operands = {"first": [0, 3, 1, 1], "last": [0, 1, 1, 3], "w": weights(3, 3, 1, 1)}
    assert_rewrites(between_transposes(steps), to="ReduceMean Conv Sigmoid Mul", by="permute_regions", **operands)


@pytest.mark.parametrize(("kind", "left"), [("ReduceSum", 3), ("ReduceMax", 1)])
def test_exact_rewriting_keeps_the_order_of_a_sum(kind, left):
    source = parse(between_transposes(f"b = {kind}(a, last)"), 18, last=[3])
    assert len(mo.optimize(source, exact=True, skip="transposes").graph.node) == left
