from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest

import mo
from mo.execution.runnable import scopes
from mo.testing import parse


def _session(model, keep_optimized=None):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    if keep_optimized:
        options.optimized_model_filepath = str(keep_optimized)
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def _kinds(model):
    return Counter(node.op_type for graph in scopes(model.graph) for node in graph.node)


class Lowered:
    def __init__(self, source, conversion):
        self.source, self.conversion, self.loss = source, conversion, conversion.loss
        self.model = onnx.load(conversion.output)
        self.kinds = _kinds(self.model)
        self.size = conversion.after.bytes / conversion.before.bytes
        self.stored = {tensor.name: tensor for graph in scopes(self.model.graph) for tensor in graph.initializer}

    def run(self, **feed):
        return _session(self.model).run(None, feed)

    def error(self, **feed):
        """The worst output's, against the source, with onnxruntime's optimizer on."""
        pairs = zip(_session(self.source).run(None, feed), self.run(**feed), strict=True)
        return np.max(
            [np.linalg.norm(np.float64(got) - want) / np.linalg.norm(np.float64(want)) for want, got in pairs]
        )

    def kernels(self):
        """The operators that onnxruntime runs for it."""
        _session(self.model, path := self.conversion.output.with_name("optimized.onnx"))
        return _kinds(onnx.load(path))


@pytest.fixture
def lower(tmp_path):
    """Converts a model in text form. Verification is off unless it is asked for, as it starts processes."""

    def convert(text, weights, precision, source_opset=17, **options):
        source = parse(text, source_opset, **weights)
        conversion = mo.convert_model(source, tmp_path / "out.onnx", precision=precision, **{"verify": False} | options)
        onnx.checker.check_model(conversion.output, full_check=True)
        return Lowered(source, conversion)

    return convert
