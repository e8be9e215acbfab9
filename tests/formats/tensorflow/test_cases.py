"""Converted models give the outputs that TensorFlow and LiteRT gave. tools/tensorflow_cases records them."""

import numpy as np
import onnx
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
