"""Layouts: a label for each axis of an input or output."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from mo.errors import UsageError
from mo.flags.syntax import words

_ANY, _REST = "?", "..."
_LONG_LABELS = {"batch": "n", "channels": "c", "depth": "d", "height": "h", "width": "w"}


@dataclass(frozen=True)
class Layout:
    text: str
    labels: tuple[str, ...]

    @staticmethod
    def parse(given: Any) -> Layout:
        """`nhwc`, `[n,h,w,c]`, `?c??` or `n...c`."""
        text = given.strip().lower() if isinstance(given, str) else ""
        labels = words(text) if text.startswith("[") else re.findall(r"\.\.\.|.", text)
        if not text or not all(label in (_ANY, _REST) or label.isidentifier() for label in labels):
            raise UsageError(f"{given!r} is not a layout: expected one like nhwc, [n,h,w,c], ?c?? or n...c")
        labels = [_LONG_LABELS.get(label, label) for label in labels]
        if twice := next((label for label in labels if label != _ANY and labels.count(label) > 1), None):
            raise UsageError(f"the layout {text!r} has {twice!r} twice")
        return Layout(text, tuple(labels))

    @property
    def rank(self) -> int | None:
        return None if _REST in self.labels else len(self.labels)

    def spread(self, rank: int, name: str) -> list[str]:
        """One label for each axis of the tensor called `name`."""
        labels, count = list(self.labels), len(self.labels) - self.labels.count(_REST)
        if _REST in labels:
            at = labels.index(_REST)
            labels[at : at + 1] = [_ANY] * (rank - count)
        if len(labels) != rank:
            raise UsageError(f"the layout {self.text!r} has {count} axes, but {name!r} has rank {rank}")
        return labels

    def axis(self, label: str, rank: int, name: str) -> int | None:
        labels = self.spread(rank, name)
        return labels.index(label) if label in labels else None


@dataclass(frozen=True)
class Layouts:
    """What the model has, and what the result is to show instead."""

    source: Layout
    target: Layout | None = None

    def matched(self, rank: int, name: str) -> tuple[list[str], list[str]]:
        """Both layouts with the same, distinct labels. Axes that are not labelled on both sides keep their order."""
        source, target = (layout.spread(rank, name) for layout in (self.source, self.target or self.source))
        shared = set(source) & set(target) - {_ANY}
        loose = ([at for at, label in enumerate(labels) if label not in shared] for labels in (source, target))
        for old, new in zip(*loose, strict=True):
            if _ANY not in (source[old], target[new]):
                raise UsageError(f"the new layout of {name!r} has {target[new]!r}, which {self.source.text!r} lacks")
            source[old] = target[new] = str(old)
        return source, target
