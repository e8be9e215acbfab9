import pytest

import mo
from mo.testing import parse


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        ("BitCast<to=99>(x)", "99 is not an element type"),
        ("BitCast<to=7>(x)", "same number of bits"),
        ("RandomNormalLike<dtype=99>(x)", "99 is not an element type"),
        ("HannWindow<output_datatype=99>(one)", "99 is not an element type"),
        ("Range(one, one, several)", "must be scalars"),
        ("MaxPool<kernel_shape=[-2]>(x)", "a size of the kernel must be at least 1"),
        ("EyeLike(x)", "must have rank 2"),
    ],
)
def test_a_malformed_operand_is_an_error(call, complaint):
    with pytest.raises(mo.Error, match=complaint):
        mo.load(parse(f"(float[1,1,4] x) => (float[] y) {{ y = {call} }}", 26, one=1, several=[1, 2]))
