"""What the steps of one editing share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from mo.edits.replay import EditedReference
from mo.errors import UsageError
from mo.flags.layouts import Layouts
from mo.flags.request import InputSpec, Key, Request
from mo.ir import Graph, Input
from mo.options import listed, suggestion

_T = TypeVar("_T")


@dataclass
class Editing:
    """Each step edits `graph`, and tells `reference` what was asked for, in the source's terms."""

    graph: Graph
    request: Request
    reference: EditedReference = field(default_factory=EditedReference)
    notes: list[str] = field(default_factory=list)
    specs: dict[str, InputSpec] = field(default_factory=dict)  # by the name in the result, like `layouts`
    layouts: dict[str, Layouts] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)  # a node or port in --input, to the input that it became
    output_types: dict[str, int] = field(default_factory=dict)
    source_order: list[str] = field(default_factory=list)  # of the inputs

    @property
    def inputs(self) -> dict[str, Input]:
        return {entry.name: entry for entry in self.graph.inputs}

    def by_name(self, keyed: Mapping[Key, _T], *, outputs_too: bool = False) -> dict[str, _T]:
        """Items without names go in order to the inputs that must be fed, or to those that --input lists."""
        if 0 in keyed:
            names = [name for name, entry in self.inputs.items() if entry.default is None]
            if len(keyed) != len(names) and len(keyed) == len(given := [name for name in self.specs if name in names]):
                names = given
            if len(keyed) != len(names):
                raise UsageError(
                    f"expected {len(names)} items, one for each input ({listed(names)}), but got {len(keyed)}; "
                    "to give fewer, name them"
                )
            known = [name for name in names if name in self.source_order]
            note = "Lists without names go by the order of --input; Model Optimizer goes by the model's own order"
            if known != sorted(known, key=self.source_order.index) and note not in self.notes:
                self.notes.append(note)
            return dict(zip(names, keyed.values(), strict=True))
        known = [*self.inputs, *(end.name for end in self.graph.declared_outputs if outputs_too)]
        named = {self.renamed.get(str(key), str(key)): item for key, item in keyed.items()}
        for name in named:
            if name not in known:
                role = "input or output" if outputs_too else "input"
                raise UsageError(f"no {role} is named {name!r}; there are {listed(known)}{suggestion(name, known)}")
        return named
