import numpy as np
import pytest

import mo.ops
from mo.testing import assert_keeps, assert_rewrites, assert_same, parse, run

WEIGHT = np.random.default_rng(0).standard_normal((256, 256), "f")


def kinds(model):
    return [node.op_type for node in model.graph.node]


def test_constant_subgraph():
    text = "(float[N,2] x) => (y) { a = Neg(w) b = Abs(a) y = Max(x, b) }"
    assert_rewrites(text, to="y = Max(x, [1.0, 2.0])", by="fold_constant", w=np.float32([1, -2]))


def test_folding_inside_a_body():
    text = """(float[2] x, bool c) => (float[2] y) {
        y = If(c) <then_branch = t () => (float[2] a) { n = Neg(w) a = Max(x, n) },
                   else_branch = e () => (float[2] b) { b = Abs(w) }> }"""
    feeds = [{"x": np.float32([0, 1]), "c": np.array(c)} for c in (True, False)]
    assert_rewrites(text, to="If Max", by="fold_constant", feeds=feeds, w=np.float32([1, -2]))


@pytest.mark.parametrize(("limit", "left"), [(None, ["Tile", "Max"]), (1 << 20, ["Max"])])
def test_budget(limit, left):
    source = parse("(float[1] x) => (y) { t = Tile(w, times) y = Max(x, t) }", w=np.float32([1, 2]), times=[50_000])
    result = mo.fold_constants(source, fold_limit=limit)
    assert kinds(result) == left
    assert_same(source, result)


def test_small_result_of_a_large_constant():
    text = "(float[1] x) => (y) { t = Tile(w, times) s = ReduceMax(t) y = Max(x, s) }"
    assert_rewrites(text, to="y = Max(x, [2.0])", by="fold_constant", w=np.float32([1, 2]), times=[500_000])


def test_a_long_chain_pays_only_for_its_result():
    links = " ".join(f"t{at + 1} = Tile(s{at}, times) s{at + 1} = Slice(t{at + 1}, one, three)" for at in range(9))
    text = f"(float[1] x) => (y) {{ {links} t = Tile(s9, times) y = Max(x, t) }}"
    source = parse(text, s0=np.float32([1, 2]), times=[500], one=[1], three=[3])
    result = mo.fold_constants(source, fold_limit=10_000)
    assert kinds(result) == ["Max"]
    assert_same(source, result)


def test_a_weight_that_shrinks_does_not_raise_the_budget():
    text = "(float[1] x) => (y) { s = ReduceMax<keepdims=0>(w) t = Expand(s, size) y = Concat<axis=0>(x, t) }"
    assert kinds(mo.fold_constants(parse(text, w=WEIGHT, size=[1000]), fold_limit=1000)) == ["Expand", "Concat"]


@pytest.mark.parametrize(("reader", "count"), [("ReduceMax(t)", 0), ("Max(x, t)", 1)])
def test_only_nodes_that_remain_are_reported_unfolded(tmp_path, reader, count):
    text = f"(float[1] x) => (y) {{ t = Tile(w, times) s = {reader} y = Min(x, s) }}"
    source = parse(text, w=np.float32([1, 2]), times=[500_000])
    assert len(mo.convert_model(source, tmp_path / "m.onnx", verify=False).left_unfolded) == count


def test_what_will_not_be_stored_is_never_computed(monkeypatch):
    monkeypatch.setattr(mo.ops.Tile, "evaluate", lambda *_: pytest.fail("the large tensor was computed"))
    source = parse("(float[1] x) => (y) { t = Tile(w, times) e = Exp(t) y = Add(x, e) }", w=WEIGHT[0], times=[50_000])
    assert kinds(mo.optimize(source)) == ["Tile", "Exp", "Add"]


def test_parts_of_one_weight_fold_together():
    text = "(float[1] x) => (y, z) { a = Slice(w, i0, half) b = Slice(w, half, end) y = Max(x, a) z = Min(x, b) }"
    source = parse(text, w=WEIGHT, i0=[0], half=[128], end=[256])
    result = mo.fold_constants(source, fold_limit=0)
    assert kinds(result) == ["Max", "Min"]
    assert_same(source, result)


def test_weight_in_use_is_not_stored_twice():
    text = "(float[1] x) => (y, z) { t = Transpose(w) y = Max(x, t) z = Min(x, w) }"
    assert_keeps(text, despite="fold_constant", w=WEIGHT)


@pytest.mark.parametrize("follower", ["Identity(d)", "Transpose(d)"])
def test_quantized_weight_stays_quantized(follower):
    text = f"(float[1] x) => (y) {{ d = DequantizeLinear(q, step) t = {follower} y = Max(x, t) }}"
    result = mo.optimize(parse(text, q=np.int8([[1, 2], [3, 4]]), step=np.float32(0.5)))
    assert "DequantizeLinear" in kinds(result)


def test_random_twins_are_neither_folded_nor_merged():
    text = "() => (y) { a = RandomUniformLike(w) b = RandomUniformLike(w) y = Sub(a, b) }"
    assert kinds(mo.optimize(parse(text, w=np.float32([1, 2])))) == ["RandomUniformLike", "RandomUniformLike", "Sub"]


def test_default_of_an_input_folds_only_on_request():
    source = parse("(float[2] x, float[2] w) => (y) { n = Neg(w) y = Max(x, n) }", w=np.float32([1, 2]))
    assert kinds(mo.optimize(source)) == ["Neg", "Max"]
    frozen = mo.optimize(source, freeze_defaults=True)
    assert (kinds(frozen), [entry.name for entry in frozen.graph.input]) == (["Max"], ["x"])


def test_common_subexpression():
    head = "(float[N] a, float[N] b) => (y)"
    assert_rewrites(f"{head} {{ p = Add(a, b) q = Add(b, a) y = Mul(p, q) }}", to="Add Mul", by="common_subexpression")
    assert_keeps(f"{head} {{ p = Sub(a, b) q = Sub(b, a) y = Mul(p, q) }}", despite="common_subexpression")
    assert_keeps(f"{head} {{ p = Elu(a) q = Elu<alpha=2.0>(a) y = Mul(p, q) }}", despite="common_subexpression")


def test_sibling_branches_share_nothing():
    text = """(float[2] x, bool c) => (float[2] y) {
        y = If(c) <then_branch = t () => (float[2] a) { a = Tanh(x) },
                   else_branch = e () => (float[2] b) { p = Tanh(x) b = Neg(p) }> }"""
    assert_keeps(text, despite="common_subexpression")


def test_equal_weights():
    text = "(float[1] x) => (y, z) { y = Max(x, v) z = Min(x, w) }"
    graph = assert_rewrites(text, to="Max Min", by="merge_equal_weights", v=WEIGHT, w=WEIGHT.copy())
    assert len(graph.constants()) == 1
    nearly = WEIGHT.copy()
    nearly[-1, -1] += 1
    assert_keeps(text, despite="merge_equal_weights", v=WEIGHT, w=nearly)


def test_zero_keeps_its_sign():
    source = parse("(float[1] x) => (y, z) { y = Div(x, p) z = Div(x, n) }", p=np.float32(0), n=np.float32(-0.0))
    assert_same(source, mo.optimize(source))


def test_a_chain_of_large_constants_folds_however_long():
    links = " ".join(f"t{at + 1} = Sin(t{at})" for at in range(100))
    assert_rewrites(f"(float[1] x) => (y) {{ {links} y = Max(x, t100) }}", to="Max", by="fold_constant", t0=WEIGHT[:8])


def test_twins_merge_among_many_readers_and_from_a_body():
    readers = " ".join(f"a{at} = Elu<alpha={at % 50 + 2}.0>(x)" for at in range(100))
    parts = ", ".join(f"a{at}" for at in range(100))
    text = f"""(float[2] x, bool c) => (s, float[2] y) {{ {readers} s = Concat<axis=0>({parts})
        y = If(c) <then_branch = t () => (float[2] a) {{ e = Elu<alpha=7.0>(x) a = Sin(e) }},
                   else_branch = e () => (float[2] b) {{ b = Elu<alpha=0.5>(x) }}> }}"""
    graph = mo.optimize(mo.load(source := parse(text)))
    assert_same(source, mo.to_proto(graph), feeds=[{"x": np.float32([-1, 1]), "c": np.array(c)} for c in (True, False)])
    assert [node.kind for node in graph.walk()].count("Elu") == 50 + 1


@pytest.mark.parametrize("length", [900, 2000])
def test_float16_angles_are_not_rounded_on_their_way(length):
    text = f"(float16[{length}] x) => (y) {{ angles = Mul(positions, rate) table = Sin(angles) y = Add(x, table) }}"
    positions = np.arange(length, dtype=np.float16)
    assert_rewrites(text, to="Mul Sin Add", positions=positions, rate=np.float16(0.7))
    assert_rewrites(text, to="Add", by="fold_constant", positions=positions, rate=np.float16(0.001))


def test_equal_maps_that_are_outputs_stay_two():
    zipped = "ai.onnx.ml.ZipMap<classlabels_int64s=[0,1]>(x)"
    ends = "seq(map(int64, float)) a, seq(map(int64, float)) b"
    assert_keeps(f"(float[N,2] x) => ({ends}) {{ a = {zipped} b = {zipped} }}", despite="common_subexpression")


def test_only_correctly_rounded_operators_fold_exactly():
    source = parse("(float[4] x) => (y) { a = Mul(w, w) b = Sin(a) c = Neg(b) y = Max(x, c) }", w=WEIGHT[0, :4])
    assert kinds(mo.optimize(source, exact=True)) == ["Sin", "Neg", "Max"]
    assert kinds(mo.optimize(source)) == ["Max"]


@pytest.mark.parametrize("kind", ["Transpose", "Identity"])
def test_exact_rules_do_not_let_a_runtime_pack_computed_weights(kind):
    source = parse(f"(float[N,256] x) => (y) {{ t = {kind}(w) y = MatMul(x, t) }}", w=WEIGHT)
    feed = {"x": WEIGHT[:1]}
    np.testing.assert_array_equal(run(mo.optimize(source, exact=True), feed), run(source, feed))
