"""Rules: named identities that the rewriter applies, and what a rule has to work with."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from importlib import import_module
from typing import Any, TypeVar

from mo.errors import UsageError
from mo.ir import Builder, Graph, Node, Op, Value, Values
from mo.ir.schemas import obstacle

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Stage(IntEnum):
    """When a rule first runs. It stays on from then, so a stage only says what must have had its chance before."""

    FOLD = 0  # constants and common subexpressions
    SIMPLIFY = 1
    FUSE = 2  # before other rules take its patterns apart
    LAYOUT = 3
    LOWER = 4  # mo's own operators become standard ones
    WEIGHTS = 5  # arithmetic moves into weights
    MERGE = 6  # siblings become one node
    FINISH = 7  # runs once, alone


@dataclass
class Settings:
    """The choices that steer one rewriting, and what it has to tell afterwards."""

    fold_limit: int = 1 << 16  # bytes by which the model may grow
    avoid: frozenset[str] = frozenset()
    most_steps: int | None = None  # optional rewrites stop after this many, which lets a fault be bisected
    grown: int = 0  # bytes of that limit that are used up
    left_unfolded: dict[Node, str] = field(default_factory=dict)  # with the reason; some may have gone since


class Rewrite(Builder):
    """The builder that a rule gets. Nothing takes effect unless the rule returns a result or calls `replace`.

    A rewrite is dropped whole if it leaves a node that the target opset or onnxruntime lacks, or that the user
    avoids, so a rule need not check for those.
    """

    def __init__(self, graph: Graph, settings: Settings) -> None:
        super().__init__(graph)
        self.settings = settings
        self.replacements: list[tuple[Value, Value]] = []
        self.growth = 0

    def replace(self, old: Value, new: Value) -> None:
        """Also replace a value other than the matched node's own outputs."""
        self.replacements.append((old, new))

    @property
    def budget(self) -> int:
        """The bytes by which the model may still grow."""
        return self.settings.fold_limit - self.settings.grown - self.growth

    def afford(self, growth: int) -> bool:
        """Charge bytes that the model grows by to the folding budget, if it can bear them."""
        if growth > 0 and growth > self.budget:
            return False
        self.growth += max(growth, 0)
        return True

    def obstacle(self, node: Node) -> str | None:
        """Why the node cannot be in the result as it is."""
        if node.kind in self.settings.avoid:
            return "it is to be avoided"
        opset = self.opset
        if node.op.domain or node.fits == opset:
            return None
        if (why := obstacle(node, opset)) is None:
            node.fits = opset
        return why


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    family: str
    identity: str
    stage: Stage
    kinds: tuple[str | type[Op], ...] | None  # the operators it starts from; () for any, None for a whole graph
    required: bool  # cannot be skipped, and may leave nodes that need lowering
    apply: Callable[..., Any]

    def starts_from(self, op: Op | None) -> bool:
        """None stands for the whole graph."""
        if op is None or self.kinds is None:
            return op is None and self.kinds is None
        return not self.kinds or not {op.kind, *type(op).__mro__}.isdisjoint(self.kinds)


_rules: dict[str, Rule] = {}


def _register(function: _Function, kinds: tuple[str | type[Op], ...] | None, stage: Stage, required: bool) -> _Function:
    name = function.__name__
    if not function.__doc__:
        raise UsageError(f"the rule {name} needs a docstring that states its identity")
    if name in _rules and _rules[name].apply.__module__ != function.__module__:
        raise UsageError(f"there is a rule named {name} already, in {_rules[name].apply.__module__}")
    family = function.__module__.removeprefix("mo.passes.").partition(".")[0]
    _rules[name] = Rule(name, family, function.__doc__.strip().splitlines()[0], stage, kinds, required, function)
    return function


def rule(
    *kinds: str | type[Op], stage: Stage = Stage.SIMPLIFY, required: bool = False
) -> Callable[[Callable[[Node, Rewrite], Values]], Callable[[Node, Rewrite], Values]]:
    """Register `function(node, build)`, which returns the node's new outputs, or None where it does not apply.

    It starts from nodes of these kinds or classes, or from every node if none is given.
    Its family is its module's name.
    """
    return lambda function: _register(function, kinds, stage, required)


def graph_rule(
    *, stage: Stage, required: bool = False
) -> Callable[[Callable[[Graph, Rewrite], None]], Callable[[Graph, Rewrite], None]]:
    """Register `function(graph, build)`, which sees the main graph whole and calls `build.replace`.

    To build inside a body, it sets `build.graph` first.
    """
    return lambda function: _register(function, None, stage, required)


def all_rules() -> list[Rule]:
    import_module("mo.passes")
    return sorted(_rules.values(), key=lambda rule: rule.stage)


def rules_without(skipped: Iterable[str]) -> list[Rule]:
    """Every rule but those named, by their own name or their family's."""
    rules, names = all_rules(), set(skipped)
    if unknown := names - {name for rule in rules for name in (rule.name, rule.family)}:
        raise UsageError(f"there is no rule or family named {min(unknown)!r}; `mo rules` lists them")
    return [rule for rule in rules if rule.required or not {rule.name, rule.family} & names]
