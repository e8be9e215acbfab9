import os

import numpy as np
import onnx
import pytest
from hypothesis import settings

import mo
from mo import catalogue
from mo.ir.type_protos import declared_dims
from mo.rewriting.rule import rule
from mo.testing import parse, run
from mo.verification.verdict import Status
from tests.weights import seeded_normal

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class Converted:
    def __init__(self, source, conversion):
        self.source, self.warnings = source, "\n".join(conversion.warnings)
        self.model = onnx.load(conversion.output)
        self.kinds = sorted(node.op_type for node in self.model.graph.node)
        self.inputs = {entry.name: declared_dims(entry.type) for entry in self.model.graph.input}
        self.outputs = {end.name: declared_dims(end.type) for end in self.model.graph.output}

    def gives(self, wanted, tolerance=1e-5, **feed):
        """Asserts on the outputs, which `wanted` lists."""
        for want, got in zip(wanted, run(self.model, feed), strict=True):
            np.testing.assert_allclose(got, want, tolerance, tolerance, strict=True)


@pytest.fixture
def convert(tmp_path):
    """Converts a model in text form, and insists that verification passes."""

    def run_conversion(text, weights=None, source_opset=17, **options):
        source = parse(text, source_opset, **(weights or {}))
        before = source.SerializeToString()
        conversion = mo.convert_model(source, tmp_path / "out.onnx", **options)
        assert source.SerializeToString() == before
        assert conversion.verdict.status is Status.PASSED, conversion.verdict.detail
        assert not any("gave a wrong result" in line for line in conversion.warnings), conversion.warnings
        onnx.checker.check_model(conversion.output)
        return Converted(source, conversion)

    return run_conversion


@pytest.fixture
def normal():
    """Seeded float32 weights of a given shape."""
    return seeded_normal()


@pytest.fixture
def plant(monkeypatch):
    """Registers a rule. Whatever the test registers is forgotten after it."""
    monkeypatch.setattr(catalogue, "_extensions", catalogue._extensions)
    return lambda kind, function, **traits: rule(kind, **traits)(function)
