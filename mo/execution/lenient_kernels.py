"""Sizes that onnxruntime accepts against the standard. Inference allows for them, but they make poor inputs."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from mo.ir import Node
from mo.symbolic import Dim


def misfits(node: Node) -> Iterator[Dim]:
    """Each should be 0. Concat takes an empty operand whose other sizes do not fit, and leaves its share unwritten."""
    if node.kind == "Concat":
        for first, second in pairwise(value.info.shape for value in node.inputs if value.info.shape):
            axis = node["axis"] % len(first)
            yield from (a - b for at, (a, b) in enumerate(zip(first, second, strict=False)) if at != axis)


def room_for_windows(node: Node) -> Iterator[Dim]:
    """Each should be at least 0. A pool takes an input that is shorter than its window, which other runtimes refuse."""
    if node.kind not in ("MaxPool", "AveragePool", "LpPool") or node.attrs.get("auto_pad", "").startswith("SAME"):
        return
    kernel, shape = node["kernel_shape"], node.inputs[0].info.shape or ()
    pads, dilations = node.attrs.get("pads") or [0] * 2 * len(kernel), node.attrs.get("dilations") or [1] * len(kernel)
    for at, size in enumerate(shape[2:]):
        yield size + pads[at] + pads[at + len(kernel)] - (kernel[at] - 1) * dilations[at] - 1
