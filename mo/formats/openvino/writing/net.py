"""The net that emitters add layers to."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import count, zip_longest
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from mo.errors import ModelError
from mo.formats.openvino.element_types import ELEMENT_TYPES
from mo.formats.openvino.writing.layers import OPSETS, Layer, Port, Sizes, Type
from mo.formats.openvino.writing.tables import EMITTERS, Emitter
from mo.formats.translating import naming
from mo.ir import SMALL, ArrayTensor, Graph, Node, Tensor, Value, dtypes
from mo.ir.tensor import as_tensor

Operand: TypeAlias = "Port | Value | ArrayLike"
Ports: TypeAlias = "Port | Sequence[Port]"

_COMPARISONS = frozenset({"Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual"})


class UnwritableError(ModelError):
    """An emitter declines a node, and says why."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise UnwritableError(otherwise)


class Net:
    """The layers for one graph or body. Equal layers on equal operands are one layer.

    An emitter may look through the layers that made its operands; those that reach no result are not written.
    """

    def __init__(self, outer: Net | None = None) -> None:
        self.outer = outer
        self.ports: dict[Value, Port] = {}
        self.captured: dict[Value, Port] = {}  # values from outside, with the Parameter that brings each in
        self._layers: dict[Hashable, Layer] = {} if outer is None else outer._layers
        self.draws: Iterator[int] = count() if outer is None else outer.draws  # numbers the random layers
        self._name = ""  # for the layers of the node at hand

    def add_graph(self, graph: Graph) -> list[Port]:
        """The graph's inputs must have their ports. Returns those of its outputs."""
        emitters = EMITTERS.require((node.kind for node in graph), "operators for OpenVINO")
        for node in graph.sorted_nodes():
            with naming(f"{node} cannot be written"):
                self.add_node(node, emitters[node.kind])
        return [self.port(value) for value in graph.outputs]

    def add_node(self, node: Node, emit: Emitter) -> None:
        self._name = node.name or node.output.name or ""
        ports = emit(node, self)
        ports = [ports] if isinstance(ports, Port) else ports
        require(not any(value.uses for value in node.outputs[len(ports) :]), "its further outputs are used")
        self.ports.update(zip(node.outputs, ports, strict=False))

    def body(self) -> Net:
        return type(self)(self)

    def port(self, operand: Operand) -> Port:
        """Python integers become int64 and Python floats float32."""
        if isinstance(operand, Port):
            return operand
        if not isinstance(operand, Value):
            return self.constant(operand)
        if operand not in self.ports:
            self.ports[operand] = self._from_outside(operand)
        return self.ports[operand]

    def _from_outside(self, value: Value) -> Port:
        if value.graph is None and value.const is not None:
            return self.constant(value.const, name=value.name or "")
        # Weights stay weights inside a body, compressed ones too.
        if self.outer is not None and (outer := self.outer.port(value)).layer.is_constant:
            return outer
        self.captured[value] = parameter(Type.of(value.info), value.name or "")
        return self.captured[value]

    def constant(
        self, value: Tensor | ArrayLike, dtype: int | None = None, shape: Sizes = None, name: str = ""
    ) -> Port:
        """`shape` regroups the elements without touching them."""
        if dtype is None and not isinstance(value, Tensor | np.ndarray | np.generic):
            array = np.asarray(value)
            dtype = dtypes.FLOAT if array.size and array.dtype == np.float64 else None if array.size else dtypes.INT64
        tensor = as_tensor(value, dtype)
        shape = tensor.shape if shape is None else shape
        if (layer := self._layers.get(key := (identity(tensor), shape))) is None:
            layer = self._layers[key] = Layer("Const", 1, (), {}, name, tensor=tensor, is_constant=True)
            layer.outputs.append(Port(layer, 0, tensor.dtype, shape))
        return layer.outputs[0]

    def layer(self, kind: str, operands: Sequence[Operand], result: Value | Type, **attrs: Any) -> Port:
        """A layer with one output, which is like `result`."""
        return self.layers(kind, operands, [result], **attrs)[0]

    def layers(
        self,
        kind: str,
        operands: Sequence[Operand],
        results: Sequence[Value | Type],
        *,
        opset: int | None = None,
        shared: bool = True,
        **attrs: Any,
    ) -> list[Port]:
        """The outputs of a new layer, or of an equal one unless it must not be `shared`."""
        inputs = tuple(map(self.port, operands))
        attrs = {name: tuple(held) if isinstance(held, list) else held for name, held in attrs.items()}
        key = (kind, inputs, *attrs.items())
        if shared and key in self._layers:
            return self._layers[key].outputs
        layer = Layer(kind, opset or OPSETS[kind], inputs, attrs, self._name)
        types = (Type.of(result.info) if isinstance(result, Value) else result for result in results)
        layer.outputs = [Port(layer, index, *carried) for index, carried in enumerate(types)]
        if shared:
            layer.is_constant = all(port.layer.is_constant for port in inputs)
            self._layers[key] = layer
        return layer.outputs

    def unary(self, kind: str, x: Operand, *others: Operand, **attrs: Any) -> Port:
        """A layer whose result has the type and shape of `x`."""
        return self.layer(kind, [x, *others], self.port(x).type, **attrs)

    def binary(self, kind: str, left: Operand, right: Operand, **attrs: Any) -> Port:
        """A layer that broadcasts. A number on the right takes the type of the left."""
        first = self.port(left)
        second = right if isinstance(right, Port | Value) else self.constant(right, first.dtype)
        dtype = dtypes.BOOL if kind in _COMPARISONS else first.dtype
        shape = _broadcast(first.shape, self.port(second).shape)
        return self.layer(kind, [first, second], Type(dtype, shape), auto_broadcast="numpy", **attrs)

    def select(self, condition: Operand, then: Operand, otherwise: Operand) -> Port:
        ports = [self.port(operand) for operand in (condition, then, otherwise)]
        shape = _broadcast(ports[0].shape, _broadcast(ports[1].shape, ports[2].shape))
        return self.layer("Select", ports, Type(ports[1].dtype, shape), auto_broadcast="numpy")

    def convert(self, operand: Operand, dtype: int) -> Port:
        x = self.port(operand)
        if x.dtype == dtype:
            return x
        return self.layer("Convert", [x], Type(dtype, x.shape), destination_type=ELEMENT_TYPES[dtype].name)


def parameter(carried: Type, name: str = "") -> Port:
    layer = Layer("Parameter", 1, (), {}, name)
    layer.outputs.append(Port(layer, 0, *carried))
    return layer.outputs[0]


def identity(tensor: Tensor) -> Hashable:
    """Equal for small tensors with the same elements, and for a large one only with itself."""
    if isinstance(tensor, ArrayTensor) and tensor.size <= SMALL:
        return tensor.dtype, tensor.array().tobytes()
    return tensor


def _broadcast(left: Sizes, right: Sizes) -> Sizes:
    if left is None or right is None:
        return None
    pairs = zip_longest(left[::-1], right[::-1], fillvalue=1)
    return tuple(b if a == 1 else a if b == 1 else max(a, b) for a, b in pairs)[::-1]
