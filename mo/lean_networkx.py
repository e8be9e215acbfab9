"""Imports networkx without the parts that mo never calls, which take a quarter of a short conversion.

Only the command's own process does this. A program that imports `mo` gets networkx whole.
"""

from __future__ import annotations

import importlib
import sys
from types import ModuleType

_UNUSED = ("algorithms", "drawing", "generators", "linalg", "readwrite")


def import_core() -> None:
    if "networkx" in sys.modules:
        return
    placeholders = {f"networkx.{part}": ModuleType(part) for part in _UNUSED}
    sys.modules.update(placeholders)
    try:
        names = vars(importlib.import_module("networkx"))
    finally:
        for name in placeholders:
            del sys.modules[name]
    for part in _UNUSED:
        names.pop(part, None)
    names["__getattr__"] = _missing


def complete() -> None:
    """Load the rest, if it was left out. The graph classes stay the same objects."""
    networkx = importlib.import_module("networkx")
    if vars(networkx).get("__getattr__") is _missing:
        del networkx.__getattr__
        importlib.reload(networkx)


def _missing(name: str) -> object:
    complete()
    return getattr(sys.modules["networkx"], name)
