"""Rules: named identities that the rewriter applies, and what a rule has to work with."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, TypeVar

from mo.catalogue import Registry, is_ours
from mo.errors import UsageError
from mo.ir import Builder, Graph, Node, Op, Value, Values
from mo.ir.op import refuse_misspelled
from mo.options import suggestion
from mo.rewriting.target import Target
from mo.rewriting.trace import Trace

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


@dataclass(frozen=True)
class Settings:
    """The choices that steer one rewriting."""

    target: Target = field(default_factory=Target)
    fold_limit: int | None = None  # bytes by which the model may grow; by default, 64 KiB and 1% of the weights
    most_steps: int | None = None  # optional rewrites stop after this many, which lets a fault be bisected
    checked: bool = False  # for tests: `Graph.check` follows every rewrite, and no rule is excused for raising
    exact: bool = False  # only rewrites that keep every bit are made


class Rewrite(Builder):
    """The builder that a rule gets. Nothing takes effect unless the rule returns a result or calls `replace`.

    A rewrite is dropped whole if the target objects to one of its nodes, so a rule need not check for that.
    """

    def __init__(self, graph: Graph, settings: Settings, trace: Trace) -> None:
        super().__init__(graph)
        self.target = settings.target
        self.trace = trace
        self.replacements: list[tuple[Value, Value]] = []
        self.exact = settings.exact
        self.growth = 0
        self.reason: str | None = None  # why the rule declined
        self.assumed: list[str] = []
        self.warnings: list[str] = []
        self._fold_limit = settings.fold_limit or 0

    def replace(self, old: Value, new: Value) -> None:
        """Also replace a value other than the matched node's own outputs."""
        if old.uses and not isinstance(new, Value):
            raise TypeError(f"a value must be replaced by a Value, not by a {type(new).__name__}")
        self.replacements.append((old, new))

    @property
    def budget(self) -> int:
        """The bytes by which the model may still grow."""
        return self._fold_limit - self.trace.grown - self.growth

    def afford(self, growth: int) -> bool:
        """Charge bytes that the model grows by to the folding budget, if it can bear them."""
        if growth > 0 and growth > self.budget:
            return False
        self.growth += max(growth, 0)
        return True

    def can_make(self, kind: str) -> bool:
        """Spares a rule from matching what would be dropped."""
        if not (offered := self.target.offers(kind, self.opset)):
            self.decline(f"the target has no {kind} at opset {self.opset}")
        return offered

    def decline(self, reason: str, *, hint: bool = False) -> Any:
        """Say why a near match does not fire, for `--why`, or as a `hint` for all to see. Returns None."""
        self.reason = reason
        if hint:
            self.trace.hinted.add(reason)

    def assume(self, word: str, text: str) -> bool:
        """Whether the target takes this for granted. If so, and the rewrite is made, the user is told `text`."""
        if granted := word in self.target.assumes:
            self.assumed.append(text)
        return granted

    def warn(self, text: str) -> None:
        """Tell the user, if the rewrite is made."""
        self.warnings.append(text)


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    family: str
    identity: str
    stage: Stage
    kinds: tuple[str | type[Op], ...] | None  # the operators it starts from; () for any, None for a whole graph
    apply: Callable[..., Any]
    required: bool = False  # cannot be skipped, and may leave nodes that need lowering
    needs: str | None = None  # it runs only for a target that wants this tag
    exact: bool = False  # it keeps every bit of every value

    def excluded_by(self, settings: Settings) -> str | None:
        """Why it does not run."""
        if self.needs is not None and self.needs not in settings.target.wants:
            return f"it runs only for the target {self.needs}"
        if settings.exact and not (self.exact or self.required):
            return "it may change the rounding, and only exact rules run"
        return None

    def starts_from(self, op: Op | None) -> bool:
        """None stands for the whole graph."""
        if op is None or self.kinds is None:
            return op is None and self.kinds is None
        return not self.kinds or not {op.kind, *type(op).__mro__}.isdisjoint(self.kinds)


_rules: Registry[Rule] = Registry("mo.passes")

# Rules of an earlier release that have gone. `--skip` still takes their names.
RETIRED = frozenset(
    {
        "rows_as_matrices",
        "bias_and_residual_as_sum",
        "bare_layer_normalization",
        "merge_additions",
        "merge_multiplications",
        "narrow_indices",
        "merge_pads",
        "slice_undoes_pad",
        "transpose_of_gemm",
        "scale_into_gemm",
        "normalization_as_bias",
        "reshapes_of_split",
        "fuse_log_softmax",
        "log_of_softmax",
    }
)


def _register(function: _Function, kinds: tuple[str | type[Op], ...] | None, stage: Stage, **traits: Any) -> _Function:
    name, module = function.__name__, function.__module__
    if not function.__doc__:
        raise UsageError(f"the rule {name} needs a docstring that states its identity")
    if not is_ours(module) and (taken := _rules.get(name)) and taken.apply.__module__ != module:
        raise UsageError(f"there is a rule named {name} already, in {taken.apply.__module__}")
    for kind in () if is_ours(module) or kinds is None else kinds:
        if isinstance(kind, str):
            refuse_misspelled(kind)
    family, identity = module.removeprefix("mo.passes.").partition(".")[0], function.__doc__.strip().splitlines()[0]
    _rules.add(name, Rule(name, family, identity, stage, kinds, function, **traits), module)
    return function


def rule(
    *kinds: str | type[Op],
    stage: Stage = Stage.SIMPLIFY,
    required: bool = False,
    needs: str | None = None,
    exact: bool = False,
) -> Callable[[Callable[[Node, Rewrite], Values]], Callable[[Node, Rewrite], Values]]:
    """Register `function(node, build)`, which returns the node's new outputs, or None where it does not apply.

    It starts from nodes of these kinds or classes, or from every node if none is given.
    Its family is its module's name.
    """
    return lambda function: _register(function, kinds, stage, required=required, needs=needs, exact=exact)


def graph_rule(
    *, stage: Stage = Stage.SIMPLIFY, required: bool = False, needs: str | None = None, exact: bool = False
) -> Callable[[Callable[[Graph, Rewrite], None]], Callable[[Graph, Rewrite], None]]:
    """Register `function(graph, build)`, which sees the main graph whole and calls `build.replace`.

    To build inside a body, it sets `build.graph` first.
    """
    return lambda function: _register(function, None, stage, required=required, needs=needs, exact=exact)


def all_rules() -> list[Rule]:
    """In the order in which they are tried, which no import can change: ours first, and then by file and line."""

    def place(rule: Rule) -> tuple[Stage, bool, str, int]:
        module = rule.apply.__module__
        return rule.stage, not is_ours(module), module, rule.apply.__code__.co_firstlineno

    return sorted(_rules.all().values(), key=place)


def rules_named(names: Iterable[str]) -> list[Rule]:
    """By their own names or their families'."""
    rules, wanted = all_rules(), set(names)
    known = {name for rule in rules for name in (rule.name, rule.family)}
    if unknown := min(wanted - RETIRED - known, default=None):
        near = suggestion(unknown, sorted(known)) or "; `mo rules` lists them"
        raise UsageError(f"there is no rule or family named {unknown!r}{near}")
    return [rule for rule in rules if {rule.name, rule.family} & wanted]


def chosen_rules(only: Collection[str], skipped: Iterable[str]) -> list[Rule]:
    """All, or `only` these, but for the skipped. Those that writing needs are always among them."""
    wanted = set(rules_named(only) if only else all_rules()).difference(rules_named(skipped))
    return [rule for rule in all_rules() if rule.required or rule in wanted]
