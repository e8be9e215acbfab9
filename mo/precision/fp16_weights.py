"""Stores weights as float16. The computation keeps its type."""

from __future__ import annotations

import numpy as np

from mo.ir import Graph, Tensor, Value, dtypes
from mo.ir.tensor import FileTensor, SparseTensor, elementwise
from mo.options import listed

_HALF = np.finfo(np.float16)
_FEWEST = 32  # elements; below this, a Cast node takes more room than it saves
# Their constants decide sizes, or where a value is rounded to, so a small error in one has a large effect.
_NEED_PRECISION = frozenset({"Resize", "Range", "QuantizeLinear", "DequantizeLinear", "QLinearConv", "QLinearMatMul"})


def compress_weights(graph: Graph) -> list[str]:
    """Put each weight of a rewritten graph behind a Cast from float16. Returns lines for the user."""
    too_large, too_small = [], []
    for weight in graph.constants():
        if (tensor := weight.const) is None or not _is_weight(weight, tensor):
            continue
        largest = _largest_finite(tensor)
        if largest > float(_HALF.max):
            too_large.append(weight.name or repr(tensor))
        elif 0 < largest < float(_HALF.smallest_normal):
            too_small.append(weight.name or repr(tensor))
        else:
            _compress(graph, weight, tensor)
    left = {"overflow": too_large, "underflow": too_small}
    return [f"Not compressed, as float16 would {why}: {listed(names)}" for why, names in left.items() if names]


def _is_weight(value: Value, tensor: Tensor) -> bool:
    if tensor.dtype not in (dtypes.FLOAT, dtypes.DOUBLE) or tensor.size < _FEWEST or isinstance(tensor, SparseTensor):
        return False
    return not any(reader.kind in _NEED_PRECISION for reader, _ in value.uses)


def _largest_finite(tensor: Tensor) -> float:
    """Infinities and NaN are the same in float16."""
    blocks = (tensor.reshaped((tensor.size,)) if isinstance(tensor, FileTensor) else tensor).blocks()
    return max(float(np.abs(block).max(where=np.isfinite(block), initial=0)) for block in blocks)


def _compress(graph: Graph, weight: Value, tensor: Tensor) -> None:
    half = graph.constant(elementwise(np.asarray, tensor, dtype=dtypes.FLOAT16), name=weight.name)
    cast = graph.add("Cast", [half], {"to": tensor.dtype}).output
    cast.info = weight.info.without_value()
    graph.replace(weight, cast)
