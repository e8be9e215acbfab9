"""Runs the examples of docs/recipes.md."""

import re
import shlex
from pathlib import Path

import numpy as np
import onnx

from mo.cli import run
from mo.testing import parse

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text(encoding="utf-8")
CNN = """(float[batch,3,height,width] image) => (float[batch,4] scores) <int64[2] rows = {0, 8}> {
    c = Conv<pads=[1,1,1,1]>(image, kernel)  features = Relu(c)
    [pool] p = GlobalAveragePool(features)  f = Reshape(p, rows)  [dense] scores = MatMul(f, dense) }"""
TEXT = """(int64[batch,sequence] ids, float[batch,sequence] mask, bool train) => (float[batch,sequence,8] y)
    <int64[1] last = {2}> {
    e = Gather(table, ids)  n = LayerNormalization(e, gain)  m = Unsqueeze(mask, last)  masked = Mul(n, m)
    y = Where(train, n, masked) }"""


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_examples_run(tmp_path, monkeypatch, normal, capsys):
    monkeypatch.chdir(tmp_path)
    onnx.save(parse(CNN, kernel=normal(8, 3, 3, 3), dense=normal(8, 4)), "cnn.onnx")
    onnx.save(parse(TEXT, table=normal(50, 8), gain=normal(8)), "text.onnx")
    commands = "".join(blocks("sh")).replace("\\\n", "").splitlines()
    assert commands
    for command in commands:
        assert run([*shlex.split(command)[1:], "--strict"]) == 0, (command, capsys.readouterr().err)
    program = "\n".join(blocks("python"))
    exec(program, {})
    image = onnx.load("camera.onnx").graph.input[0].type.tensor_type
    assert [dim.dim_value for dim in image.shape.dim] == [1, 224, 224, 3]
    assert onnx.helper.tensor_dtype_to_np_dtype(image.elem_type) == np.uint8
