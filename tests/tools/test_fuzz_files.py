import runpy
from pathlib import Path

import pytest


@pytest.mark.parametrize("openvino", [False, True])
def test_mutated_files_convert_or_are_refused(openvino):
    fuzz = runpy.run_path(str(Path(__file__).parents[2] / "tools/fuzz_files.py"))["fuzz"]
    assert set(fuzz(range(200), openvino=openvino)) == {"converted", "refused"}


@pytest.mark.parametrize("form", ["lite", "graph", "saved"])
def test_mutated_tensorflow_files_convert_or_are_refused(form):
    fuzz = runpy.run_path(str(Path(__file__).parents[2] / "tools/fuzz_files.py"))["fuzz"]
    assert set(fuzz(range(25), tensorflow=form)) == {"converted", "refused"}
