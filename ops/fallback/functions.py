"""Nodes that stand for a body of other nodes: calls of local functions, and operators that the standard so defines."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any

import onnx

from mo.errors import ModelError
from mo.ir import ABSENT, Builder, Graph, Info, Node, Value
from mo.ir.inference import infer_node
from mo.ir.schemas import signature
from mo.ops.fallback.isolation import NEWEST_OPSET, input_types, isolated
from mo.protos.decoding import function_body, opsets_of

DEEPEST_CALL = 32
LARGEST_EXPANSION = 250_000  # nodes that one call may stand for

_Key = tuple[str, str, str]


def local_function(node: Node) -> onnx.FunctionProto | None:
    """The model's own function that the node calls. Refuses one that cannot be expanded in reasonable time."""
    functions = node.graph.model.functions
    key = (node.op.domain, node.op.name, node.overload)
    if key not in functions or node.bodies:  # a graph cannot be copied into each place that refers to it
        return None
    _expansion(key, functions, (), {})
    return functions[key]


def _expansion(
    key: _Key, functions: Mapping[_Key, onnx.FunctionProto], callers: tuple[_Key, ...], known: dict[_Key, int]
) -> int:
    if key not in functions:
        return 1
    if key in callers:
        raise ModelError(f"the function {key[1]!r} calls itself")
    if len(callers) >= DEEPEST_CALL:
        raise ModelError(f"functions are nested more than {DEEPEST_CALL} deep")
    if key not in known:
        calls = _calls(functions[key].node)
        known[key] = 1 + sum(_expansion(call, functions, (*callers, key), known) for call in calls)
        if known[key] > LARGEST_EXPANSION:
            raise ModelError(f"the function {key[1]!r} expands to more than {LARGEST_EXPANSION:,} nodes")
    return known[key]


def _calls(nodes: Iterable[onnx.NodeProto]) -> Iterator[_Key]:
    for node in nodes:
        yield node.domain, node.op_type, node.overload
        for attribute in node.attribute:
            yield from _calls(attribute.g.node)


def definition(node: Node) -> onnx.FunctionProto | None:
    """The standard's own body for a node, made for its attributes and its inputs' types."""
    domain, inputs = node.op.domain, [value.info.without_value() for value in node.inputs]
    opsets = [node.opset] if domain else [node.opset, NEWEST_OPSET]
    if node.bodies or (model := isolated(node, inputs, opsets)) is None:
        return None
    known = signature(domain, node.op.name, opsets_of(model.opset_import)[domain])
    if known is None:
        return None
    schema: Any = known.schema  # onnx's stubs omit its functions
    proto = model.graph.node[0]
    if schema.has_function:
        # The oldest version needs the least of the target.
        serialized = schema.get_function_with_opset_version(min(schema.function_opset_versions))
    elif schema.has_context_dependent_function and all(value.dtype or value is ABSENT for value in node.inputs):
        types = input_types(model)
        try:
            serialized = schema.get_context_dependent_function_with_opset_version(
                min(schema.context_dependent_function_opset_versions),
                proto.SerializeToString(),
                [types.get(name, onnx.TypeProto()).SerializeToString() for name in proto.input],
            )
        except (RuntimeError, ValueError, onnx.shape_inference.InferenceError):
            return None  # it needs to know more of the inputs
    else:
        return None
    function = onnx.FunctionProto.FromString(serialized)
    del function.output[len(node.outputs) :]  # its body leaves out those that the node does
    defaults = (attribute.default_value for attribute in schema.attributes.values())
    function.attribute_proto.extend(default for default in defaults if default.name)
    return function if function.node else None


def _body(node: Node, function: onnx.FunctionProto) -> AbstractContextManager[Graph]:
    return function_body(function, node.graph, node.attrs, node.inputs)


def _arguments(node: Node) -> list[Value]:
    return [value for value in node.inputs if value is not ABSENT]


def infer_call(node: Node, function: onnx.FunctionProto) -> list[Info]:
    """Unlike a branch, the body runs whenever the node does, so what it proves or contradicts holds outside."""
    if len(node.inputs) > len(function.input):
        raise ModelError(f"the function takes {len(function.input)} inputs")
    with _body(node, function) as body:
        for entry, argument in zip(body.inputs, _arguments(node), strict=True):
            entry.value.info = argument.info
        for inner in body.sorted_nodes():
            for value in inner.dependencies():
                value.info = value.info.resolved()
            for value, info in zip(inner.outputs, infer_node(inner), strict=True):
                value.info = info
        return [value.info.resolved() for value in body.outputs]


def calls_random(node: Node, function: onnx.FunctionProto) -> bool:
    with _body(node, function) as body:
        return any(inner.op.is_random(inner) for inner in body)


def inline_call(node: Node, function: onnx.FunctionProto, build: Builder) -> list[Value] | None:
    """Nodes of the default domain are converted to the model's opset; those of other domains cannot be."""
    imported = node.graph.model.opsets
    for domain, version in opsets_of(function.opset_import).items():
        if domain and domain != node.op.domain and imported.get(domain, version) != version:
            return None
    with _body(node, function) as body:
        return build.inline(body, _arguments(node))
