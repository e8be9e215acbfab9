"""Stores weights as float16. The computation keeps its type."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from mo.ir import Array, Graph, Tensor, Value, dtypes
from mo.ir.tensor import FileTensor, SparseTensor, elementwise
from mo.options import listed

_HALF = np.finfo(np.float16)
FEWEST = 32  # elements; below this, a Cast node takes more room than it saves
# Their constants decide sizes, or where a value is rounded to, so a small error in one has a large effect.
_NEED_PRECISION = frozenset({"Resize", "Range", "QuantizeLinear", "DequantizeLinear", "QLinearConv", "QLinearMatMul"})


def compress_weights(graph: Graph) -> list[str]:
    """Put each weight of a rewritten graph behind a Cast from float16. Returns lines for the user."""
    left: dict[str, list[str]] = {"overflow": [], "underflow": []}
    for weight in graph.constants():
        if (tensor := weight.const) is None or not _is_weight(weight, tensor):
            continue
        if why := misfit(tensor):
            left[why].append(weight.name or repr(tensor))
        else:
            _compress(graph, weight, tensor)
    return [f"Not compressed, as float16 would {why}: {listed(names)}" for why, names in left.items() if names]


def restore_half_weights(graph: Graph) -> None:
    """As `compress_weights`, but only for the weights that lose nothing by it."""
    for weight in graph.constants():
        tensor = weight.const
        if tensor is not None and _is_weight(weight, tensor) and all(map(_is_half, _blocks(tensor))):
            _compress(graph, weight, tensor)


def _is_half(block: Array) -> bool:
    with np.errstate(over="ignore"):
        return np.array_equal(block.astype(np.float16), block)


def _blocks(tensor: Tensor) -> Iterator[Array]:
    return (tensor.reshaped((tensor.size,)) if isinstance(tensor, FileTensor) else tensor).blocks()


def _is_weight(value: Value, tensor: Tensor) -> bool:
    if tensor.dtype not in (dtypes.FLOAT, dtypes.DOUBLE) or tensor.size < FEWEST or isinstance(tensor, SparseTensor):
        return False
    return not any(reader.kind in _NEED_PRECISION for reader, _ in value.uses)


def misfit(tensor: Tensor) -> str | None:
    """What would become of the constant in float16: "overflow", "underflow", or None if it fits."""
    largest = tensor.derived(_largest_finite)
    if largest > float(_HALF.max):
        return "overflow"
    return "underflow" if 0 < largest < float(_HALF.smallest_normal) else None


def _largest_finite(tensor: Tensor) -> float:
    """Infinities and NaN are the same in float16."""
    return max(float(np.abs(block).max(where=np.isfinite(block), initial=0)) for block in _blocks(tensor))


def halved(tensor: Tensor) -> Tensor:
    return elementwise(np.asarray, tensor, dtype=dtypes.FLOAT16)


def _compress(graph: Graph, weight: Value, tensor: Tensor) -> None:
    half = graph.constant(halved(tensor), name=weight.name)
    cast = graph.add("Cast", [half], {"to": tensor.dtype}).output
    cast.info = weight.info.without_value()
    graph.replace(weight, cast)
