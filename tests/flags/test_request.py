import numpy as np
import pytest
from onnx import TensorProto

from mo.errors import UsageError
from mo.flags.layouts import Layout, Layouts
from mo.flags.request import InputSpec, parse_request
from mo.options import Options


def parsed(**options):
    return parse_request(Options(**options))


def test_every_form_of_input():
    specs = parsed(input="a[1,3,?,-1], b/c:0[n 128]{i64},train->False,size[2]{i32}->[20,15],0:node").inputs
    assert list(specs) == ["a", "b/c:0", "train", "size", "0:node"]
    assert specs["a"] == InputSpec([1, 3, None, None])
    assert specs["b/c:0"] == InputSpec(["n", 128], TensorProto.INT64)
    assert specs["train"].value.tolist() == 0
    assert (specs["size"].shape, specs["size"].dtype, specs["size"].value.tolist()) == (
        [2],
        TensorProto.INT32,
        [20, 15],
    )


@pytest.mark.parametrize(
    "given",
    [
        "x[n,3]{u8}",
        ["x[n,3]{uint8}"],
        ("x", ["n", 3], np.uint8),
        [("x", ("n", 3), np.dtype("uint8"))],
        {"x": (["n", 3], "u8")},
    ],
)
def test_python_values_mean_what_text_does(given):
    assert parsed(input=given).inputs == {"x": InputSpec(["n", 3], TensorProto.UINT8)}


@pytest.mark.parametrize(
    ("given", "shapes"),
    [
        ("[1,3],[2,4]", [[1, 3], [2, 4]]),
        ("(1,3),()", [[1, 3], []]),
        ("[1..10,..100,1..,?]", [[None] * 4]),
        ("1,3", [[1, 3]]),
        (["batch", 3], [["batch", 3]]),
        ([[1, None], (np.int64(2), -1)], [[1, None], [2, None]]),
    ],
)
def test_input_shapes(given, shapes):
    assert [spec.shape for spec in parsed(input_shape=given).inputs.values()] == shapes


@pytest.mark.parametrize(
    ("given", "values"),
    [
        ("[1,2.5,3]", {0: [1, 2.5, 3]}),
        ("(1,2),(3)", {0: [1, 2], 1: [3]}),
        ("data[1,2],info[3]", {"data": [1, 2], "info": [3]}),
        ([1, 2], {0: [1, 2]}),
        (np.float32([1, 2]), {0: [1, 2]}),
        ({"data": (1, 2)}, {"data": [1, 2]}),
    ],
)
def test_channel_values(given, values):
    assert {key: array.tolist() for key, array in parsed(mean_values=given).means.items()} == values


@pytest.mark.parametrize(
    ("given", "perm"),
    [
        ("nchw->nhwc", [0, 2, 3, 1]),
        ("x(NHWC->NCHW)", [0, 3, 1, 2]),
        ("[n,h,w,c]->[batch,channels,height,width]", [0, 3, 1, 2]),
        ("x([n,h,w,c]->nc...)", [0, 3, 1, 2]),
        ("?c??->...c", [0, 2, 3, 1]),
        ("x[n,c,h,w]", [0, 1, 2, 3]),
        ({"x": ("nchw", "nhwc")}, [0, 2, 3, 1]),
    ],
)
def test_layouts(given, perm):
    (layouts,) = parsed(layout=given).layouts.values()
    source, target = layouts.matched(4, "x")
    assert [source.index(label) for label in target] == perm


def test_the_two_halves_make_a_layout():
    assert parsed(source_layout="x(nc),y(nc)", target_layout="x(cn)").layouts == {
        "x": Layouts(Layout.parse("nc"), Layout.parse("cn")),
        "y": Layouts(Layout.parse("nc")),
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"input": "x[1,3"}, "--input: .* lacks a closing"),
        ({"input": "x[1,-2]"}, "'-2' is not a dimension"),
        ({"input": "x[5..2]"}, "range 5..2 is empty"),
        ({"input": "x{f99}"}, "is not a type: expected one of f64"),
        ({"input": "x,x[1]"}, "'x' is given twice"),
        ({"input": "x->yes"}, "not a number"),
        ({"input": "x,[1]"}, "every item has a name or none"),
        ({"input": {"x": object()}}, "is not a shape"),
        ({"input": "x[1]", "input_shape": "[1]"}, "gives shapes too"),
        ({"input": "x,y", "input_shape": "[1]"}, "expected 2 shapes"),
        ({"batch": 2, "input_shape": "[1]"}, "--batch conflicts with --input-shape"),
        ({"batch": 0}, "1 or more"),
        ({"batch": 1.5}, "not a dimension"),
        ({"scale": 2, "scale_values": "[1]"}, "--scale conflicts with --scale-values"),
        ({"scale": "0"}, "cannot be 0"),
        ({"scale": "[1,2]"}, "expected one number"),
        ({"mean_values": "[nan]"}, "finite"),
        ({"layout": "nnhw"}, "'n' twice"),
        ({"layout": "a->b->c"}, "neither a layout"),
        ({"layout": "nc", "source_layout": "nc"}, "--layout conflicts"),
        ({"target_layout": "x(nc)"}, "needs a --source-layout for 'x'"),
        ({"output": [3]}, "3 is not a name"),
    ],
)
def test_errors_say_what_was_expected(options, message):
    with pytest.raises(UsageError, match=message):
        parsed(**options)
