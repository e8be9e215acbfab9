"""From ONNX protos to graphs. What is malformed is refused here, so that operators and rules need not look."""

from __future__ import annotations

import copy
import math
from collections import ChainMap
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import onnx
from google.protobuf.message import Message
from onnx import AttributeProto, numpy_helper

from mo.errors import ModelError
from mo.ir import ABSENT, ArrayTensor, Form, Graph, Info, Tensor, Value, dtypes
from mo.ir.op import find_op, kind_of
from mo.ir.schemas import Signature, signature
from mo.ir.tensor import SparseTensor, from_bytes

Scope = ChainMap[str, Value]
OpenExternal = Callable[[onnx.TensorProto], Tensor]

MOST_AXES = 32
MOST_ELEMENTS = 1 << 40  # of one stored tensor
_NEWEST = 1 << 30  # as the version of any domain


class EmptyList(tuple[()]):
    """An empty list attribute that remembers what it is a list of."""

    attribute_type: Any


def no_files(proto: onnx.TensorProto) -> Tensor:
    raise ModelError(f"tensor {proto.name!r} is stored in an external file: pass the model's path instead")


def decode_tensor(proto: onnx.TensorProto, open_external: OpenExternal = no_files) -> Tensor:
    shape = checked_shape(proto.dims, proto.name)
    if proto.data_type not in dtypes.ALL:
        raise ModelError(f"tensor {proto.name!r} has the unknown element type {proto.data_type}")
    if proto.data_location == onnx.TensorProto.EXTERNAL:
        return open_external(proto)
    try:
        if (data := proto.raw_data) and dtypes.is_plain(proto.data_type):
            return ArrayTensor(from_bytes(data, proto.data_type, shape))
        if proto.data_type == dtypes.STRING:
            return ArrayTensor([_text(item) for item in proto.string_data], dtypes.STRING).reshaped(shape)
        return ArrayTensor(numpy_helper.to_array(proto))
    except ValueError as error:
        raise ModelError(f"the data of tensor {proto.name!r} does not fit its shape {list(shape)}") from error


def checked_shape(dims: Iterable[int], name: str) -> tuple[int, ...]:
    shape = tuple(dims)
    if len(shape) > MOST_AXES:
        raise ModelError(f"tensor {name!r} has {len(shape)} axes, and the limit is {MOST_AXES}")
    if shape and min(shape) < 0:
        raise ModelError(f"tensor {name!r} has the negative shape {list(shape)}")
    if math.prod(filter(None, shape)) > MOST_ELEMENTS:
        raise ModelError(f"tensor {name!r} has the shape {list(shape)}, and the limit is 2^40 elements")
    return shape


def embed_data(message: Message, open_external: OpenExternal) -> None:
    """Move external data into a message that will be written back as it is."""
    if isinstance(message, onnx.TensorProto):
        if message.data_location == onnx.TensorProto.EXTERNAL:
            message.raw_data = b"".join(decode_tensor(message, open_external).chunks())
            message.ClearField("data_location")
            message.ClearField("external_data")
    elif b"location" in message.SerializeToString():
        for field, held in message.ListFields():
            if field.message_type:
                for part in [held] if isinstance(held, Message) else held:
                    embed_data(part, open_external)


def _text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def doc_string_of(proto: onnx.ModelProto | onnx.GraphProto | onnx.TensorProto) -> str | None:
    text: str | bytes = proto.doc_string  # bytes where it is not UTF-8
    return text.decode(errors="replace") if isinstance(text, bytes) else text or None


def _versions(domain: str) -> Iterator[int]:
    return (schema.since_version for schema in onnx.defs.get_all_schemas() if schema.domain == domain)


def opsets_of(imports: Iterable[onnx.OperatorSetIdProto]) -> dict[str, int]:
    opsets = {"" if entry.domain == "ai.onnx" else entry.domain: entry.version for entry in imports}
    for domain, version in opsets.items():
        if not 0 <= version < 1 << 31:
            raise ModelError(f"{version} is no version of the domain {domain!r}")
    return opsets


class Decoder:
    def __init__(
        self,
        opsets: dict[str, int],
        open_external: OpenExternal = no_files,
        *,
        arguments: Mapping[str, Any] | None = None,
        literal: bool = False,
    ) -> None:
        """`arguments` are a function call's attributes. `literal` keeps Constant nodes and equal constants apart."""
        self.opsets = opsets
        self.open_external = open_external
        self.arguments = arguments or {}
        self.literal = literal

    def fill(
        self, graph: Graph, proto: onnx.GraphProto, outer: Scope | None = None, captured: Container[str] = ()
    ) -> None:
        """`captured` are the outer values that its node's bodies read. In onnxruntime they override initializers."""
        scope: Scope = ChainMap() if outer is None else outer.new_child()
        tensors = {tensor.name: decode_tensor(tensor, self.open_external) for tensor in proto.initializer}
        tensors.update({sparse.values.name: self._sparse(sparse) for sparse in proto.sparse_initializer})
        for held in proto.initializer:
            if held.doc_string or held.metadata_props:
                remark = onnx.TensorProto(doc_string=doc_string_of(held), metadata_props=held.metadata_props)
                graph.model.remarks[held.name] = remark
        # Before IR version 4 every weight had to be listed as an input.
        overridable = graph.model.header.ir_version >= 4
        for declared in proto.input:
            if overridable or declared.name not in tensors:
                value = graph.declare_input(_declaration(declared, "input"), tensors.pop(declared.name, None))
                _define(scope, declared.name, value)
        for name, tensor in tensors.items():
            if name not in captured:
                scope[name] = self._constant(graph, tensor, name)
        self._add_nodes(graph, proto.node, scope)
        for declared in proto.output:
            graph.add_output(_look_up(scope, declared.name, "a graph output"), _declaration(declared, "output"))
        # Nothing else tells the type that an unknown operator gives.
        local = scope.maps[0]
        for stored in (*proto.value_info, *proto.output):
            dtype = stored.type.tensor_type.elem_type
            if (made := local.get(stored.name)) and made.producer and dtype in dtypes.ALL:
                made.info = Info(dtype)
        graph.header = onnx.GraphProto(
            name=proto.name,
            doc_string=doc_string_of(proto),
            metadata_props=proto.metadata_props,
            quantization_annotation=proto.quantization_annotation,
        )

    def fill_function(self, graph: Graph, proto: onnx.FunctionProto, given: Sequence[bool]) -> None:
        """The graph takes only the inputs that the call gives."""
        scope: Scope = ChainMap()
        for at, name in enumerate(proto.input):
            is_given = at < len(given) and given[at]
            scope[name] = graph.declare_input(onnx.ValueInfoProto(name=name)) if is_given else ABSENT
        self._add_nodes(graph, proto.node, scope)
        for name in proto.output:
            graph.add_output(_look_up(scope, name, "a function output"))

    def _constant(self, graph: Graph, tensor: Tensor, name: str | None = None) -> Value:
        return Value(name, Info.constant(tensor)) if self.literal else graph.model.constant(tensor, name)

    def _sparse(self, proto: onnx.SparseTensorProto) -> Tensor:
        embed_data(proto, self.open_external)
        name, values, indices = proto.values.name, decode_tensor(proto.values), decode_tensor(proto.indices)
        shape = checked_shape(proto.dims, name)
        forms = {(values.size,): [math.prod(shape)], (values.size, len(shape)): shape}  # flat, or by coordinates
        if len(values.shape) != 1 or indices.dtype not in dtypes.SIGNED or indices.shape not in forms or not shape:
            raise ModelError(f"the indices of sparse tensor {name!r} do not match its values")
        if (indices.array() < 0).any() or (indices.array() >= forms[indices.shape]).any():
            raise ModelError(f"sparse tensor {name!r} has indices outside its shape")
        return SparseTensor(proto)

    def _add_nodes(self, graph: Graph, protos: Sequence[onnx.NodeProto], scope: Scope) -> None:
        """Add each node as soon as all that it reads exists, since files need not be sorted."""
        local = scope.maps[0]
        # Within a body, a name that a later node defines hides the outer one.
        hidden = {name for proto in protos for name in proto.output} if graph.parent else set()
        waiting: dict[str, list[tuple[onnx.NodeProto, Iterator[str]]]] = {}  # each with its names yet to look up
        for first in protos:
            ready = [(first, iter(_names_read(first)))]
            while ready:
                proto, names = ready.pop()
                for name in names:
                    if name and name not in local and (name in hidden or name not in scope):
                        waiting.setdefault(name, []).append((proto, names))
                        break
                else:
                    self._add_node(graph, proto, scope)
                    for name in proto.output if waiting else ():
                        ready += reversed(waiting.pop(name, ()))
        if waiting:
            made = {name for proto in protos for name in proto.output}
            readers = {name: entries[0][0] for name, entries in waiting.items()}
            for name, reader in readers.items():
                if name not in made:
                    raise ModelError(f"{_describe(reader)} reads {name!r}, which nothing defines")
            raise ModelError(f"the graph has a cycle through or before {_describe(next(iter(readers.values())))}")

    def _add_node(self, graph: Graph, proto: onnx.NodeProto, scope: Scope) -> None:
        domain = "" if proto.domain == "ai.onnx" else proto.domain
        op_type, local, outputs = proto.op_type, scope.maps[0], list(proto.output)
        if (opset := self.opsets.get(domain)) is None:  # onnxruntime then takes the domain's newest version
            opset = self.opsets[domain] = max(_versions(domain), default=1)
        inputs = [(local.get(name) or scope[name]) if name else ABSENT for name in proto.input]
        if known := signature(domain, op_type, opset):
            _check(proto, known, inputs, closed=True)
        elif known := signature(domain, op_type, _NEWEST):  # onnxruntime ran some before ONNX defined them
            _check(proto, known, inputs, closed=False)
        form = Form(op_type, inputs, {})
        captured = set(_captured(proto))
        for attribute in proto.attribute:
            if not attribute.ref_attr_name:
                form.attrs[attribute.name] = self.attribute(attribute, graph, scope, captured)
            elif attribute.ref_attr_name in self.arguments:
                form.attrs[attribute.name] = self.arguments[attribute.ref_attr_name]
        if not op_type or ("." in op_type and (domain, op_type, proto.overload) not in graph.model.functions):
            raise ModelError(f"{_describe(proto)} has no valid operator type")
        op = find_op(kind_of(domain, op_type), domain)
        if not (op.standard or domain or (inputs and inputs[0] is not ABSENT)):  # ours have no signature to check
            raise ModelError(f"{_describe(proto)} lacks its input 0")
        op.decode(form, opset, lambda tensor: self._constant(graph, tensor))
        if op.kind == "Constant" and not self.literal and isinstance(held := form.attrs.get("value"), Tensor):
            _define(scope, outputs[0], self._constant(graph, held, outputs[0]))
            return
        while len(outputs) > 1 and not outputs[-1]:
            outputs.pop()
        node = graph.add(op, form.inputs, form.attrs, outputs or [""], proto.name)
        node.opset = opset
        if proto.doc_string or proto.overload or proto.metadata_props or proto.device_configurations:
            node.extras = proto
        for name, value in zip(outputs, node.outputs, strict=False):
            if name:
                _define(scope, name, value)

    def attribute(
        self, proto: AttributeProto, graph: Graph, scope: Scope | None = None, captured: Container[str] = ()
    ) -> Any:
        items: tuple[Any, ...]
        match proto.type:
            case AttributeProto.INT:
                return proto.i
            case AttributeProto.TENSOR:
                return decode_tensor(proto.t, self.open_external)
            case AttributeProto.FLOAT:
                return proto.f
            case AttributeProto.STRING:
                return _text(proto.s)
            case AttributeProto.SPARSE_TENSOR:
                return self._sparse(proto.sparse_tensor)
            case AttributeProto.GRAPH:
                self.fill(body := Graph(parent=graph), proto.g, scope, captured)
                return body
            case AttributeProto.INTS:
                items = tuple(proto.ints)
            case AttributeProto.FLOATS:
                items = tuple(proto.floats)
            case AttributeProto.STRINGS:
                items = tuple(map(_text, proto.strings))
            case AttributeProto.GRAPHS | AttributeProto.UNDEFINED:
                raise ModelError(f"the attribute {proto.name!r} has a type that no operator takes")
            case _:
                embed_data(proto, self.open_external)
                return proto
        if not items:
            items = EmptyList()
            items.attribute_type = proto.type
        return items


@contextmanager
def function_body(
    function: onnx.FunctionProto, graph: Graph, attrs: Mapping[str, Any], inputs: Sequence[Value]
) -> Iterator[Graph]:
    """The function as a body, for one call. Its inputs are those of `inputs` that are not ABSENT."""
    opsets = {**graph.model.opsets, **opsets_of(function.opset_import)}
    defaults = {default.name: Decoder(opsets).attribute(default, graph) for default in function.attribute_proto}
    body = Graph(parent=graph)
    try:
        decoder = Decoder(opsets, arguments={**defaults, **attrs})
        decoder.fill_function(body, function, [value is not ABSENT for value in inputs])
        yield body
    finally:
        for node in [body.sink, *body]:
            body.remove(node)


def _declaration(proto: onnx.ValueInfoProto, role: str) -> onnx.ValueInfoProto:
    """A checked copy, which edits may change without reaching the caller's model."""
    if not proto.name:
        raise ModelError(f"a graph {role} has no name")
    held = proto.type
    while (kind := held.WhichOneof("value")) in ("sequence_type", "optional_type"):
        held = getattr(held, kind).elem_type
    if (dtype := held.tensor_type.elem_type) and dtype not in dtypes.ALL:
        raise ModelError(f"the {role} {proto.name!r} has the unknown element type {dtype}")
    if (rank := len(held.tensor_type.shape.dim)) > MOST_AXES:
        raise ModelError(f"the {role} {proto.name!r} has {rank} axes, and the limit is {MOST_AXES}")
    return copy.deepcopy(proto)


def _names_read(proto: onnx.NodeProto) -> list[str]:
    return [*proto.input, *_captured(proto)]


def _captured(proto: onnx.NodeProto) -> list[str]:
    names: list[str] = []
    for attribute in proto.attribute:
        if attribute.type == AttributeProto.GRAPH:
            body = attribute.g
            defined = {name for node in body.node for name in node.output}
            defined.update(entry.name for entry in body.input)
            defined.update(tensor.name for tensor in body.initializer)
            defined.update(sparse.values.name for sparse in body.sparse_initializer)
            read = [name for node in body.node for name in _names_read(node)] + [end.name for end in body.output]
            names += (name for name in read if name not in defined)
    return names


def _check(proto: onnx.NodeProto, known: Signature, inputs: list[Value], *, closed: bool) -> None:
    """Operators may rely on the number of their operands and the types of their attributes.

    `closed` also refuses attributes that the signature lacks, but for the `__names` that ONNX leaves to tools.
    """
    if len(inputs) not in known.input_counts or len(proto.output) not in known.output_counts:
        raise ModelError(f"{_describe(proto)} cannot have {len(inputs)} inputs and {len(proto.output)} outputs")
    if ABSENT in inputs:
        for position, value in enumerate(inputs):
            if value is ABSENT and not known.input(position).optional and known.input(position).uniform:
                raise ModelError(f"{_describe(proto)} lacks its input {position}")
    for attribute in proto.attribute:
        wanted = known.attributes.get(attribute.name)
        if wanted is None and closed and not attribute.name.startswith("__"):
            raise ModelError(f"{_describe(proto)} has the attribute {attribute.name!r}, which its opset does not know")
        if wanted not in (None, attribute.type) and not attribute.ref_attr_name:
            raise ModelError(f"{_describe(proto)} has the wrong type for its attribute {attribute.name!r}")
    if known.required and (missing := known.required - {attribute.name for attribute in proto.attribute}):
        raise ModelError(f"{_describe(proto)} lacks the attribute {min(missing)!r}")


def _define(scope: Scope, name: str, value: Value) -> None:
    if name in scope.maps[0]:
        raise ModelError(f"the name {name!r} is defined twice")
    scope.maps[0][name] = value


def _look_up(scope: Scope, name: str, role: str) -> Value:
    if name not in scope:
        raise ModelError(f"{name!r} is {role}, but nothing defines it")
    return scope[name]


def _describe(proto: onnx.NodeProto) -> str:
    return f"{proto.op_type} node {proto.name or next(iter(proto.output), '')!r}"
