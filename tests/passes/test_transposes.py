import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mo
from mo.testing import assert_keeps, assert_rewrites, assert_same, parse


def test_two_transposes_become_one():
    assert_rewrites(
        "(float[N,3,4] x) => (y) { t = Transpose<perm=[1,0,2]>(x) y = Transpose<perm=[0,2,1]>(t) }",
        to="y = Transpose<perm=[1,2,0]>(x)",
        by="merge_transposes",
    )


def test_transposes_around_another_node_do_not_merge():
    assert_keeps(
        "(float[3,3] x) => (y) { t = Transpose(x) m = MatMul(t, x) y = Transpose(m) }", despite="merge_transposes"
    )


def test_default_perm_is_no_identity():
    assert_keeps("(float[3,3,3] x) => (y) { y = Transpose(x) }", despite="identity_transpose")


def test_swapping_axes_of_size_one_does_nothing():
    assert_rewrites("(float[1,N,1] x) => (y) { t = Transpose(x) y = Exp(t) }", to="y = Exp(x)", by="identity_transpose")


def test_moving_axes_of_size_one_is_a_reshape():
    assert_rewrites(
        "(float[N,1,1,4] x) => (y) { y = Transpose<perm=[0,3,1,2]>(x) }", to="Reshape", by="transpose_as_reshape"
    )


def test_a_dynamic_axis_is_not_of_size_one():
    assert_keeps("(float[N,4] x) => (y) { y = Transpose(x) }", despite="transpose_as_reshape")


@pytest.mark.parametrize(
    ("shape", "nodes", "to"),
    [
        ("N,3,4,5", "a = Transpose<perm=[0,3,1,2]>(x) b = Reshape(a, flat) y = Transpose<perm=[0,2,1]>(b)", "Reshape"),
        ("N,5,3,4", "a = Reshape(x, flat) b = Transpose<perm=[0,2,1]>(a) y = Reshape(b, last)", "Transpose"),
        ("N,5,12", "a = Unsqueeze(x, one) b = Transpose<perm=[0,3,2,1]>(a) y = Squeeze(b, three)", "Transpose"),
    ],
)
def test_chains_come_to_fewer_nodes(shape, nodes, to):
    operands = {"flat": [0, 5, 12], "last": [0, 3, 4, 5], "one": [1], "three": [3]}
    assert_rewrites(f"(float[{shape}] x) => (y) {{ {nodes} }}", to=to, by="shorten_rearrangement", **operands)


def test_a_reshape_across_factors_ends_the_chain():
    assert_keeps(
        "(float[2,3] x) => (y) { a = Transpose(x) b = Reshape(a, shape) y = Transpose(b) }",
        despite="shorten_rearrangement",
        shape=[2, 3],
    )


@settings(max_examples=60)
@given(st.data(), st.booleans())
def test_any_chain_keeps_its_result_and_never_grows(data, is_dynamic):
    """The dynamic size N stands in the lists as 7, which no other factor divides."""

    def some_shape():
        shape = [1] * data.draw(st.integers(2, 4))
        for factor in [2, 2, 3, 7]:
            shape[data.draw(st.integers(0, len(shape) - 1))] *= factor
        return shape

    shape = [*data.draw(st.permutations([7, 4, 3, 1][: data.draw(st.integers(3, 4))]))]
    declared = ",".join("N" if size == 7 and is_dynamic else str(size) for size in shape)
    nodes, targets = [], {}
    for at in range(count := data.draw(st.integers(2, 5))):
        if data.draw(st.booleans()):
            perm = data.draw(st.permutations(range(len(shape))))
            nodes.append(f"v{at + 1} = Transpose<perm={list(perm)}>(v{at})")
        else:
            shape = some_shape()
            targets[f"s{at}"] = [-1 if math.gcd(size, 7) > 1 else size for size in shape]
            nodes.append(f"v{at + 1} = Reshape(v{at}, s{at})")
    source = parse(f"(float[{declared}] v0) => (v{count}) {{ {' '.join(nodes)} }}", **targets)
    result = mo.optimize(source)
    assert_same(source, result)
    assert len(result.graph.node) <= count


def test_a_channel_shuffle_keeps_the_form_that_runtimes_know():
    text = "(float[N,12,5] x) => (y) { a = Reshape(x, groups) b = Transpose<perm=[0,2,1,3]>(a) y = Reshape(b, back) }"
    assert_keeps(text, despite="shorten_rearrangement", groups=[0, 3, 4, 5], back=[0, 12, 5])


def test_a_shorter_chain_has_no_higher_rank():
    text = """(float[2,3,4,6] x) => (y) {
        a = Reshape(x, windows) b = Transpose<perm=[0,2,1,3]>(a) c = Reshape(b, patches)
        d = Transpose<perm=[0,3,2,1]>(c) y = Reshape(d, rows) }"""
    assert_keeps(text, despite="shorten_rearrangement", windows=[12, 2, 3, 2], patches=[2, 3, 6, 4], rows=[8, 6, 3])
