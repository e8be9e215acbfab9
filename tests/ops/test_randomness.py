import numpy as np
import pytest

import mo
from mo.testing import assert_infers, parse, run


@pytest.mark.parametrize(
    "call", ["RandomNormal<shape=[2,3], seed=1.0>()", "RandomUniformLike<dtype=11>(x)", "Multinomial<sample_size=4>(x)"]
)
def test_draws_have_shapes_and_are_neither_folded_nor_merged(call):
    assert_infers(f"(float[N,3] x) => (y) {{ y = {call} }}")
    source = parse(f"() => (y, z) {{ y = {call} z = {call} }}", x=np.ones((2, 3), np.float32))
    assert len(mo.optimize(source).graph.node) == 2


def test_bernoulli_is_lowered():
    result = mo.optimize(parse("(float[N] p) => (y) { y = Bernoulli<dtype=7>(p) }"), opset=13)
    assert run(result, {"p": np.float32([0, 1, 0])})[0].tolist() == [0, 1, 0]
