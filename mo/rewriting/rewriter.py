"""Applies rules to a fixed point. A worklist revisits only what a change touched."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from time import perf_counter
from typing import TypeAlias

from mo.catalogue import is_ours
from mo.ir import SMALL, Graph, Node, Op, UnknownRankError
from mo.ir.commit import Commit, readers
from mo.ir.inference import infer_in_scope
from mo.rewriting.rule import Rewrite, Rule, Settings, Stage
from mo.rewriting.sensitivity import Sensitivity
from mo.rewriting.trace import Trace

Stages: TypeAlias = frozenset[Stage]

_EVERY_STAGE: Stages = frozenset(Stage)
_STEPS_PER_NODE = 100  # far above any real need; rules that undo each other stop here


class _Index(dict[tuple[Op | None, Stages], list[Rule]]):
    """The rules of some stages that start from an operator, or with None from the whole graph."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules

    def __missing__(self, key: tuple[Op | None, Stages]) -> list[Rule]:
        op, stages = key
        candidates = self.rules if stages is _EVERY_STAGE else self[op, _EVERY_STAGE]
        found = self[key] = [rule for rule in candidates if rule.stage in stages and rule.starts_from(op)]
        return found


class Rewriter:
    """Rewrites one inferred graph."""

    def __init__(self, graph: Graph, rules: Sequence[Rule], settings: Settings, trace: Trace) -> None:
        self.graph = graph
        self.settings = settings
        self.trace = trace
        self.changes = 0
        self.merged_sizes = False  # two sizes that inference could not relate turned out to be the same
        self._index = _Index([rule for rule in rules if not rule.excluded_by(settings)])
        self._build = Rewrite(graph, settings, trace)
        self._sensitive = Sensitivity(graph, settings.target.smooth)
        self._stage = Stage.FOLD
        self._touched: OrderedDict[Node, None] = OrderedDict()  # a queue that holds no node twice
        self._stale: set[Node] = set()  # more is known of their inputs than when they were inferred
        self._tried: dict[Node | Rule, Stages] = {}  # since the last change: for each node, and whole-graph rules
        runaway = len(self.trace.steps) + _STEPS_PER_NODE * (sum(map(len, graph.scopes())) + 100)
        self._most_steps = runaway if settings.most_steps is None else min(settings.most_steps, runaway)

    def run(self) -> None:
        """Bring in the stages one by one, then go on until no rule applies anywhere."""
        active: Stages = frozenset()
        for stage in sorted({max(rule.stage, Stage.SIMPLIFY) for rule in self._index.rules} - {Stage.FINISH}):
            self._stage = stage
            new = frozenset(earlier for earlier in Stage if earlier <= stage) - active
            active |= new
            self._sweep(new, active)
            self.trace.after_stage(stage.name.lower())
        # A change deep inside a long pattern is beyond the worklist's reach.
        while self._sweep(active, active):
            pass

    def finish(self) -> None:
        self._stage = Stage.FINISH
        self._sweep(frozenset({Stage.FINISH}), frozenset({Stage.FOLD, Stage.FINISH}))
        self.trace.exhausted = self.settings.most_steps is None and len(self.trace.steps) >= self._most_steps

    def _sweep(self, everywhere: Stages, where_touched: Stages) -> bool:
        before = self.changes
        for rule in self._index[None, everywhere]:
            if rule not in self._tried:
                self._tried[rule] = everywhere
                self._try(rule, None)
        if everywhere == where_touched:  # the walk below reaches them all, and in order
            self._touched.clear()
        order = list(self.graph.walk())
        ahead = set(order)
        woken: set[Node] = set()
        for node in order:
            ahead.discard(node)
            if node.alive:
                stages = where_touched if node in woken else everywhere
                tried = self._tried.get(node)
                self._tried[node] = stages if tried is None else stages | tried
                self._visit(node, stages if tried is None else stages - tried)
            while self._touched:
                touched, _ = self._touched.popitem(last=False)
                if touched in ahead:
                    woken.add(touched)
                elif touched.alive:
                    self._visit(touched, where_touched)
        return self.changes > before

    def _visit(self, node: Node, stages: Stages) -> None:
        if node in self._stale:
            self._refresh(node)
        for rule in self._index[node.op, stages]:
            if (rule.required or not node.graph.cannot_run) and self._try(rule, node):
                return

    def _refresh(self, node: Node) -> None:
        self._stale.discard(node)
        for value, info in zip(node.outputs, infer_in_scope(node), strict=True):
            if (better := value.info.refined(info)) is not value.info:
                value.info = better
                self._tried.clear()
                self._wake(affected := readers(value))
                self._stale.update(affected)

    def _try(self, rule: Rule, node: Node | None) -> bool:
        trace, build = self.trace, self._build
        if not rule.required and (len(trace.steps) >= self._most_steps or rule.name in trace.failures):
            return False
        build.graph = self.graph if node is None else node.graph
        start = 0.0 if trace.seconds is None else perf_counter()
        self._apply(rule, node)
        fired = False
        if build.created or build.replacements or build.growth or build.assumed or build.warnings:
            fired = self._commit(rule, node)
            self._build = Rewrite(self.graph, self.settings, trace)
        if build.reason is not None and not fired:
            trace.declined[rule.name, node], build.reason = build.reason, None
        if trace.seconds is not None:
            trace.seconds[rule.name] += perf_counter() - start
        return fired

    def _apply(self, rule: Rule, node: Node | None) -> None:
        try:
            result = rule.apply(self.graph if node is None else node, self._build)
            if node is not None and result is not None:
                for old, new in zip(node.outputs, result if isinstance(result, Iterable) else [result], strict=False):
                    self._build.replace(old, new)
            return
        except UnknownRankError:
            self._build.decline("the rank of a tensor is not known")
        except (OSError, MemoryError):
            raise  # the machine's trouble, not the rule's
        except Exception as error:
            if rule.required or self.settings.checked:
                raise
            self.trace.failures[rule.name] = _place(node), error  # the user is told, and the rule is not asked again
        self._build.replacements.clear()

    def _commit(self, rule: Rule, node: Node | None) -> bool:
        build, trace = self._build, self.trace
        commit = Commit(build.created, build.replacements)
        if commit.pairs and not rule.required and (objection := self._objection(rule, commit)):
            build.decline(objection)
            commit.pairs.clear()
        if not commit.pairs:
            commit.discard()
            return False
        if not rule.required:
            trace.steps.append((rule.name, _place(node)))
        commit.apply()
        self.changes += 1
        self._tried.clear()
        self.merged_sizes |= commit.merged_sizes
        trace.grown = max(trace.grown + build.growth, 0)
        trace.assumed.update(dict.fromkeys(build.assumed))
        trace.warnings.update(dict.fromkeys(build.warnings))
        self._sensitive.update(commit.created, commit.pairs)
        self._stale |= commit.stale
        self._wake(commit.touched)
        if node is not None and node.alive:  # the rules after this one have not seen it
            self._wake([node])
        if self.settings.checked:
            self.graph.check()
        return True

    def _objection(self, rule: Rule, commit: Commit) -> str | None:
        # An extension's rule may not have said whether it is exact, and its author answers for it.
        if not rule.exact and is_ours(rule.apply.__module__) and any(old in self._sensitive for old, _ in commit.pairs):
            return "it may change the rounding of a value that must not move"
        return next((f"it would make a {n.kind}, but {why}" for n in commit.created if (why := self._unfit(n))), None)

    def _unfit(self, node: Node) -> str | None:
        """A node that will be lowered or folded before the end need not suit the target."""
        if not node.op.standard:
            return None if self._stage < Stage.LOWER or node.op.domain else "it is too late to lower that"
        folds = node.output.const is not None and node.output.const.size <= SMALL
        return None if folds or node.bodies else self.settings.target.objection(node)

    def _wake(self, nodes: list[Node]) -> None:
        self._touched.update(dict.fromkeys(nodes))


def _place(node: Node | None) -> str:
    return "the graph" if node is None else repr(node)
