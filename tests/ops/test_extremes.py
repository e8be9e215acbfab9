"""Folding at the ends of each type gives what onnxruntime gives, or is left to it."""

import numpy as np
import pytest

import mo
from mo.testing import assert_same, parse

SPECIAL = np.array([np.nan, np.inf, -np.inf, 0, 0.5, -100, 100], "f")


def assert_folds_alike(call, **operands):
    source = parse(f"() => (y) {{ y = {call} }}", **operands)
    assert_same(source, mo.optimize(source), feeds=[{}])


@pytest.mark.parametrize("kind", ["Sum", "Prod", "L1", "SumSquare", "Max"])
@pytest.mark.parametrize("numbers", [np.array([2**31 - 1, 2**31 - 1, -7], "i4"), np.array([2**60 + 1, 3])])
def test_integer_reductions(kind, numbers):
    assert_folds_alike(f"Reduce{kind}(a)", a=numbers)


@pytest.mark.parametrize("call", ["Hardmax(a)", "Clip(a, nan, one)", "Clip(a, one, nan)"])
def test_nan(call):
    assert_folds_alike(call, a=SPECIAL, nan=SPECIAL[0], one=np.float32(1))
