"""Stores weights as float16."""

from __future__ import annotations

import numpy as np

from mo import dtypes
from mo.graph import Graph
from mo.node import Value
from mo.tensor import Tensor, elementwise

_LARGEST = float(np.finfo(np.float16).max)


def compress_weights(graph: Graph) -> list[str]:
    """Put each weight behind a Cast from float16, in a rewritten graph. Returns lines for the user."""
    notes = []
    for weight in graph.constants():
        tensor = weight.const
        if tensor is None or tensor.dtype != dtypes.FLOAT or tensor.size <= 64:
            continue
        if _overflows(tensor):
            notes.append(f"{weight.name!r} would overflow float16")
        else:
            _compress(graph, weight, tensor)
    return notes


def _overflows(tensor: Tensor) -> bool:
    return any((np.abs(block[np.isfinite(block)]) > _LARGEST).any() for block in tensor.blocks())


def _compress(graph: Graph, weight: Value, tensor: Tensor) -> None:
    half = graph.constant(elementwise(np.asarray, tensor, dtype=dtypes.FLOAT16))
    cast = graph.add("Cast", [half], {"to": tensor.dtype}, [weight.name]).output
    cast.info = weight.info.without_value()
    graph.replace(weight, cast)
