import gzip
import io
import os
import pickle
import zipfile

import numpy as np
import onnx
import pytest

import mo
from mo.formats.protobuf import field_header
from mo.ir.tensor import FileTensor
from mo.testing import parse

WEIGHT = np.arange(3000, dtype=np.float32)


def model():
    return parse("(float[3000] x) => (float[3000] y) { [adder] y = Add(x, w) }", w=WEIGHT)


def zipped(name):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(name, "content")
    return buffer.getvalue()


def field(number, content):
    return field_header(number, len(content)) + content


def save_pointing_at(location, path, **entries):
    proto = model()
    (tensor,) = proto.graph.initializer
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(proto.SerializeToString())
    return path


def weight_of(path):
    (value,) = mo.load(path).constants()
    return value.const


def test_a_large_weight_stays_on_disk(tmp_path):
    onnx.save(model(), tmp_path / "m.onnx")
    weight = weight_of(tmp_path / "m.onnx")
    assert isinstance(weight, FileTensor)
    np.testing.assert_array_equal(weight.array(), WEIGHT)


@pytest.mark.parametrize(
    ("content", "called"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"\n<!DOCTYPE html><html>", "HTML"),
        (zipped("archive/data.pkl"), "PyTorch checkpoint"),
        (zipped("model.onnx"), "zip archive"),
        (gzip.compress(b"model"), "gzip"),
        (pickle.dumps({}, 2), "pickle"),
        (b"\x89HDF\r\n\x1a\n", "Keras"),
        (b'\x02\0\0\0\0\0\0\0{"a"', "safetensors"),
        (b"ir_version: 8\ngraph {}", "text"),
        (b"\xff" * 99, "not an ONNX model$"),
        (model().SerializeToString()[:5000], "truncated"),
        (model().SerializeToString().replace(b"adder", b"add\xffr"), "not valid UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_is_called_what_it_is(tmp_path, content, called):
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(mo.ModelError, match=f"m.onnx is .*{called}"):
        mo.load(tmp_path / "m.onnx")


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_a_pipe_is_refused_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "m.onnx")
    with pytest.raises(mo.ModelError, match="not a regular file"):
        mo.load(tmp_path / "m.onnx")


def test_doc_strings_may_be_in_any_encoding(tmp_path):
    proto = model()
    proto.doc_string = proto.graph.doc_string = proto.graph.node[0].doc_string = "cafe!"
    (tmp_path / "m.onnx").write_bytes(proto.SerializeToString().replace(b"cafe!", b"caf\xe9!"))
    assert mo.optimize(tmp_path / "m.onnx").doc_string == "caf\ufffd!"


@pytest.mark.parametrize(("opset", "cause"), [(6, "oldest"), (99, "installed onnx"), (-1, "no version")])
def test_an_opset_out_of_range(opset, cause):
    (proto := model()).opset_import[0].version = opset
    with pytest.raises(mo.ModelError, match=cause):
        mo.load(proto)


def test_an_old_model_whose_operators_never_changed_reads_as_opset_7():
    assert mo.optimize(parse("(bool[2] x) => (bool[2] y) { y = Not(x) }", opset=1)).opset_import[0].version == 7


def nested(depth):
    def scope(graph, level):
        graph.name = "g"
        graph.output.append(onnx.helper.make_tensor_value_info(f"y{level}", 1, None))
        return graph.node.add(op_type="Neg", input=["x"], output=[f"y{level}"])

    proto = parse("(float[2] x, bool c) => () {}")
    node = scope(proto.graph, 0)
    for level in range(1, depth + 1):
        node.op_type, node.input[0] = "If", "c"
        _, node = [scope(node.attribute.add(name=name, type=5).g, level) for name in ("else_branch", "then_branch")]
    return proto.SerializeToString()


def test_the_limit_on_nesting(tmp_path):
    (tmp_path / "m.onnx").write_bytes(nested(30))
    assert mo.convert_model(tmp_path / "m.onnx", tmp_path / "out.onnx", verify=False).before.operators["If"] == 30
    mo.load(tmp_path / "out.onnx")
    for depth in (40, 300):
        (tmp_path / "m.onnx").write_bytes(nested(depth))
        with pytest.raises(mo.ModelError, match="nest"):
            mo.load(tmp_path / "m.onnx")


@pytest.mark.parametrize(
    ("location", "entries", "cause"),
    [
        ("absent.bin", {}, "'absent.bin' is missing"),
        ("w\0", {}, "is missing"),
        ("w" * 5000, {}, "is missing"),
        ("../outside.bin", {}, "outside the model's folder"),
        ("{folder}/outside.bin", {}, "outside the model's folder"),
        ("link.bin", {}, "outside the model's folder"),
        ("w.bin", {"offset": 4}, "w.bin is truncated"),
        ("w.bin", {"offset": -4}, "malformed"),
        ("w.bin", {"offset": "9" * 5000}, "malformed"),
        ("w.bin", {"length": 8}, "does not fit its shape"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_external_data(tmp_path, location, entries, cause):
    path = save_pointing_at(location.format(folder=tmp_path), tmp_path / "in/m.onnx", **entries)
    for name in ("outside.bin", "in/w.bin"):
        WEIGHT.tofile(tmp_path / name)
    (tmp_path / "in/link.bin").symlink_to("../outside.bin")
    with pytest.raises(mo.ModelError, match=cause):
        mo.load(path)


@pytest.mark.parametrize("data_is_linked", [True, False])
def test_data_may_lie_where_the_model_links_to(tmp_path, data_is_linked):
    blob = save_pointing_at("w.bin", tmp_path / "blobs/a1")
    WEIGHT.tofile(tmp_path / "blobs" / ("b2" if data_is_linked else "w.bin"))
    (snapshot := tmp_path / "snapshot").mkdir()
    (snapshot / "m.onnx").symlink_to(blob)
    if data_is_linked:
        (snapshot / "w.bin").symlink_to("../blobs/b2")
    np.testing.assert_array_equal(weight_of(snapshot / "m.onnx").array(), WEIGHT)
