import numpy as np
import pytest

import mo

PAIR = "(float[n,3] a, float[n,3] b) => (float[n,3] y, float[n,3] z) { y = Sub(a, b) z = Abs(a) }"


def test_names_may_trade_places(convert, normal):
    result, a, b = convert(PAIR, rename="a=b,b=a,y=scores"), normal(2, 3), normal(2, 3)
    assert (list(result.inputs), list(result.outputs)) == (["b", "a"], ["scores", "z"])
    result.gives([b - a, np.abs(b)], a=a, b=b)


def test_a_size_is_fixed_by_its_name_in_every_input(convert):
    assert convert(PAIR, dim="n=5").inputs == {"a": [5, 3], "b": [5, 3]}


def test_an_output_takes_another_type(convert, normal):
    result, a, b = convert(PAIR, output="y{f16},z"), normal(2, 3), normal(2, 3)
    result.gives([np.float16(a - b), np.abs(a)], a=a, b=b)


def test_an_output_keeps_the_names_of_its_other_sizes(convert):
    text = "(float[n] x) => (int64[1,found] y) { y = NonZero(x) }"
    assert convert(text, dim={"n": 6}).outputs == {"y": [1, "found"]}


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"rename": "a=b"}, "'b' would name two"),
        ({"rename": "aa=c"}, "no input or output is named 'aa'"),
        ({"rename": "a"}, "expected a pair"),
        ({"dim": "m=2"}, "no input has a dimension named 'm'"),
        ({"dim": "n=2,n=3"}, "given twice"),
    ],
)
def test_refusals(convert, options, complaint):
    with pytest.raises(mo.UsageError, match=complaint):
        convert(PAIR, **options)


def test_the_type_may_come_before_the_shape(convert):
    assert convert(PAIR, input="a{f16}[4,3]").inputs == {"a": [4, 3], "b": [4, 3]}


def test_a_layout_in_square_brackets_follows_a_name(convert, normal):
    a, b = normal(2, 3), normal(2, 3)
    convert(PAIR, layout="a[n,c]->[c,n]").gives([a - b, np.abs(a)], a=a.T.copy(), b=b)


def test_a_frozen_value_may_be_nested(convert, normal):
    a = normal(2, 3)
    convert(PAIR, input="b->[[1,2,3],[4,5,6]]").gives([a - np.float32([[1, 2, 3], [4, 5, 6]]), np.abs(a)], a=a)


def test_a_list_without_names_goes_to_the_listed_inputs(convert, normal):
    a, b = normal(2, 3), normal(2, 3)
    convert(PAIR, input="b", mean_values="[1,2,3]").gives([a - b + np.float32([1, 2, 3]), np.abs(a)], a=a, b=b)
    result = convert(PAIR, input="b,a", scale_values="[5],[2]")
    result.gives([a / 2 - b / 5, np.abs(a / 2)], a=a, b=b)
    assert "order of --input" in result.warnings
