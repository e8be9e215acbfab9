import os
import subprocess
import sys
import tracemalloc

import numpy as np
import onnx
import pytest

import mo
from mo.testing import parse
from mo.verification.verdict import Status

LAYER = "(float[N,40] x) => (y) { y = MatMul(x, w) }"


def test_inputs_and_outputs_keep_their_names_and_order(same, openvino):
    text = """(float[2] unused, float[2] x) => (second, x, copy, float[2] w, first) {
        copy = Identity(x)
        first = Relu(x)
        second = Relu(x)
    }"""
    model = same(text, w=np.float32([1, 2])).session().model
    assert [port.names for port in model.inputs] == [{"unused"}, {"x"}]
    assert [port.names for port in model.outputs] == [{"second"}, {"x"}, {"copy"}, {"w"}, {"first"}]


def renamed(name):
    model = parse("(float[2] x) => (y) { y = Relu(x) }")
    model.graph.input[0].name = model.graph.node[0].input[0] = name
    return model


def test_text_from_the_model_stays_text(write, openvino):
    name = 'a, <b c="d"/>&amp;\n\u56fe'
    model = renamed(name)
    model.graph.node[0].name = "\x01</layer>"
    onnx.helper.set_model_props(model, {"the <labels>": name})
    read = openvino.Core().read_model(write(model).path)
    assert read.input().names == {name}
    assert read.get_rt_info(["framework", "the <labels>"]).astype(str) == name


def test_a_name_that_xml_cannot_hold_is_refused(write):
    with pytest.raises(mo.ModelError, match="XML cannot hold"):
        write(renamed("a\x01"))


def test_one_refusal_names_every_operator(write, tmp_path):
    text = """(float[3,3] x, bool c) => (d, float[] u, string[3,3] s, y) {
        d = Det(x)
        u = my.Own(x)
        s = Cast<to=8>(x)
        y = If(c) <
            then_branch = a () => (int32[] p) { p = Multinomial(x) },
            else_branch = b () => (int32[] q) { q = Cast<to=6>(x) }>
    }"""
    with pytest.raises(mo.ModelError) as refusal:
        write(text)
    for named in ("Det", "my.Own", "Cast", "string", "Multinomial"):
        assert named in str(refusal.value)
    assert "If" not in str(refusal.value)
    assert not list(tmp_path.iterdir())


def test_a_sequence_among_the_inputs_is_refused(write):
    with pytest.raises(mo.ModelError, match=r"'items'.*sequence"):
        write("(seq(float[2]) items, float[2] x) => (y) { y = Relu(x) }")


def test_an_initializer_that_is_an_input_becomes_a_weight(write):
    written = write("(float[2] x, float[2] w) => (y) { y = Add(x, w) }", w=np.float32([1, 2]))
    assert [layer.get("name") for layer in written.net.iter("layer") if layer.get("type") == "Parameter"] == ["x"]


def test_an_avoided_operator_is_lowered(write):
    assert "Gelu" not in write("(float[2] x) => (y) { y = Gelu(x) }", 20, {"avoid": "Gelu"}).layers


def test_a_weight_is_stored_once_whatever_its_shapes(same, normal):
    text = "(float[N,64,2,2] x, float[N,32,2,2] z) => (a, b) { a = Conv<group=2>(x, w) b = Conv(z, w) }"
    assert same(text, w=normal(64, 32, 1, 1)).weight_bytes == 4 * 64 * 32


def test_weights_are_streamed(tmp_path):
    source = parse("(float[N,2048,1] x) => (y) { y = Conv<group=2>(x, w) }", w=np.ones((8192, 1024, 1), np.float32))
    onnx.save(source, tmp_path / "source.onnx")
    mo.convert_model(parse(LAYER, w=np.ones((40, 2), np.float32)), tmp_path / "model.xml", verify=False)  # imports
    tracemalloc.start()
    try:
        mo.convert_model(tmp_path / "source.onnx", tmp_path / "model.xml", verify=False)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < (tmp_path / "model.bin").stat().st_size / 3


def test_a_killed_write_leaves_no_mixed_pair_and_loses_nothing(write, normal, tmp_path, monkeypatch):
    """What is on disk before each rename is what a kill at that moment would leave."""

    def pair(folder):
        return [path.read_bytes() if path.exists() else None for path in (folder / "model.xml", folder / "model.bin")]

    write(LAYER, w=normal(40, 2))
    old, seen, rename = pair(tmp_path), [], os.replace

    def watched(source, destination):
        seen.append((pair(tmp_path), {path.read_bytes() for path in tmp_path.rglob("model.*") if path.is_file()}))
        rename(source, destination)

    monkeypatch.setattr(os, "replace", watched)
    write(LAYER, w=normal(40, 3))
    assert len(seen) == 4
    for in_place, anywhere in seen:
        assert in_place == old or in_place[0] is None
        assert set(old) <= anywhere
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.bin", "model.xml"]


def test_the_weights_of_the_source_are_not_overwritten(tmp_path, normal):
    onnx.save(parse(LAYER, w=normal(40, 40)), tmp_path / "model.onnx", save_as_external_data=True, location="model.bin")
    before = (tmp_path / "model.bin").read_bytes()
    with pytest.raises(mo.UsageError, match=r"model\.bin"):
        mo.convert_model(tmp_path / "model.onnx", tmp_path / "model.xml", verify=False)
    assert (tmp_path / "model.bin").read_bytes() == before


def test_openvino_verifies_the_result(write, openvino, normal):
    verdict = write(LAYER, options={"verify": True}, w=normal(40, 3)).conversion.verdict
    assert verdict.status is Status.PASSED
    assert "OpenVINO" in verdict.detail


def test_usage_reporting_never_loads(openvino, tmp_path):
    (tmp_path / "openvino_telemetry.py").write_text("raise SystemExit('it was imported')")
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    command = [sys.executable, "-c", "import mo.execution.frameworks.openvino"]
    done = subprocess.run(command, env={**os.environ, "PYTHONPATH": paths}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_transposed_weight_is_not_stored_again(same, normal):
    text = """(int64[N] ids) => (y, mixed) <int64[2] tall = {512,64}> {
        rows = Gather(table, ids)
        tied = Transpose(table)
        y = MatMul(rows, tied)
        regrouped = Reshape(tied, tall)
        mixed = Gather(regrouped, ids)
    }"""
    assert same(text, table=normal(512, 64)).weight_bytes < 4 * 512 * 64 + 100
