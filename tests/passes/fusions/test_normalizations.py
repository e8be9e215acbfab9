import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites

rng = np.random.default_rng(0)
CENTRED = "m = ReduceMean(x, axes) c = Sub(x, m)"
VARIANCE = f"{CENTRED} q = Pow(c, two) v = ReduceMean(q, axes)"
DEVIATION = "e = Add(v, eps) d = Sqrt(e)"
AFFINE = "s = Mul(n, g) y = Add(s, b)"
PLAIN = f"{VARIANCE} {DEVIATION} n = Div(c, d) {AFFINE}"
RMS = f"q = Mul(x, x) v = ReduceMean(q, axes) {DEVIATION}"


def model(body, axes=(-1,), affine=(6,), shape="N,4,6", outputs="y"):
    numbers = {"zero": 0, "two": 2, "eps": 1e-3, "root": -0.5, "count": 6}
    numbers |= {name: rng.standard_normal(affine) for name in "gb"}
    weights = {name: np.asarray(value, np.float32) for name, value in numbers.items()}
    return {"text": f"(float[{shape}] x) => ({outputs}) {{ {body} }}", "axes": list(axes), "opset": 23, **weights}


@pytest.mark.parametrize(
    "body",
    [
        PLAIN,
        f"{VARIANCE} {DEVIATION} y = Div(c, d)",
        f"{VARIANCE} {DEVIATION} r = Reciprocal(d) n = Mul(r, c) {AFFINE}",
        f"{VARIANCE} e = Add(eps, v) r = Pow(e, root) f = Mul(g, r) s = Mul(c, f) y = Sub(s, b)",
        f"{VARIANCE} {DEVIATION} w = Mul(g, c) s = Div(w, d) y = Add(b, s)",
        f"{VARIANCE} {DEVIATION} f = Div(g, d) s = Mul(x, f) t = Mul(m, f) u = Sub(b, t) y = Add(s, u)",
        f"{CENTRED} q = Mul(c, c) t = ReduceSum(q, axes) v = Div(t, count) {DEVIATION} n = Div(c, d) {AFFINE}",
        f"{CENTRED} q = Mul(x, x) a = ReduceMean(q, axes) k = Mul(m, m) w = Sub(a, k) v = Max(w, zero)"
        f" {DEVIATION} n = Div(c, d) {AFFINE}",
    ],
)
def test_layer_normalization(body):
    assert_rewrites(**model(body), to="LayerNormalization", by="fuse_normalization")


@pytest.mark.parametrize(
    ("how", "to"),
    [
        (model(PLAIN, (1, 2), (4, 6)), "LayerNormalization"),
        (model(PLAIN, (1,), (4, 1, 1), "N,4,H,W"), "Transpose LayerNormalization Transpose"),
        (model(PLAIN, (2, 3), (4, 1, 1), "N,4,3,5"), "InstanceNormalization"),
        (model(f"{VARIANCE} {DEVIATION} n = Div(c, d) y = Mul(n, g)", affine=(2, 1, 1, 6)), "LayerNormalization Mul"),
        (model(PLAIN, outputs="y, n"), "LayerNormalization Mul Add"),
        (model(f"{RMS} n = Div(x, d) y = Mul(g, n)"), "RMSNormalization"),
        (model(f"{RMS} r = Reciprocal(d) n = Mul(x, r) {AFFINE}"), "RMSNormalization Add"),
    ],
)
def test_other_axes_and_kinds(how, to):
    assert_rewrites(**how, to=to, by="fuse_normalization")


@pytest.mark.parametrize(
    "how",
    [
        model(PLAIN.replace("ReduceMean", "ReduceMean<keepdims=0>"), shape="6,6"),
        model(PLAIN.replace("Div(c, d)", "Div(x, d)")),
        model(PLAIN.replace("Div(c, d)", "Mul(c, d)")),
        model(PLAIN.replace("Div(c, d)", "Div(d, c)")),
        model(PLAIN.replace("ReduceMean(q", "ReduceSum(q")),
        model(PLAIN.replace("Add(v, eps)", "Add(v, g)")),
        model(PLAIN, affine=(), shape="N,M"),
        model(f"{VARIANCE} {DEVIATION} f = Div(g, d) s = Mul(x, f) t = Mul(m, f) u = Add(b, t) y = Add(s, u)"),
        model(PLAIN, (2, 3), (4, 1, 1), "2,4,H,8"),  # the kernel crashes at H = 0
        {**model(PLAIN), "target": 16},
    ],
)
def test_lookalike(how):
    assert_keeps(**how, despite="fuse_normalization")


@pytest.mark.parametrize(
    ("node", "affine"),
    [
        ("LayerNormalization(x, p, p)", (6,)),
        ("LayerNormalization(x, p)", ()),
        ("InstanceNormalization(x, p, p)", (6, 1)),
        ("GroupNormalization<num_groups=2>(x, p, p)", (1, 6, 1)),
    ],
)
def test_affine_is_absorbed(node, affine):
    how = model(f"n = {node} {AFFINE}", affine=affine, shape="N,6,6")
    kind = node.split("(")[0].split("<")[0]
    assert_rewrites(**how, p=rng.random(6, np.float32), to=kind, by="normalization_absorbs_affine")


def test_instance_normalization_over_a_length_that_is_not_zero():
    body = f"x = Conv(h, w) {VARIANCE} {DEVIATION} y = Div(c, d)"
    how = {**model(body), "text": f"(float[N,4,T] h) => (y) {{ {body} }}", "target": 13}
    assert_rewrites(
        **how, w=rng.standard_normal((3, 4, 2), np.float32), to="Conv InstanceNormalization", by="fuse_normalization"
    )


def test_affine_along_another_axis_stays():
    how = model(f"n = InstanceNormalization(x, p, p) {AFFINE}", shape="N,6,6")
    assert_keeps(**how, p=rng.random(6, np.float32), despite="normalization_absorbs_affine")


def test_casts_around_rms_normalization():
    text = """(float16[N,6] h) => (y) { x = Cast<to=1>(h) q = Mul(x, x) v = ReduceMean<axes=[1]>(q) e = Add(v, eps)
        d = Sqrt(e) n = Div(x, d) z = Cast<to=10>(n) y = Mul(g, z) }"""
    assert_rewrites(
        text,
        target=23,
        eps=np.float32(1e-6),
        g=rng.random(6).astype(np.float16),
        to="RMSNormalization",
        by="normalization_absorbs_casts",
    )


def test_casts_stay_for_a_scale_beyond_half_precision():
    text = "(float16[N,2] h) => (y) { x = Cast<to=1>(h) n = LayerNormalization(x, g) y = Cast<to=10>(n) }"
    assert_keeps(text, g=np.float32([1e-9, 1.0001]), despite="normalization_absorbs_casts")
