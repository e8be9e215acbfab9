from mo.testing import assert_keeps, assert_rewrites

RULE = "bias_and_residual_as_sum"
BODY = "{ p = MatMul(x, w) a = Add(b, p) y = Add(x, a) }"


def test_bias_and_residual_are_one_sum(normal):
    assert_rewrites(f"(float[B,S,4] x) => (y) {BODY}", to="MatMul Sum", by=RULE, w=normal(4, 4), b=normal(4))


def test_a_projection_that_is_needed_by_itself_stays(normal):
    assert_keeps(f"(float[B,S,4] x) => (y, a) {BODY}", despite=RULE, w=normal(4, 4), b=normal(4))
