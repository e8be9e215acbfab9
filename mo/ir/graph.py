"""The graph, and the one set of edits that keeps its edges, use-lists and captures true."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import networkx as nx
import onnx
from numpy.typing import ArrayLike

from mo.errors import ModelError, UsageError
from mo.ir import dtypes, invariants
from mo.ir.info import Info
from mo.ir.model import DEFAULT_OPSET, Model
from mo.ir.node import ABSENT, Node, Value
from mo.ir.op import Op, find_op
from mo.ir.tensor import Tensor, as_tensor
from mo.ir.type_protos import DeclaredDim, declared_dims, read_type
from mo.options import listed, suggestion
from mo.symbolic import Dim, named_size

if TYPE_CHECKING:
    from mo.ir.editing import Edit

    DiGraph = nx.DiGraph[Node]
else:
    DiGraph = nx.DiGraph


@dataclass
class Input:
    """A graph's input as it is declared. Inference starts from `declared`; a `default` may be overridden."""

    value: Value
    declared: onnx.ValueInfoProto
    default: Tensor | None = None

    @property
    def name(self) -> str:
        return self.declared.name

    @property
    def dtype(self) -> int:
        """0 for an input that is no tensor."""
        return self.declared.type.tensor_type.elem_type

    @property
    def shape(self) -> list[DeclaredDim] | None:
        """Sizes, names, and None for a dynamic size without a name. None if the rank is not declared."""
        return declared_dims(self.declared.type)


class _Sink(Op, register=False):
    """Reads a graph's outputs, which makes being an output a use like any other."""


class Graph(DiGraph):
    """A networkx graph of `Node`s, with an edge from each producer to each of its consumers.

    A value that a body reads from an outer scope is an edge to the If, Loop or Scan that owns the body.
    Any networkx algorithm may read the graph; change it only through the methods defined here.
    """

    def __init__(self, *, opset: int = DEFAULT_OPSET, parent: Graph | None = None) -> None:
        super().__init__()
        self.parent = parent
        self.model: Model = Model({"": opset}) if parent is None else parent.model
        self.owner: Node | None = None
        self.cannot_run = False  # a body that holds a contradiction, which rules therefore leave alone
        self.positive: dict[Dim, None] = {}  # outer sizes that are at least 1 if this body runs
        self.is_being_edited = False
        self.header = onnx.GraphProto()  # name, doc string and metadata
        self.inputs: list[Input] = []
        self.sink = Node(self, _Sink(), {})  # not among the graph's nodes
        self.declared_outputs: list[onnx.ValueInfoProto] = []  # their names, whatever the values are called
        self.captures: dict[Value, int] = {}  # outer values read here or deeper, with a count of readers

    @property
    def outputs(self) -> list[Value]:
        return self.sink.inputs

    @property
    def output_names(self) -> list[str]:
        """As they will be written, whatever the values are called."""
        return [declared.name for declared in self.declared_outputs]

    # Building

    def add_input(self, name: str, dtype: Any, shape: Sequence[DeclaredDim] | None) -> Value:
        """`dtype` is numpy's or ONNX's. A dimension is a size, a name, or None; equal names mean equal sizes."""
        return self.declare_input(onnx.helper.make_tensor_value_info(name, dtypes.of(dtype), shape))

    def declare_input(self, declared: onnx.ValueInfoProto, default: Tensor | None = None) -> Value:
        value = Value(declared.name, self._declared_info(declared), self)
        self.inputs.append(Input(value, declared, default))
        return value

    def fresh_input_infos(self) -> list[Info]:
        """What the main graph's declarations say, in new symbols of which nothing is proved yet."""
        self.model.sizes = {}
        taken = {dim for entry in self.inputs for dim in entry.shape or ()}
        return [self._declared_info(entry.declared, taken) for entry in self.inputs]

    def _declared_info(self, declared: onnx.ValueInfoProto, taken: Container[DeclaredDim] = ()) -> Info:
        """What a declaration says. Only the main graph's names are trusted to mean equal sizes."""
        sizes = self.model.sizes

        def size(name: str | None, axis: int) -> Dim:
            if name is None:
                name = dim_name(declared.name, axis)
                while name in sizes or name in taken:
                    name += "_"
            if name not in sizes:
                sizes[name] = named_size(name)
            return sizes[name]

        return read_type(declared.type, size) if self.parent is None else read_type(declared.type)

    def add_output(self, value: Value, name: str | onnx.ValueInfoProto | None = None) -> None:
        if not isinstance(name, onnx.ValueInfoProto):
            name = onnx.ValueInfoProto(name=name or value.name or f"output_{len(self.outputs)}")
        self.declared_outputs.append(name)
        value.label = value.label or name.name
        self._connect(self.sink, [value])

    def clear_outputs(self) -> None:
        self._disconnect(self.sink)
        self.sink.inputs = []
        self.declared_outputs = []

    def constant(self, value: Tensor | ArrayLike, dtype: int | None = None, name: str | None = None) -> Value:
        return self.model.constant(as_tensor(value, dtype), name)

    def add(
        self,
        op: Op | type[Op] | str,
        inputs: Iterable[Value] = (),
        attrs: Mapping[str, Any] | None = None,
        outputs: int | Iterable[str | None] = 1,
        name: str = "",
    ) -> Node:
        """Add a node without inferring it; `Builder` does both. `outputs` is their number or their names."""
        node = Node(self, op if isinstance(op, Op) else find_op(op), dict(attrs) if attrs else {}, name)
        names = [None] * outputs if isinstance(outputs, int) else outputs
        node.outputs = [Value(label, graph=self, producer=node, index=index) for index, label in enumerate(names)]
        self.add_node(node)
        self._connect(node, inputs)
        if attrs:
            node.bodies = tuple(body for body in attrs.values() if isinstance(body, Graph))
        for body in node.bodies:
            body.owner = node
            for value in body.captures:
                self._acquire(value, node)
        return node

    # Copying

    def copy(self) -> Graph:  # type: ignore[override]
        """A graph that shares only what is immutable: the tensors, and what is known of each value."""
        twin = Graph()
        twin.model = self.model.copy()
        copies = {value: twin.constant(value.const, name=value.name) for value in self.constants() if value.const}
        self.copy_into(twin, copies)
        twin.model.sizes = dict(self.model.sizes)
        for old, new in copies.items():
            new.info = old.info
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        from mo.ir.pickling import reduced

        return reduced(self)

    def copy_into(self, twin: Graph, copies: dict[Value, Value]) -> Graph:
        """Fill an empty graph. `copies` has what stands for outer values and for inputs to drop, and gains the rest."""
        twin.header, twin.cannot_run = deepcopy(self.header), self.cannot_run
        for entry in self.inputs:
            if entry.value not in copies:
                copies[entry.value] = twin.declare_input(deepcopy(entry.declared), entry.default)
        for node in self.sorted_nodes():
            twin.add_copy(node, copies)
        for value, declared in zip(self.outputs, self.declared_outputs, strict=True):
            twin.add_output(copies.get(value, value), deepcopy(declared))
        return twin

    def add_copy(self, node: Node, copies: dict[Value, Value]) -> Node:
        """Add a node like one of any graph, without inferring it. It reads its operands' `copies`."""
        attrs = {
            name: held.copy_into(Graph(parent=self), copies) if isinstance(held, Graph) else held
            for name, held in node.attrs.items()
        }
        inputs = [copies.get(value, value) for value in node.inputs]
        copy = self.add(node.op, inputs, attrs, [value.name for value in node.outputs], node.name)
        copy.opset, copy.extras, copy.origins = node.opset, node.extras, node.origins
        copies.update(zip(node.outputs, copy.outputs, strict=True))
        return copy

    # Editing

    def edit(self) -> Edit:
        """`with graph.edit() as build:` commits and infers again when the block ends. An error undoes it all."""
        from mo.ir.editing import Edit

        return Edit(self)

    def remove_input(self, name: str) -> None:
        """No output may depend on it; within an edit, by the time that ends."""
        entry = self.inputs[_position(name, [entry.name for entry in self.inputs], "input")]
        if not self.is_being_edited:
            self.remove_unused()
            if entry.value.uses:
                raise UsageError(f"the input {name!r} cannot be removed, since an output depends on it")
        self.inputs = [other for other in self.inputs if other is not entry]

    def remove_output(self, name: str) -> None:
        ends = list(zip(self.outputs, self.declared_outputs, strict=True))
        del ends[_position(name, self.output_names, "output")]
        self.clear_outputs()
        for value, declared in ends:
            self.add_output(value, declared)

    def rename_ends(self, value: Value, name: str) -> None:
        """Rename the input or output that the value is. If it is several, those that bear its name."""
        ends = [(entry.value, entry.declared) for entry in self.inputs]
        ends += zip(self.outputs, self.declared_outputs, strict=True)
        own = [declared for held, declared in ends if held is value]
        if own and any(declared.name == name and held is not value for held, declared in ends):
            raise UsageError(f"another input or output is named {name!r} already")
        for declared in [declared for declared in own if declared.name == value.label] or own[:1]:
            declared.name = name

    def set_input(self, node: Node, position: int, value: Value) -> None:
        old = node.inputs[position]
        if node is node.graph.sink:
            value.label = value.label or node.graph.declared_outputs[position].name
        node.inputs[position] = value
        if value is not ABSENT:
            value.uses[node, position] = None
            node.graph._acquire(value, node)
        if old is not ABSENT and old is not value:
            del old.uses[node, position]
        if old is not ABSENT:
            node.graph._release(old, node)

    def replace(self, old: Value, new: Value) -> None:
        """Make every reader of `old` read `new`, in bodies and among the outputs too."""
        for node, position in list(old.uses):
            if node is not new.producer:
                self.set_input(node, position, new)

    def remove(self, node: Node) -> None:
        """Remove a node whose outputs nobody reads."""
        node.alive = False
        self._disconnect(node)
        for body in node.bodies:
            for inner in [body.sink, *body]:
                body.remove(inner)
        if node is not self.sink:
            self.remove_node(node)

    def remove_unused(self) -> None:
        """Remove every node that no output depends on, in bodies too."""
        for node in reversed(self.sorted_nodes()):
            if not any(value.uses for value in node.outputs):
                self.remove(node)
            else:
                for body in node.bodies:
                    body.remove_unused()

    def _connect(self, node: Node, values: Iterable[Value]) -> None:
        for value in values:
            if value is not ABSENT:
                value.uses[node, len(node.inputs)] = None
                if value.graph is not None:
                    self._acquire(value, node)
            node.inputs.append(value)

    def _disconnect(self, node: Node) -> None:
        # `node.inputs` stays as it is: a deferred value may still be computed from this node.
        for position, value in enumerate(node.inputs):
            if value is not ABSENT:
                del value.uses[node, position]
                if value.graph is not self:
                    self._release(value, node)

    def _acquire(self, value: Value, reader: Node) -> None:
        if value.graph is self:
            if value.producer is not None and reader is not self.sink:
                if edge := self.get_edge_data(value.producer, reader):
                    edge["reads"] += 1
                else:
                    self.add_edge(value.producer, reader, reads=1)
        elif value.graph is not None:
            if self.parent is None:
                raise ModelError(f"{reader} reads {value.name!r}, which belongs to another graph")
            count = self.captures[value] = self.captures.get(value, 0) + 1
            if count == 1 and self.owner is not None:
                self.parent._acquire(value, self.owner)

    def _release(self, value: Value, reader: Node) -> None:
        if value.graph is self:
            if value.producer is not None and (edge := self.get_edge_data(value.producer, reader)):
                edge["reads"] -= 1
                if not edge["reads"]:
                    self.remove_edge(value.producer, reader)
        elif value.graph is not None:
            self.captures[value] -= 1
            if not self.captures[value]:
                del self.captures[value]
                if self.parent is not None and self.owner is not None:
                    self.parent._release(value, self.owner)

    # Reading

    def check(self) -> None:
        """Raise ModelError unless uses, edges and captures are true, there is no cycle, and operands' types fit."""
        invariants.check(self)

    def value(self, name: str) -> Value:
        """The input, output, constant or tensor of this name. Those of bodies are not looked at."""
        values = [*self.constants(), *(value for node in self for value in node.outputs)]
        known = {value.name: value for value in values if value.name}
        known.update(zip(self.output_names, self.outputs, strict=True))
        known.update({entry.name: entry.value for entry in self.inputs})
        if name not in known:
            raise UsageError(f"no tensor is named {name!r}{suggestion(name, known)}")
        known[name].label = name  # it may be several outputs, and this one is meant
        return known[name]

    def sorted_nodes(self) -> list[Node]:
        """Producers before consumers, and otherwise in the order they were added."""
        placed: dict[Node, None] = {}
        for node in self:
            if all(map(placed.__contains__, self.predecessors(node))):
                placed[node] = None
            else:
                self._place_with_producers(node, placed)
        return list(placed)

    def _place_with_producers(self, root: Node, placed: dict[Node, None]) -> None:
        stack, entered = [root], set()
        while stack:
            node = stack[-1]
            if node not in entered and node not in placed:
                entered.add(node)
                waiting = [other for other in self.predecessors(node) if other not in placed]
                if cyclic := next(filter(entered.__contains__, waiting), None):
                    raise ModelError(f"the graph has a cycle through {cyclic}")
                stack += reversed(waiting)
            else:
                placed[stack.pop()] = None

    def walk(self) -> Iterator[Node]:
        """Every node in order, each followed by those of its bodies."""
        for node in self.sorted_nodes():
            yield node
            for body in node.bodies:
                yield from body.walk()

    def scopes(self) -> Iterator[Graph]:
        """This graph and all the bodies within it."""
        yield self
        for node in self:
            for body in node.bodies:
                yield from body.scopes()

    def constants(self) -> list[Value]:
        """The constants that are read here or in a body."""
        readers = (node for scope in self.scopes() for node in (*scope, scope.sink))
        found = {value: None for node in readers for value in node.inputs if value.graph is None}
        found.pop(ABSENT, None)
        return list(found)

    def sees(self, value: Value) -> bool:
        """Whether the value's scope includes this graph."""
        return value.graph is None or value.graph is self or (self.parent is not None and self.parent.sees(value))


def dim_name(tensor: str, axis: int) -> str:
    """For a dynamic size that has none."""
    return "".join(character if character.isalnum() else "_" for character in f"{tensor}_dim{axis}")


def _position(name: str, names: list[str], role: str) -> int:
    if name not in names:
        raise UsageError(f"no {role} is named {name!r}; there are {listed(names)}")
    return names.index(name)
