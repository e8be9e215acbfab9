"""Adds nodes to a graph and infers them as it goes: `build.Transpose(x, perm=[1, 0])`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from onnx.defs import onnx_opset_version

from mo.errors import ModelError, UsageError
from mo.ir import dtypes
from mo.ir.graph import Graph
from mo.ir.inference import infer_in_scope
from mo.ir.node import ABSENT, Node, Value
from mo.ir.op import Form, Op, find_op, refuse_misspelled
from mo.ir.schemas import signature
from mo.ir.tensor import Tensor, as_tensor, settled
from mo.options import listed, suggestion

Operand: TypeAlias = "Value | Tensor | ArrayLike | None"


class Builder:
    """An operand is a value, None for an input left out, or anything that makes a constant.

    A Python number or list takes the type of the tensor that it meets, and is otherwise int64 or float32.
    Attributes that are None are left out.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.created: list[Node] = []

    @property
    def opset(self) -> int:
        return self.graph.model.opset

    def __getattr__(self, kind: str) -> Callable[..., Value]:
        if not kind[0].isupper():
            raise AttributeError(kind)
        return lambda *inputs, **attrs: self.node(kind, inputs, attrs).outputs[0]

    def constant(self, value: Tensor | ArrayLike, dtype: int | None = None) -> Value:
        if dtype is None and not isinstance(value, Tensor | np.ndarray | np.generic):
            array = np.asarray(value)
            dtype = dtypes.INT64 if not array.size else dtypes.FLOAT if array.dtype == np.float64 else None
        return self.graph.model.constant(settled(as_tensor(value, dtype)))

    def cast(self, x: Value, dtype: int) -> Value:
        return x if x.dtype == dtype else self.Cast(x, to=dtype)

    def value(self, operand: Operand) -> Value:
        return ABSENT if operand is None else operand if isinstance(operand, Value) else self.constant(operand)

    def node(
        self,
        op: Op | type[Op] | str,
        inputs: Sequence[Operand],
        attrs: Mapping[str, Any] | None = None,
        outputs: int = 1,
    ) -> Node:
        """The general form, for several outputs or another domain."""
        if not isinstance(op, Op):
            refuse_misspelled(op if isinstance(op, str) else op.kind)
            op = find_op(op)
            _refuse_strange_attributes(op, attrs or {})
            if known := signature(op.domain, op.name, onnx_opset_version()):
                outputs = max(outputs, known.output_counts.start)  # TopK has its indices, wanted or not
        values = self._operands(op, inputs)
        while values and values[-1] is ABSENT:
            values.pop()
        plain = {name: _attribute(value) for name, value in attrs.items() if value is not None} if attrs else None
        if plain and not op.promoted.keys().isdisjoint(plain):  # `axes=[1]`, as older opsets have it
            Op.decode(op, form := Form(op.name, values, plain), 0, self.constant)
            values = form.inputs
        return self._inferred(self.graph.add(op, values, plain, outputs))

    def like(self, node: Node, inputs: Sequence[Operand] | None = None, **changes: Any) -> Node:
        """A copy of a node that has no bodies, with other inputs or attributes."""
        copy = self.node(
            node.op, node.inputs if inputs is None else inputs, {**node.attrs, **changes}, len(node.outputs)
        )
        copy.name, copy.extras, copy.opset = node.name, node.extras, node.opset
        for old, new in zip(node.outputs, copy.outputs, strict=True):
            new.name = "" if old.name == "" else None
        return copy

    def inline(self, body: Graph, inputs: Sequence[Value] = ()) -> list[Value]:
        """Copy a body's nodes into this graph, reading `inputs` for its own, and return its outputs."""
        copies = {entry.value: value for entry, value in zip(body.inputs, inputs, strict=True)}
        for node in body.sorted_nodes():
            self._inferred(self.graph.add_copy(node, copies))
        return [copies.get(value, value) for value in body.outputs]

    def _operands(self, op: Op, inputs: Sequence[Operand]) -> list[Value]:
        known = signature(op.domain, op.name, onnx_opset_version()) if any(map(_is_literal, inputs)) else None
        if known is None or not known.inputs:
            return [self.value(operand) for operand in inputs]
        groups = [known.input(at).group if known.input(at).uniform else at for at in range(len(inputs))]
        types = {group: x.dtype for group, x in zip(groups, inputs, strict=True) if isinstance(x, Value) and x.dtype}
        return [
            self._literal(x, types[group]) if _is_literal(x) and group in types else self.value(x)
            for group, x in zip(groups, inputs, strict=True)
        ]

    def _literal(self, numbers: Any, dtype: int) -> Value:
        if dtype in dtypes.INTEGERS:
            low, high = dtypes.integer_range(dtype)
            if not all(low <= number <= high and number == int(number) for number in np.array(numbers, object).flat):
                raise ModelError(f"{numbers} cannot be {dtypes.name(dtype)}, as the operand that it meets is")
        return self.constant(numbers, dtype)

    def _inferred(self, node: Node) -> Node:
        self.created.append(node)
        for value, info in zip(node.outputs, infer_in_scope(node), strict=True):
            value.info = info
        return node


def _refuse_strange_attributes(op: Op, attrs: Mapping[str, Any]) -> None:
    known = signature(op.domain, op.name, onnx_opset_version()) if attrs and op.standard else None
    if known is not None and not known.deprecated:
        allowed = {*known.attributes, *op.defaults, *op.promoted}
        if strange := [name for name, held in attrs.items() if name not in allowed and held is not None]:
            near = suggestion(strange[0], allowed) or f"; it has {listed(sorted(allowed))}"
            raise UsageError(f"{op.kind} has no attribute {strange[0]!r}{near}")


def _is_literal(operand: Operand) -> bool:
    return type(operand) in (int, float, list)


def _attribute(value: Any) -> Any:
    if isinstance(value, list | tuple | range):
        return tuple(map(_attribute, value)) if value or isinstance(value, list | range) else value
    if isinstance(value, np.ndarray):
        return as_tensor(value)
    if isinstance(value, np.generic):
        return _attribute(value.item())
    return int(value) if isinstance(value, bool) else value
