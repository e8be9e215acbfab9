from pathlib import Path

import networkx as nx
import numpy as np
import onnx
import pytest

import mo
from mo.formats.loading import read_model
from mo.ops import Unbind
from mo.testing import assert_same, listing, parse, run

EXAMPLE = Path(__file__).parents[1] / "examples/model.onnx"


def kinds(model):
    return [node.op_type for node in model.graph.node]


@pytest.fixture
def built():
    graph = mo.Graph(opset=17)
    build = mo.Builder(graph)
    first, second = build.node(Unbind, [graph.add_input("x", np.float32, [2, "n"])], outputs=2).outputs
    graph.add_output(build.Mul(build.Add(first, second), build.Sqrt(4.0)), "y")
    return graph


def test_a_loaded_model_is_an_inferred_networkx_graph():
    graph = mo.load(EXAMPLE)
    assert nx.dag_longest_path(graph)[-1].kind == "Softmax"
    assert str(graph.outputs[0].info) == "float[batch, 10]"


@pytest.mark.parametrize("call", [mo.optimize, mo.fold_constants, mo.infer_shapes])
def test_a_proto_or_a_path_gives_a_new_proto(call):
    model = onnx.load(EXAMPLE)
    result = call(model)
    assert model == onnx.load(EXAMPLE)
    assert result == call(EXAMPLE) == call(str(EXAMPLE))
    assert_same(model, result)


def test_edits_leave_the_argument_alone():
    model = onnx.load(EXAMPLE)
    result = mo.optimize(model, input_shape=[1, 3, 8, 8], opset=21)
    assert [dim.dim_value for dim in result.graph.input[0].type.tensor_type.shape.dim] == [1, 3, 8, 8]
    assert model == onnx.load(EXAMPLE)


def test_folding_does_no_more_than_fold():
    left = kinds(mo.fold_constants(EXAMPLE))
    assert "BatchNormalization" in left
    assert "Transpose" not in left


@pytest.mark.parametrize("call", [mo.optimize, mo.fold_constants, mo.infer_shapes])
def test_a_graph_gives_a_new_graph(call, built):
    before, uses = listing(built), [len(value.uses) for value in built.constants()]
    result = call(built)
    assert ("Sqrt" in listing(result)) == (call is mo.infer_shapes)
    assert run(mo.to_proto(result), {"x": np.float32([[1, 2], [3, 4]])})[0].tolist() == [8, 12]
    assert (listing(built), [len(value.uses) for value in built.constants()]) == (before, uses)


def test_saving_lowers_the_file_but_not_the_graph(built, tmp_path):
    mo.save(built, tmp_path / "new/m.onnx")
    onnx.checker.check_model(tmp_path / "new/m.onnx", full_check=True)
    assert "Unbind" in listing(built)


def test_saving_keeps_bodies_and_unknown_operators():
    source = parse("""(float[N] x, bool c) => (float[N] y) <float two = {2}> {
        t = acme.Mix(x)
        y = If(c) <then_branch = a () => (float[N] p) { p = Mul(t, two) },
                   else_branch = b () => (float[N] q) { q = Neg(x) }> }""")
    result = mo.to_proto(mo.load(source))
    onnx.checker.check_model(result)
    assert kinds(result) == ["Mix", "If"]
    assert [attribute.g.node[0].input for attribute in result.graph.node[1].attribute] == [["t", "two"], ["x"]]


def test_output_is_an_option_and_not_the_destination(tmp_path):
    conversion = mo.convert_model(EXAMPLE, tmp_path / "m.onnx", output="logits")
    assert (conversion.output, conversion.verdict.status) == (tmp_path / "m.onnx", mo.Status.PASSED)
    assert [end.name for end in onnx.load(conversion.output).graph.output] == ["logits"]


def test_verify_returns_a_mismatch():
    relu, tanh = (parse(f"(float[N] x) => (float[N] y) {{ y = {op}(x) }}") for op in ("Relu", "Tanh"))
    assert [mo.verify(relu, other).status for other in (relu, tanh)] == [mo.Status.PASSED, mo.Status.FAILED]


def test_an_option_that_would_do_nothing_is_refused():
    with pytest.raises(mo.UsageError, match="neither writes nor verifies"):
        mo.optimize(EXAMPLE, verify=True)
    with pytest.raises(mo.UsageError, match="opset"):
        mo.verify(EXAMPLE, EXAMPLE, opset=13)


def test_a_graph_is_converted_and_verified_without_a_file(built, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    conversion = mo.convert_model(built)
    assert (conversion.output, conversion.verdict.status) == (None, mo.Status.PASSED)
    assert run(conversion.model, {"x": np.float32([[1, 2], [3, 4]])})[0].tolist() == [8, 12]
    assert mo.verify(built, mo.load(conversion.model))
    assert not list(tmp_path.iterdir())


def test_simplify_takes_the_keywords_of_onnxsim():
    source = parse("(float[n] x, float[m] w) => (float[n] y, float[m] z) { t = Identity(x) y = Sin(t) z = Cos(w) }")
    shapes = {"w": [3], "x": [2]}
    smaller, check = mo.simplify(source, 3, overwrite_input_shapes=shapes, unused_output=["z"], include_subgraph=True)
    assert (check, kinds(smaller)) == (True, ["Sin"])
    assert [entry.type.tensor_type.shape.dim[0].dim_value for entry in smaller.graph.input] == [2, 3]


def test_simplify_looks_for_names_in_the_signature_that_it_converts(monkeypatch):
    def read(model, options):
        signatures.append(options.signature)
        return read_model(model, options)

    signatures = []
    monkeypatch.setattr("mo.api.read_model", read)
    mo.simplify(EXAMPLE, signature="doubled")
    assert signatures == ["doubled"]


def test_simplify_says_so_where_nothing_could_be_checked():
    with pytest.warns(UserWarning, match="could not verify"):
        assert mo.simplify(parse("(float[n] x) => (float[n] y) { y = acme.Mix(x) }"))[1] is False


def test_optimize_warns_of_a_rule_that_raises(plant):
    def stumble(node, build):
        """x = x"""
        return node.inputs[1]

    plant("Softmax", stumble)
    with pytest.warns(UserWarning, match="stumble, of .*test_api.py, failed at Softmax node .* IndexError"):
        assert "Softmax" in kinds(mo.optimize(EXAMPLE))


def test_saving_goes_by_the_suffix(built, tmp_path):
    mo.save(built, tmp_path / "m.xml")
    assert (tmp_path / "m.xml").read_text().startswith("<?xml")
    assert mo.verify(built, tmp_path / "m.xml")


def test_a_rule_that_returns_no_value_is_named(plant):
    def forget_the_output(node, build):
        """x = x"""
        return build.node("Neg", node.inputs)

    plant("Softmax", forget_the_output)
    with pytest.warns(UserWarning, match="forget_the_output, of .* not by a Node"):
        assert "Softmax" in kinds(mo.optimize(EXAMPLE))
