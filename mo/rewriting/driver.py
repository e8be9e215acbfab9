"""The passes over a graph, in their order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import onnx

from mo.errors import UsageError
from mo.ir import Graph
from mo.ir.inference import infer_graph
from mo.ir.invariants import require_distinct_ends
from mo.ir.model import NEWEST_TARGET, OLDEST_TARGET
from mo.rewriting.rewriter import Rewriter
from mo.rewriting.rule import Rule, Settings, Stage, all_rules
from mo.rewriting.target import Target
from mo.rewriting.trace import Trace
from mo.symbolic import symbols_of

_MOST_ROUNDS = 4  # of inferring afresh; each peels one level of branches that sizes decide
_LOWERING_FOLD_LIMIT = 1 << 16  # bytes; for operands that an old opset wants as constants


def _default_fold_limit(graph: Graph) -> int:
    """64 KiB and a hundredth of the weights."""
    return (1 << 16) + sum(
        value.const.nbytes for value in graph.constants() if value.const and not value.const.work
    ) // 100


def retarget(graph: Graph, opset: int) -> None:
    """Set the opset to write. Rewriting then lowers what that opset lacks."""
    model = graph.model
    newest = min(NEWEST_TARGET, onnx.defs.onnx_opset_version())
    if opset != model.opset and not OLDEST_TARGET <= opset <= newest:
        raise UsageError(f"the opset must be from {OLDEST_TARGET} to {newest}, not {opset}")
    model.retargeted = model.retargeted or opset != model.opset
    model.opsets[""] = opset
    if model.header.ir_version:
        needed = onnx.helper.find_min_ir_version_for([onnx.helper.make_opsetid("", opset)], ignore_unknown=True)
        model.header.ir_version = max(model.header.ir_version, needed)


def rewrite(
    graph: Graph, rules: Sequence[Rule], settings: Settings, trace: Trace | None = None, *, inferred: bool = False
) -> None:
    """Infer the graph and apply the rules until nothing changes. What is left can be written.

    `inferred` says that the caller has just removed the unused nodes and inferred the rest.
    """
    trace = trace or Trace()
    require_distinct_ends(graph)
    if not inferred:
        graph.remove_unused()
    if settings.fold_limit is None:
        settings = replace(settings, fold_limit=_default_fold_limit(graph))
    for round_ in range(_MOST_ROUNDS):
        if round_ or not inferred:
            infer_graph(graph)
        doubts = _doubts(graph)
        rewriter = Rewriter(graph, rules, settings, trace)
        rewriter.run()
        # Inferring afresh proves more only where rewriting has removed a branch or merged unknown sizes.
        if not (doubts and rewriter.changes and (rewriter.merged_sizes or _doubts(graph) != doubts)):
            break
    rewriter.finish()
    settings.target.require_writable(graph)


def lower_only(graph: Graph, avoid: frozenset[str] = frozenset()) -> None:
    """Do no more than it takes to write the graph as standard ONNX."""
    rewrite(graph, [rule for rule in all_rules() if rule.required], Settings(Target(avoid=avoid), _LOWERING_FOLD_LIMIT))


def folding_rules() -> list[Rule]:
    return [rule for rule in all_rules() if rule.required or rule.stage is Stage.FOLD]


def _doubts(graph: Graph) -> int:
    """The number of bodies and calls, of tensors of unknown rank, and of sizes that only the data decides."""
    scopes = list(graph.scopes())
    shapes = [value.info.shape for scope in scopes for node in scope for value in node.outputs]
    symbols = {symbol for shape in set(shapes) for dim in shape or () for symbol in symbols_of(dim)}
    functions = {key[:2] for key in graph.model.functions}
    calls = sum((node.op.domain, node.op.name) in functions for node in graph) if functions else 0
    return len(scopes) - 1 + calls + shapes.count(None) + sum(symbol.name is None for symbol in symbols)
