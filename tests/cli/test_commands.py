import dataclasses
import json
import os
import re
import shlex
from pathlib import Path

import onnx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mo import cli
from mo.cli.arguments import parse as parse_arguments
from mo.errors import UsageError
from mo.options import Options
from mo.testing import parse


@pytest.fixture
def mo(capsys):
    def run(line, status=0):
        returned, said = cli.run(line.split()), capsys.readouterr()
        assert returned == status, said.err
        return said

    return run


def test_convert_shows_the_table_and_the_verdict(mo):
    out = mo("convert model.onnx -o out.onnx").out
    nodes = [sum(n.op_type != "Constant" for n in onnx.load(name).graph.node) for name in ("model.onnx", "out.onnx")]
    assert re.search(r"^BatchNormalization +1 +0 +-100%$", out, re.M)
    assert re.search(rf"^Nodes +{nodes[0]} +{nodes[1]} ", out, re.M)
    assert "Verification passed" in out
    assert "Rules that fired" not in out


def test_verbose_and_profile(mo):
    out = mo("convert model.onnx -v --profile --no-verify").out
    assert re.search(r"Rules that fired.* fold_constant .*Time by stage.*Slowest rules.*Not verified", out, re.S)


def test_json_is_all_of_stdout(mo):
    facts = json.loads(mo("convert model.onnx -o out.onnx --json --silent").out)
    assert [facts[side]["bytes"] for side in ("before", "after")] == list(
        map(os.path.getsize, ["model.onnx", "out.onnx"])
    )
    assert (facts["output"], facts["verdict"]["status"]) == ("out.onnx", "passed")


@pytest.mark.parametrize(
    ("line", "written"),
    [
        ("convert model.onnx", "model.optimized.onnx"),
        ("convert model.onnx -o a/b", "a/b/model.onnx"),
        ("convert model.onnx -o a/B.ONNX", "a/B.ONNX"),
        ("--input_model model.onnx --output_dir a --model_name net.v2", "a/net.v2.onnx"),
        ("-m model.onnx -n net", "net.onnx"),
    ],
)
def test_where_the_result_goes(mo, line, written):
    mo(f"{line} --no_verify")
    assert {path for path in Path().rglob("*") if path.is_file()} == {Path("model.onnx"), Path(written)}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("convert", "name one model"),
        ("convert model.onnx -m model.onnx", "name one model"),
        ("convert model.onnx out.onnx", "'out.onnx' is not expected"),
        ("convert model.onnx -o .", "would replace the model"),
        ("merge first/model.onnx model.onnx -o .", "would replace the model"),
        ("convert model.onnx --output a.xml", "use -o a.xml"),
        ("convert model.onnx --mean_values [x]", "--mean-values: "),
        ("convert model.onnx -o a.onnx --output_dir b", "conflict"),
        ("convert model.onnx -o a.onnx -n b", "conflict"),
        ("convert model.onnx -o model.onnx/a.onnx", "model.onnx is not a folder"),
        ("convert model.onnx --output a.onnx", "use -o a.onnx"),
        ("convert model.onnx --report model.onnx", ".html"),
        ("convert model.onnx --opset new", "--opset"),
        ("convert model.onnx --input_checkpoint saved", "SavedModel"),
        ("inspect absent.onnx", "absent.onnx"),
        ("inspect .", "such as model.onnx"),
        ("shrink model.onnx", "invalid choice"),
    ],
)
def test_bad_usage_is_one_line_and_writes_nothing(mo, line, cause):
    before = Path("model.onnx").read_bytes()
    said = mo(line, status=2)
    assert cause in said.err
    assert (said.out, said.err.count("\n")) == ("", 1)
    assert (os.listdir(), Path("model.onnx").read_bytes()) == (["model.onnx"], before)


def test_a_harmless_retired_flag_only_warns(mo):
    assert "--framework is ignored" in mo("--input_model model.onnx --framework onnx --no-verify").err


def test_every_option_is_a_flag():
    assert {field.name for field in dataclasses.fields(Options)} <= vars(parse_arguments(["convert", "m"])).keys()


def test_the_last_of_a_repeated_flag_counts_and_the_user_is_told(capsys):
    given = parse_arguments(shlex.split("convert m --input a[1] --opset 13 --input b[2] --opset 13 --skip p"))
    assert (given.input, given.opset) == ("b[2]", 13)
    assert capsys.readouterr().err == "mo: warning: --input is given more than once; only the last counts\n"


def test_underscores_change_in_flags_but_not_in_values():
    arguments = parse_arguments(["convert", "a_b", "--input_shape=[x_y]", "--mean_values", "in_0[1]"])
    assert (arguments.model, arguments.input_shape, arguments.mean_values) == ("a_b", "[x_y]", "in_0[1]")


@pytest.mark.parametrize(("value", "meant"), [("", True), ("=True", True), ("=false", False), (" False", False)])
def test_the_optional_value_of_compress_to_fp16(value, meant):
    arguments = parse_arguments(f"convert --compress_to_fp16{value} m".split())
    assert (arguments.compress_to_fp16, arguments.model) == (meant, "m")


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.sampled_from(
            ["convert", "verify", "m", "", "-", "--", "-o", "--opset", "--compress_to_fp16", "=", "-1", "--k"]
        ),
        min_size=1,
    )
)
def test_any_words_parse_or_are_a_usage_error(words):
    try:
        assert parse_arguments(words).model is not None
    except UsageError as error:
        assert str(error)


def test_a_bug_has_its_own_status_and_a_traceback_only_on_request(mo, monkeypatch):
    monkeypatch.setattr("mo.pipeline.convert.convert", lambda *_, **__: 1 / 0)
    assert "Traceback" not in mo("convert model.onnx", status=3).err
    assert "Traceback" in mo("convert model.onnx --debug", status=3).err


def test_infer(mo):
    assert re.search(r"^Conv +convolved +float\[batch, 8, \(height \+ 1\) // 2, ", mo("infer model.onnx").out, re.M)
    shapes = {tensor["name"]: tensor["shape"] for tensor in json.loads(mo("infer model.onnx --json").out)}
    assert (shapes["count"], shapes["scores"]) == ([], ["batch", 10])


def test_infer_stores_shapes_in_the_same_graph(mo):
    mo("infer model.onnx -o out.onnx")
    source, result = (onnx.load(name).graph for name in ("model.onnx", "out.onnx"))
    assert [node.op_type for node in result.node] == [node.op_type for node in source.node]
    assert len(result.value_info) == len(source.node) - 1


def test_infer_lowers_what_onnx_lacks_only_to_write_it(mo):
    onnx.save(parse("(float[2,N] x) => (float[N] a, float[N] b) { a, b = Unbind(x) }"), "m.onnx")
    assert re.search(r"^Unbind +b +float\[N\]", mo("infer m.onnx").out, re.M)
    mo("infer m.onnx -o out.onnx")
    onnx.checker.check_model("out.onnx", full_check=True)


def test_inspect_counts_multiply_accumulates_as_a_formula(mo):
    facts = json.loads(mo("inspect model.onnx --json").out)
    convolution, product = 2 * 8 * 4 * 5 * 27, 2 * 8 * 10
    assert eval(facts["multiply_accumulates"], {"batch": 2, "height": 7, "width": 10}) == convolution + product
    assert facts["parameters"] == 8 * 27 + 4 * 8 + 80 + 10
    assert facts["bytes"] == os.path.getsize("model.onnx")


def test_inspect_says_what_it_could_not_count(mo):
    onnx.save(parse("(float[2,2] x) => (float[2,2] y) { t = MatMul(x, x) y = acme.Mix(t) }"), "m.onnx")
    assert "8, not counting acme.Mix" in mo("inspect m.onnx").out


def test_the_three_verdicts(mo):
    for name, op in {"a": "Relu", "b": "Abs", "c": "acme.Mix"}.items():
        onnx.save(parse(f"(float[N,4] x) => (float[N,4] y) {{ y = {op}(x) }}"), f"{name}.onnx")
    assert "passed" in mo("verify a.onnx a.onnx").out
    assert json.loads(mo("verify a.onnx b.onnx --json", status=1).out)["status"] == "failed"
    assert "Could not verify" in mo("verify c.onnx c.onnx").out
    assert "warning: could not verify" in mo("convert c.onnx").err
    mo("verify c.onnx c.onnx --strict", status=1)
    mo("convert c.onnx -o out.onnx --strict", status=1)
    assert not os.path.exists("out.onnx")


def test_rules(mo):
    assert re.search(r"^transposes\n(  .*\n)*  merge_transposes +transpose\(", mo("rules").out, re.M)
    assert "merge_transposes" in {rule["name"] for rule in json.loads(mo("rules --json").out)}


@pytest.mark.parametrize(
    "line", ["infer", "inspect", "convert -v", "convert --output absent", "convert --output absent --debug"]
)
def test_names_from_a_model_are_never_escapes(mo, line):
    model = parse("(float[N] x) => (float[N] y) { y = Relu(x) }")
    model.graph.output[0].name = model.graph.node[0].output[0] = "y\x1b]0;title\x07\r\x9b2J\u202e"
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "\x1b[31m"
    onnx.save(model, "m.onnx")
    said = "".join(mo(f"{line} m.onnx", status=2 * ("absent" in line)))
    assert r"y\x1b]0;title" in said
    assert said.replace("\n", "").isprintable()
