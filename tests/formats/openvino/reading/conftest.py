"""Writes small IR files by hand, and asks OpenVINO what they compute."""

import sys
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np
import pytest

import mo
from mo.testing import run

SPELLINGS = {"bool": "boolean"}
EXACT = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0", "INFERENCE_NUM_THREADS": "1"}


def spelled(value):
    if isinstance(value, list | tuple):
        return ",".join(map(spelled, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_array(value):
    array = np.asarray(value)
    return array.astype("f") if array.dtype == float else array


def element_type(array):
    return SPELLINGS.get(array.dtype.name, f"{array.dtype.kind}{array.itemsize * 8}")


@dataclass
class Network:
    """An operand is what `layer` or `input` gave, or anything that makes a constant."""

    root: Element
    weights: bytearray = field(default_factory=bytearray)
    feed: dict = field(default_factory=dict)

    def __post_init__(self):
        self.layers, self.edges = SubElement(self.root, "layers"), SubElement(self.root, "edges")

    def layer(self, kind, *operands, outputs=1, **attributes):
        """`kind` is as in "Gather-8". Gives the layer's id and its first output's."""
        sources = [each if isinstance(each, tuple) else self.constant(each) for each in operands]
        name, version = kind.split("-")
        key = str(len(self.layers))
        layer = SubElement(self.layers, "layer", id=key, name=f"{name}{key}", type=name, version=f"opset{version}")
        SubElement(layer, "data", {name: spelled(value) for name, value in attributes.items()})
        inputs, ports = SubElement(layer, "input"), SubElement(layer, "output")
        for at, (source, port) in enumerate(sources):
            SubElement(inputs, "port", id=str(at))
            SubElement(
                self.edges, "edge", {"from-layer": source, "from-port": port, "to-layer": key, "to-port": str(at)}
            )
        for at in range(outputs):
            SubElement(ports, "port", id=str(len(sources) + at), precision="FP32")
        return key, str(len(sources))

    def constant(self, value, **overrides):
        array, offset = as_array(value), len(self.weights)
        self.weights += array.tobytes() or bytes(1)
        said = {"element_type": element_type(array), "shape": array.shape, "offset": offset, "size": array.nbytes or 1}
        return self.layer("Const-1", **said | overrides)

    def input(self, value, shape=None):
        array = as_array(value)
        port = self.layer("Parameter-1", element_type=element_type(array), shape=shape or array.shape)
        self.feed[f"Parameter{port[0]}"] = array
        return port

    def results(self, *ports):
        """Makes a Result of every output of these layers."""
        for key, _ in ports:
            for port in self.element(key).findall("output/port"):
                last, _ = self.layer("Result-1", (key, port.get("id")), outputs=0)
        return last

    def element(self, key):
        return self.layers[int(key)]

    def body(self, owner, tag="body"):
        return Network(SubElement(self.element(owner[0]), tag), self.weights)

    def entries(self, owner, tag, *entries):
        """A port map or the back edges. Each entry is its tag and its attributes."""
        holder = SubElement(self.element(owner[0]), tag)
        for kind, attributes in entries:
            SubElement(holder, kind, {name: spelled(value) for name, value in attributes.items()})

    def save(self, path):
        ElementTree(self.root).write(path)
        path.with_suffix(".bin").write_bytes(self.weights)
        return path


@pytest.fixture
def net():
    return Network(Element("net", name="net", version="11"))


@pytest.fixture(scope="session")
def core():
    sys.modules["openvino_telemetry"] = None  # OpenVINO then reports its use to nobody
    return pytest.importorskip("openvino").Core()


@pytest.fixture
def assert_reads(core, tmp_path):
    def check(net, tolerance=2e-5):
        path = net.save(tmp_path / "model.xml")
        expected = core.compile_model(path, "CPU", EXACT)(list(net.feed.values())).to_tuple()
        mo.convert_model(path, tmp_path / "model.onnx", verify=False)
        for got, want in zip(
            run(result := mo.to_proto(mo.load(tmp_path / "model.onnx")), net.feed), expected, strict=True
        ):
            np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance, strict=True)
        return result

    return check
