import numpy as np
import pytest

import mo
from mo.testing import assert_keeps, assert_rewrites, parse
from tests.weights import seeded_normal

normal = seeded_normal()
rng = np.random.default_rng(0)
LOWEST = np.finfo(np.float32).min
WEIGHTS = {
    **{name: rng.standard_normal((8, 8), np.float32) for name in ("wq", "wk", "wv")},
    **{name: np.float32(n) for name, n in {"zero": 0, "c": 0.5, "lowest": LOWEST, "never": -np.inf, "few": -9}.items()},
    "split": [2, -1, 2, 4],
    "merge": [2, -1, 8],
}
HEADS = " ".join(
    f"{n}0 = MatMul(x, w{n}) {n}1 = Reshape({n}0, split) {n} = Transpose<perm=[0,2,1,3]>({n}1)" for n in "qkv"
)
PRODUCT = "t = Transpose<perm=[0,1,3,2]>(k) r = MatMul(q, t) s = Mul(r, c)"
PLAIN = "p = Softmax(m) o = MatMul(p, v)"
GUARDED = "w = Softmax(m) n = IsNaN(w) p = Where(n, zero, w) o = MatMul(p, v)"
MERGE = "u = Transpose<perm=[0,2,1,3]>(o) y = Reshape(u, merge)"
QKV = "float[2,2,3,4] q, float[2,2,5,4] k, float[2,2,5,4] v"


def model(inputs, body, outputs="o", **more):
    return {"text": f"({inputs}) => ({outputs}) {{ {body} }}", "opset": 18, "target": 23, **WEIGHTS, **more}


def hard_feeds(clean, spoiled):
    """The clean feed, and others with a NaN or an infinity in one of the `spoiled` inputs."""
    feeds = [clean]
    for name in spoiled:
        for number in (np.nan, np.inf):
            array = clean[name].copy()
            array.flat[1] = number
            feeds.append({**clean, name: array})
    return feeds


def mask_with_closed_row(*shape):
    mask = rng.random(shape) < 0.7
    mask[0, ..., 0, :] = False
    return mask


def kinds(graph):
    return [node.kind for node in graph]


@pytest.mark.parametrize(
    "scores",
    [
        PRODUCT.replace("s = Mul", "m = Mul"),
        "a = Mul(c, q) t = Transpose<perm=[0,1,3,2]>(k) b = Div(t, c) m = MatMul(a, b)",
        "a = Mul(k, c) t = Transpose<perm=[0,1,3,2]>(a) m = MatMul(q, t)",
        'r = Einsum<equation="bhqd,bhkd->bhqk">(q, k) m = Div(r, c)',
        f"{PRODUCT} h = Tanh(s) m = Div(h, c)",
    ],
)
def test_scale_anywhere(scores):
    assert_rewrites(**model(QKV, f"{scores} {PLAIN}"), to="Attention", by="fuse_attention")


@pytest.mark.parametrize(
    "how",
    [
        model(QKV.replace("[2,", "[N,"), f"{PRODUCT} m = Identity(s) {PLAIN}"),  # the kernel refuses an empty batch
        model(QKV.replace("[2,2,5", "[1,2,5"), f"{PRODUCT} m = Identity(s) {PLAIN}"),
        model(QKV, f"{PRODUCT} m = Neg(s) {PLAIN}"),
        model(QKV, f"{PRODUCT} p = Softmax<axis=2>(s) o = MatMul(p, v)"),
        model(QKV, f"{PRODUCT} m = Identity(s) {PLAIN} e = Exp(p)", "o, e"),
        model(f"{QKV}, float[3,5] b", f"{PRODUCT} a = Add(s, b) m = Mul(a, c) {PLAIN}"),
        model(f"{QKV}, float[4,1,1,3,5] b", f"{PRODUCT} m = Add(s, b) {PLAIN}"),
        model(f"{QKV}, bool[3,5] b", f"{PRODUCT} m = Where(b, s, lowest) {PLAIN}"),  # it hides a NaN key
        model("float[2,3,8] x, bool[3,3] b", f"{HEADS} {PRODUCT} m = Where(b, s, few) {PLAIN}"),
        model("float[2,3,8] x, bool[3,3] b", f"{HEADS} {PRODUCT} m = Where(b, s, lowest) {PLAIN}"),  # x may be infinite
    ],
)
def test_lookalike(how):
    assert_keeps(**how, despite="fuse_attention")


@pytest.mark.parametrize("end", [PLAIN, GUARDED])
@pytest.mark.parametrize("fill", ["lowest", "never", "few"])
@pytest.mark.parametrize("shape", [(2, 1, 3, 5), (2, 1, 1, 5), (3, 5)])
def test_closed_rows_and_nans(end, fill, shape):
    inputs = f"{QKV}, bool[{','.join(map(str, shape))}] keep"
    clean = {"q": normal(2, 2, 3, 4), "k": normal(2, 2, 5, 4), "v": normal(2, 2, 5, 4)}
    clean["keep"] = mask_with_closed_row(*shape) if len(shape) > 2 else mask_with_closed_row(1, *shape)[0]
    how = model(inputs, f"{PRODUCT} b = Where(keep, zero, {fill}) m = Add(b, s) {end}", feeds=hard_feeds(clean, "qkv"))
    assert "Attention" in kinds(assert_keeps(**how, despite="needless_nan_guard"))


@pytest.mark.parametrize("end", [PLAIN, GUARDED])
def test_mask_of_which_nothing_is_known(end):
    bias = normal(2, 1, 3, 5)
    bias[0, 0], bias[1, 0, 0, 0] = np.float32([[LOWEST], [-np.inf], [-1e9]]), -np.inf
    clean = {"q": normal(2, 2, 3, 4), "k": normal(2, 2, 5, 4), "v": normal(2, 2, 5, 4), "b": bias}
    how = model(f"{QKV}, float[2,1,3,5] b", f"{PRODUCT} m = Add(s, b) {end}", feeds=hard_feeds(clean, "b"))
    graph = assert_keeps(**how, despite="needless_nan_guard")
    assert "Attention" in kinds(graph)
    assert len(graph) <= how["text"].count(" = ")


@pytest.mark.parametrize(
    ("masking", "to"),
    [
        (f"b = Where(keep, zero, lowest) m = Add(s, b) {PLAIN}", "Where"),
        (f"b = Where(keep, zero, never) m = Add(s, b) {GUARDED}", ""),
        (f"m = Where(keep, s, never) {GUARDED}", ""),
    ],
)
def test_self_attention_is_one_node(masking, to):
    feeds = hard_feeds({"x": normal(2, 3, 8), "keep": mask_with_closed_row(2, 1, 3, 3)}, "x")
    how = model("float[2,3,8] x, bool[2,1,3,3] keep", f"{HEADS} {PRODUCT} {masking} {MERGE}", "y", feeds=feeds)
    assert_rewrites(**how, skip="linear", to=f"MatMul MatMul MatMul Attention {to}", by="attention_splits_heads")


def test_finite_fill_after_a_normalization():
    feeds = hard_feeds({"h": normal(2, 3, 8), "keep": mask_with_closed_row(2, 1, 3, 3)}, "h")
    body = f"x = LayerNormalization(h, g) {HEADS} {PRODUCT} m = Where(keep, s, lowest) {PLAIN} {MERGE}"
    how = model("float[2,3,8] h, bool[2,1,3,3] keep", body, "y", g=normal(8), feeds=feeds)
    assert_rewrites(
        **how, skip="linear", to="LayerNormalization MatMul MatMul MatMul Where Attention", by="fuse_attention"
    )


@pytest.mark.parametrize(("fill", "needless"), [("lowest", True), ("never", False)])
def test_guard_without_attention(fill, needless):
    feeds = hard_feeds({"x": normal(2, 3, 8), "keep": mask_with_closed_row(2, 1, 3, 3)}, "x")
    body = f"{HEADS} {PRODUCT} b = Where(keep, zero, {fill}) m = Add(s, b) {GUARDED}"
    how = model("float[2,3,8] x, bool[2,1,3,3] keep", body, feeds=feeds, target=None)
    assert ("IsNaN" not in kinds(assert_keeps(**how, despite="fuse_attention"))) == needless


@pytest.mark.parametrize(
    ("triangle", "causal"),
    [
        ("keep = LessOrEqual(j, i) b = Where(keep, zero, lowest)", True),
        ("drop = Less(i, j) b = Where(drop, never, zero)", True),
        ("keep = LessOrEqual(i, j) b = Where(keep, zero, lowest)", False),
        ("keep = Less(j, i) b = Where(keep, zero, lowest)", False),
        ("keep = LessOrEqual(j, i) b = Where(keep, zero, few)", False),
    ],
)
@pytest.mark.parametrize("length", ["S", 3])
def test_causal_mask(triangle, causal, length):
    positions = "z = Shape(x) l = Gather(z, i1) j = Range(i0, l, i1) i = Unsqueeze(j, last)"
    body = f"{HEADS} {positions} {triangle} {PRODUCT} m = Add(s, b) {PLAIN} {MERGE}"
    how = model(f"float[2,{length},8] x", body, "y", i0=0, i1=1, last=[1], split=[2, 0, -1, 4])
    graph = assert_keeps(**how, despite="needless_nan_guard")
    assert [node["is_causal"] for node in graph if node.kind == "Attention"] == [causal]


def cached(outputs="o, k2, v2", extra="", repeat=(1, 1, 2, 1, 1), axis=2, end=PLAIN):
    inputs = "float[2,4,3,4] q, float[2,2,3,4] k1, float[2,2,3,4] v1, float[2,2,P,4] k0, float[2,2,P,4] v0"
    repeats = " ".join(
        f"{n}2 = Concat<axis=2>({n}0, {n}1) {n}3 = Unsqueeze({n}2, axis) {n}4 = Expand({n}3, repeat)"
        f" {n} = Reshape({n}4, heads)"
        for n in "kv"
    )
    body = f"{repeats} {PRODUCT} m = Identity(s) {extra} {end}"
    return model(inputs, body, outputs, axis=[axis], repeat=list(repeat), heads=[2, 4, -1, 4])


def test_grouped_queries_with_a_cache():
    graph = assert_rewrites(**cached(), to="Attention", by="attention_absorbs_cache")
    assert [len(node.outputs) for node in graph] == [3]


def test_guard_with_a_cache():
    shapes = {"q": (2, 4, 3, 4), **dict.fromkeys(("k0", "v0", "k1", "v1"), (2, 2, 3, 4))}
    feeds = hard_feeds({name: normal(*shape) for name, shape in shapes.items()}, shapes)
    graph = assert_keeps(**cached(end=GUARDED), feeds=feeds, despite="needless_nan_guard")
    assert not {"Concat", "Expand", "Softmax"} & set(kinds(graph))


def test_heads_repeated_as_a_block_are_no_groups():
    assert_keeps(**cached(repeat=(1, 2, 1, 1, 1), axis=1), despite="attention_groups_queries")


def test_cache_that_the_mask_depends_on():
    how = cached(extra="e = ReduceMax<keepdims=0>(k2) a = Add(m, e)", end=PLAIN.replace("(m)", "(a)"))
    assert "Attention" in kinds(assert_keeps(**how, despite="attention_absorbs_cache"))


def test_negative_factor_is_no_scale():
    how = model(QKV, "a = Mul(q, few) o = Attention<scale=1.0>(a, k, v)", opset=23)
    assert_keeps(**how, despite="attention_absorbs_scale")


def test_heads_merged_with_the_batch():
    flat = " ".join(f"{n}f = Reshape({n}, flat)" for n in "qkv")
    body = f"""{flat} t = Transpose<perm=[0,2,1]>(kf) r = MatMul(qf, t) s = Reshape(r, apart) b = Where(keep, zero, few)
        a = Add(s, b) m = Reshape(a, together) p = Softmax(m) f = MatMul(p, vf) o = Reshape(f, result)"""
    shapes = {"flat": [4, -1, 4], "apart": [2, 2, 3, 5], "together": [4, 3, 5], "result": [2, 2, 3, 4]}
    assert_rewrites(**model(f"{QKV}, bool[2,1,3,5] keep", body, **shapes), to="Where Attention", by="fuse_attention")


@pytest.mark.parametrize(
    ("packed", "perm", "merges"), [([3, 2], [2, 0, 3, 1, 4], True), ([2, 3], [3, 0, 2, 1, 4], False)]
)
def test_one_projection_for_all_three(packed, perm, merges):
    picks = " ".join(f"{name} = Gather(all, i{index})" for index, name in enumerate("qkv"))
    body = f"a = Reshape(x, packed) all = Transpose<perm={perm}>(a) {picks} {PRODUCT} m = Identity(s) {PLAIN} {MERGE}"
    how = model("float[2,5,24] x", body, "y", packed=[2, 5, *packed, 4], i0=0, i1=1, i2=2)
    if merges:
        assert_rewrites(**how, to="Split Attention", by="attention_splits_heads")
    else:
        assert_keeps(**how, despite="attention_splits_heads")


def test_half_precision_with_a_wide_softmax():
    body = f"{PRODUCT} w = Cast<to=1>(s) e = Softmax(w) p = Cast<to=10>(e) o = MatMul(p, v)"
    assert_rewrites(
        **model(QKV.replace("float", "float16"), body, c=np.float16(0.5)), to="Attention", by="fuse_attention"
    )


@pytest.mark.parametrize("shown", ["p = Identity(w)", "p = Reshape(w, flat)"])
def test_weights_that_are_an_output_too(shown):
    body = f"{PRODUCT} w = Softmax(s) o = MatMul(w, v) {shown}"
    to = "Attention Reshape" if "Reshape" in shown else "Attention"
    assert_rewrites(**model(QKV, body, "o, p", flat=[4, 15]), to=to, by="fuse_attention")


def test_weights_as_an_output_beside_a_cache():
    assert_rewrites(**cached("o, k2, v2, p"), to="Attention", by="attention_absorbs_cache")


@pytest.mark.parametrize(("source", "target"), [(23, 28), (25, 23), (25, 18), (24, 18)])
def test_row_of_the_lowest_float_keeps_its_meaning_at_another_opset(source, target):
    mask = np.float32([[LOWEST] * 5, [-np.inf] * 5, [LOWEST, 0, 0, 1, LOWEST]])
    feeds = [{"q": normal(2, 2, 3, 4), "k": normal(2, 2, 5, 4), "v": normal(2, 2, 5, 4), "b": mask}]
    how = model(f"{QKV}, float[3,5] b", "o = Attention(q, k, v, b)", opset=source, target=target, feeds=feeds)
    assert_keeps(**how, despite="needless_nan_guard")


def converted(tmp_path, how, **options):
    source = parse(**{name: value for name, value in how.items() if name != "target"})
    return mo.convert_model(source, tmp_path / "result.onnx", why="fuse_attention", **options)


@pytest.mark.parametrize(
    ("how", "reason"),
    [
        (model(QKV.replace("[2,", "[N,"), f"{PRODUCT} m = Identity(s) {PLAIN}"), "may be empty"),
        (model(QKV, f"{PRODUCT} m = Neg(s) {PLAIN}"), "its scale is -0.5"),
        (model(QKV, f"{PRODUCT} m = Relu(s) {PLAIN}"), "its scores"),
        (model(QKV, f"{PRODUCT} m = Identity(s) {PLAIN} e = Exp(p)", "o, e"), "its weights"),
        (model(f"{QKV}, bool[3,5] b", f"{PRODUCT} m = Where(b, s, lowest) {PLAIN}"), "not finite"),
    ],
)
def test_a_near_miss_says_why(tmp_path, how, reason):
    [why] = converted(tmp_path, how, opset=23, verify=False).why["fuse_attention"].values()
    assert reason in why


def test_assumptions_are_the_fewest_and_are_told(tmp_path):
    how = cached(end=GUARDED)
    how["text"] = how["text"].replace(",3,4]", ",S,4]")
    conversion = converted(tmp_path, how, target="onnxruntime")
    assert conversion.assumptions == ["the size 'S' is not 0", "attention scores are not NaN and do not overflow"]
    assert conversion.verdict
    assert_rewrites(**{**how, "target": "onnxruntime"}, sizes=(1, 2), to="Attention", by="attention_absorbs_cache")


def test_size_that_the_data_decides_is_not_assumed():
    body = f"q = Compress<axis=2>(all, keep) {PRODUCT} m = Identity(s) {PLAIN}"
    how = model(f"{QKV.replace(' q', ' all')}, bool[3] keep", body, target="onnxruntime")
    assert_keeps(**how, despite="fuse_attention")


def test_a_branch_that_fails_on_an_empty_batch_shows_that_only_for_itself():
    def branch(name, queries):
        steps = f"q = {queries} {PRODUCT} m = Identity(s) {PLAIN}"
        return f"{name}_branch = {name} () => (float[N,2,3,4] o) {{ {steps} }}"

    body = f"y = If(which) <{branch('then', 'Reshape(x, heads)')}, {branch('else', 'Neg(z)')}>"
    inputs = "bool which, float[N,24] x, float[N,2,3,4] z, float[N,2,5,4] k, float[N,2,5,4] v"
    graph = assert_keeps(**model(inputs, body, "y", heads=[0, 2, -1, 4]), despite="needless_nan_guard")
    [choice] = graph
    assert ["Attention" in kinds(choice[name]) for name in ("then_branch", "else_branch")] == [True, False]
