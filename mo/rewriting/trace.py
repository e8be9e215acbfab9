"""What one rewriting has done so far."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from mo.ir import Node


@dataclass
class Trace:
    steps: list[tuple[str, str]] = field(default_factory=list)  # rule and node, for each optional rewrite
    seconds: defaultdict[str, float] | None = None  # by rule; set it to have them measured
    exhausted: bool = False  # the rules reached no fixed point
    grown: int = 0  # bytes of the folding budget that are used up
    left_unfolded: dict[Node, str] = field(default_factory=dict)  # with the reason; some may have gone since

    def fired(self) -> Counter[str]:
        return Counter(name for name, _ in self.steps)
