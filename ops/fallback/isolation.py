"""One node as a model of its own, which is how onnx and onnxruntime can be asked about it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import onnx

from mo.ir import ABSENT, Graph, Info, Node, Value
from mo.ir.schemas import obstacle, signature
from mo.ir.type_protos import write_type
from mo.protos.encoding import Shapes, to_proto
from mo.symbolic import Dim

NEWEST_OPSET = onnx.defs.onnx_opset_version()


def isolated(node: Node, inputs: Sequence[Info], opsets: Iterable[int]) -> onnx.ModelProto | None:
    """The node reading such inputs, at the first of these versions of its domain that can spell it.

    Constants become initializers. Every output is named, and untyped.
    """
    captured = [value for body in node.bodies for value in body.captures]
    if any(value.const is None for value in captured):
        return None
    domain, graph = node.op.domain, Graph(opset=node.graph.model.opset)
    copies = dict.fromkeys(node.inputs, ABSENT) | {value: Value(None, value.info) for value in captured}
    copy = graph.add_copy(node, copies)
    try:
        for at, (value, info) in enumerate(zip(node.inputs, inputs, strict=True)):
            if value is not ABSENT:
                graph.set_input(copy, at, _operand(graph, f"input_{at}", info))
        for at, value in enumerate(copy.outputs):
            graph.add_output(value, f"output_{at}")
        for opset in opsets:
            if signature(domain, node.op.name, opset) if domain else not obstacle(copy, opset):
                graph.model.opsets[domain] = opset
                return to_proto(graph, Shapes.INTERFACE)
        return None
    finally:
        graph.remove(copy)  # its bodies read the real graph's constants


def size_name(dim: Dim) -> str:
    return f"size_{id(dim)}"  # each expression exists once


def _operand(graph: Graph, name: str, info: Info) -> Value:
    if info.const is not None:
        return Value(name, info)
    declared = onnx.ValueInfoProto(name=name)
    write_type(info, declared.type, size_name)
    return graph.declare_input(declared)


def input_types(model: onnx.ModelProto) -> dict[str, onnx.TypeProto]:
    graph = model.graph
    constants = {t.name: onnx.helper.make_tensor_type_proto(t.data_type, t.dims) for t in graph.initializer}
    return constants | {entry.name: entry.type for entry in graph.input}
