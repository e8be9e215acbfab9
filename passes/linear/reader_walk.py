"""Follows what a value lacks, once a node before it is taken away, through all its readers to constants."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from mo.ir import Node, Value
from mo.passes.linear.weight_edits import MOST_STEPS, EditPlan, data_uses, is_too_wide

Debt = TypeVar("Debt")


class Walk(ABC, Generic[Debt]):
    """Branches may meet again in a Concat, and nowhere else."""

    def __init__(self) -> None:
        self.plan: EditPlan = {}
        self._waiting: dict[Node, dict[int, Debt]] = {}

    def settles(self, value: Value, owed: Debt) -> bool:
        """Whether every branch ends in a constant that makes up for it. `plan` then holds the edits."""
        settled = self._follow(value, owed)
        while settled and self._waiting:
            concat = next(iter(self._waiting))
            whole = self._join(concat, self._waiting.pop(concat))
            settled = whole is not None and self._follow(concat.output, whole)
        return settled

    def _follow(self, value: Value, owed: Debt) -> bool:
        if not owed:
            return True
        uses = data_uses(value)
        return uses is not None and all(self._visit(user, position, owed) for user, position in uses)

    def _visit(self, node: Node, position: int, owed: Debt) -> bool:
        if (node in self.plan and node not in self._waiting) or len(self.plan) >= MOST_STEPS or is_too_wide(node):
            return False
        self.plan[node] = {}
        if node.kind != "Concat":
            return self._enter(node, position, owed)
        self._waiting.setdefault(node, {})[position] = owed
        return True

    @abstractmethod
    def _enter(self, node: Node, position: int, owed: Debt) -> bool:
        """Plan the node's edits, and follow what its outputs lack in turn."""

    @abstractmethod
    def _join(self, concat: Node, owed: dict[int, Debt]) -> Debt | None:
        """What a Concat's output lacks, given that for some of its inputs."""
