import copy
import pickle

import numpy as np
import onnx
import pytest

import mo
from mo.extend import rule
from mo.testing import assert_same, listing, parse, run

TWO_STEPS = "(float[n,4] x) => (float[n,4] y) { r = Relu(x) y = Neg(r) }"
BRANCHES = """(float[n,4] x, bool c) => (float[n,4] y) <float two = {2}> { r = Relu(x) u = acme.Mix(r)
    y = If(c) <then_branch = a () => (float[n,4] p) { p = Mul(r, two) },
               else_branch = b () => (float[n,4] q) { q = Neg(u) }> }"""
X = np.linspace(-1, 1, 8, dtype=np.float32).reshape(2, 4)


@pytest.fixture
def graph():
    return mo.load(parse(TWO_STEPS))


def test_a_replacement_may_change_the_shape_and_read_the_old_value(graph):
    with graph.edit() as build:
        build.replace(graph.value("r"), build.Transpose(build.Cos(graph.value("r"))))
    graph.check()
    assert str(graph.outputs[0].info) == "float[4, n]"
    np.testing.assert_allclose(run(mo.to_proto(graph), {"x": X})[0], -np.cos(np.maximum(X, 0)).T, 1e-6)


def test_what_died_goes(graph):
    with graph.edit() as build:
        build.Sin(graph.value("x"))
        build.replace(graph.value("r"), graph.value("x"))
    assert listing(graph) == "y = Neg(x)"


def fail_in_the_block(graph, build):
    build.Add(graph.value("x"), np.zeros(7, "f"))


def fail_further_on(graph, build):
    build.replace(graph.value("c"), build.Cast(graph.value("c"), to=onnx.TensorProto.FLOAT))


def close_a_cycle(graph, build):
    build.replace(graph.value("u"), build.Abs(graph.value("scores")))


def remove_what_is_needed(graph, build):
    graph.remove_input("c")


def mix_precisions(graph, build):
    build.replace(graph.value("u"), build.Sub(graph.value("x"), np.ones(4)))


def set_a_wrong_attribute(graph, build):
    graph.value("two").name = "three"
    graph.value("r").producer.attrs["alpha"] = 1.0
    build.Sin(graph.copy().value("x"))


def reuse_a_name(graph, build):
    graph.add_input("sine", np.float32, [1])


@pytest.mark.parametrize(
    "fail",
    [
        fail_in_the_block,
        fail_further_on,
        close_a_cycle,
        remove_what_is_needed,
        reuse_a_name,
        mix_precisions,
        set_a_wrong_attribute,
    ],
)
def test_an_error_leaves_the_graph_as_it_was(fail):
    graph = mo.load(parse(BRANCHES))
    before = mo.to_proto(graph)
    with pytest.raises(mo.Error), graph.edit() as build:
        graph.value("y").name = "scores"
        extra = graph.add_input("extra", np.float32, ["m", 4])
        graph.add_output(build.Sin(extra), "sine")
        build.replace(graph.value("r"), build.Sin(graph.value("x")))
        fail(graph, build)
    graph.check()
    assert mo.to_proto(graph) == before


def test_inputs_and_outputs_come_and_go(graph):
    with pytest.raises(mo.UsageError, match="an output depends on it"):
        graph.remove_input("x")
    graph.add_output(mo.Builder(graph).Abs(graph.add_input("z", np.float32, [2, 4])), "size")
    graph.remove_output("y")
    graph.remove_input("x")
    assert_same(parse("(float[2,4] z) => (size) { size = Abs(z) }"), mo.to_proto(graph))


def test_an_assigned_name_reaches_the_file_even_after_optimizing():
    graph = mo.optimize(mo.load(parse("(float[n] x) => (y, z) { t = Sin(x) y = Identity(t) z = Identity(t) }")))
    graph.inputs[0].value.name, graph.value("z").name = "pixels", "scores"
    with pytest.raises(mo.UsageError, match="named 'y' already"):
        graph.value("pixels").name = "y"
    written = mo.to_proto(graph).graph
    assert [end.name for end in (*written.input, *written.output)] == ["pixels", "y", "scores"]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda graph: pickle.loads(pickle.dumps(graph))])
def test_a_graph_is_pickled_with_its_bodies_and_unknown_operators(clone):
    graph = mo.load(parse(BRANCHES))
    assert mo.to_proto(clone(graph)) == mo.to_proto(graph)


def test_a_long_graph_is_pickled_with_weights_from_its_file(tmp_path):
    steps = " ".join(f"x{at + 1} = Sin(x{at})" for at in range(1500))
    source = parse(f"(float[2048] x) => (y) {{ x0 = Add(x, w) {steps} y = Neg(x1500) }}", w=np.arange(2048, dtype="f"))
    onnx.save(source, tmp_path / "m.onnx")
    assert_same(source, mo.to_proto(pickle.loads(pickle.dumps(mo.load(tmp_path / "m.onnx")))), sizes=[1])


@pytest.mark.parametrize(
    ("typo", "meant"),
    [
        (lambda build, x: build.Reluu(x), "Relu"),
        (lambda build, x: build.Softmax(x, axiz=0), "axis"),
        (lambda build, x: build.graph.value("rr"), "r"),
        (lambda build, x: rule("Sofmax")(fail_further_on), "Softmax"),
    ],
)
def test_a_misspelled_name_gets_the_right_one(graph, typo, meant, monkeypatch):
    monkeypatch.setattr(fail_further_on, "__doc__", "x = x")
    with pytest.raises(mo.UsageError, match=f"did you mean '{meant}'"):
        typo(mo.Builder(graph), graph.value("x"))


def test_axes_may_be_given_as_older_opsets_have_them(graph):
    assert str(mo.Builder(graph).ReduceMean(graph.value("x"), axes=[1]).info) == "float[n, 1]"


@pytest.mark.parametrize("order", [1, -1])
def test_neighbouring_replacements_all_count(order):
    text = "(float[n] x) => (y) { a = Relu(x) b = Relu(a) c = Identity(b) d = Identity(c) y = Abs(d) }"
    graph = mo.load(parse(text))
    with graph.edit() as build:
        for node in graph.sorted_nodes()[:-1][::order]:
            build.replace(node.output, build.Sin(node.inputs[0]) if node.kind == "Relu" else node.inputs[0])
    assert listing(graph) == "t0 = Sin(x)\nt1 = Sin(t0)\ny = Abs(t1)"


def test_two_values_may_trade_places():
    graph = mo.load(parse("(float[n] a, float[n] b) => (y) { y = Sub(a, b) }"))
    with graph.edit() as build:
        build.replace(graph.value("a"), build.Sin(graph.value("b")))
        build.replace(graph.value("b"), graph.value("a"))
    assert listing(graph) == "t0 = Sin(b)\ny = Sub(t0, a)"


def test_an_output_added_in_the_block_keeps_the_old_value(graph):
    with graph.edit() as build:
        build.replace(y := graph.value("y"), build.Sin(y))
        graph.add_output(y, "before")
    assert [value.producer.kind for value in graph.outputs] == ["Sin", "Neg"]


def test_a_declaration_from_before_the_edit_is_not_written():
    graph = mo.load(parse("(float[3,3] x) => (float[3,3] y) { y = com.microsoft.Inverse(x) }"))
    with graph.edit() as build:
        build.replace(graph.value("y"), build.ArgMax(graph.value("y"), axis=1, keepdims=0))
    assert run(mo.to_proto(graph), {"x": np.eye(3, dtype="f")})[0].tolist() == [0, 1, 2]


def test_an_operator_gets_the_outputs_that_it_must_have(graph):
    with graph.edit() as build:
        build.replace(graph.value("y"), build.TopK(graph.value("x"), [1]))
    np.testing.assert_array_equal(run(mo.to_proto(graph), {"x": X})[0], X[:, -1:])


def test_bodies_take_on_the_new_type_and_shape():
    graph = mo.load(parse(BRANCHES.replace("acme.Mix", "Abs").replace("Mul(r, two)", "Sin(r)")))
    with graph.edit() as build:
        build.replace(r := graph.value("r"), build.Cast(build.Concat(r, r, axis=1), to=onnx.TensorProto.DOUBLE))
    onnx.checker.check_model(mo.to_proto(graph), full_check=True)


def test_the_declared_interface():
    graph = mo.optimize(mo.load(parse("(float[n,4,?] x) => (y) { y = Identity(x) }")))
    [entry] = graph.inputs
    assert (entry.name, entry.dtype, entry.shape) == ("x", onnx.TensorProto.FLOAT, ["n", 4, None])
    assert graph.output_names == ["y"]
