import numpy as np
import pytest

from mo.testing import assert_rewrites


@pytest.mark.parametrize(
    "call",
    [
        *(f"Bitwise{name}(a, b)" for name in ("And", "Or", "Xor")),
        *(f'BitShift<direction="{side}">(a, b)' for side in ("LEFT", "RIGHT")),
        "BitwiseNot(a)",
    ],
)
def test_constants_fold(call):
    assert_rewrites(f"() => (y) {{ y = {call} }}", to="", opset=18, a=np.uint8([[200], [7]]), b=np.uint8([0, 3, 7]))
