"""Work grows in proportion to the graph, whatever its form. Function calls are counted, since time is noisy."""

import cProfile
import pstats

import numpy as np
import pytest

import mo
from mo.testing import parse

rng = np.random.default_rng(0)


def normal(*shape):
    return rng.standard_normal(shape, "f")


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
]


@pytest.mark.parametrize(("form", "size"), FORMS)
def test_three_times_the_nodes_take_about_three_times_the_calls(form, size):
    mo.optimize(form(2))  # imports
    assert calls(form(3 * size)) < 4 * calls(form(size))


@pytest.mark.parametrize(("form", "size"), FORMS)
def test_results_at_such_sizes_are_right(form, size):
    source = form(size)
    assert mo.verify(source, mo.optimize(source)).status is mo.Status.PASSED
