"""The shared translations give what numpy does, at sizes that are not declared."""

import numpy as np
import pytest

import mo
from mo.formats.indexing import distinct, rolled
from mo.formats.translating import Translator, new_graph
from mo.testing import run


@pytest.fixture
def computed(tmp_path):
    def compute(x, translate):
        build = Translator(new_graph("test", tmp_path / "source"))
        outputs = translate(build, build.graph.add_input("x", x.dtype, [None] * x.ndim))
        return run(mo.to_proto(build.finish([f"y{at}" for at in range(len(outputs))], outputs)), {"x": x})

    return compute


@pytest.mark.parametrize("shape", [(3, 4), (1, 1), (0, 4)])
@pytest.mark.parametrize(
    ("shifts", "axes"), [([1], [0, 1]), ([-1], [0, 1]), ([-5, 4], [-1, 0]), ([0, 2, 1], [0, 1, 1])]
)
def test_rolled(computed, shape, shifts, axes):
    x = np.random.default_rng(0).random(shape, np.float32)
    [y] = computed(x, lambda build, x: [rolled(build, x, build.vector(*shifts), axes)])
    np.testing.assert_array_equal(y, np.roll(x, shifts, axes), strict=True)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32", "int64", "float32"])
def test_distinct(computed, dtype):
    x = np.array([3, 1, 3, 0, 1], dtype)
    outputs = computed(x, lambda build, x: distinct(build, x, is_sorted=True))
    expected = np.unique(x, return_index=True, return_inverse=True, return_counts=True)
    for got, want in zip(outputs, expected, strict=True):
        np.testing.assert_array_equal(got, want, strict=True)
