"""Finding a model's files, and saying what is wrong with them."""

import json
import shutil

import pytest

from mo.errors import ModelError
from mo.formats.paddle import proto, read_paddle
from mo.formats.paddle.files import find_program


@pytest.fixture(params=["pd2/linear/model.pdmodel", "pd3/linear/model.json"])
def program(request, cases, tmp_path):
    source = cases / request.param
    return shutil.copytree(source.parent, tmp_path / "model") / source.name


@pytest.fixture
def edited(cases, tmp_path):
    """A copy of a PIR case, after `edit` has seen the operations of its main block."""

    def copy(name, edit):
        path = shutil.copytree(cases / "pd3" / name, tmp_path / name) / "model.json"
        document = json.loads(path.read_text())
        edit(document["program"]["regions"][0]["blocks"][0]["ops"])
        path.write_text(json.dumps(document))
        return path

    return copy


def set_attribute(kind, name, value):
    def edit(operations):
        operation = next(each for each in operations if each["#"] == kind)
        next(each for each in operation["A"] if each["N"] == name)["AT"]["D"] = value

    return edit


def test_any_path_finds_the_program(program):
    (program.parent / "config.json").write_text("{}")
    paths = [program, program.parent, program.with_suffix(".pdiparams")]
    assert [find_program(path) for path in paths] == [program] * 3


def test_suffix_may_be_in_capitals(program):
    renamed = program.rename(program.with_suffix(program.suffix.upper()))
    assert [len(read_paddle(path).outputs) for path in (renamed, renamed.parent)] == [1, 1]


def test_folder_with_two_models_is_refused(program):
    shutil.copy(program, program.with_stem("other"))
    with pytest.raises(ModelError, match=r"several Paddle models; name one of model\.\w+, other"):
        read_paddle(program.parent)


def test_weights_alone_are_refused(program):
    program.unlink()
    for path in (program.parent, program.with_suffix(".pdiparams")):
        with pytest.raises(ModelError, match="no Paddle model"):
            read_paddle(path)


def test_missing_weights_are_named(program):
    program.with_suffix(".pdiparams").unlink()
    with pytest.raises(ModelError, match=r"model\.pdiparams is missing"):
        read_paddle(program)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda data: b"", "is cut short at linear_0.b_0"),
        (lambda data: data[:-1], "is cut short at linear_0.w_0"),
        (lambda data: data + b"..", "2 bytes are left over"),
        (lambda data: b"version https://" + data, "no tensor starts here"),
    ],
)
def test_damaged_weights_are_named(program, change, complaint):
    weights = program.with_suffix(".pdiparams")
    weights.write_bytes(change(weights.read_bytes()))
    with pytest.raises(ModelError, match=rf"model\.pdiparams.* {complaint}"):
        read_paddle(program)


def test_another_models_weights_are_named(program, cases):
    shutil.copy(cases / "pd3/conv1d/model.pdiparams", program.parent)
    with pytest.raises(ModelError, match=r"model\.pdiparams does not match.*holds float\[2\].*needs float\[3\]"):
        read_paddle(program)


@pytest.mark.parametrize("text", ["{}", "[1", "[" * 100_000], ids=["other", "cut", "deep"])
def test_other_json_is_refused(tmp_path, text):
    (tmp_path / "config.json").write_text(text)
    with pytest.raises(ModelError, match=r"cannot read .*config\.json: not (a Paddle program|valid JSON)"):
        read_paddle(tmp_path / "config.json")


def test_empty_program_is_refused(program):
    program.write_bytes(b"")
    with pytest.raises(ModelError, match=f"cannot read .*{program.name}"):
        read_paddle(program)


def test_program_without_outputs_is_refused(edited):
    with pytest.raises(ModelError, match="has no outputs"):
        read_paddle(edited("linear", list.pop))


def test_unsupported_operators_are_listed_with_counts(edited):
    def rename(operations):
        for operation in operations:
            operation["#"] = {"1.sin": "1.odd", "1.cos": "1.odd", "1.tan": "1.odder"}.get(
                operation["#"], operation["#"]
            )

    with pytest.raises(ModelError, match=r"unsupported Paddle operators: odd \(2\), odder \(1\)$"):
        read_paddle(edited("trigonometry", rename))


@pytest.mark.parametrize(("axis", "complaint"), [(2**70, "is too large"), ({}, "must hold numbers")])
def test_bad_attribute_is_named(edited, axis, complaint):
    with pytest.raises(ModelError, match=f"Paddle's stack.*axis: {complaint}"):
        read_paddle(edited("stack", set_attribute("1.stack", "axis", axis)))


@pytest.mark.parametrize(
    ("name", "attribute", "field", "number", "complaint"),
    [("while", b"sub_block", "block", 0, "used twice"), ("mixed_types", b"axis", "int", -(2**31), "out of range")],
)
def test_number_that_would_run_away_is_refused(cases, tmp_path, name, attribute, field, number, complaint):
    program = proto.parse("Program", (cases / "pd2" / name / "model.pdmodel").read_bytes())
    for operation in program.blocks[0].operations:
        for each in operation.attributes:
            if each.name == attribute:
                setattr(each, field, number)
    (tmp_path / "model.pdmodel").write_bytes(program.SerializeToString())
    with pytest.raises(ModelError, match=complaint):
        read_paddle(tmp_path)


def test_old_programs_have_no_scalars(cases, tmp_path):
    program = proto.parse("Program", (cases / "pd2/dist/model.pdmodel").read_bytes())
    for variable in program.blocks[0].variables:
        if not (sizes := variable.type.tensor.tensor.dims):
            sizes.append(1)
    (tmp_path / "model.pdmodel").write_bytes(program.SerializeToString())
    assert read_paddle(tmp_path).outputs[0].shape == (1,)
