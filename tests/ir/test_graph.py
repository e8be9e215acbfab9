from itertools import pairwise

import networkx as nx
import numpy as np
import pytest

import mo
from mo.testing import parse

LOOP = """(float[3] x, int64 n, bool go) => (float[?,3] y) {
    a = Tanh(x) b = Neg(x)
    y = Loop(n, go) <body = body (int64 i, bool c) => (bool again, float[3] row) {
        again = Identity(c)
        row = If(c) <then_branch = t () => (float[3] p) { p = Add(a, a) },
                     else_branch = e () => (float[3] q) { q = Abs(x) }> }> }"""


def by_kind(graph):
    return {node.kind: node for node in graph.walk()}


def test_capture_at_any_depth_is_an_edge_to_the_owner():
    graph = mo.load(parse(LOOP))
    nodes = by_kind(graph)
    assert list(graph.edges) == [(nodes["Tanh"], nodes["Loop"])]
    assert nodes["Tanh"].output.users == [nodes["Add"]]


def test_replacing_a_captured_value_moves_the_edge():
    graph = mo.load(parse(LOOP))
    nodes = by_kind(graph)
    graph.replace(nodes["Tanh"].output, nodes["Neg"].output)
    assert list(graph.edges) == [(nodes["Neg"], nodes["Loop"])]
    graph.remove_unused()
    assert [node.kind for node in nx.topological_sort(graph)] == ["Neg", "Loop"]


def test_removing_an_owner_frees_what_its_bodies_read():
    graph = mo.load(parse(LOOP))
    x = graph.inputs[0].value
    graph.clear_outputs()
    graph.remove_unused()
    assert (len(graph), x.users) == (0, [])


def test_edge_stays_while_one_use_does():
    graph = mo.Graph()
    build, x = mo.Builder(graph), graph.add_input("x", np.float32, ["N"])
    a = build.Neg(x)
    total = build.Add(a, a).producer
    graph.set_input(total, 0, x)
    assert graph.has_edge(a.producer, total)
    graph.set_input(total, 1, x)
    assert not graph.has_edge(a.producer, total)


def test_long_chain_needs_no_recursion():
    graph = mo.Graph()
    value = graph.add_input("x", np.float32, [1])
    nodes = [graph.add("Neg", [value]) for _ in range(3000)]
    for later, earlier in pairwise(nodes):
        graph.set_input(later, 0, earlier.output)
    assert graph.sorted_nodes() == nodes[::-1]


def test_cycle_is_named():
    graph = mo.Graph()
    node = graph.add("Neg", [graph.add_input("x", np.float32, [1])], name="loop")
    graph.set_input(node, 0, node.output)
    with pytest.raises(mo.ModelError, match=r"cycle.*'loop'"):
        graph.sorted_nodes()


def test_a_number_takes_the_type_of_the_tensor_that_it_meets():
    build = mo.Builder(graph := mo.Graph())
    halves, counts = graph.add_input("x", np.float16, [2]), graph.add_input("n", np.uint8, [2])
    assert build.Mul(0.5, halves).producer.inputs[0].array.dtype == np.float16
    for number in (0.5, 256):
        with pytest.raises(mo.ModelError, match="cannot be uint8"):
            build.Mul(counts, number)
