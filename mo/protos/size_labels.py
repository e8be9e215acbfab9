"""Decides whether the name that the source gave to a dimension of an output is true."""

from __future__ import annotations

import re

from mo.ir import Graph
from mo.symbolic import Dim, is_opaque


class SizeLabels:
    def __init__(self, graph: Graph) -> None:
        self._inputs: dict[str, Dim] = {
            label: size
            for entry in graph.inputs
            for label, size in zip(entry.shape or (), entry.value.info.shape or (), strict=False)
            if isinstance(label, str)
        }
        self._taken = graph.model.sizes.keys() | self._inputs.keys()
        self._outputs: dict[str, Dim] = {}

    def fits(self, label: str, size: Dim) -> bool:
        """A name claims that all dimensions that bear it are equal. A fixed size is better stated as a number."""
        if isinstance(size, int):
            return False
        if label in self._taken and (label.isidentifier() or self._inputs.get(label) == size):
            return self._inputs.get(label) == size
        if is_opaque(size):  # we know no better
            return True
        total = self._sum(label)
        return size == (self._outputs.setdefault(label, size) if total is None else total)

    def _sum(self, label: str) -> Dim | None:
        """What a label such as "past_length + 1" comes to, if it adds up inputs' sizes and numbers."""
        total: Dim = 0
        for term in map(str.strip, label.split("+")):
            if (size := int(term) if re.fullmatch("[0-9]{1,18}", term) else self._inputs.get(term)) is None:
                return None
            total += size
        return total
