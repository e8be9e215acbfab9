"""Work grows in proportion to the graph, whatever its form. Function calls are counted, since time is noisy."""

import cProfile
import pstats

import numpy as np
import pytest

import mo
from mo.testing import assert_infers, parse
from tests.weights import seeded_normal

normal = seeded_normal()


def each(text, count, separator=" "):
    """The text for each i, where j is i + 1."""
    return separator.join(text.format(i=i, j=i + 1) for i in range(count))


def vectors(count):
    return {f"k{i}": normal(2) for i in range(count)}


def twins(n):
    steps = each("t{i} = Transpose(w) x{j} = MatMul(x{i}, t{i})", n)
    return parse(f"(float[N,300] x0) => (x{n}) {{ {steps} }}", w=normal(300, 300) / 17)


def distinct_readers_into_one_node(n):
    steps = each("e{i} = Elu<alpha={j}.0>(x) y{i} = Identity(e{i})", n)
    return parse(f"(float[N] x) => (y) {{ {steps} y = Concat<axis=0>({each('y{i}', n, ',')}) }}")


def reader_before_its_operands(n):
    model = distinct_readers_into_one_node(n)
    model.graph.node.insert(0, model.graph.node.pop())
    return model


def scaled_after_split(n):
    steps = f"p = MatMul(x, w) {each('p{i}', n, ',')} = Split<axis=1>(p) {each('y{i} = Mul(p{i}, k{i})', n)}"
    return parse(f"(float[N,4] x) => ({each('y{i}', n, ',')}) {{ {steps} }}", w=normal(4, 2 * n), **vectors(n))


def scaled_before_concat(n):
    steps = f"{each('y{i} = Mul(x, k{i})', n)} y = Concat<axis=1>({each('y{i}', n, ',')})"
    return parse(f"(float[N,2] x) => (y) {{ {steps} }}", **vectors(n))


def unnamed_sizes_joined(n):
    return parse(f"({each('float[?] x{i}', n, ',')}) => (y) {{ y = Concat<axis=0>({each('x{i}', n, ',')}) }}")


def unnamed_sizes_broadcast(n):
    steps = each("x{j} = Add(x{i}, u{i})", n)
    return parse(f"(float[?] x0, {each('float[?] u{i}', n, ',')}) => (x{n}) {{ {steps} }}")


def sliding_window(n):
    steps = each("c{i} = Concat<axis=0>(x{i}, u) x{j} = Slice(c{i}, s{i}, end)", n)
    starts = {f"s{i}": [-3 - i] for i in range(n)}
    return parse(f"(float[N] x0, float[M] u) => (x{n}) {{ {steps} }}", end=[2**62], **starts)


def nested_remainders(n):
    steps = each("m{i} = Mul(s{i}, three) d{i} = Div(m{i}, two) s{j} = Mod(d{i}, k{i})", n)
    text = f"(float[N] x) => (y) {{ s0 = Shape(x) {steps} y = ConstantOfShape(s{n}) }}"
    return parse(text, two=[2], three=[3], **{f"k{i}": [100 + i] for i in range(n)})


def appended(n, rows=1):
    steps = each("a{i} = Slice(x{i}, last, end) b{i} = Sin(a{i}) x{j} = Concat<axis=0>(x{i}, b{i})", n)
    return parse(f"(float[N,2] x0) => (x{n}) {{ {steps} }}", last=[-rows], end=[2**62])


def appended_in_threes(n):
    return appended(n, rows=3)


def unnamed_sizes_appended(n):
    steps = each("c{i} = Concat<axis=0>(x{i}, u{i}) x{j} = Sin(c{i})", n)
    return parse(f"(float[?] x0, {each('float[?] u{i}', n, ',')}) => (x{n}) {{ {steps} }}")


def unnamed_sizes_summed(n):
    return parse(f"({each('float[?] x{i}', n, ',')}) => (y) {{ y = Sum({each('x{i}', n, ',')}) }}")


def calls(model):
    with cProfile.Profile() as profile:
        mo.optimize(model)
    return pstats.Stats(profile).total_calls


FORMS = [
    (twins, 150),
    (distinct_readers_into_one_node, 300),
    (reader_before_its_operands, 300),
    (scaled_after_split, 60),
    (scaled_after_split, 300),
    (scaled_before_concat, 300),
    (unnamed_sizes_joined, 300),
    (unnamed_sizes_broadcast, 300),
    (sliding_window, 16),
    (nested_remainders, 8),
    (unnamed_sizes_appended, 64),
    (appended, 20),
    (appended_in_threes, 20),
    (unnamed_sizes_summed, 60),
]


@pytest.mark.parametrize(("form", "size"), FORMS)
def test_three_times_the_nodes_take_about_three_times_the_calls(form, size):
    mo.optimize(form(2))  # imports
    assert calls(form(3 * size)) < 4 * calls(form(size))


@pytest.mark.parametrize(("form", "size"), FORMS)
def test_results_at_such_sizes_are_right(form, size):
    source = form(size)
    assert mo.verify(source, mo.optimize(source)).status is mo.Status.PASSED


def nested_loops(depth):
    step = "q1 = Concat<axis=0>(p1, x)"
    for k in range(1, depth + 1):
        body = f"b{k} (int64 i{k}, bool c{k}, float[?] p{k}) => (bool go{k}, float[?] q{k})"
        start = "x" if k == depth else f"p{k + 1}"
        step = f'q{k + 1} = Loop(trips, "", {start}) <body = {body} {{ go{k} = Identity(c{k}) {step} }}>'
    return parse(f"(float[N] x, int64 trips) => (float[?] q{depth + 1}) {{ {step} }}")


def test_the_calls_do_not_double_with_each_nested_loop():
    assert calls(nested_loops(12)) < 5 * calls(nested_loops(6))
    assert_infers(nested_loops(3), resolved=False, feeds=[{"x": normal(2), "trips": np.array(n)} for n in (0, 1, 3)])


def test_appending_rows_keeps_the_size_short():
    (rows, _) = assert_infers(appended(30)).outputs[0].shape
    assert rows.weight <= 3
