import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import mo
from mo.testing import assert_same, parse

EXAMPLE = Path(__file__).parents[1] / "examples/model.onnx"


def python(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout


def test_a_class_takes_our_place_even_if_it_comes_first():
    program = """
import mo
class Relu(mo.Op):
    pass
graph = mo.Graph()
print(type(graph.add("Neg").op) is mo.ops.Neg, type(graph.add("Relu").op) is Relu, mo.ops.Relu.__module__)
"""
    assert python(program).split() == [b"True", b"True", b"mo.ops.elementwise"]


def test_the_order_of_the_rules_is_that_of_their_files_and_lines():
    program = """
from mo.rewriting.rule import all_rules
from mo.passes import transposes
from mo.rewriting.rule import _rules
before = all_rules()
_rules._ours = dict(reversed(_rules._ours.items()))
print(before == all_rules())
"""
    assert python(program).strip() == b"True"


def test_a_rule_that_another_thread_adds_meanwhile_is_not_seen(plant, monkeypatch):
    def sine_is_zero(node, build):
        """sin(x) = x - x"""
        return build.Sub(node.inputs[0], node.inputs[0])

    def infer_while_another_thread_registers(graph):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(plant, "Sin", sine_is_zero).result()
        mo.ir.inference.infer_graph(graph)

    model = parse("(float[N] x) => (y) { y = Sin(x) }")
    monkeypatch.setattr("mo.pipeline.steps.infer_graph", infer_while_another_thread_registers)
    assert [node.op_type for node in mo.optimize(model).graph.node] == ["Sin"]
    assert [node.op_type for node in mo.optimize(model).graph.node] == ["Sub"]


def test_threads_give_the_bytes_of_one_thread():
    def convert(opset):
        return mo.optimize(EXAMPLE, opset=opset).SerializeToString()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(convert, range(13, 21))) == list(map(convert, range(13, 21)))


ATTENTION = "t = Transpose<perm=[0,1,3,2]>(x) s = MatMul(x, t) w = Softmax(s) y = MatMul(w, x)"
BLOCKS = "r = Reshape(x, blocks) t = Transpose<perm=[0,3,5,1,2,4]>(r) y = Reshape(t, deep)"


@pytest.mark.filterwarnings("error:the rule")
@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("Slice", "a = Slice(x, zero, two, two) b = Slice(x, two, four, two) y = Add(a, b)"),
        ("Softmax", ATTENTION),
        ("Reshape", BLOCKS),
        ("SpaceToDepth", BLOCKS),
    ],
)
def test_rules_bear_with_a_class_that_takes_our_place(kind, body, plant):
    ours = getattr(mo.ops, kind)()
    type(kind, (mo.Op,), {"__module__": "theirs", "infer": lambda self, node: ours.infer(node)})
    weights = {"zero": [0], "two": [2], "four": [4], "blocks": [1, 2, 2, 2, 2, 2], "deep": [1, 8, 2, 2]}
    source = parse(f"(float[1,2,4,4] x) => (y) {{ {body} }}", 23, **weights)
    assert_same(source, mo.optimize(source))
