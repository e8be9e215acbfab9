import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import mo
from mo.formats.onnx import writer
from mo.ir import dtypes
from mo.ir.tensor import Deferred


def graph_of(weights):
    graph = mo.Graph()
    x = graph.add_input("x", np.float32, [1])
    for name, weight in weights.items():
        graph.add_output(graph.add("Add", [x, graph.constant(weight, name=name)]).output, f"x + {name}")
    return mo.infer_shapes(graph)


@pytest.mark.parametrize("external_data", [False, True])
def test_weights_smaller_and_larger_than_a_chunk_arrive_whole(tmp_path, monkeypatch, external_data):
    monkeypatch.setattr("mo.ir.tensor.CHUNK_BYTES", 5000)
    rng = np.random.default_rng(0)
    weights = {f"w{at}": rng.standard_normal(size, "f") for at, size in enumerate([320, 301, 20000, 999, 16384] * 3)}
    writer.write_onnx(graph_of(weights), tmp_path / "m.onnx", external_data=external_data)
    written = {
        tensor.name: numpy_helper.to_array(tensor) for tensor in onnx.load(tmp_path / "m.onnx").graph.initializer
    }
    np.testing.assert_equal(written, weights)


def test_a_weight_of_the_wrong_size_is_named(tmp_path):
    short = Deferred(dtypes.FLOAT, (2000,), lambda: np.zeros(1000), [])
    with pytest.raises(AssertionError, match=r"float\[2000\] gave 4000 bytes"):
        writer.write_onnx(graph_of({"a": short, "b": np.zeros(3000, "f")}), tmp_path / "m.onnx")


def test_the_fields_of_a_model_come_in_the_order_of_their_numbers(tmp_path):
    writer.write_onnx(graph_of({"w": np.zeros(3, "f")}), path := tmp_path / "m.onnx")
    assert path.read_bytes() == onnx.load(path).SerializeToString()
