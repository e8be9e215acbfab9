"""Converted models give the outputs that Paddle gave. tools/paddle_cases records them."""

import numpy as np
import onnx
import pytest

import mo
from mo.formats.paddle.files import find_program, read_program
from mo.formats.paddle.program import Format
from mo.formats.paddle.translation import TRANSLATIONS
from mo.testing import run

VERSIONS = ["pd2", "pd3"]


def assert_converts(folder, tmp_path, **options):
    mo.convert_model(folder, tmp_path / "out.onnx", verify=False, **options)
    model = onnx.load(tmp_path / "out.onnx")
    onnx.checker.check_model(model)
    for k, path in enumerate(sorted(folder.glob("feeds-*.npz"))):
        feed, expected = np.load(path), np.load(folder / f"expected-{k}.npz")
        outputs = run(model, {entry.name: feed[entry.name] for entry in model.graph.input})
        for got, want in zip(outputs, expected.values(), strict=True):
            if want.dtype.kind == "f":
                np.testing.assert_allclose(got, want, rtol=2e-3 if want.itemsize == 2 else 2e-4, atol=2e-5, strict=True)
            else:
                np.testing.assert_array_equal(got, want, strict=True)
    return model


def kinds(model):
    return [node.op_type for node in model.graph.node]


def test_matches_paddle(cases, case_name, tmp_path):
    assert_converts(cases / case_name, tmp_path)


@pytest.mark.parametrize(("version", "format_"), [("pd2", Format.LEGACY), ("pd3", Format.PIR)])
def test_the_cases_cover_most_operator_types(cases, version, format_):
    programs = (read_program(find_program(folder)) for folder in (cases / version).iterdir())
    covered = {operation.type for program in programs for operation in program.main.walk()}
    assert len(covered) >= max(150, 0.9 * len(TRANSLATIONS[format_].all()))


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    ("name", "opset"), [("conv2d", 17), ("bitwise_bool", 17), ("bitwise_int", 18), ("deform_v1", 19)]
)
def test_default_opset(cases, tmp_path, version, name, opset):
    assert assert_converts(cases / version / name, tmp_path).opset_import[0].version == opset


@pytest.mark.parametrize("opset", [11, 17])
@pytest.mark.parametrize("name", ["deform_v1", "deform_v2"])
def test_deformable_convolution_at_an_older_opset(cases, tmp_path, name, opset):
    assert "DeformConv" not in kinds(assert_converts(cases / "pd3" / name, tmp_path, opset=opset))


@pytest.mark.parametrize("version", VERSIONS)
def test_gather_written_by_hand_is_recovered(cases, tmp_path, version):
    assert kinds(assert_converts(cases / version / "gather_by_hand", tmp_path)) == ["GatherElements"]


@pytest.mark.parametrize("version", VERSIONS)
def test_two_way_branch_is_one_if(cases, tmp_path, version):
    assert kinds(assert_converts(cases / version / "cond_true", tmp_path)).count("If") == 1


@pytest.mark.parametrize("name", ["cond_true", "cond_false", "cond_nested_true", "switch", "python_break"])
def test_branch_pieces_are_right_one_by_one(cases, tmp_path, monkeypatch, name):
    monkeypatch.setattr("mo.formats.paddle.legacy.join_branches", lambda operations: operations)
    assert_converts(cases / "pd2" / name, tmp_path)


@pytest.mark.parametrize("version", VERSIONS)
def test_inputs_keep_their_names_and_order(cases, tmp_path, version):
    model = assert_converts(cases / version / "addmm", tmp_path)
    assert [entry.name for entry in model.graph.input] == ["x0", "x1", "x2"]


@pytest.mark.parametrize("version", VERSIONS)
def test_declared_sizes_can_be_changed(cases, tmp_path, version):
    """The model declares 6 by 8, where some of its windows are regular, and runs at the sizes of its dynamic twin."""
    mo.convert_model(cases / version / "adaptive_avg", tmp_path / "out.onnx", input_shape="[1,4,7,8]", verify=False)
    twin = cases / version / "adaptive_avg_dynamic"
    outputs = run(onnx.load(tmp_path / "out.onnx"), dict(np.load(twin / "feeds-0.npz")))
    for got, want in zip(outputs, np.load(twin / "expected-0.npz").values(), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-5, strict=True)


@pytest.mark.parametrize(("version", "name"), [("pd2", "matmul_v2_0.tmp_0"), ("pd3", "matmul_9")])
def test_inner_tensor_can_be_named_as_an_output(cases, tmp_path, version, name):
    mo.convert_model(cases / version / "tensordot", tmp_path / "out.onnx", output=name, verify=False)
    assert [entry.name for entry in onnx.load(tmp_path / "out.onnx").graph.output] == [name]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", ["squeeze_of_open_size", "cross_behind_open_size"])
def test_a_guess_that_the_sizes_may_overturn_is_told(cases, tmp_path, version, name):
    [warning] = mo.convert_model(cases / version / name, tmp_path / "out.onnx", verify=False).warnings
    assert warning.startswith(name.split("_")[0])
