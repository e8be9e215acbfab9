import copy
import subprocess
import sys

import numpy as np
import onnx
import pytest

import mo
from mo.options import Options
from mo.pipeline import convert as pipeline
from mo.testing import assert_same, parse
from mo.verification.verdict import Status

MODEL = parse(
    """(float[N,64] x) => (y) {
        a = Identity(x) b = MatMul(a, w) c = Identity(b) d = Elu<alpha=1.01>(c) e = Identity(d) y = Softsign(e) }""",
    w=np.random.default_rng(0).standard_normal((64, 64)).astype("f"),
)
WRONG_RULE = '''
from mo.rewriting.rule import rule

@rule("Elu")
def forget_alpha(node, build):
    """elu(x, a) = elu(x)"""
    return build.Elu(node.inputs[0]) if "alpha" in node.attrs else None
'''


def softsign_is_tanh(node, build):
    """softsign(x) = tanh(x)"""
    return build.Tanh(node.inputs[0])


def elu_is_relu(node, build):
    """elu(x) = relu(x)"""
    return build.Relu(node.inputs[0])


def test_a_wrong_rule_from_an_extension_is_named_and_left_out(tmp_path):
    onnx.save(MODEL, tmp_path / "m.onnx")
    (tmp_path / "wrong.py").write_text(WRONG_RULE)
    command = [sys.executable, "-m", "mo", "convert", "m.onnx", "-o", "out.onnx", "--extensions", "wrong.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "forget_alpha gave a wrong result at Elu node that makes 'd'" in " ".join(done.stderr.split())
    assert_same(MODEL, onnx.load(tmp_path / "out.onnx"))


def test_the_facts_are_those_of_the_conversion_without_the_wrong_rule(tmp_path, plant):
    plant("Softsign", softsign_is_tanh)
    done = mo.convert_model(MODEL, tmp_path / "out.onnx", external_data=True)
    assert done.verdict.status is Status.PASSED
    assert done.fired == {"identity": 3}
    assert done.after.operators == {"MatMul": 1, "Elu": 1, "Softsign": 1}
    assert_same(MODEL, onnx.load(tmp_path / "out.onnx"))


def test_a_second_failure_writes_nothing(tmp_path, plant):
    plant("Softsign", softsign_is_tanh)
    plant("Elu", elu_is_relu)
    (tmp_path / "out.onnx").write_text("earlier")
    with pytest.raises(mo.VerificationError, match="elu_is_relu is at fault"):
        mo.convert_model(MODEL, tmp_path / "out.onnx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_rules_that_undo_each_other_are_reported(tmp_path, plant):
    def go_round(node, build):
        """softsign(x) = softsign(x)"""
        return build.Softsign(node.inputs[0])

    plant("Softsign", go_round)
    done = mo.convert_model(MODEL, tmp_path / "out.onnx", verify=False, skip="common_subexpression")
    assert "go_round" in done.warnings[0]


def test_strict_turns_a_doubt_into_a_failure(tmp_path):
    unknown = parse("(float[4] x) => (float[4] y) { y = my.Thing(x) }")
    with pytest.raises(mo.VerificationError, match="could not verify"):
        mo.convert_model(unknown, tmp_path / "out.onnx", strict=True)
    assert not list(tmp_path.iterdir())
    assert mo.convert_model(unknown, tmp_path / "out.onnx").verdict.status is Status.UNVERIFIED


def test_a_source_that_onnxruntime_lacks_is_checked_against_its_translation(tmp_path):
    crop = parse("(float[N,1,6,6] x) => (float[N,1,4,4] y) { y = Celu(x) }")
    crop.graph.node[0].op_type = "Crop"
    crop.graph.node[0].attribute.append(onnx.helper.make_attribute("border", [1, 1, 1, 1]))
    verdict = mo.convert_model(crop, tmp_path / "out.onnx").verdict
    assert (verdict.status, "unoptimized translation" in verdict.detail) == (Status.PASSED, True)


def test_the_conversion_tells_sizes_shapes_and_times(tmp_path):
    source, output, stages = tmp_path / "m.onnx", tmp_path / "out/m.onnx", []
    onnx.save(copy.deepcopy(MODEL), source, save_as_external_data=True, location="weights")
    done = pipeline.convert(source, output, Options(external_data=True), profile=True, on_stage=stages.append)
    assert done.before.bytes == source.stat().st_size + 64 * 64 * 4
    assert done.after.bytes == sum(path.stat().st_size for path in output.parent.iterdir())
    assert done.before.outputs == done.after.outputs == {"y": "float[N, 64]"}
    assert done.before.operators["Identity"] == 3
    assert stages == list(done.stage_seconds) == ["read", "infer", "prepare inputs", "rewrite", "write", "verify"]
    assert "identity" in done.rule_seconds


def test_the_summary_of_an_edited_source_is_the_source(tmp_path):
    done = mo.convert_model(MODEL, tmp_path / "out.onnx", input_shape="[2,64]", output="b")
    assert (done.before.inputs, list(done.before.outputs)) == ({"x": "float[N, 64]"}, ["y"])
    assert (done.after.outputs, done.verdict.status) == ({"b": "float[2, 64]"}, Status.PASSED)


def test_overridable_initializers_give_a_hint_and_are_overridden(tmp_path):
    model = parse("(float[4] x, float[4] w) => (y) { y = Add(x, w) }", w=np.float32([1, 2, 3, 4]))
    assert "--freeze-defaults" in mo.convert_model(model, tmp_path / "out.onnx").hints[0]
    assert not mo.convert_model(model, tmp_path / "out.onnx", freeze_defaults=True).hints
    assert mo.verify(model, tmp_path / "out.onnx").status is Status.PASSED
    baked = parse("(float[4] x, float[4] w) => (y) { y = Add(x, v) }", **dict.fromkeys("wv", np.float32([1, 2, 3, 4])))
    assert mo.verify(model, baked).status is Status.FAILED


def test_verifying_changes_no_byte_of_the_result(tmp_path):
    for verify in (True, False):
        mo.convert_model(MODEL, tmp_path / f"{verify}.onnx", verify=verify)
    assert (tmp_path / "True.onnx").read_bytes() == (tmp_path / "False.onnx").read_bytes()


def test_stored_halves_do_not_excuse_a_wrong_rule(tmp_path, plant):
    def slightly_off(node, build):
        """sin(x) = cos(x - pi / 2)"""
        return build.Cos(build.Sub(node.inputs[0], 1.5688))

    plant("Sin", slightly_off)
    model = parse("(float[N,4] x) => (float[N,4] y) { y = Sin(x) }")
    conversion = mo.convert_model(model, tmp_path / "out.onnx", compress_to_fp16=True)
    assert "slightly_off gave a wrong result" in conversion.warnings[0]
