import pytest

from mo.formats.loading import read_model
from mo.protos.encoding import to_proto
from mo.rewriting.driver import rewrite
from mo.rewriting.rule import Rule, Settings, Stage, all_rules
from mo.rewriting.target import Target
from mo.rewriting.trace import Trace
from mo.testing import assert_same, listing, parse

CHAIN = "(float[N] x) => (y) { a = Neg(x) b = Neg(a) c = Abs(b) d = Abs(c) y = Identity(d) }"


def only(apply, *kinds):
    return [Rule("planted", "test", "", Stage.SIMPLIFY, kinds, apply)]


@pytest.mark.parametrize("steps", range(4))
def test_every_prefix_of_the_steps_is_a_right_model(steps):
    graph, trace = read_model(source := parse(CHAIN)), Trace()
    rewrite(graph, all_rules(), Settings(most_steps=steps), trace)
    assert len(trace.steps) == steps
    assert_same(source, to_proto(graph))


def test_rules_that_undo_each_other_stop():
    graph, trace = read_model(parse(CHAIN)), Trace()
    rewrite(graph, only(lambda node, build: build.Neg(node.inputs[0]), "Neg"), Settings(), trace)
    assert trace.exhausted


@pytest.mark.parametrize(("kind", "avoid"), [("Gelu", ()), ("Relu", ("Relu",))])
def test_rewrite_to_an_unavailable_operator_leaves_no_trace(kind, avoid):
    graph = read_model(parse(CHAIN))
    before = listing(graph)
    rule = only(lambda node, build: build.node(kind, [build.Tanh(node.inputs[0])]).outputs, "Abs")
    rewrite(graph, rule, Settings(Target(avoid=frozenset(avoid))))
    assert listing(graph) == before


def test_names_pass_to_the_replacement():
    source = parse("(float[2,3,4] x) => (y) { a = Transpose(x) [second] b = Transpose<perm=[1,0,2]>(a) y = Tanh(b) }")
    rewrite(graph := read_model(source), all_rules(), Settings())
    first = to_proto(graph).graph.node[0]
    assert (first.name, list(first.output)) == ("second", ["b"])


def test_merged_twins_of_unknown_size_lead_to_further_merges():
    text = """(bool[N] x) => (y) {
        a = NonZero(x) b = NonZero(x) s = Shape(a) t = Shape(b)
        p = ConstantOfShape(s) q = ConstantOfShape(t) y = Concat<axis=0>(p, q) }"""
    rewrite(graph := read_model(parse(text)), all_rules(), Settings())
    assert [node.kind for node in graph].count("ConstantOfShape") == 1
