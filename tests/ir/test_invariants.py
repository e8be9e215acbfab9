import pytest

import mo
from mo.testing import assert_same, parse

SOURCE = parse("""(float[N] x, bool c) => (float[N] y) { r = Relu(x) n = Neg(r)
    y = If(c) <then_branch = a () => (float[N] p) { p = Sin(n) },
               else_branch = b () => (float[N] q) { q = Abs(r) }> }""")


def drop_a_use(graph, relu, neg, branch):
    del relu.output.uses[neg, 0]


def drop_an_edge(graph, relu, neg, branch):
    graph.remove_edge(relu, neg)


def drop_a_capture(graph, relu, neg, branch):
    branch.bodies[0].captures.clear()


def remove_a_node_in_use(graph, relu, neg, branch):
    graph.remove(relu)


def close_a_cycle(graph, relu, neg, branch):
    graph.set_input(relu, 0, neg.output)


def feed_a_wrong_type(graph, relu, neg, branch):
    graph.set_input(neg, 0, graph.inputs[1].value)


@pytest.mark.parametrize(
    "damage", [drop_a_use, drop_an_edge, drop_a_capture, remove_a_node_in_use, close_a_cycle, feed_a_wrong_type]
)
def test_damage_is_found_and_does_not_reach_a_copy(damage):
    graph = mo.load(SOURCE)
    copy = graph.copy()
    damage(graph, *graph.sorted_nodes())
    with pytest.raises(mo.ModelError):
        graph.check()
    copy.check()
    assert str(copy.outputs[0].info) == "float[N]"
    assert_same(SOURCE, mo.to_proto(copy))
