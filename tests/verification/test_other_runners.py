"""Results in a default session, as a plugin's lowering, and against a source's own framework."""

from dataclasses import replace

import numpy as np
import pytest

import mo
from mo.execution.frameworks import FRAMEWORKS, NativeModel
from mo.testing import parse
from mo.verification.verdict import Status

NUMBERS = {"zero": np.int64(0), "one": np.int64(1), "back": np.int64(-1), "last": np.int64([-1])}
NUMBERS |= {"start": np.int64([0]), "end": np.int64([2**62])}
# onnxruntime's optimizer turns a Gather of a Range into a Slice, which is wrong from a negative start.
GATHERED = """(float[T,2] x) => (y) { s = Shape(x) t = Gather(s, zero) u = Sub(t, one) r = Range(back, u, one)
    y = Gather(x, r) }"""
SLICED = "(float[T,2] x) => (y) { a = Slice(x, last, end) b = Slice(x, start, last) y = Concat<axis=0>(a, b) }"


def test_a_result_that_the_optimizer_breaks_fails():
    verdict = mo.verify(parse(SLICED, **NUMBERS), parse(GATHERED, **NUMBERS))
    assert (verdict.status, "optimizer on" in verdict.detail) == (Status.FAILED, True)


def test_it_passes_if_the_optimizer_breaks_the_source_too():
    verdict = mo.verify(*[parse(GATHERED, **NUMBERS)] * 2)
    assert (verdict.status, "as it does the source" in verdict.detail) == (Status.PASSED, True)


def unary(kind, dtype="float"):
    return parse(f"({dtype}[N,4] x) => ({dtype}[N,4] y) {{ y = {kind}(x) }}")


@pytest.fixture
def as_ir(tmp_path):
    def write(kind, dtype="float"):
        return mo.convert_model(unary(kind, dtype), tmp_path / f"{kind}.xml", verify=False).output

    return write


@pytest.fixture
def without_openvino(monkeypatch):
    monkeypatch.setitem(FRAMEWORKS, "OpenVINO", replace(FRAMEWORKS["OpenVINO"], packages=("no_such_package",)))


needs_openvino = pytest.mark.skipif(not FRAMEWORKS["OpenVINO"].installed, reason="OpenVINO is not installed")


@needs_openvino
def test_a_result_runs_in_its_own_framework(as_ir):
    right, wrong = (mo.verify(unary("Sin"), as_ir(kind)) for kind in ("Sin", "Cos"))
    assert (right.status, "ran in OpenVINO" in right.detail, wrong.status) == (Status.PASSED, True, Status.FAILED)


@needs_openvino
def test_a_translation_is_held_against_the_sources_framework(as_ir, monkeypatch, tmp_path):
    source, other = as_ir("Sin"), as_ir("Cos")
    assert "OpenVINO itself agrees" in mo.convert_model(source, tmp_path / "o.onnx").verdict.detail
    real = NativeModel.of
    monkeypatch.setattr(NativeModel, "of", lambda *arguments: replace(real(*arguments), path=other))  # a misreading
    with pytest.raises(mo.VerificationError, match="as in OpenVINO itself"):
        mo.convert_model(source, tmp_path / "o.onnx")


@pytest.mark.usefixtures("without_openvino")
def test_the_verdict_says_when_a_framework_was_not_there(as_ir):
    assert "read back by mo" in mo.verify(unary("Sin"), as_ir("Sin")).detail
    assert mo.verify(unary("Sin"), as_ir("Cos")).status is Status.FAILED
    assert "OpenVINO itself was not consulted, as it is not installed" in mo.verify(as_ir("Sin"), unary("Sin")).detail


@pytest.mark.usefixtures("without_openvino")
def test_a_translation_that_does_not_load_is_an_error(as_ir, tmp_path):
    with pytest.raises(mo.VerificationError, match="cannot load the result"):
        mo.convert_model(as_ir("Atan", "double"), tmp_path / "o.onnx")  # onnxruntime has no such kernel
    assert not (tmp_path / "o.onnx").exists()


class VerifiedNegation(mo.Op):
    domain = "test.verification"

    def infer(self, node):
        return node.inputs[0].info.without_value()

    def lower(self, node, build):
        return build.Neg(node.inputs[0])


def test_a_plugins_node_runs_as_its_lowering():
    plugin = unary(VerifiedNegation.kind)
    right, wrong = mo.verify(unary("Neg"), plugin), mo.verify(unary("Abs"), plugin)
    assert (right.status, "as its lowering" in right.detail, wrong.status) == (Status.PASSED, True, Status.FAILED)
