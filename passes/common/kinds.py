"""Groups of operators."""

from __future__ import annotations

RESHAPES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze")


MOVERS = (*RESHAPES, "Transpose", "Expand", "Slice", "Gather", "Tile")  # give only elements of their first input
