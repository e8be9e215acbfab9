"""Which CPU kernels onnxruntime has. `tools/kernel_table.py` writes the table from onnxruntime's own list."""

from __future__ import annotations

import json
from functools import cache
from importlib.resources import files

from mo.ir import Node, dtypes
from mo.ir.model import NEWEST_TARGET
from mo.ir.schemas import signature


@cache
def _table() -> dict[str, list[tuple[int, int, dict[str, str]]]]:
    """By operator: ranges of opsets that have a kernel, each with the types that it lacks, by group of parameters."""
    return dict(json.loads(files(__package__).joinpath("kernels.json").read_bytes()))


@cache
def _lacking(name: str, opset: int) -> dict[str, list[str]] | None:
    for first, last, groups in _table().get(name, ()):
        if first <= min(opset, NEWEST_TARGET) <= last:
            return {group: names.split() for group, names in groups.items()}
    return None


def has_kernel(name: str, opset: int) -> bool:
    return _lacking(name, opset) is not None


def runs_in_every_type(name: str, opset: int) -> bool:
    return _lacking(name, opset) == {}


def lacking_type(node: Node, opset: int | None = None) -> str | None:
    """Why onnxruntime could not run a node that can be written, at the model's opset or at this one."""
    opset = opset or node.graph.model.opset
    form = None if node.op.domain else node.op.encode(node, opset)
    if form is None or (known := signature("", form.op_type, opset)) is None:
        return None
    if (lacking := _lacking(form.op_type, opset)) is None:
        return f"onnxruntime has no kernel for it at opset {opset}"
    for parameter, values in ((known.input, form.inputs), (known.output, node.outputs)):
        for position, value in enumerate(values):
            if dtypes.name(value.dtype) in lacking.get(parameter(position).group, ()):
                return f"onnxruntime has no kernel for it in {dtypes.name(value.dtype)}"
    return None
