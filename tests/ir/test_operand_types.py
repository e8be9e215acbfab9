import onnx.parser
import pytest

from mo.errors import ModelError
from mo.formats.loading import read_model
from mo.ir.inference import infer_graph
from mo.ir.operand_types import check_operand_types


def check(call):
    inputs = "float[2] x, int64[2] ints, string[2] words"
    text = f'<ir_version: 8, opset_import: ["": 13]> g ({inputs}) => (y) {{ y = {call} }}'
    (node,) = graph = read_model(onnx.parser.parse_model(text))
    check_operand_types(node)
    infer_graph(graph)
    return str(node.output.info)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("Cos(words)", "input 0 cannot be a string tensor"),
        ("Gather(x, x)", "input 1 cannot be a float tensor"),
        ("Concat<axis=0>(x, x, ints)", "input 2 is int64, but must be float"),
    ],
)
def test_a_forbidden_type_is_named(call, cause):
    with pytest.raises(ModelError, match=cause):
        check(call)


@pytest.mark.parametrize(("call", "result"), [("Pow(x, ints)", "float[2]"), ("Gather(words, ints)", "string[2]")])
def test_types_may_differ_where_the_standard_says_so(call, result):
    assert check(call) == result
