"""Inputs that bound a slice. Callers write "to the end" as a huge int64, whose upper half the CPU plugin drops."""

from __future__ import annotations

from mo.formats.openvino.writing.layers import Port
from mo.formats.openvino.writing.net import Net
from mo.ir import Graph, Value, dtypes


def fed_bounds(graph: Graph) -> list[Value]:
    """The int64 inputs whose elements may become a Slice's bounds or steps."""
    pending = [bound for node in graph.walk() if node.kind == "Slice" for bound in node.inputs[1:]]
    found: set[Value] = set()
    while pending:
        value = pending.pop()
        if value not in found and value.dtype == dtypes.INT64 and len(value.info.shape or ()) <= 1:
            found.add(value)
            if value.producer and value.producer.kind not in ("Shape", "Size"):
                pending += value.producer.inputs
    return [entry.value for entry in graph.inputs if entry.value in found]


def saturated(net: Net, x: Port) -> Port:
    """`x` itself in 64 bits, and its nearest number in 32. Only a Convert straight to floats sees the whole input."""
    whole, (least, most) = net.convert(x, dtypes.DOUBLE), dtypes.integer_range(dtypes.INT32)
    y = net.select(net.binary("GreaterEqual", whole, most), net.binary("Maximum", x, most), x)
    return net.select(net.binary("LessEqual", whole, least), net.binary("Minimum", x, least), y)
