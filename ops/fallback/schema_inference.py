"""onnx's own inference for one node, with symbolic sizes carried through it."""

from __future__ import annotations

import onnx

from mo.errors import ModelError
from mo.ir import ABSENT, Info, Node
from mo.ir.info import MOST_SYMBOLIC
from mo.ir.schemas import result_dtypes, signature
from mo.ir.type_protos import read_type, write_type
from mo.ops.fallback.isolation import NEWEST_OPSET, input_types, isolated, size_name
from mo.protos.decoding import opsets_of
from mo.symbolic import unknown_size


def infer_by_schema(node: Node) -> list[Info]:
    typed = [Info(dtype) for dtype in result_dtypes(node)]
    if not all(write_type(value.info, onnx.TypeProto(), str) for value in node.inputs if value is not ABSENT):
        return typed
    inputs = [
        value.info
        if value.const and value.const.size <= MOST_SYMBOLIC and value.array is not None
        else value.info.without_value()
        for value in node.inputs
    ]
    domain = node.op.domain
    model = isolated(node, inputs, [node.opset] if domain else [node.opset, NEWEST_OPSET])
    if model is None or not (known := signature(domain, node.op.name, opsets_of(model.opset_import)[domain])):
        return typed
    proto, data = model.graph.node[0], {tensor.name: tensor for tensor in model.graph.initializer}
    try:
        found = onnx.shape_inference.infer_node_outputs(
            known.schema, proto, input_types(model), data, None, list(model.opset_import), model.ir_version
        )
    except (onnx.checker.ValidationError, ValueError):
        return typed  # a type or an attribute beyond the standard, which a runtime may take all the same
    except onnx.shape_inference.InferenceError as error:
        raise ModelError(str(error).rpartition("Error] ")[2]) from error
    sizes = {size_name(dim): dim for info in inputs for dim in info.shape or ()}
    return [
        read_type(found[name], lambda said, _: sizes[said] if said in sizes else unknown_size())
        if name in found and found[name].WhichOneof("value")
        else info
        for name, info in zip(proto.output, typed, strict=True)
    ]
