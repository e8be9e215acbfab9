"""An extension stays registered for good, so each test has a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

import mo
from mo.testing import assert_same, parse

EXAMPLES = Path(__file__).parents[2] / "examples"
WRONG_RULE = '''
from mo.extend import rule

@rule("Relu")
def drop_relu(node, build):
    """relu(x) = x"""
    return node.inputs[0]
'''


@pytest.fixture
def command(tmp_path):
    def run(*words, status=0):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
        done = subprocess.run(
            [sys.executable, "-m", "mo", *words], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done

    return run


def test_the_example_operator_and_rule(command, tmp_path):
    text = """(float[N,3,4] x) => (float[N,3] y, float[2,N,3] wide) <float one = {1}, float[2,1,1] ones = {1,1}> {
        %s
        a = Abs(p)  d = Add(one, a)  y = Div(p, d)
        e = Add(ones, a)  wide = Div(p, e) }"""
    source = parse(text % "t = Transpose<perm=[0,2,1]>(x)  p = com.example.RmsPool<axis=1>(t)")
    onnx.save(source, tmp_path / "m.onnx")
    facts = json.loads(
        command("convert", "m.onnx", "-o", "out.onnx", "--json", "--extensions", EXAMPLES / "extensions").stdout
    )
    assert_same(
        parse(text % "s = Mul(x, x)  m = ReduceMean<axes=[2], keepdims=0>(s)  p = Sqrt(m)"),
        onnx.load(tmp_path / "out.onnx"),
    )
    assert (facts["fired"]["softsign_from_parts"], facts["after"]["operators"]["Div"]) == (1, 1)
    assert "Transpose" not in facts["after"]["operators"]


def test_a_wrong_rule_is_named_and_left_out(command, tmp_path):
    (tmp_path / "wrong.py").write_text(WRONG_RULE)
    done = command("convert", EXAMPLES / "model.onnx", "-o", "out.onnx", "--extensions", "wrong.py")
    assert "the rule drop_relu gave a wrong result at Relu node" in done.stderr
    assert_same(onnx.load(EXAMPLES / "model.onnx"), onnx.load(tmp_path / "out.onnx"))


def test_an_installed_package_extends_mo(command, tmp_path):
    (record := tmp_path / "site/acme-1.0.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: acme\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[mo.extensions]\nacme = acme\n")
    (tmp_path / "site/acme.py").write_text(WRONG_RULE)
    assert "acme\n  drop_relu  relu(x) = x\n" in command("rules").stdout


def test_a_rule_that_raises_is_left_out_and_blamed_on_its_file(command, tmp_path):
    (tmp_path / "crash.py").write_text(WRONG_RULE.replace("[0]", "[1]"))
    said = command(
        "convert", EXAMPLES / "model.onnx", "-o", "out.onnx", "--no-verify", "--extensions", "crash.py"
    ).stderr
    assert "the rule drop_relu failed at Relu node that makes 'features'" in said
    assert "crash.py failed in drop_relu, line 7: IndexError" in said
    assert_same(onnx.load(EXAMPLES / "model.onnx"), onnx.load(tmp_path / "out.onnx"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\nimport absent_package", "failed to load at line 2: ModuleNotFoundError"),
        ("def f(:", r"failed to load: SyntaxError.*line 1"),
        (WRONG_RULE.replace('"""relu(x) = x"""', ""), "drop_relu needs a docstring"),
        (None, "neither a Python file nor a folder"),
    ],
)
def test_a_broken_extension_is_a_clear_error(tmp_path, text, cause):
    if text:
        (tmp_path / "broken.py").write_text(text)
    with pytest.raises(mo.UsageError, match=f"broken.py.*{cause}"):
        mo.load_extensions(tmp_path / "broken.py")


def test_a_file_loads_once(tmp_path, capsys):
    (tmp_path / "loud.py").write_text("print('loaded')")
    mo.load_extensions(f"{tmp_path},{tmp_path / 'loud.py'}")
    assert capsys.readouterr().out == "loaded\n"


def test_the_example_models_are_what_their_script_makes(tmp_path):
    subprocess.run([sys.executable, EXAMPLES / "make_model.py", tmp_path], check=True)
    for name in ("model.onnx", "detector.onnx"):
        assert onnx.load(EXAMPLES / name).graph == onnx.load(tmp_path / name).graph


def test_the_example_plugin_is_verified_through_its_lowering_and_written_with_types(command, tmp_path):
    words = ["convert", EXAMPLES / "model.onnx", "-o", "out.onnx", "--extensions", EXAMPLES / "extensions/plugin.py"]
    command(*words, "--target", "acme", "--strict")
    graph = onnx.load(tmp_path / "out.onnx").graph
    [plugin] = [node for node in graph.node if node.domain == "com.acme"]
    assert plugin.output[0] in {stored.name for stored in graph.value_info}


def test_the_example_pass_runs_alone(command, tmp_path):
    source = parse(
        "(float[N] x, float[N] d) => (a, b, y) { a = Div(x, d) b = Div(d, d) c = Div(x, d) y = Identity(c) }"
    )
    onnx.save(source, tmp_path / "m.onnx")
    command(
        "m.onnx", "out.onnx", "--no-verify", "--extensions", EXAMPLES / "extensions", "--only", "shared_reciprocals"
    )
    result = onnx.load(tmp_path / "out.onnx")
    assert sorted(node.op_type for node in result.graph.node) == ["Identity", "Mul", "Mul", "Mul", "Reciprocal"]
    assert_same(source, result)
