"""Whole IR files: their interface, weights, bodies and state, and what is wrong with bad ones."""

from collections import Counter
from xml.etree.ElementTree import SubElement

import numpy as np
import onnx
import pytest

import mo
from mo.testing import assert_same, parse, run

rng = np.random.default_rng(0)
X = np.float32([[1, -2, 3], [-4, 5, 6]])


def kinds(model):
    return Counter(node.op_type for node in model.graph.node)


def names(entries):
    return [entry.name for entry in entries]


def test_names_and_order(net, tmp_path):
    x, _ = net.input(X), net.input(X)
    y, parts = net.layer("ReLU-1", x), net.layer("Split-1", x, 0, outputs=2, num_splits=2)
    net.element(x[0]).find("output/port").set("names", r"12,pixels\,raw")
    net.element(y[0]).find("output/port").set("names", "inner")
    net.layer("NoSuchLayer-1", x)  # reaches no Result
    net.results(y, y, x, parts)
    net.element(net.results(y)).set("output_names", "own")
    SubElement(SubElement(SubElement(net.root, "rt_info"), "model_info"), "labels", value="cat dog")
    model = mo.optimize(net.save(tmp_path / "m.xml"))
    assert names(model.graph.input) == ["pixels,raw", "Parameter1"]
    assert names(model.graph.output) == ["inner", "inner_1", "pixels,raw_1", "Split4.0", "Split4.1", "own"]
    assert [(entry.key, entry.value) for entry in model.metadata_props] == [("labels", "cat dog")]


def test_state_becomes_inputs_and_outputs(net, tmp_path):
    variable = {"variable_id": "total", "variable_type": "f32", "variable_shape": "?,3"}
    total = net.layer("Add-1", net.layer("ReadValue-6", np.zeros((1, 3)), **variable), net.input(X))
    net.layer("Assign-6", total, variable_id="total")
    net.results(net.layer("Negative-1", total))
    model = mo.optimize(net.save(tmp_path / "m.xml"))
    assert names(model.graph.output)[1:] == ["total.next"]
    np.testing.assert_equal(run(model, {**net.feed, "total": 2 * X}), [-3 * X, 3 * X])


def test_ir_10_has_the_types_that_openvino_gives_it(net, tmp_path):
    net.root.set("version", "10")
    x = net.input(X.astype(np.float16))
    net.results(net.layer("Add-1", x, np.float16(0.5)), net.layer("ShapeOf-3", x), net.layer("Less-1", x, x))
    total, shape, less = run(mo.optimize(net.save(tmp_path / "m.xml")), {"Parameter0": X})
    np.testing.assert_array_equal(total, X + 0.5, strict=True)
    assert (shape.dtype, less.dtype) == (np.int32, np.float32)


@pytest.mark.parametrize("element_type", ["u1", "u2", "u4", "i4", "nf4", "f4e2m1", "f8e4m3", "f8e5m2", "bf16"])
def test_packed_constants(net, assert_reads, element_type):
    packed = net.constant(np.uint8([0x1B, 0x3C, 0xD2, 0x47] * 8), element_type=element_type, shape=[3, 5])
    net.results(
        net.layer("Multiply-1", net.input(np.ones((3, 5))), net.layer("Convert-1", packed, destination_type="f32"))
    )
    assert_reads(net)


def test_strings(net, tmp_path):
    data = np.frombuffer(np.int32([2, 0, 2, 5]).tobytes() + "abcé".encode(), np.uint8)
    net.results(net.constant(data, element_type="string", shape=[2]))
    assert run(mo.optimize(net.save(tmp_path / "m.xml")), {})[0].tolist() == ["ab", "cé"]


def unpacked(net, element_type, shape, scale_shape, *, shifted, computed="f32"):
    def converted(sizes):
        codes = net.constant(rng.integers(0, 256, sizes, np.uint8), element_type=element_type)
        return net.layer("Convert-1", codes, destination_type=computed)

    weight = net.layer("Subtract-1", converted(shape), converted(scale_shape)) if shifted else converted(shape)
    scale = (rng.integers(1, 9, scale_shape) / 256).astype(np.float16 if computed == "f16" else np.float32)
    return net.layer("Multiply-1", weight, scale)


@pytest.mark.parametrize(("element_type", "shifted"), [("u4", True), ("i4", False), ("u8", True)])
def test_weights_in_groups_stay_compressed(net, assert_reads, element_type, shifted):
    weight = unpacked(net, element_type, [40, 2, 16], [40, 2, 1], shifted=shifted, computed="f16")
    weight = net.layer(
        "Convert-1", net.layer("Reshape-1", weight, [40, 32], special_zero=False), destination_type="f32"
    )
    net.results(net.layer("MatMul-1", net.input(rng.random((2, 32))), weight, transpose_a=False, transpose_b=True))
    result = assert_reads(net)
    assert kinds(result)["DequantizeLinear"] == 1
    assert not kinds(result).keys() & {"Cast", "Reshape", "Mul"}


@pytest.mark.parametrize("scale_shape", [[], [2, 1, 1, 1, 1], [2, 3, 1, 1, 1]])
def test_a_grouped_convolution_reads_its_quantized_weights_directly(net, assert_reads, scale_shape):
    weight = unpacked(net, "i8", [2, 3, 2, 2, 2], scale_shape, shifted=False)
    window = {"strides": [1, 1], "dilations": [1, 1], "pads_begin": [0, 0], "pads_end": [0, 0]}
    net.results(net.layer("GroupConvolution-1", net.input(rng.random((1, 4, 3, 3))), weight, **window))
    assert kinds(assert_reads(net)) == {"DequantizeLinear": 1, "Conv": 1}


@pytest.mark.parametrize(("low", "is_pair"), [(-0.55, True), (-0.555, False)])
def test_fake_quantize_is_a_pair_where_zero_is_on_a_level(net, assert_reads, low, is_pair):
    net.results(net.layer("FakeQuantize-1", net.input(X / 2.7), *[low, low + 2.55] * 2, levels=256))
    assert ("QuantizeLinear" in kinds(assert_reads(net))) == is_pair


def test_random_numbers_lie_between_their_bounds(net, tmp_path):
    net.results(net.layer("RandomUniform-8", [500], np.int32(-2), np.int32(3), output_type="i32"))
    assert set(run(mo.optimize(net.save(tmp_path / "m.xml")), {})[0].tolist()) == {-2, -1, 0, 1, 2}


def entry(kind, external, internal, **more):
    key = internal if isinstance(internal, str) else internal[0]
    return kind, {"external_port_id": external, "internal_layer_id": key, **more}


@pytest.mark.parametrize("condition", [True, False])
def test_if(net, assert_reads, condition):
    branch = net.layer("If-8", net.input(condition), net.input(X), 2 * X, outputs=2)
    for side, operand, ports in (("then", 1, (3, 4)), ("else", 2, (4, 3))):
        body = net.body(branch, f"{side}_body")
        x = body.input(X)
        ends = [body.results(body.layer(kind, x)) for kind in ("ReLU-1", "Negative-1")]
        net.entries(branch, f"{side}_port_map", entry("input", operand, x), *map(entry, ["output"] * 2, ports, ends))
    net.results(branch)
    assert_reads(net)


@pytest.mark.parametrize(("trips", "added"), [(2, [0, 1]), (-1, [0, 1, 3, 6])])
def test_loop(net, tmp_path, trips, added):
    """The CPU plugin of 2026.5 crashes on this one."""
    loop = net.layer("Loop-5", net.input(trips), [True], net.input(X, "?,3"), outputs=3)
    body = net.body(loop)
    counter, state = body.input(np.int32([0])), body.input(X, "?,3")
    grown = body.layer("Add-1", state, body.layer("Convert-1", counter, destination_type="f32"))
    steps = (grown, body.layer("Sin-1", grown), body.layer("Less-1", counter, np.int32(3)), body.layer("Cos-1", grown))
    ends = [body.results(each) for each in steps]
    stacked = {"axis": 1, "start": 0, "end": -1, "stride": 1, "part_size": 3}
    net.entries(
        loop,
        "port_map",
        *(entry("input", 2, state), entry("input", -1, counter, purpose="current_iteration")),
        *(entry("output", 3, ends[0]), entry("output", 4, ends[1]), entry("output", 5, ends[3], **stacked)),
        entry("output", -1, ends[2], purpose="execution_condition"),
    )
    net.entries(loop, "back_edges", ("edge", {"from-layer": ends[0], "to-layer": state[0]}))
    net.results(loop)
    last, sine, cosines = run(mo.optimize(net.save(tmp_path / "m.xml")), net.feed)
    np.testing.assert_allclose([last, sine], [X + added[-1], np.sin(X + added[-1])], atol=1e-6)
    np.testing.assert_allclose(cosines, np.hstack([np.cos(X + each) for each in added]), atol=1e-6)


@pytest.mark.parametrize(("start", "end", "stride"), [(0, -1, 2), (-1, 0, -2)])
def test_tensor_iterator(net, assert_reads, start, end, stride):
    loop = net.layer("TensorIterator-1", net.input(rng.random((2, 6))), X[:, :2], outputs=2)
    body = net.body(loop)
    part, state = body.input(X[:, :2]), body.input(X[:, :2])
    total = body.results(body.layer("Subtract-1", part, state))
    sliced = {"axis": 1, "start": start, "end": end, "stride": stride, "part_size": 2}
    inputs = entry("input", 0, part, **sliced), entry("input", 1, state)
    net.entries(loop, "port_map", *inputs, entry("output", 2, total, **sliced), entry("output", 3, total))
    net.entries(loop, "back_edges", ("edge", {"from-layer": total, "to-layer": state[0]}))
    net.results(loop)
    assert_reads(net)


def test_what_we_write_is_read_back(tmp_path):
    text = "(float[N,2,5,5] x) => (y) { c = Conv(x, w) h = HardSwish(c) f = Flatten(h) y = Softmax(f) }"
    mo.convert_model(source := parse(text, w=rng.random((3, 2, 3, 3), "f")), tmp_path / "m.xml", verify=False)
    mo.convert_model(tmp_path / "m.xml", tmp_path / "m.onnx", strict=True)
    assert_same(source, onnx.load(tmp_path / "m.onnx"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('version="11"', 'version="7"', "IR version 7, and mo reads 10 and 11"),
        ("<net ", '<!DOCTYPE net [<!ENTITY a "aa">]><net ', "entity declaration"),
        ("</net>", "", "not well-formed XML"),
        ('"Add"', '"Frobnicate"', r"unsupported OpenVINO layers: Frobnicate \(2\)"),
        ('"Add" version="opset1"', '"Add" version="extension"', r"layers: Add of extension \(2\)"),
        ('"Add"', '"ReLU"', "ReLU layer 'Add2': it has 2 inputs"),
        ('from-layer="0"', 'from-layer="9"', "nothing feeds input 0 of the Add layer 'Add2'"),
        ('from-layer="0" from-port="0"', 'from-layer="3" from-port="2"', "cycle"),
        ('size="24"', 'size="8"', r"8 bytes do not hold its shape \[2, 3\]"),
        ('"f32" shape="2,3" /', '"f32" shape="..." /', "rank is not known"),
        ("</net>", "<pre-process><channel/></pre-process></net>", "pre-process"),
        ('"Result"', '"Abs"', "no outputs"),
    ],
)
def test_a_bad_file_is_refused_with_its_fault(net, tmp_path, old, new, message):
    total = net.layer("Add-1", net.input(X), X)
    net.results(net.layer("Add-1", total, total))
    text = (path := net.save(tmp_path / "m.xml")).read_text()
    path.write_text(text.replace(old, new))
    with pytest.raises(mo.ModelError, match=message):
        mo.load(path)


def test_weights_that_are_short_or_missing(net, tmp_path):
    net.results(net.layer("Add-1", net.input(X), X))
    weights = (path := net.save(tmp_path / "m.xml")).with_suffix(".bin")
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(mo.ModelError, match=r"m\.bin is cut short"):
        mo.load(path)
    weights.unlink()
    with pytest.raises(mo.ModelError, match=r"m\.bin is missing"):
        mo.load(path)
