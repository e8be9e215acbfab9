"""Arrays by name."""

from __future__ import annotations

from typing import Any, TypeAlias

Arrays: TypeAlias = dict[str, Any]  # by input or output name
