import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites

NUMBERS = {"zero": 0, "half": 0.5, "one": 1, "three": 3, "six": 6, "root": 2**0.5, "cubic": 0.044715, "pi": 0.79788456}
EXTREMES = [{"x": np.array([[np.nan, np.inf, -np.inf], [0, 50, -50], [0.3, -1, 2]], np.float32)}]
ERF = "u = Div(x, root) e = Erf(u) g = Add(one, e)"


def model(body, dtype=np.float32, **more):
    weights = {name: np.asarray(value, dtype) for name, value in {**NUMBERS, **more}.items()}
    return {"text": f"({'float16' if dtype is np.float16 else 'float'}[N,3] x) => (y) {{ {body} }}", **weights}


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(
    "body",
    [
        f"{ERF} m = Mul(x, g) y = Mul(m, half)",
        f"{ERF} h = Mul(half, g) y = Mul(h, x)",
        f"{ERF} h = Mul(x, half) y = Mul(h, g)",
        "n = Neg(x) u = Div(n, root) e = Erf(u) g = Sub(one, e) h = Mul(x, half) y = Mul(h, g)",
        "c = Pow(x, three) d = Mul(c, cubic) s = Add(x, d) u = Mul(s, pi) t = Tanh(u) g = Add(t, one)"
        " h = Mul(x, half) y = Mul(h, g)",
        "a = Mul(x, pi) b = Mul(x, cubic) c = Mul(b, x) d = Add(c, one) u = Mul(a, d) t = Tanh(u) g = Add(one, t)"
        " m = Mul(g, x) y = Mul(half, m)",
    ],
)
def test_gelu_in_any_grouping(body, dtype):
    assert_rewrites(**model(body, dtype), opset=20, to="Gelu", by="fuse_gelu")


def test_mirrored_gelu_gets_the_usual_spelling_where_there_is_no_operator():
    body = "n = Neg(x) u = Div(n, root) e = Erf(u) g = Sub(one, e) h = Mul(x, half) y = Mul(h, g)"
    assert_rewrites(**model(body), to="Div Erf Add Mul Mul", by="fuse_gelu", feeds=EXTREMES)


def test_gelu_keeps_another_factor_and_its_extremes():
    assert_rewrites(**model(f"{ERF} y = Mul(x, g)"), opset=20, to="Gelu Mul", by="fuse_gelu", feeds=EXTREMES)


@pytest.mark.parametrize(
    "how",
    [
        model(f"{ERF} y = Mul(x, g)", root=1.414),
        model(f"{ERF} y = Mul(x, g)", one=1.001),
        model(f"{ERF} y = Mul(x, g)", one=[[[1]]]),
        model("u = Div(x, root) e = Erf(u) g = Sub(one, e) y = Mul(x, g)"),
        model(f"{ERF} r = Relu(x) y = Mul(r, g)"),
        {**model(f"{ERF} y = Mul(x, g)"), "avoid": "Gelu"},
        {**model(f"{ERF} y = Mul(x, g)"), "target": 19},
    ],
)
def test_not_gelu(how):
    assert_keeps(**how, opset=20, despite="fuse_gelu")


@pytest.mark.parametrize(
    ("body", "opset", "to", "rule"),
    [
        ("a = Add(x, three) c = Clip(a, zero, six) y = Div(c, six)", 13, "HardSigmoid", "fuse_hard_sigmoid"),
        ("a = Add(x, three) c = Clip(a, zero, six) m = Mul(x, c) y = Div(m, six)", 14, "HardSwish", "fuse_hard_swish"),
        ("g = HardSigmoid<alpha=0.16666667>(x) y = Mul(g, x)", 14, "HardSwish", "fuse_hard_swish"),
        ("s = Softplus(x) t = Tanh(s) y = Mul(t, x)", 18, "Mish", "fuse_mish"),
        ("u = Mul(x, root) s = Sigmoid(u) y = Mul(x, s)", 24, "Swish", "fuse_swish"),
        ("m = Mul(x, half) y = Max(m, x)", 17, "LeakyRelu", "fuse_leaky_maximum"),
        ("c = Less(x, zero) m = Mul(x, three) y = Where(c, m, x)", 17, "LeakyRelu", "fuse_leaky_choice"),
        ("c = Less(zero, x) m = Mul(w, x) y = Where(c, x, m)", 17, "PRelu", "fuse_leaky_choice"),
        ("p = Relu(x) n = Neg(x) r = Relu(n) m = Mul(w, r) y = Add(p, m)", 17, "PRelu", "fuse_leaky_sum"),
        ("p = Relu(x) n = Neg(x) r = Relu(n) m = Mul(r, half) y = Sub(p, m)", 17, "LeakyRelu", "fuse_leaky_sum"),
        ("p = Max(zero, x) n = Min(x, zero) m = Mul(n, w) y = Add(m, p)", 17, "PRelu", "fuse_leaky_sum"),
    ],
)
@pytest.mark.parametrize("feeds", [None, EXTREMES])
def test_activation(body, opset, to, rule, feeds):
    assert_rewrites(**model(body, w=[0.1, -2, 3]), opset=opset, to=to, by=rule, feeds=feeds)


@pytest.mark.parametrize(
    ("body", "opset", "rule"),
    [
        ("a = Add(x, three) c = Clip(a, one, six) y = Div(c, six)", 13, "fuse_hard_sigmoid"),
        ("a = Add(x, three) y = Clip(a, zero, six)", 13, "fuse_hard_sigmoid"),
        ("a = Add(x, three) c = Clip(a, zero, six) m = Mul(x, c) y = Div(m, six)", 13, "fuse_hard_sigmoid"),
        ("a = Add(x, three) c = Clip(a, zero, six) g = Div(c, six) y = Mul(x, g)", 13, "fuse_hard_sigmoid"),
        ("g = HardSigmoid(x) y = Mul(g, x)", 14, "fuse_hard_swish"),
        ("n = Neg(x) s = Softplus(n) t = Tanh(s) y = Mul(t, x)", 18, "fuse_mish"),
        ("u = Add(x, one) s = Sigmoid(u) y = Mul(x, s)", 24, "fuse_swish"),
        ("s = Sigmoid(x) y = Mul(x, s)", 25, "fuse_swish"),
        ("m = Mul(x, three) y = Max(m, x)", 17, "fuse_leaky_maximum"),
        ("c = Greater(x, zero) m = Mul(x, three) y = Where(c, m, x)", 17, "fuse_leaky_choice"),
        ("c = Greater(x, zero) m = Mul(x, wide) y = Where(c, x, m)", 17, "fuse_leaky_choice"),
        ("p = Relu(x) n = Min(x, zero) m = Mul(n, endless) y = Add(m, p)", 17, "fuse_leaky_sum"),
        ("p = Relu(x) n = Min(x, one) m = Mul(n, half) y = Add(m, p)", 17, "fuse_leaky_sum"),
    ],
)
def test_lookalike(body, opset, rule):
    assert_keeps(**model(body, wide=[[[2]], [[3]]], endless=[1, np.inf, 2]), opset=opset, despite=rule)
