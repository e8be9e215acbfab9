import json
import math
import re

import numpy as np
import onnx
import pytest

import mo
from mo.cli import run
from mo.precision import lowering
from mo.precision.measuring import output_losses
from mo.testing import parse
from mo.verification.verdict import Status

# Three paths to one sum. Each adds to the error by its size.
PATHS = """(float[N,64] x) => (y) {
    r = Relu(x)  t = Tanh(x)
    [quiet] a = MatMul(x, u)  [loud] b = MatMul(r, v)  [middling] c = MatMul(t, w)
    s = Add(a, b)  y = Add(s, c) }"""


@pytest.fixture
def weights(normal):
    return {"u": normal(64, 64) / 30, "v": normal(64, 64), "w": normal(64, 64) / 5}


@pytest.fixture
def folder(tmp_path, normal):
    (folder := tmp_path / "feeds").mkdir()
    for at in range(8):
        np.savez(folder / f"{at}.npz", x=normal(32, 64))
    return folder


def test_the_loss_is_what_onnxruntime_shows(lower, weights, normal):
    x = normal(16, 64)
    result = lower(PATHS, weights, "int4", verify=True, verify_with={"x": x})
    assert result.conversion.verdict.status is Status.PASSED and result.loss.inputs == "real"
    assert result.loss.outputs[0].error == pytest.approx(result.error(x=x), rel=0.03)
    assert [layer.name for layer in result.loss.layers] == ["loud", "middling", "quiet"]
    assert math.hypot(*(layer.error for layer in result.loss.layers)) == pytest.approx(result.error(x=x), rel=0.1)


@pytest.mark.parametrize(
    ("precision", "budget", "precisions"),
    [
        ("int8", 0.008, ["float", "int8", "int8"]),
        ("int4", 0.03, ["int8", "int4", "int4"]),
        ("int4", 0.006, ["float", "float", "int4"]),
        ("int4", 0.5, ["int4", "int4", "int4"]),
    ],
)
def test_the_budget_holds_on_inputs_that_calibration_did_not_see(
    lower, weights, folder, normal, precision, budget, precisions
):
    result = lower(PATHS, weights, precision, calibrate=folder, max_error=budget)
    assert [layer.precision for layer in result.loss.layers] == precisions
    assert result.loss.detail == "2 real inputs that calibration did not see"
    assert 0 < result.error(x=normal(100, 64)) < budget
    if kept := result.loss.kept:
        fewer = lower(PATHS, weights, precision, calibrate=folder, keep_precision=kept[:-1])
        assert fewer.error(x=normal(100, 64)) > budget


def test_a_node_is_kept_by_its_name_in_the_source(lower, weights, normal):
    text = "(float[N,64] x) => (y) { a = MatMul(x, v)  [scaling] s = Mul(a, g)  r = Relu(s)  y = MatMul(r, w) }"
    result = lower(text, weights | {"g": normal(64)}, "int4", keep_precision="scaling")
    assert (result.kinds["Mul"], result.loss.lowered) == (0, 1)


def test_a_budget_out_of_reach_says_the_best(lower, weights, tmp_path):
    with pytest.raises(mo.VerificationError, match=r"least error was 0\.00\d+, with 1 of 3 layers in int4"):
        lower(PATHS, weights, "int4", max_error=1e-5)
    assert not list(tmp_path.iterdir())


def test_a_large_model_is_ranked_by_runs_of_layers(lower, weights, monkeypatch):
    monkeypatch.setattr(lowering, "_RANKING_WORK", 0)
    monkeypatch.setattr(lowering, "_FEWEST_RANKING_RUNS", 2)
    assert [layer.name for layer in lower(PATHS, weights, "int8", verify=True).loss.layers] == [
        "quiet to loud",
        "middling",
    ]


def test_without_verification_nothing_is_claimed(lower, weights):
    loss = lower(PATHS, weights, "int8", keep_precision="l*d").loss
    assert (loss.inputs, loss.outputs, loss.lowered, loss.kept) == (None, [], 2, ["loud"])


def test_a_model_that_cannot_run_is_lowered_but_not_measured(lower, weights, tmp_path):
    source = parse("(float[N,64] x) => (float[N,64] y) { a = MatMul(x, v)  y = mine.Op(a) }", **weights)
    loss = mo.convert_model(source, tmp_path / "out.onnx", precision="int8").loss
    assert (loss.lowered, loss.inputs) == (1, None) and "mine" in loss.detail
    with pytest.raises(mo.UsageError, match="--max-error needs inputs"):
        mo.convert_model(source, tmp_path / "out.onnx", precision="int8", max_error=0.1)


def test_the_terminal_the_json_and_the_report(weights, tmp_path, capsys):
    onnx.save(parse(PATHS.replace("loud", '"<b>loud"'), **weights), source := tmp_path / "model.onnx")
    command = ["convert", str(source), "-o", str(tmp_path / "out.onnx"), "--precision", "int4"]
    assert run([*command, "--report", str(tmp_path / "report.html")]) == 0
    assert re.search(r"<b>loud +MatMul +0\.0\d+.*3 layers in int4.*generated", capsys.readouterr().out, re.DOTALL)
    assert "<td>&lt;b&gt;loud</td>" in (tmp_path / "report.html").read_text()
    assert run([*command, "--json"]) == 0
    loss = json.loads(capsys.readouterr().out)["loss"]
    assert (loss["inputs"], loss["outputs"][0]["name"], loss["layers"][0]["name"]) == ("generated", "y", "<b>loud")


def test_optimize_lowers_too(weights):
    model = mo.optimize(parse(PATHS, **weights), precision="int4")
    assert sum(node.op_type == "DequantizeLinear" for node in model.graph.node) == 3


@pytest.mark.parametrize(
    "arrays", [{"z": np.ones((1, 64), "f")}, {}, {"x": np.ones((1, 63), "f")}, {"x": np.ones((1, 64), complex)}]
)
def test_a_wrong_feed_is_refused_by_its_file(lower, weights, folder, arrays):
    np.savez(folder / "wrong.npz", **arrays)
    with pytest.raises(mo.UsageError, match=r"--calibrate: .*wrong\.npz"):
        lower(PATHS, weights, "int8", calibrate=folder)


@pytest.mark.parametrize(
    ("precision", "options", "message"),
    [
        ("int3", {}, "must be fp16, int8 or int4"),
        (None, {"max_error": 0.1}, "--max-error needs --precision"),
        ("int8", {"fp16_io": True}, "needs --precision fp16"),
        ("int8", {"compress_to_fp16": True}, "conflicts"),
        ("int4", {"opset": 17}, "needs opset 21"),
        ("int8", {"calibrate": "nowhere"}, "nowhere is not a folder"),
        ("int8", {"calibrate": []}, "must be a folder, or a list"),
        ("int8", {"keep_precision": "lound"}, "did you mean 'loud'"),
        ("int8", {"avoid": "Abs"}, "conflicts with --avoid Abs"),
    ],
)
def test_bad_options(lower, weights, precision, options, message):
    with pytest.raises(mo.UsageError, match=message):
        lower(PATHS, weights, precision, **options)


RAMP = np.arange(8.0) - 3.5


@pytest.mark.parametrize(
    ("want", "got", "error"),
    [
        (RAMP, RAMP * 1.1, 0.1),
        (RAMP + 1000, RAMP * 1.1 + 1000, 0.1),
        (np.array([3, -np.inf]), np.array([3.3, -np.inf]), 0.1),
        (np.array([1, 2, 3, 4]), np.array([1, 2, 3, 5]), 0.5),
        (np.zeros(3), np.zeros(3), 0),
        (RAMP, RAMP * np.nan, math.inf),
        (RAMP, RAMP[1:], math.inf),
    ],
)
def test_the_measure(want, got, error):
    assert output_losses([{"y": want}], [{"y": got}])[0].error == pytest.approx(error)


def test_a_budget_holds_where_there_is_no_layer_to_keep(lower):
    with pytest.raises(mo.VerificationError, match="cannot be met"):
        lower("(float[64] x) => (y) { y = Sin(x) }", {}, "fp16", fp16_io=True, max_error=1e-6)


def test_a_loss_that_includes_random_numbers_says_so(lower, normal):
    text = "(float[N,64] x) => (y) { a = MatMul(x, w)  [noise] r = RandomNormalLike(a)  y = Add(a, r) }"
    warnings = lower(text, {"w": normal(64, 64)}, "int8", verify=True).conversion.warnings
    assert any("are random: 'noise'" in warning for warning in warnings)
