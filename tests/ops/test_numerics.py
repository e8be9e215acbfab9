import numpy as np
import pytest

import mo
from mo.testing import assert_rewrites, parse, run

EDGES = np.float32([-np.inf, -200, -1, -0.6, -1e-10, 0, 1e-10, 0.4, 3, 80, 1e30, np.inf, np.nan])


@pytest.mark.parametrize(("kind", "function"), [("Expm1", np.expm1), ("Log1p", np.log1p)])
@pytest.mark.parametrize(("name", "dtype", "rounding"), [("float", np.float32, 1e-5), ("double", np.float64, 1e-12)])
def test_lowering_keeps_small_arguments_exact(kind, function, name, dtype, rounding):
    result = mo.optimize(parse(f"({name}[N] x) => (y) {{ y = {kind}(x) }}", 29), opset=17)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(run(result, {"x": EDGES.astype(dtype)})[0], function(EDGES.astype(dtype)), rounding)


@pytest.mark.parametrize("attributes", ["", "<detect_negative=0>", "<detect_positive=0>"])
def test_infinities_fold(attributes):
    assert_rewrites(f"() => (y) {{ y = IsInf{attributes}(w) }}", to="", w=EDGES)


def test_half_precision_is_widened_for_older_opsets():
    assert_rewrites("(float16[N] x) => (y) { y = IsInf(x) }", to="Cast IsInf", opset=20, target=13)
