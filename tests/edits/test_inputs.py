import numpy as np
import onnx
import pytest

import mo
from mo.testing import parse

PAIR = "(float[N,S] a, float[N,S] b) => (y) { y = Add(a, b) }"


@pytest.mark.parametrize(
    ("options", "inputs"),
    [
        ({"input_shape": "[2,5],[2,5]"}, {"a": [2, 5], "b": [2, 5]}),
        ({"input": "b,a", "input_shape": "[1,5],[2,5]"}, {"b": [1, 5], "a": [2, 5]}),
        ({"input": "b[?,5]"}, {"a": ["N", 5], "b": ["N", 5]}),
        ({"input": "a[batch,1..9]"}, {"a": ["batch", "S"], "b": ["batch", "S"]}),
        ({"batch": "4"}, {"a": [4, "S"], "b": [4, "S"]}),
        ({"batch": 4, "layout": "cn,cn"}, {"a": ["N", 4], "b": ["N", 4]}),
    ],
)
def test_shapes(convert, options, inputs):
    assert list(convert(PAIR, **options).inputs.items()) == list(inputs.items())


def test_fixed_shapes_leave_no_shape_arithmetic(convert):
    text = """(float[N,H,W] x) => (y) <int64[1] rest = {-1}> {
        n = Shape<end=1>(x)  target = Concat<axis=0>(rest, n)  y = Reshape(x, target) }"""
    assert convert(text, input="x[2,3,4]").kinds == ["Reshape"]


def test_a_fixed_size_changes_if_the_model_allows(convert, normal):
    text = "(float[1,8] x) => (float[1,8] y) { y = Relu(x) }"
    result, x = convert(text, input="x[1,w]"), normal(1, 3)
    assert result.outputs == {"y": [1, "w"]}
    result.gives([np.maximum(x, 0)], x=x)


@pytest.mark.parametrize("shape", ["x[1,h,w]", "x[1,h,8]"])
def test_sizes_that_a_reshape_fixes_cannot_be_freed(convert, shape):
    with pytest.raises(mo.UsageError, match=r"old sizes built in.* Reshape node 'flat'"):
        convert("(float[1,8,8] x) => (y) { [flat] y = Reshape(x, s) }", {"s": np.int64([1, 64])}, input=shape)


def test_a_freed_size_that_may_only_shrink(convert, normal):
    text = "(float[1,8] x) => (y) { n = Shape<start=1>(x) p = Slice(table, zero, n) y = Add(x, p) }"
    weights, x = {"table": normal(8), "zero": np.int64([0])}, normal(1, 3)
    convert(text, weights, input="x[1,?]").gives([x + weights["table"][:3]], x=x)


def test_a_size_that_the_model_needs(convert, normal):
    text, weights = "(float[1,8] x) => (y) { [dense] y = MatMul(x, w) }", {"w": normal(8, 2)}
    assert "runs only if it is 8" in convert(text, weights, input="x[1,?]").warnings
    with pytest.raises(mo.UsageError, match=r"cannot run on x\[1,7\]: MatMul node 'dense'"):
        convert(text, weights, input="x[1,7]")


def test_a_new_type_puts_a_cast_behind_the_input(convert):
    result = convert("(int64[N] x) => (y) { y = Neg(x) }", input="x{i32}")
    result.gives([np.int64([-1, 2])], x=np.int32([1, -2]))


@pytest.mark.parametrize(
    ("given", "value"),
    [
        ("k->[1,2,3,4]", [[1, 2], [3, 4]]),
        ("k[2,2]{i32}->[1 2 3 4]", [[1, 2], [3, 4]]),
        ("k[1,2]->0.5", [[0.5, 0.5]]),
        ({"k": np.float64([[1, 2]])}, [[1, 2]]),
    ],
)
def test_freezing(convert, normal, given, value):
    result, x = convert("(float[2,2] x, float[M,2] k) => (y) { y = Add(x, k) }", input=given), normal(2, 2)
    assert list(result.inputs) == ["x"]
    result.gives([x + np.float32(value)], x=x)


def test_an_input_with_a_default_takes_no_batch(convert):
    text = "(float[N,2] x, float[2] w = {1, 2}) => (y) { y = Mul(x, w) }"
    assert convert(text, batch=3, scale=2).inputs == {"x": [3, 2], "w": [2]}
    assert convert(text, input="w->[5,6]").inputs == {"x": ["N", 2]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"input_shape": "[1,2]"}, r"expected 2 items, one for each input \('a', 'k'\), but got 1"),
        ({"input": "a[2,3]", "batch": 4}, "--batch: it conflicts with --input"),
        ({"input": "k->[1,2,3]"}, r"shape \[2\], which 3 values do not fill"),
        ({"input": "k->[1,2.5]"}, "int32, which cannot hold 2.5"),
        ({"input": "k->[1,5000000000]"}, "int32, which cannot hold 5000000000"),
        ({"batch": 4, "layout": "a(hw),k(c)"}, "no input has a batch axis"),
    ],
)
def test_errors(options, message):
    with pytest.raises(mo.UsageError, match=message):
        mo.optimize(parse("(float[N,3] a, int32[2] k) => (y) { y = Gather(a, k) }"), **options)


@pytest.mark.parametrize("shape", ["x[2,7]", "x[2,w]"])
@pytest.mark.parametrize(
    "node",
    [
        """If(c) <then_branch = a () => (float[2,4] p) { p = Sin(x) },
                  else_branch = b () => (float[2,4] q) { q = Neg(x) }>""",
        "Scan <num_scan_inputs = 1, body = b (float[4] r) => (float[4] p) { p = Sin(r) }> (x)",
        """Loop(one, , x) <body = b (int64 i, bool go, float[2,4] r) => (bool on, float[2,4] p) {
            on = Identity(go)  p = Sin(r) }>""",
    ],
    ids=["If", "Scan", "Loop"],
)
def test_bodies_do_not_keep_the_old_sizes(convert, normal, node, shape):
    text = f"(float[2,4] x, bool c) => (float[2,4] y) {{ y = {node} }}"
    result, x = convert(text, {"one": np.int64(1)}, input=shape, skip="loops"), normal(2, 7)
    onnx.checker.check_model(result.model, full_check=True)
    result.gives([np.sin(x)], x=x, c=np.array(True))


SEQUENCE = "(float[2,4] x) => (seq(float[2,4]) y) { s = SequenceConstruct(x)  y = SequenceInsert(s, x) }"


def test_a_sequence_does_not_keep_the_old_sizes(convert):
    onnx.checker.check_model(convert(SEQUENCE, input="x[2,7]").model, full_check=True)


@pytest.mark.parametrize("options", [{"input": "s[2,4]"}, {"output": "y{f16}"}, {"layout": "y(nc->cn)"}])
def test_what_only_a_tensor_can_take(convert, options):
    with pytest.raises(mo.UsageError, match="is not a tensor"):
        convert(SEQUENCE, **options)


def test_the_batch_changes_wherever_its_name_stands(convert):
    text = "(float[N,4] x, float[2,N,4] state) => (y) { y = Add(x, state) }"
    assert convert(text, batch=3, layout="nc,tbc").inputs == {"x": [3, 4], "state": [2, 3, 4]}


def test_a_dynamic_batch_is_not_tied_to_another_size(convert):
    assert convert("(float[1,batch] x) => (y) { y = Relu(x) }", batch="?").inputs == {"x": ["batch_2", "batch"]}
