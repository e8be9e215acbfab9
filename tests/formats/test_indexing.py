"""The shared translations give what numpy does, at sizes that are not declared."""

import numpy as np
import pytest

import mo
from mo.formats.indexing import batch_to_space, distinct, mirrored, rolled, space_to_batch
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


@pytest.mark.parametrize("widths", [[[0, 1], [1, 1]], [[0, 0], [3, 2]], [[3, 0], [1, 4]]])
def test_mirrored(computed, widths):
    x = np.random.default_rng(0).random((3, 4), np.float32)
    [y] = computed(x, lambda build, x: [mirrored(build, x, *map(build.constant, np.transpose(widths)))])
    np.testing.assert_array_equal(y, np.pad(x, widths, "symmetric"), strict=True)


def test_widths_that_come_from_sizes_follow_a_new_input_shape(tmp_path):
    build = Translator(new_graph("test", tmp_path / "source"))
    x = build.graph.add_input("x", np.dtype("f"), [1, 4])
    graph = build.finish(["y"], [mirrored(build, x, build.vector(0, 0), build.Mod(build.Neg(build.Shape(x)), [1, 4]))])
    mo.convert_model(mo.to_proto(graph), tmp_path / "result.onnx", input_shape="[1,5]", verify=False)
    [y] = run(mo.to_proto(mo.load(tmp_path / "result.onnx")), {"x": np.arange(5, dtype="f")[None]})
    assert y.tolist() == [[0, 1, 2, 3, 4, 4, 3, 2]]


@pytest.mark.parametrize("shape", [(2, 4, 6, 3), (0, 4, 6, 3), (2, 0, 6, 3), (2, 4, 6, 0)])
def test_blocks_go_to_the_batch_and_back(computed, shape):
    def translate(build, x):
        moved = space_to_batch(build, x, [2, 3], none := build.vector(0, 0), none)
        return [moved, batch_to_space(build, moved, [2, 3], none, none)]

    x = np.random.default_rng(0).random(shape, np.float32)
    moved, back = computed(x, translate)
    np.testing.assert_array_equal(moved, np.concatenate([x[:, i::2, j::3] for i, j in np.ndindex(2, 3)]), strict=True)
    np.testing.assert_array_equal(back, x, strict=True)
