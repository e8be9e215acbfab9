import runpy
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


def test_each_figure_is_set_against_the_best_of_its_own_kind():
    script = runpy.run_path(str(SCRIPT))
    result = script["Result"]
    rows = [
        {"mo": result(1, 10, 5), "onnxsim": result(4, 100, 10), "onnxslim": result(8, 20, 50)},
        {"mo": result(2, 10, 5), "onnxsim": None, "onnxslim": result(2, 80, 10)},
        {"mo": None, "onnxsim": result(1, 1, 1), "onnxslim": result(1, 1, 1)},
    ]
    assert script["ratios"](rows, "mo") == "| mo | 0.50; worst 1.00 | 0.25; worst 0.50 | 0.50; worst 0.50 |"
