import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import onnx

from mo.testing import parse

SCRIPT = Path(__file__).parents[2] / "tools/benchmark.py"


def test_table_and_chart(tmp_path):
    onnx.save(parse("(float[2] x) => (float[2] y) { a = Identity(x) y = Relu(a) }"), tmp_path / "a<b.onnx")
    (tmp_path / "broken.onnx").write_bytes(b"no model")
    command = [sys.executable, SCRIPT, tmp_path, "--tools", "mo", "--chart", tmp_path / "chart.svg"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert lines[2].startswith("| a<b |") and lines[2].endswith(" MB, 1 |")
    assert lines[3] == "| broken | fails |"
    assert "a<b" in [element.text for element in ElementTree.parse(tmp_path / "chart.svg").iter()]
