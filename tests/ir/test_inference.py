import numpy as np
import pytest

import mo
from mo.testing import assert_infers, parse


def shape_of(text, **weights):
    return [str(dim) for dim in assert_infers(text, **weights).outputs[0].shape]


def test_matmul_ties_its_inner_sizes():
    feeds = [{"a": np.ones((2, 3), "f"), "b": np.ones((3, 4), "f")}]
    text = "(float[N,K] a, float[L,M] b) => (y, z) { y = Neg(b) z = MatMul(a, b) }"
    assert shape_of(text, feeds=feeds) == ["K", "M"]


def test_minus_one_cancels_factors():
    text = "(float[B,S,12] x) => (y) { s = Shape<start=1, end=2>(x) t = Concat<axis=0>(s, rest) y = Reshape(x, t) }"
    assert shape_of(text, rest=[-1, 4]) == ["S", "3 * B", "4"]


def test_division_that_must_be_exact_cancels_later():
    text = "(float[N] x) => (y) { a = Reshape(x, pairs) y = Reshape(a, flat) }"
    assert shape_of(text, pairs=[-1, 2], flat=[-1]) == ["N"]


def test_size_from_data_flows_on():
    graph = mo.load(parse("(float[N] x) => (y, z) { y = NonZero(x) t = Transpose(y) z = Concat<axis=0>(t, t) }"))
    assert graph.outputs[1].shape == (2 * graph.outputs[0].shape[1], 1)


def test_sizes_flow_through_floats():
    text = """(float[N] x) => (y) {
        s = Shape(x) f = Cast<to=1>(s) h = Div(f, three) c = Ceil(h) t = Cast<to=7>(c) y = ConstantOfShape(t) }"""
    assert shape_of(text, three=np.float32(3)) == ["(N + 2) // 3"]


@pytest.mark.parametrize("unnamed", ["?", '"?"', "-1"])
def test_unnamed_sizes_are_not_equal(unnamed):
    rows, columns = mo.load(parse(f"(float[{unnamed},{unnamed}] x) => (y) {{ y = Neg(x) }}")).outputs[0].shape
    assert rows != columns


def test_contradiction_names_node_shapes_and_requirement():
    with pytest.raises(mo.ModelError, match=r"MatMul.*'y'.*inner sizes.*float\[N, 3\], float\[4, 2\]"):
        mo.load(parse("(float[N,3] a, float[4,2] b) => (float[?,?] y) { y = MatMul(a, b) }"))


def test_moving_a_size_that_came_from_data_keeps_it():
    text = "(int64[1] k) => (y, z) { y = ConstantOfShape(k) c = Concat<axis=0>(y, y) s = Shape(c) z = Gather(s, zero) }"
    graph = mo.load(parse(text, zero=[0]))
    assert graph.outputs[1].dims == [2 * graph.outputs[0].shape[0]]


def test_split_into_more_parts_than_a_small_constant_has():
    parts = ", ".join(f"y{at}" for at in range(1100))
    graph = mo.load(parse(f"(float[2200] x) => ({parts}) {{ {parts} = Split(x, sizes) }}", sizes=[1, 3] * 550))
    assert [value.shape for value in graph.outputs] == [(1,), (3,)] * 550


def test_broadcast_of_many_sizes_is_spelled_out():
    names = [f"n{at}" for at in range(12)]
    inputs = ", ".join(f"float[{name}] x{name}" for name in names)
    model = mo.infer_shapes(parse(f"({inputs}) => (y) {{ y = Sum({', '.join(f'x{name}' for name in names)}) }}"))
    text = model.graph.output[0].type.tensor_type.shape.dim[0].dim_param
    for name in names:
        assert [eval(text, {**dict.fromkeys(names, 1), name: size}) for size in (0, 1, 5)] == [0, 1, 5]
