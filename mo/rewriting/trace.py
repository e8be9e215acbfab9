"""What one rewriting has done so far."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from mo.ir import Node


@dataclass
class Trace:
    steps: list[tuple[str, str]] = field(default_factory=list)  # rule and node, for each optional rewrite
    seconds: defaultdict[str, float] | None = None  # by rule; set it to have them measured
    exhausted: bool = False  # the rules reached no fixed point
    grown: int = 0  # bytes of the folding budget that are used up
    left_unfolded: dict[Node, str] = field(default_factory=dict)  # with the reason; some may have gone since
    declined: dict[tuple[str, Node | None], str] = field(default_factory=dict)  # by rule and node, the last reason
    hinted: set[str] = field(default_factory=set)  # the reasons that are worth telling unasked
    assumed: dict[str, None] = field(default_factory=dict)  # what the rewrites took for granted, as an ordered set
    warnings: dict[str, None] = field(default_factory=dict)  # likewise
    failures: dict[str, tuple[str, Exception]] = field(default_factory=dict)  # rules that raised, with the node
    after_stage: Callable[[str], None] = lambda stage: None

    def fired(self) -> Counter[str]:
        return Counter(name for name, _ in self.steps)
