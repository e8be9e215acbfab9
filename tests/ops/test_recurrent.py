import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

import mo
from mo.testing import assert_infers, parse, run


def weights(directions, gates):
    rng = np.random.default_rng(0)
    return {name: rng.standard_normal((directions, 4 * gates, n), np.float32) for name, n in (("w", 3), ("r", 4))}


@pytest.mark.parametrize(("direction", "count"), [("forward", 1), ("bidirectional", 2)])
@pytest.mark.parametrize(("kind", "gates", "ends"), [("RNN", 1, "y, h"), ("GRU", 3, "y, h"), ("LSTM", 4, "y, h, c")])
def test_shapes(kind, gates, ends, direction, count):
    text = f'(float[T,N,3] x) => ({ends}) {{ {ends} = {kind}<hidden_size=4, direction="{direction}">(x, w, r) }}'
    assert_infers(text, sizes=(1, 2, 5), **weights(count, gates))


def test_batch_first_is_lowered_to_what_onnxruntime_runs():
    source = parse("(float[N,T,3] x) => (y, h) { y, h = GRU<hidden_size=4, layout=1>(x, w, r) }", **weights(1, 3))
    feed = {"x": np.random.default_rng(1).standard_normal((2, 5, 3), np.float32)}
    wanted = ReferenceEvaluator(source).run(None, feed)
    for got, want in zip(run(mo.optimize(source, opset=13), feed), wanted, strict=True):
        np.testing.assert_allclose(got, want, atol=1e-5, strict=True)
