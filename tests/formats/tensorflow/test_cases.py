"""Converted models give the outputs that TensorFlow and LiteRT gave. tools/tensorflow_cases records them."""

import numpy as np
import onnx
import onnx.printer
import pytest

import mo
from mo.testing import run

# Of the largest output, for the forms in which LiteRT rounds where the result does not.
ROUNDING = {"dynamic": 0.03, "int8": 0.03, "int16": 0.002}


@pytest.fixture
def converted(cases, model_of, tmp_path):
    """Converts a case, and compares the result's interface and outputs with the framework's."""

    def convert(name, **options):
        mo.convert_model(model_of(name), tmp_path / "out.onnx", verify=False, **options)
        model = onnx.load(tmp_path / "out.onnx")
        onnx.checker.check_model(model)
        for k in range(2):
            feed, expected = (dict(np.load(cases / name / f"{kind}-{k}.npz")) for kind in ("feeds", "expected"))
            assert [end.name for end in model.graph.output] == list(expected)
            for got, (key, want) in zip(run(model, feed), expected.items(), strict=True):
                assert (got.dtype, got.shape) == (want.dtype, want.shape), key
                rounding = ROUNDING.get(name.partition("-")[2])
                if rounding or want.dtype.kind == "f":
                    allowed = (rounding or 2e-5) * max(np.abs(want[np.isfinite(want)]).max(initial=0), 1)
                    np.testing.assert_allclose(got.astype(float), want, rtol=0, atol=allowed, err_msg=key)
                else:
                    np.testing.assert_array_equal(got, want, err_msg=key)
        return model

    return convert


def kinds(model):
    return [node.op_type for node in model.graph.node]


def test_matches_the_framework(converted, case_name):
    converted(case_name)


@pytest.mark.parametrize("name", ["recurrent-saved", "recurrent-frozen", "recurrentfixed-lite"])
def test_keras_layers_become_recurrent_nodes(converted, name):
    text = onnx.printer.to_text(converted(name))
    assert [text.count(f"= {kind} ") for kind in ("Loop", "LSTM", "GRU", "RNN")] == [0, 3, 2, 1]


@pytest.mark.parametrize("form", ["frozen", "saved", "lite", "float16", "int8"])
def test_only_the_input_is_transposed(converted, form):
    assert kinds(converted(f"classifier-{form}")).count("Transpose") == 1


def test_a_quantized_table_is_not_dequantized_whole(converted):
    model = converted("embedding-dynamic")
    assert "DequantizeLinear" not in kinds(model)[: kinds(model).index("Gather")]


def test_sums_by_index_do_not_use_scatter_nd(converted):
    """onnxruntime's loses updates to one place when several threads make them."""
    assert "ScatterND" not in kinds(converted("deep_scatters-graph"))


@pytest.mark.parametrize(("name", "opset"), [("classifier-int8", 17), ("integers-lite", 18), ("classifier-int16", 21)])
def test_default_opset(converted, name, opset):
    assert converted(name).opset_import[0].version == opset


@pytest.mark.parametrize("opset", [13, 23])
@pytest.mark.parametrize("name", ["classifier-int8", "convolutions-graph", "loops-switches", "resizing-lite"])
def test_another_opset(converted, name, opset):
    assert converted(name, opset=opset).opset_import[0].version == opset


@pytest.mark.parametrize(("form", "opset"), [("frozen", 17), ("frozen", 13), ("int8", 17)])
def test_dilated_convolutions_are_one_node_each(converted, form, opset):
    found = kinds(converted(f"dilated-{form}", opset=opset))
    assert [found.count(kind) for kind in ("Conv", "Transpose", "Reshape", "Pad")] == [2, 2, 0, 0]
