import subprocess
import sys

import onnx
import pytest

import mo
from mo.formats.loading import format_of
from mo.testing import parse

MODEL = parse("(float[2] x) => (y) { y = Relu(x) }").SerializeToString()
PROGRAM = b'{"base_code": {}}'


@pytest.mark.parametrize(
    ("name", "content", "format_"),
    [
        ("m.json", MODEL, "ONNX"),
        ("config.json", b'{"layers": 2}', "ONNX"),
        ("m.onnx", PROGRAM, "Paddle"),
        ("m.pdmodel", b"", "Paddle"),
        ("m", b'<?xml version="1.0"?>\n<net name="m">', "OpenVINO"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_content_counts_before_the_suffix(tmp_path, name, content, format_):
    (tmp_path / name).write_bytes(content)
    assert format_of(tmp_path / name) == format_


def test_a_folder_is_paddle_only_if_it_holds_a_paddle_model(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(mo.ModelError, match="holds no model"):
        format_of(tmp_path)
    (tmp_path / "m.onnx").write_bytes(MODEL)
    with pytest.raises(mo.ModelError, match=r"such as .*m\.onnx"):
        format_of(tmp_path)
    (tmp_path / "inference.json").write_bytes(PROGRAM)
    assert format_of(tmp_path) == "Paddle"


def test_other_formats_and_the_quantizer_are_not_imported(tmp_path):
    onnx.save(onnx.ModelProto.FromString(MODEL), tmp_path / "m.onnx")
    script = "import mo, sys; mo.convert_model('m.onnx', 'out.onnx', verify=False); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert "mo.formats.onnx" in modules
    assert not {"mo.formats.paddle", "mo.formats.openvino", "mo.formats.tf_common", "mo.precision"} & set(modules)
