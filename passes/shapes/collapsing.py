"""Turns shape arithmetic into Formula nodes."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable

from mo.ir import Graph, Node, Value, dtypes
from mo.ops.formula import Formula, Reduction
from mo.ops.reduce import Reduce
from mo.passes.common.formulas import OLDEST_OPSET, formula_node, is_expressible, note_witnesses
from mo.rewriting.rule import Rewrite, Stage, graph_rule
from mo.symbolic import Dim, Expr, Symbol
from mo.symbolic.expr import Atom


@graph_rule(stage=Stage.SIMPLIFY, exact=True)
def shape_arithmetic(graph: Graph, build: Rewrite) -> None:
    """Integers that follow from sizes are computed anew, by the fewest nodes that yield them."""
    if build.opset >= OLDEST_OPSET:
        _collapse(graph, build, ChainMap(), set())


def _collapse(graph: Graph, build: Rewrite, outer: ChainMap[Symbol, tuple[Value, int]], outer_atoms: set[Atom]) -> None:
    witnesses = outer.new_child()
    note_witnesses(witnesses, (entry.value for entry in graph.inputs))
    known: dict[Value, list[Dim]] = {}
    verdicts: dict[tuple[Dim, ...], bool] = {}
    affordable = set(outer_atoms)
    reductions: dict[Dim, Reduction] = {}
    for node in graph.sorted_nodes():
        for body in node.bodies:
            _collapse(body, build, witnesses, affordable)
        for value in node.outputs:
            if value.info.symbolic is not None and value.dtype in dtypes.INDICES and (dims := value.dims):
                if not verdicts.get(key := tuple(dims)):
                    verdicts[key] = is_expressible(dims, witnesses) and _affords(node, dims, affordable)
                if verdicts[key]:
                    known[value] = dims
                    reductions.update(_reductions(node))
        note_witnesses(witnesses, node.outputs)
    build.graph = graph
    made: dict[object, Value] = {}
    for value, dims in known.items():
        inner = all(
            user is not user.graph.sink and all(o in known for o in user.outputs if o.uses) for user, _ in value.uses
        )
        if not inner and not _is_current(value.producer, dims):
            if (identity := (value.dtype, value.shape, *dims)) not in made:
                reduced = tuple((dim, reductions[dim]) for dim in dims if dim in reductions)
                made[identity] = formula_node(build, dims, value.dtype, value.shape, witnesses, reduced)
            build.replace(value, made[identity])


def _reductions(node: Node) -> Iterable[tuple[Dim, Reduction]]:
    """The sizes that the source computes by one reduction. Taking them element by element needs more nodes."""
    if isinstance(node.op, Reduce) and (parts := node.inputs[0].dims) and len(dims := node.output.dims or []) == 1:
        return [(dims[0], Reduction(node.kind, tuple(parts)))]
    return node.attrs.get("reductions", ()) if isinstance(node.op, Formula) else ()


def _compounds(dims: Iterable[Dim], known: set[Atom]) -> set[Atom]:
    new = {atom for dim in dims if isinstance(dim, Expr) for atom in dim.atoms() if atom.args and atom not in known}
    return new.union(*(_compounds(atom.args, known) for atom in new))


def _affords(node: Node, dims: list[Dim], affordable: set[Atom]) -> bool:
    """Whether a formula says it about as briefly as the graph does, and if so notes its atoms as `affordable`.

    One node may take several atoms to describe, as a Div does whose dividend may be negative.
    """
    if node.kind not in ("Shape", "Size", Formula.kind) and any(len(_compounds([dim], affordable)) > 1 for dim in dims):
        return False
    affordable |= _compounds(dims, affordable)
    return True


def _is_current(node: Node | None, dims: list[Dim]) -> bool:
    return node is not None and isinstance(node.op, Formula) and list(node["elements"]) == dims
