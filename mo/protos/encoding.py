"""From graphs to ONNX protos."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from typing import Any

import onnx
from onnx import AttributeProto

from mo.errors import ModelError
from mo.ir import ABSENT, Form, Graph, Info, Node, Tensor, Value, dtypes
from mo.ir.schemas import obstacle, signature
from mo.ir.tensor import SparseTensor
from mo.ir.type_protos import declared_dims, write_type
from mo.protos.decoding import EmptyList
from mo.protos.size_labels import SizeLabels
from mo.symbolic import Expr, is_opaque
from mo.symbolic.text import Printer

LARGE_BYTES = 1024  # an initializer above this is streamed, and may go to external data
_MOST_IN_BODIES = 64 << 20  # bytes of weights, which are held in memory while the model is written
_MOST_SIZES = 1 << 14  # more outputs than any Split has


class Shapes(Enum):
    """Which inferred shapes are stored."""

    INTERFACE = "the outputs' alone"
    # onnxruntime refuses to load a branch that stored shapes show to be broken, even if it never runs.
    # Names for inner sizes would lead it to a slow SkipLayerNormalization, and tract takes them for symbols of its own.
    MAIN_GRAPH = "all but those in bodies; only inputs and outputs name their dynamic sizes"
    ALL = "all"


class _Names:
    """Hands out each name once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = dict.fromkeys(taken, 0)

    def claim(self, wish: str) -> str:
        name = wish
        while name in self._taken:
            self._taken[wish] += 1
            name = f"{wish}_{self._taken[wish]}"
        self._taken[name] = 0
        return name


class Encoder:
    """Makes `proto`, the model without its `large` initializers, which the caller adds in its own way."""

    def __init__(self, graph: Graph, shapes: Shapes = Shapes.MAIN_GRAPH) -> None:
        self.proto = onnx.ModelProto()
        self.large: list[tuple[onnx.TensorProto, Tensor]] = []  # each with all of its proto but the data
        self.names: dict[Value, str] = {ABSENT: "", **{entry.value: entry.name for entry in graph.inputs}}
        self.printer = Printer(graph.model.sizes)
        self._main, self._model, self._shapes = graph, graph.model, shapes
        self._value_names = _Names([*self.names.values(), *graph.output_names])
        self._node_names = _Names()
        self._room_in_bodies = _MOST_IN_BODIES
        self._labels = SizeLabels(graph)
        self._protos: dict[Graph, onnx.GraphProto] = {}
        self._called: set[tuple[str, str]] = set()
        self._types: dict[tuple[Any, ...], onnx.TypeProto] = {}
        self.proto.CopyFrom(self._model.header)
        self._graph(graph, self.proto.graph)
        for value in graph.constants():
            if value in self.names and value.const is not None:
                self._initializer(self.names[value], value.const, self._home(value))
        self._header()

    def _header(self) -> None:
        proto, model = self.proto, self._model
        proto.opset_import.extend(onnx.helper.make_opsetid(*entry) for entry in model.opsets.items())
        # From IR version 4 on, weights need not be inputs.
        needed = proto.ir_version or onnx.helper.find_min_ir_version_for(proto.opset_import, ignore_unknown=True)
        proto.ir_version = max(needed, 4)
        pending = list(self._called)
        while pending and model.functions:
            called = pending.pop()
            for function in (function for key, function in model.functions.items() if key[:2] == called):
                pending += (new := _calls(function.node) - self._called)
                self._called |= new
        proto.functions.extend(function for key, function in model.functions.items() if key[:2] in self._called)

    def _name(self, value: Value) -> str:
        name = self.names.get(value)
        if name is None:
            if value.name == "" and not value.uses:
                return ""
            wish = value.name or (value.producer.op.name.lower() if value.producer else "constant")
            name = self.names[value] = self._value_names.claim(wish)
        return name

    def _graph(self, graph: Graph, proto: onnx.GraphProto) -> None:
        is_main = graph is self._main
        self._protos[graph] = proto
        proto.CopyFrom(graph.header)
        proto.name = proto.name or ("main" if is_main else "body")
        for entry in graph.inputs:
            self._input(entry.value, entry.declared, proto.input.add(), is_main)
            if entry.default is not None:
                self._initializer(self.names[entry.value], entry.default, graph)
        # An output takes over its value's name. A value that cannot give up its own needs a node that copies it.
        ends: list[str] = []
        copies: dict[str, Value] = {}
        # A Loop's body may carry a value straight on. All else is copied: onnxruntime counts in place, and goes by a
        # stacked output's own declaration after no trips; OpenVINO refuses a condition that is passed on.
        carried = [entry.value for entry in graph.inputs[2:]] if graph.owner and graph.owner.kind == "Loop" else []
        for value, declared in zip(graph.outputs, graph.declared_outputs, strict=True):
            if 0 < len(ends) <= len(carried) and value in carried and self.names[value] not in ends:
                ends.append(self.names[value])
                continue
            name = declared.name if is_main else self._value_names.claim(declared.name)
            renamable = value.graph is graph or (is_main and not isinstance(value.const, SparseTensor))
            if renamable and value not in self.names:
                self.names[value] = name
            elif self.names.get(value) != name:
                copies[name] = value
            ends.append(name)
        annotated = self._shapes is Shapes.ALL or (is_main and self._shapes is Shapes.MAIN_GRAPH)
        end_names = set(ends)
        for node in graph.sorted_nodes():
            self._node(node, proto.node.add())
            # Nothing else tells the next program what a plugin's node gives.
            if annotated or (node.op.domain and not signature(node.op.domain, node.op.name, node.opset)):
                for value in node.outputs:
                    known = self._type(value.info if annotated else Info(value.dtype), named=self._shapes is Shapes.ALL)
                    if known and (name := self._name(value)) and name not in end_names:
                        proto.value_info.add(name=name, type=known)
        for name, value in copies.items():
            label = self._node_names.claim(f"copy_to_{name}")
            if value.graph is None and value.const and value.const.nbytes <= LARGE_BYTES and self._model.opset >= 9:
                constant = proto.node.add(name=label, op_type="Constant", output=[name])
                self._attribute(constant.attribute.add(), "value", value.const, None)
            else:
                proto.node.add(name=label, op_type="Identity", input=[self._name(value)], output=[name])
        for name, value, declared in zip(ends, graph.outputs, graph.declared_outputs, strict=True):
            self._output(name, value.info, declared, proto.output.add(), is_main)

    def _type(self, info: Info, *, named: bool = True) -> onnx.TypeProto | None:
        key = (named, info.dtype, info.shape) if type(info) is Info else (named, info)
        if key not in self._types:
            if not write_type(info, proto := onnx.TypeProto(), self.printer.text if named else None):
                return None
            self._types[key] = proto
        return self._types[key]

    def _input(self, value: Value, declared: onnx.ValueInfoProto, proto: onnx.ValueInfoProto, is_main: bool) -> None:
        proto.CopyFrom(declared)
        proto.name = self._name(value)
        if not proto.HasField("type") and (known := self._type(value.info)):
            proto.type.CopyFrom(known)
        elif is_main and None in (dims := declared_dims(declared.type) or ()):
            # Stored expressions refer to the names that inference gave these dimensions.
            for dim, said, size in zip(proto.type.tensor_type.shape.dim, dims, value.shape, strict=True):
                if said is None:
                    dim.ClearField("value")
                    if isinstance(size, Expr) and size.atom and not size.atom.args and not is_opaque(size):
                        dim.dim_param = self.printer.text(size)

    def _output(
        self, name: str, info: Info, declared: onnx.ValueInfoProto, proto: onnx.ValueInfoProto, is_main: bool
    ) -> None:
        proto.CopyFrom(declared)
        proto.name = name
        known = self._type(info)
        if known is None or (proto.HasField("type") and (info.shape is None or not is_main)):
            return
        said = declared_dims(declared.type)
        proto.type.CopyFrom(known)
        if declared.type.denotation:
            proto.type.denotation = declared.type.denotation
        if not said or info.shape is None or len(said) != len(info.shape):
            return
        olds = declared.type.tensor_type.shape.dim
        for dim, old, label, size in zip(proto.type.tensor_type.shape.dim, olds, said, info.shape, strict=True):
            if old.denotation:
                dim.denotation = old.denotation
            if self._shapes is not Shapes.ALL and isinstance(label, str) and self._labels.fits(label, size):
                dim.dim_param = label

    def _node(self, node: Node, proto: onnx.NodeProto) -> None:
        op = node.op
        opset = self._model.opsets.setdefault(op.domain, node.opset)
        form: Form | None = op.encode(node, opset) if op.standard else None
        if form is None:
            raise ModelError(f"{node} cannot be written: {obstacle(node, opset)}")
        if node.extras is not None:
            proto.CopyFrom(node.extras)
            for field in ("input", "output", "attribute", "name", "domain"):
                proto.ClearField(field)
        proto.op_type = form.op_type
        if op.domain:
            proto.domain = op.domain
        if node.name:
            proto.name = self._node_names.claim(node.name)
        proto.input.extend(map(self._name, form.inputs))
        proto.output.extend(map(self._name, node.outputs))
        self._called.add((op.domain, form.op_type))
        if form.attrs:
            known = signature(op.domain, form.op_type, opset)
            for name, held in form.attrs.items():
                self._attribute(proto.attribute.add(), name, held, known.attributes.get(name) if known else None)

    def _attribute(self, proto: AttributeProto, name: str, held: Any, wanted: Any) -> None:
        if wanted == AttributeProto.INTS and isinstance(held, int):  # from a scalar input
            held = (held,)
        if isinstance(held, AttributeProto):
            proto.CopyFrom(held)
        elif isinstance(held, Graph):
            proto.type = AttributeProto.GRAPH
            self._graph(held, proto.g)
        elif isinstance(held, SparseTensor):
            proto.type = AttributeProto.SPARSE_TENSOR
            proto.sparse_tensor.CopyFrom(held.proto)
        elif isinstance(held, Tensor):
            proto.type = AttributeProto.TENSOR
            encode_tensor(held, proto.t)
        elif isinstance(held, str):
            proto.type, proto.s = AttributeProto.STRING, _bytes(held)
        elif isinstance(held, float) or wanted == AttributeProto.FLOAT:
            proto.type, proto.f = AttributeProto.FLOAT, held
        elif isinstance(held, int):
            proto.type, proto.i = AttributeProto.INT, held
        elif not held:
            proto.type = wanted or (held.attribute_type if isinstance(held, EmptyList) else AttributeProto.INTS)
        elif isinstance(held[0], str):
            proto.type = AttributeProto.STRINGS
            proto.strings.extend(map(_bytes, held))
        elif wanted == AttributeProto.FLOATS or float in map(type, held):
            proto.type = AttributeProto.FLOATS
            proto.floats.extend(held)
        else:
            proto.type = AttributeProto.INTS
            proto.ints.extend(held)
        proto.name = name

    def _home(self, constant: Value) -> Graph:
        """The innermost graph that holds every reader."""
        if len(self._protos) == 1:
            return self._main
        paths: list[list[Graph]] = []
        for scope in dict.fromkeys(node.graph for node, _ in constant.uses if node.graph in self._protos):
            path = [scope]
            while (outer := path[0].parent) is not None and path[0] is not self._main:
                path.insert(0, outer)
            paths.append(path)
        shared: list[Graph] = [level[0] for level in zip(*paths, strict=False) if len(set(level)) == 1]
        return shared[-1]

    def _initializer(self, name: str, tensor: Tensor, home: Graph) -> None:
        if isinstance(tensor, SparseTensor):
            sparse = self.proto.graph.sparse_initializer.add()
            sparse.CopyFrom(tensor.proto)
            sparse.values.name = name
            return
        # Runtimes infer shapes from operands such as Split's sizes, and do not look for those in external data.
        may_be_sizes = tensor.dtype in dtypes.INDICES and len(tensor.shape) == 1 and tensor.size <= _MOST_SIZES
        is_large = tensor.nbytes > LARGE_BYTES and tensor.dtype != dtypes.STRING and not may_be_sizes
        # onnxruntime packs only a graph's own weights for speed, and a body's cannot be streamed.
        if is_large and home is not self._main and tensor.nbytes <= self._room_in_bodies:
            is_large, self._room_in_bodies = False, self._room_in_bodies - tensor.nbytes
        proto = onnx.TensorProto(name=name) if is_large else self._protos[home].initializer.add(name=name)
        if name in self._model.remarks:
            proto.MergeFrom(self._model.remarks[name])
        if is_large:
            _describe_tensor(tensor, proto)
            self.large.append((proto, tensor))
        else:
            encode_tensor(tensor, proto)


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def _calls(nodes: Iterable[onnx.NodeProto]) -> set[tuple[str, str]]:
    found = set()
    for node in nodes:
        found.add((node.domain, node.op_type))
        for attribute in node.attribute:
            found |= _calls(attribute.g.node)
    return found


def _describe_tensor(tensor: Tensor, proto: onnx.TensorProto) -> None:
    proto.data_type = tensor.dtype
    proto.dims.extend(tensor.shape)


def encode_tensor(tensor: Tensor, proto: onnx.TensorProto) -> None:
    _describe_tensor(tensor, proto)
    if tensor.dtype == dtypes.STRING:
        proto.string_data.extend(item if isinstance(item, bytes) else _bytes(item) for item in tensor.array().flat)
    else:
        proto.raw_data = b"".join(tensor.chunks())


def to_proto(graph: Graph, shapes: Shapes = Shapes.MAIN_GRAPH) -> onnx.ModelProto:
    """The whole model in memory."""
    encoder = Encoder(graph, shapes)
    for header, tensor in encoder.large:
        encoder.proto.graph.initializer.add(raw_data=b"".join(tensor.chunks())).MergeFrom(header)
    return encoder.proto
