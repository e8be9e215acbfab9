import numpy as np
import pytest

from mo.testing import assert_rewrites

WHOLE = [{"x": np.arange(500, dtype="f")}]
A, B = np.float32(41), np.float32(2)


@pytest.mark.parametrize("step", ["Floor(u)", "Ceil(u)", "Cast<to=7>(u)", "Mod<fmod=1>(u, b)", "Equal(u, x)"])
def test_factors_stay_apart_before_a_step(step):
    text = f"(float[N] x) => (y) {{ t = Div(x, a) u = Mul(t, a) y = {step} }}"
    assert_rewrites(text, to=f"Div Mul {step.split('(')[0].split('<')[0]}", feeds=WHOLE, a=A, b=B)


def test_the_step_may_come_after_more_arithmetic():
    text = "(float[N] x) => (y) { t = Div(x, a) u = Mul(t, a) v = Add(u, b) y = Floor(v) }"
    assert_rewrites(text, to="Div Mul Add Floor", feeds=WHOLE, a=A, b=B)


def test_a_reciprocal_stays_before_a_step():
    text = "(float[N] x, float z) => (y) { t = Reciprocal(z) u = Mul(x, t) y = Floor(u) }"
    assert_rewrites(text, to="Reciprocal Mul Floor", feeds=[{**WHOLE[0], "z": np.array(A)}])


def test_factors_merge_before_anything_else():
    assert_rewrites("(float[N] x) => (y) { t = Div(x, a) u = Mul(t, b) y = Sin(u) }", to="Mul Sin", a=A, b=B)


@pytest.mark.parametrize("huge", [1e4, 1e5, 12582912])
def test_a_huge_number_added_and_taken_away_rounds(huge):
    assert_rewrites("(float[N] x) => (y) { t = Add(x, a) y = Sub(t, a) }", to="Add Sub", a=np.float32(huge))
