"""A pass that sees the whole graph: divisions by one tensor share its reciprocal."""

from collections import defaultdict

from mo import Graph
from mo.extend import Rewrite, dtypes, graph_rule


@graph_rule()
def share_reciprocals(graph: Graph, build: Rewrite) -> None:
    """a / d, b / d, c / d = a * r, b * r, c * r, where r = 1 / d"""
    by_divisor = defaultdict(list)
    for node in graph:
        if node.kind == "Div" and node.output.dtype == dtypes.FLOAT:
            by_divisor[node.inputs[1]].append(node)
    for divisor, divisions in by_divisor.items():
        if len(divisions) >= 3:
            reciprocal = build.Reciprocal(divisor)
            for node in divisions:
                build.replace(node.output, build.Mul(node.inputs[0], reciprocal))
