import sys
from collections import Counter
from xml.etree import ElementTree

import pytest

import mo
from mo.testing import _assert_close, _runs, parse

sys.modules["openvino_telemetry"] = None  # OpenVINO then reports its use to nobody


@pytest.fixture(scope="session")
def openvino():
    return pytest.importorskip("openvino")


class Written:
    """A model that has been written as IR."""

    def __init__(self, source, path, conversion):
        self.source, self.path, self.conversion = source, path, conversion
        self.net = ElementTree.parse(path).getroot()
        kinds = (layer.get("type") for layer in self.net.iter("layer"))
        self.layers = Counter(kind for kind in kinds if kind not in ("Const", "Parameter", "Result"))
        self.weight_bytes = path.with_suffix(".bin").stat().st_size

    def session(self):
        from mo.execution.frameworks.openvino import Session

        ends = self.source.graph.input, self.source.graph.output
        return Session(str(self.path), *([end.name for end in side] for side in ends))


@pytest.fixture
def write(tmp_path):
    """Writes a model in text form. Keyword arguments other than `options` are its initializers."""

    def run(text, opset=17, options=None, **weights):
        source, path = parse(text, opset, **weights), tmp_path / "model.xml"
        return Written(source, path, mo.convert_model(source, path, **{"verify": False, **(options or {})}))

    return run


@pytest.fixture
def same(write, openvino):
    """Asserts that OpenVINO gives onnxruntime's outputs, and that the file has just the layers listed in `to`."""

    def check(text, opset=17, *, to=None, sizes=(1, 2, 5), feeds=None, tolerance=0, **how):
        written = write(text, opset, **how)
        assert to is None or written.layers == Counter(to.split())
        _assert_ports_are_true(openvino, written)
        session = written.session()
        for feed, wanted in _runs(written.source, feeds, sizes):
            _assert_close(wanted, list(session.run(feed).values()), tolerance)
        return written

    return check


def _assert_ports_are_true(openvino, written):
    """OpenVINO ignores the stated types and sizes, so its own inference is an independent check of them."""
    from mo.execution.frameworks.openvino import CORE
    from mo.formats.openvino.element_types import ELEMENT_TYPES

    precisions = {entry.name: entry.precision for entry in ELEMENT_TYPES.values()}
    inferred = {op.get_friendly_name(): op for op in CORE.read_model(written.path).get_ops()}
    for layer in written.net.iterfind("layers/layer"):
        for port, output in zip(layer.iterfind("output/port"), inferred[layer.get("name")].outputs(), strict=False):
            assert port.get("precision") == precisions[output.get_element_type().get_type_name()], layer.attrib
            stated = openvino.PartialShape([int(dim.text) for dim in port]) if len(port) else None
            assert stated is None or stated.compatible(output.get_partial_shape()), (layer.attrib, stated, output)


@pytest.fixture
def each():
    """The text of one model with an output for each call, which spares OpenVINO a compilation for each."""

    def text(calls, inputs):
        nodes = "\n".join(f"y{at} = {call}" for at, call in enumerate(calls))
        return f"({inputs}) => ({', '.join(f'y{at}' for at in range(len(calls)))}) {{ {nodes} }}"

    return text
