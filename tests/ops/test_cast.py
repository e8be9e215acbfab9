import numpy as np

from mo.testing import assert_infers, assert_rewrites


def test_cast_like_needs_only_the_type_of_its_model():
    graph = assert_infers("(double[N] x) => (y, z) { y = CastLike(w, x) n = Size(x) z = CastLike(n, w) }", w=[1, 2])
    assert graph.outputs[0].array is not None
    assert graph.outputs[1].dims == list(graph.inputs[0].value.shape)


def test_eight_bit_floats_fold():
    text = "() => (y) { small = Cast<to=17>(w) y = Cast<to=1>(small) }"
    assert_rewrites(text, to="", opset=19, w=np.float32([0.3, -1000, 17]))


def test_a_float_beyond_the_integer_type_stays():
    assert_rewrites("() => (y) { y = Cast<to=3>(w) }", to="Cast", w=np.float32([1000]))


def test_positions_that_float16_would_round_stay_integers():
    text = "() => (y) { real = Cast<to=10>(positions) y = Cos(real) }"
    assert_rewrites(text, to="", positions=np.arange(2000))
    assert_rewrites(text, to="Cast Cos", positions=np.arange(3000))
