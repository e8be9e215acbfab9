import numpy as np
import onnxruntime
import pytest

import mo
from mo.formats.translating import Translator, new_graph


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
