import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """An empty working folder, but for the example as model.onnx."""
    shutil.copy(Path(__file__).parents[2] / "examples/model.onnx", tmp_path)
    monkeypatch.chdir(tmp_path)
