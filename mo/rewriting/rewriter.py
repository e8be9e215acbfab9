"""Applies rules to a fixed point. A worklist revisits only what a change touched."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import TypeAlias

from mo.ir import Graph, Node, Op, UnknownRankError, Value
from mo.ir.inference import infer_in_scope
from mo.rewriting.rule import Rewrite, Rule, Settings, Stage

Stages: TypeAlias = frozenset[Stage]

_EVERY_STAGE: Stages = frozenset(Stage)
_NO_STAGE: Stages = frozenset()
_STEPS_PER_NODE = 100  # far above any real need; rules that undo each other stop here
_MOST_NEIGHBOURS = 8  # readers woken when a value's uses change; waking all of a popular value's is quadratic


@dataclass
class Trace:
    """What fired, in order, and what it cost."""

    steps: list[tuple[str, str]] = field(default_factory=list)  # rule and node, for each optional rewrite
    seconds: Counter[str] | None = None  # by rule; set it to have them measured
    exhausted: bool = False  # the rules reached no fixed point

    def fired(self) -> Counter[str]:
        return Counter(name for name, _ in self.steps)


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

    def __init__(self, graph: Graph, rules: Sequence[Rule], settings: Settings, trace: Trace | None = None) -> None:
        self.graph = graph
        self.settings = settings
        self.trace = Trace() if trace is None else trace
        self.changes = 0
        self.merged_sizes = False  # two sizes that inference could not relate turned out to be the same
        self._index = _Index(rules)
        self._build = Rewrite(graph, settings)
        self._stage = Stage.FOLD
        self._touched: deque[Node] = deque()
        self._queued: set[Node] = set()
        self._stale: set[Node] = set()  # more is known of their inputs than when they were inferred
        self._declined: dict[Node | None, Stages] = {}  # tried in vain since the last change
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
        # A change deep inside a long pattern is beyond the worklist's reach.
        while self._sweep(active, active):
            pass

    def finish(self) -> None:
        self._stage = Stage.FINISH
        self._sweep(frozenset({Stage.FINISH}), frozenset({Stage.FOLD, Stage.FINISH}))
        self.trace.exhausted = self.settings.most_steps is None and len(self.trace.steps) >= self._most_steps

    def _sweep(self, everywhere: Stages, where_touched: Stages) -> bool:
        before = self.changes
        for rule in self._index[None, everywhere - self._declined.get(None, _NO_STAGE)]:
            self._try(rule, None)
        if self.changes == before:
            self._declined[None] = everywhere | self._declined.get(None, _NO_STAGE)
        if everywhere == where_touched:  # the walk below reaches them all, and in order
            self._touched.clear()
            self._queued.clear()
        order = list(self.graph.walk())
        ahead = set(order)
        woken: set[Node] = set()
        for node in order:
            ahead.discard(node)
            if node.alive:
                self._visit(node, where_touched if node in woken else everywhere)
            while self._touched:
                touched = self._touched.popleft()
                self._queued.discard(touched)
                if touched in ahead:
                    woken.add(touched)
                elif touched.alive:
                    self._visit(touched, where_touched)
        return self.changes > before

    def _visit(self, node: Node, stages: Stages) -> None:
        if node in self._stale:
            self._refresh(node)
        declined = self._declined.get(node)
        for rule in self._index[node.op, stages - declined if declined else stages]:
            if (rule.required or not node.graph.cannot_run) and self._try(rule, node):
                return
        self._declined[node] = stages | declined if declined else stages

    def _refresh(self, node: Node) -> None:
        self._stale.discard(node)
        self._declined.clear()
        for value, info in zip(node.outputs, infer_in_scope(node), strict=True):
            if (better := value.info.refined(info)) is not value.info:
                value.info = better
                self._wake_readers(value, stale=True)

    def _try(self, rule: Rule, node: Node | None) -> bool:
        trace, build = self.trace, self._build
        if len(trace.steps) >= self._most_steps and not rule.required:
            return False
        build.graph = self.graph if node is None else node.graph
        start = 0.0 if trace.seconds is None else perf_counter()
        try:
            result = rule.apply(self.graph if node is None else node, build)
        except UnknownRankError:
            result = None
            build.replacements.clear()
        fired = False
        if result is not None or build.created or build.replacements or build.growth:
            if node is not None and result is not None:
                build.replacements += zip(node.outputs, [result] if isinstance(result, Value) else result, strict=False)
            fired = self._commit(rule, node)
            self._build = Rewrite(self.graph, self.settings)
        if trace.seconds is not None:
            trace.seconds[rule.name] += perf_counter() - start  # type: ignore[assignment]
        return fired

    def _commit(self, rule: Rule, node: Node | None) -> bool:
        build = self._build
        pairs = [(old, new) for old, new in build.replacements if old is not new and old.uses]
        wanted = {new for _, new in pairs}
        for made in reversed(build.created):
            if not any(value.uses or value in wanted for value in made.outputs):
                made.graph.remove(made)
        created = [made for made in build.created if made.alive]
        if not pairs or not (rule.required or all(map(self._acceptable, created))):
            for made in reversed(created):
                made.graph.remove(made)
            return False
        self.changes += 1
        self._declined.clear()
        self.settings.grown = max(self.settings.grown + build.growth, 0)
        if not rule.required:
            self.trace.steps.append((rule.name, "the graph" if node is None else repr(node)))
        for made in created:
            self._wake(made)
            for inner in (inner for body in made.bodies for inner in body.walk()):
                self._wake(inner)
        fresh = set(created)
        for old, new in pairs:
            self._replace(old, new, fresh)
        self._remove_dead([old.producer for old, _ in pairs])
        if node is not None and node.alive:  # the rules after this one have not seen it
            self._wake(node)
        return True

    def _acceptable(self, node: Node) -> bool:
        if not node.op.standard:
            return self._stage < Stage.LOWER or node.op.domain != ""
        if node.output.const is not None and node.output.const.size <= 1024:
            return True  # it folds at once
        kernels = node.op.kernel_types
        if kernels is not None and node.inputs[node.op.kernel_input].dtype not in kernels:
            return False
        return node.bodies != () or self._build.obstacle(node) is None

    def _replace(self, old: Value, new: Value, fresh: set[Node]) -> None:
        if (producer := new.producer) in fresh and producer is not None:
            new.name = new.name or old.name
            if old.producer is not None and not producer.name:
                producer.name = old.producer.name
                if not (old.producer.overload or producer.extras):
                    producer.extras = old.producer.extras
        elif new.graph is None and new.name is None:
            new.name = old.name
        if producer not in fresh and (old.info.shape, old.dims) != (new.info.shape, new.dims) and not new.const:
            self.merged_sizes = True
        best = old.info.refined(new.info)
        if new.graph is old.graph and new.producer is not None:
            new.info = best
        self._wake_readers(old, stale=best is not old.info or best.const is not new.info.const)
        for reader, position in list(old.uses):
            if reader not in fresh:
                self.graph.set_input(reader, position, new)

    def _wake(self, node: Node) -> None:
        if node not in self._queued and node is not node.graph.sink:
            self._queued.add(node)
            self._touched.append(node)

    def _wake_readers(self, value: Value, stale: bool) -> None:
        for reader, _ in value.uses:
            node = reader.graph.owner if reader is reader.graph.sink else reader
            if node is not None:
                self._wake(node)
                if stale:
                    self._stale.add(node)

    def _remove_dead(self, suspects: list[Node | None]) -> None:
        while suspects:
            node = suspects.pop()
            if node is None or not node.alive or any(value.uses for value in node.outputs):
                continue
            read = list(node.dependencies())
            node.graph.remove(node)
            for value in read:
                if not value.uses:
                    suspects.append(value.producer)
                elif value.graph is not None and len(value.uses) <= _MOST_NEIGHBOURS:
                    self._wake_readers(value, stale=False)
