"""Keeps declared types true after an edit. Those of bodies and of sequences are written as they stand."""

from __future__ import annotations

from collections.abc import Container, Iterable

import onnx

from mo.ir.graph import Graph
from mo.ir.info import Info
from mo.ir.node import Value
from mo.ir.type_protos import declared_dims, write_type


def with_dependents(graph: Graph, changed: Iterable[Value]) -> set[Value]:
    """These values, and those of the main graph that are computed from them."""
    found = set(changed)
    for node in graph.sorted_nodes():
        if not found.isdisjoint(node.dependencies()):
            found.update(node.outputs)
    return found


def restate_declarations(graph: Graph, affected: Container[Value]) -> None:
    """`graph` is inferred, and the `affected` values may have another type or shape than they had."""
    ends = [
        (value, declared)
        for value, declared in zip(graph.outputs, graph.declared_outputs, strict=True)
        if value in affected and type(value.info) is not Info
    ]
    for node in graph:
        if node.bodies and any(value in affected for value in node.dependencies()):
            for scope in (scope for body in node.bodies for scope in body.scopes()):
                ends += [(entry.value, entry.declared) for entry in scope.inputs]
                ends += zip(scope.outputs, scope.declared_outputs, strict=True)
    for value, declared in ends:
        if declared.HasField("type") and not _is_proved(declared.type, value.info):
            _restate(declared.type, value.info)


def _restate(said: onnx.TypeProto, info: Info) -> None:
    if said.HasField("tensor_type") and info.shape is None:
        said.tensor_type.elem_type = info.dtype or said.tensor_type.elem_type
        forget_sizes(said)
    elif write_type(info, inferred := onnx.TypeProto(), None):
        said.CopyFrom(inferred)


def forget_sizes(said: onnx.TypeProto) -> None:
    """The rank stays, since onnxruntime runs no Scan without those of its body's outputs."""
    for dim in said.tensor_type.shape.dim:
        dim.ClearField("value")


def _is_proved(said: onnx.TypeProto, info: Info) -> bool:
    if not said.HasField("tensor_type") or said.tensor_type.elem_type != info.dtype:
        return False
    if (dims := declared_dims(said)) is None:
        return True
    if info.shape is None or len(dims) != len(info.shape):
        return False
    return all(dim == size for dim, size in zip(dims, info.shape, strict=True) if isinstance(dim, int))
