import numpy as np
import pytest

import mo
from mo.testing import parse

CHAIN = """(float[N,4] x, float[N,4] other) => (float[N,4] y) {
    [relu] a = Relu(x)  [neg] b = Neg(a)  [sum] c = Add(b, a)  [mul] y = Mul(c, other) }"""


@pytest.mark.parametrize("name", ["b", "neg", "neg:0", "0:sum"])
def test_output_by_tensor_node_or_port(convert, normal, name):
    result, x = convert(CHAIN, output=name), normal(3, 4)
    assert (result.inputs, result.outputs) == ({"x": ["N", 4]}, {"b": ["N", 4]})
    assert "'other'" in result.warnings
    result.gives([-np.maximum(x, 0)], x=x)


@pytest.mark.parametrize("name", ["a", "relu:0"])
def test_a_cut_tensor_is_declared_as_inferred(convert, normal, name):
    result, a = convert(CHAIN, input=name, output="b"), normal(3, 4)
    assert result.inputs == {"a": ["N", 4]}
    result.gives([-a], a=a)


@pytest.mark.parametrize("name", ["0:neg", "neg"])
def test_an_input_port_cuts_one_edge(convert, normal, name):
    result, x, fed = convert(CHAIN, input=name, output="c", mean_values={name: [1]}), normal(3, 4), normal(3, 4)
    result.gives([np.maximum(x, 0) - (fed - 1)], x=x, **{"0:neg": fed})


def test_an_output_keeps_the_tensor_whose_one_reader_is_cut_off(convert):
    assert list(convert(CHAIN, input="0:sum", output="b,c").inputs) == ["x", "0:sum"]


def test_a_tensor_goes_before_a_port_of_the_same_name(convert):
    result = convert('(float[2] x) => (y) { [n] "n:1" = Relu(x) y = Neg("n:1") }', output="n:1")
    assert result.kinds == ["Relu"]


@pytest.mark.parametrize("before", ["t = my.Mystery(x)", "t = MatMul(x, x)"])
def test_what_is_cut_away_may_be_unknown_or_broken(convert, normal, before):
    text = f"(float[2,3] x) => (float[2,3] z) {{ {before} y = Tanh(t) z = my.Other(y) }}"
    result, t = convert(text, input="t[n,5]", output="y"), normal(2, 5)
    result.gives([np.tanh(t)], t=t)


def test_an_unknown_type_comes_from_the_other_operand(convert):
    text = "(float[2] x) => (int64[2] y) { t = my.Mystery(x) y = Add(t, k) }"
    convert(text, {"k": np.int64([1, 2])}, input="t[2]").gives([np.int64([4, 6])], t=np.int64([3, 4]))


@pytest.mark.parametrize("name", ["p", "q"])
def test_one_of_two_equal_constants_becomes_an_input(convert, normal, name):
    text = "(float[2] x) => (y) { q = Constant<value = float[2] {2, 3}>() t = Add(x, p) y = Mul(t, q) }"
    result, x = convert(text, {"p": np.float32([2, 3])}, input=name), normal(2)
    operands = {"p": np.float32([2, 3]), "q": np.float32([2, 3]), name: normal(2)}
    result.gives([(x + operands["p"]) * operands["q"]], x=x, **{name: operands[name]})


def test_a_cut_reaches_into_bodies(convert, normal):
    text = """(float[2] x, bool c) => (float[2] y) { t = Exp(x)
        y = If(c) <then_branch = a () => (float[2] p) { p = Neg(t) },
                   else_branch = b () => (float[2] q) { q = Abs(t) }> }"""
    t = normal(2)
    convert(text, input="t").gives([-t], t=t, c=np.array(True))
    assert convert(text, input="t,c->false").kinds == ["Abs"]
    with pytest.raises(mo.UsageError, match="lies in the body"):
        convert(text, output="p")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"input": "othr[1,4]"}, "inputs are 'x', 'other'; did you mean 'other'"),
        ({"output": "rellu"}, "did you mean 'relu'"),
        ({"input": "sum"}, "2 computed inputs: choose one"),
        ({"input": "5:sum"}, "has no input 5; it has 2"),
        ({"input": "c", "output": "a"}, "no output depends on 'c'"),
        ({"input": "a,c"}, "no output depends on 'a'"),
        ({"input": "a,relu:0"}, "given twice"),
        ({"input": "a[4]"}, r"rank 2, as in \[N,4\], but \[4\] has rank 1"),
        ({"input": "a{u8}", "output": "a"}, "both an input and a different output"),
    ],
)
def test_errors(options, message):
    with pytest.raises(mo.UsageError, match=message):
        mo.optimize(parse(CHAIN), **options)


def test_an_unknown_shape_must_be_given():
    with pytest.raises(mo.UsageError, match="shape of 't' cannot be inferred"):
        mo.optimize(parse("(float[2] x) => (float[2] y) { t = my.Mystery(x) y = Relu(t) }"), input="t")
