"""Refuses operands of a type that the standard forbids, once for all operators, so that none need look."""

from __future__ import annotations

from functools import cache

import onnx.defs

from mo.errors import ModelError
from mo.ir import dtypes
from mo.ir.node import Node
from mo.ir.schemas import signature


def check_operand_types(node: Node) -> None:
    op = node.op
    # onnxruntime's own normalizations predate the standard's, and an old opset's attribute is always float32.
    mixes = op.name.endswith("Normalization") or bool(op.promoted)
    if op.standard and (fault := _fault(op.domain, op.name, mixes, *[value.dtype for value in node.inputs])):
        raise ModelError(f"{node}: {fault}")


@cache
def _fault(domain: str, name: str, mixes_floats: bool, *types: int) -> str | None:
    # A node has its operator's newest form.
    known = signature(domain, name, onnx.defs.onnx_opset_version())
    if known is None or not known.inputs:
        return None
    groups: dict[str, int] = {}
    for position, dtype in enumerate(types):
        parameter = known.input(position)
        if not dtype:
            continue
        if dtype not in parameter.dtypes and not _was_allowed(domain, name, position, dtype):
            return f"its input {position} cannot be a {dtypes.name(dtype)} tensor"
        first = groups.setdefault(parameter.group, dtype)
        if parameter.uniform and first != dtype and not (mixes_floats and {first, dtype} <= dtypes.FLOATS):
            return f"its input {position} is {dtypes.name(dtype)}, but must be {dtypes.name(first)} like an earlier one"
    return None


def _was_allowed(domain: str, name: str, position: int, dtype: int) -> bool:
    """Whether an earlier opset, for the same parameter, allowed a type that the newest has dropped."""
    newest, *earlier = (signature(domain, name, opset) for opset in range(onnx.defs.onnx_opset_version(), 0, -1))
    assert newest
    alike = (known for known in earlier if known and position < len(known.inputs) <= len(newest.inputs))
    return any(
        known.schema.inputs[position].name == newest.schema.inputs[position].name
        and dtype in known.inputs[position].dtypes
        for known in alike
    )
