"""Writes the tables of docs/openvino.md from the emitters and the reader: `python tools/openvino_tables.py`."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from mo.formats.openvino.reading.scope import LAYERS
from mo.formats.openvino.writing.layers import OPSETS
from mo.formats.openvino.writing.tables import EMITTERS, LOWERINGS

PAGE = Path(__file__).parents[1] / "docs" / "openvino.md"
MARK = "<!-- tools/openvino_tables.py writes the rest of this page. -->"
_STRUCTURAL = ("Assign", "Parameter", "ReadValue", "Result")  # the reader has no translation for these


def _listed(names: Iterable[str]) -> str:
    return textwrap.fill(", ".join(sorted(names, key=str.lower)) + ".", 120, break_on_hyphens=False)


def tables() -> str:
    emitters, operators = EMITTERS.all(), defaultdict(list)
    for name, emit in sorted(emitters.items()):
        operators["the layer of the same name" if emit.__doc__ == name else emit.__doc__].append(name)
    rows = [f"| {', '.join(names)} | {layers} |" for layers, names in operators.items()]
    sections = {
        "Operators written": "\n".join(["| Operators | Layers |", "| --- | --- |", *rows]),
        "Operators lowered for OpenVINO": _listed(LOWERINGS.all().keys() - emitters.keys()),
        "Layers written, each with its opset": _listed(f"{kind}-{opset}" for kind, opset in OPSETS.items()),
        "Layers read": _listed({*LAYERS.all(), *_STRUCTURAL}),
    }
    return "\n".join(f"### {title}\n\n{text}\n" for title, text in sections.items())


def page() -> str:
    prose, _, _ = PAGE.read_text(encoding="utf-8").partition(MARK)
    return f"{prose}{MARK}\n\n{tables()}"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
