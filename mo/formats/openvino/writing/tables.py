"""The two tables that decide what becomes of a node: an emitter makes layers, and a lowering other nodes."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from mo.formats.translating import Translations
from mo.ir import Builder, Node, Values

if TYPE_CHECKING:
    from mo.formats.openvino.writing.net import Net, Ports

Emitter: TypeAlias = "Callable[[Node, Net], Ports]"

# An emitter's docstring names the layers that it writes, for the manual.
EMITTERS: Translations[Emitter] = Translations("mo.formats.openvino.writing.emitters")
LOWERINGS: Translations[Callable[[Node, Builder], Values]] = Translations("mo.formats.openvino.writing.lowerings")
emitter, lowering = EMITTERS.of, LOWERINGS.of
