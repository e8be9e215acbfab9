import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from mo.testing import parse

SCRIPT = Path(__file__).parents[2] / "tools/benchmark_results.py"


@pytest.fixture
def models(tmp_path):
    random = np.random.default_rng(0)
    model = parse("(float[n, 128] x) => (float[n, 128] y) { y = MatMul(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(random.standard_normal((128, 128), np.float32), "w"))
    (tmp_path / "tiny/evaluation").mkdir(parents=True)
    onnx.save(model, tmp_path / "tiny/model.onnx")
    for name, rows in {"a": 1, "b": 5, "evaluation/a": 3}.items():
        np.savez(tmp_path / f"tiny/{name}.npz", x=random.standard_normal((rows, 128), np.float32))
    return tmp_path


def run(*words):
    return subprocess.run([sys.executable, SCRIPT, *words, "--seconds", "0"], capture_output=True, text=True)


def rows_of(done):
    assert done.returncode == 0, done.stderr
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in done.stdout.splitlines()[2:]]


def test_a_precision_is_set_beside_onnxruntimes_tool(models):
    [[mode, model, *cells]] = rows_of(run("precision", models, "--int8"))
    errors, sizes = ([float(figure.strip("()")) for figure in cell.split()] for cell in cells[:2])
    assert (mode, model) == ("`int8`", "tiny")
    assert len(errors) == 2 and all(0.001 < error < 0.5 for error in errors)
    assert all(0.25 < size < 0.4 for size in sizes)


def test_a_target_is_timed_on_the_largest_input(models):
    (models / "broken").mkdir()
    (models / "broken/model.onnx").write_bytes(b"no model")
    np.savez(models / "broken/a.npz")
    broken, tiny = rows_of(run("target", models))
    assert broken == ["broken", "", "", "fails"]
    assert tiny[:2] == ["tiny", "5 \N{MULTIPLICATION SIGN} 128"] and float(tiny[3]) > 0


def test_missing_inputs_are_named_before_any_work(models):
    done = run("precision", models, "--calibrated", "tiny")
    assert done.returncode == 1 and "calibration/*.npz" in done.stderr
