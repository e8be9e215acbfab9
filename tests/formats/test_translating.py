import numpy as np
import onnxruntime
import pytest

import mo
from mo.formats.translating import Translator, naming, new_graph, translating
from mo.testing import run


@pytest.mark.parametrize("depth", [0, 1, 2, 3])
def test_updates_that_meet_are_all_added(tmp_path, depth):
    rng = np.random.default_rng(depth)
    x = rng.integers(0, 9, (2, 3, 4)).astype(np.float32)
    indices = rng.integers(-2, 2, (50, 40, depth))
    updates = rng.integers(0, 9, (50, 40, *x.shape[depth:])).astype(np.float32)
    expected = x.copy()
    for place in np.ndindex(50, 40):
        expected[tuple(indices[place])] += updates[place]

    feeds = {"x": x, "indices": indices, "updates": updates}
    build = Translator(new_graph("test", tmp_path / "source"))
    operands = [build.graph.add_input(name, a.dtype, a.shape) for name, a in feeds.items()]
    graph = build.finish(["y"], [build.scatter(*operands, "add")])
    assert "ScatterND" not in {node.kind for node in graph.walk()}
    mo.save(graph, tmp_path / "result.onnx")
    np.testing.assert_array_equal(onnxruntime.InferenceSession(tmp_path / "result.onnx").run(None, feeds)[0], expected)


def test_the_angle_of_infinities_and_zeros(tmp_path):
    y, x = np.meshgrid(*[np.float32([np.inf, -np.inf, 0, -0.0, 2, -2, np.nan])] * 2)
    build = Translator(new_graph("test", tmp_path / "source"))
    angle = build.atan2(*(build.graph.add_input(name, x.dtype, x.shape) for name in "yx"))
    [got] = run(mo.to_proto(build.finish(["angle"], [angle])), {"y": y, "x": x})
    np.testing.assert_allclose(got, np.arctan2(y, x), atol=1e-6)


def test_an_output_keeps_its_name_unless_another_value_has_it(tmp_path):
    build = Translator(new_graph("test", tmp_path / "source"))
    a, b = (build.graph.add_input(name, np.dtype("f"), [2]) for name in "ab")
    graph = build.finish(["a", "b", "y", "y", "y_3"], [build.Neg(a), b, *(build.Abs(b) for _ in range(3))])
    assert [end.name for end in mo.to_proto(graph).graph.output] == ["a_0", "b", "y", "y_3_3", "y_3"]


@pytest.mark.parametrize("slip", [KeyError, IndexError, ValueError, ZeroDivisionError])
def test_an_error_that_may_be_ours_is_not_blamed_on_the_model_alone(slip):
    with pytest.raises(mo.ModelError, match=r"^the layer: .*the fault is in mo") as caught, translating("the layer"):
        raise slip
    assert isinstance(caught.value.__cause__.__cause__, slip)
    with pytest.raises(slip), naming("a checked node"):
        raise slip
