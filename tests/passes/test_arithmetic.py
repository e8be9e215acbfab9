import numpy as np
import pytest

from mo.testing import assert_keeps, assert_rewrites

X = "(float[N,3] x) => (y)"


def floats(**numbers):
    return {name: np.float32(number) for name, number in numbers.items()}


def test_additions():
    text = f"{X} {{ t = Add(a, x) y = Sub(t, b) }}"
    assert_rewrites(text, to="y = Add(x, -1.0)", by="merge_affine_maps", **floats(a=1, b=2))


@pytest.mark.parametrize(("a", "b"), [(12582912, 12582912), (-1, -1e-10)])
def test_additions_whose_rounding_matters(a, b):
    assert_keeps(f"{X} {{ t = Add(x, a) y = Sub(t, b) }}", despite="merge_affine_maps", **floats(a=a, b=b))


def test_multiplications():
    text = f"{X} {{ t = Mul(x, a) y = Div(t, b) }}"
    assert_rewrites(text, to="y = Mul(x, 1.5)", by="merge_affine_maps", **floats(a=3, b=2))
    assert_keeps(text, despite="merge_affine_maps", **floats(a=1e-30, b=1e30))


def test_integer_division_rounds():
    text = "(int64[N] x) => (y) { t = Div(x, k) y = Mul(t, k) }"
    assert_keeps(text, despite="merge_affine_maps", k=np.int64(2))


def test_affine_maps():
    text = f"{X} {{ t = Mul(x, a) u = Sub(t, b) y = Mul(u, c) }}"
    assert_rewrites(text, to="Mul Add", by="merge_affine_maps", skip="linear", **floats(a=2, b=0.5, c=4))
    text = f"{X} {{ t = Sub(x, a) u = Mul(t, b) y = Add(u, c) }}"
    assert_keeps(text, despite="merge_affine_maps", **floats(a=1e6, b=0.3, c=4))


def test_negated_operand():
    assert_rewrites(
        "(float[N] x, float[N] z) => (y) { n = Neg(z) y = Add(n, x) }", to="y = Sub(x, z)", by="negated_operand"
    )
    assert_keeps("(float[N] x, float[N] z) => (y) { n = Neg(z) y = Sub(n, x) }", despite="negated_operand")


def test_reciprocal():
    text = "(float[N] x, float[N] z) => (y) { r = Div(k, z) y = Mul(r, x) }"
    assert_rewrites(text, to="y = Div(x, z)", by="times_reciprocal", **floats(k=1))
    assert_keeps(text, despite="times_reciprocal", **floats(k=2))


@pytest.mark.parametrize(
    "body", ["t = Relu(x) y = Min(t, b)", "t = Clip(x, a, b) y = Clip(t, c)", "t = Max(a, x) y = Min(t, b)"]
)
def test_clips(body):
    feeds = [{"x": np.float32([[-np.inf, -9, 0.3], [np.nan, 9, np.inf]])}]
    assert_rewrites(f"{X} {{ {body} }}", to="Clip", by="merge_clips", feeds=feeds, **floats(a=-1, b=1, c=2))


def test_bound_that_differs_by_channel():
    assert_keeps(f"{X} {{ t = Relu(x) y = Min(t, b) }}", despite="merge_clips", **floats(b=[1, 2, 3]))


def test_negated_comparison():
    text = "(TYPE[N] a, TYPE[N] b) => (y) { c = Less(a, b) y = Not(c) }"
    assert_rewrites(text.replace("TYPE", "int64"), to="GreaterOrEqual", by="negated_comparison")
    assert_keeps(text.replace("TYPE", "float"), despite="negated_comparison")


def test_conditions():
    head = "(bool[N] c, bool[N] d, float[N] a, float[N] b) => (y)"
    assert_rewrites(f"{head} {{ n = Not(c) y = Where(n, a, b) }}", to="y = Where(c, b, a)", by="negated_condition")
    assert_keeps(f"{head} {{ n = Xor(c, d) y = Where(n, a, b) }}", despite="negated_condition")
    assert_rewrites(f"{head} {{ w = Where(c, a, b) y = Where(c, w, b) }}", to="Where", by="nested_where")
    assert_keeps(f"{head} {{ w = Where(d, a, b) y = Where(c, w, b) }}", despite="nested_where")


def test_a_clip_of_an_unknown_type():
    text = "(float[1,2,4,4] x, float[1,3,3,2] g) => (float[1,2,3,3] y) { s = com.microsoft.GridSample(x, g) "
    assert_keeps(text + "t = Relu(s) y = Clip(t, a, b) }", despite="merge_clips", opset=13, **floats(a=-1, b=1))


@pytest.mark.parametrize("huge", [1e4, 1e5, 12582912])
def test_a_huge_number_added_and_taken_away_rounds(huge):
    assert_rewrites("(float[N] x) => (y) { t = Add(x, a) y = Sub(t, a) }", to="Add Sub", a=np.float32(huge))


def test_the_half_of_a_gelu_stays_where_runtimes_look_for_it():
    gelu = "d = Div(x, root) e = Erf(d) g = Add(e, one) p = Mul(x, g) h = Mul(p, half)"
    numbers = floats(root=2**0.5, one=1, half=0.5, k=3)
    assert_keeps(f"{X} {{ {gelu} y = Mul(h, k) }}", despite="merge_affine_maps", **numbers)


def test_a_bound_that_is_constant_but_not_folded(convert, normal):
    x, w = normal(5, 3), normal(2000) + 1
    result = convert(f"{X} {{ m = ReduceMean<keepdims=0>(w) t = Max(x, m) y = Relu(t) }}", {"w": w}, exact=True)
    result.gives([np.maximum(x, w.mean())], x=x)
    assert not result.warnings
