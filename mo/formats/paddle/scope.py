"""What a translation builds with: a graph, the variables that it can see, and a few idioms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx.defs import onnx_opset_version

from mo.errors import ModelError
from mo.formats.paddle.program import Declared, Operation, Program
from mo.ir import Builder, Graph, Node, Op, Value, checked_axis, dtypes
from mo.ir.builder import Operand
from mo.ir.model import DEFAULT_OPSET
from mo.ir.schemas import signature

END = np.iinfo(np.int64).max  # a slice bound beyond any size


class Scope(Builder):
    """A builder in which a Python number or list takes the type of its fellow operands: `build.Mul(x, 0.5)`.

    The user may change the inputs' shapes after the model is read, so a translation asks the graph for a size,
    through `sizes` and `size`, and leaves it to folding to make that a constant.
    """

    def __init__(self, graph: Graph, program: Program, variables: Mapping[str, Value]) -> None:
        super().__init__(graph)
        self.program = program
        self.variables = dict(variables)
        self.opsets = {DEFAULT_OPSET}  # those asked for, here or in a nested scope
        self.names = {*variables, *program.output_names}  # those that values have taken, likewise
        self.operation = Operation("", {}, {})  # the one being translated

    def nested(self) -> Scope:
        inner = Scope(Graph(parent=self.graph), self.program, self.variables)
        inner.opsets, inner.names = self.opsets, self.names
        return inner

    def prefer_opset(self, opset: int) -> None:
        """Write at least this opset, unless the user names one."""
        self.opsets.add(opset)

    def read(self, name: str) -> Value:
        if name in self.variables:
            return self.variables[name]
        if name in self.program.arrays:  # ProgramDesc has no operation that creates one
            return self.SequenceEmpty(dtype=self.program.declared[name].dtype)
        raise ModelError(f"{name} is read, but is never computed, or only by an operator in training")

    def declared(self, slot: str = "Out") -> Declared:
        """What the file says of the operation's first output, which ProgramDesc calls `slot`."""
        outputs = self.operation.outputs
        match outputs.get(slot) or outputs.get("0"):
            case [name, *_] if name in self.program.declared:
                return self.program.declared[name]
        raise ModelError("its output has no declared type")

    def node(
        self,
        op: Op | type[Op] | str,
        inputs: Sequence[Operand],
        attrs: Mapping[str, Any] | None = None,
        outputs: int = 1,
    ) -> Node:
        if isinstance(op, str) and (known := signature("", op, onnx_opset_version())) and known.inputs:
            groups = [known.input(position).group for position in range(len(inputs))]
            types = {group: x.dtype for group, x in zip(groups, inputs, strict=True) if isinstance(x, Value)}
            inputs = [
                self.constant(x, types.get(group) or None) if isinstance(x, int | float | list) else x
                for group, x in zip(groups, inputs, strict=True)
            ]
        return super().node(op, inputs, attrs, outputs)

    def cast(self, x: Value, dtype: int) -> Value:
        return x if x.dtype == dtype else self.Cast(x, to=dtype)

    def scalar(self, x: Value) -> Value:
        """A tensor's one element, with no axes."""
        return x if x.info.shape == () else self.Reshape(x, [])

    def flat(self, x: Value) -> Value:
        return x if x.rank == 1 else self.Reshape(x, [-1])

    def vector(self, *parts: Value | int) -> Value:
        """Integers and the elements of tensors, as one int64 vector."""
        if not any(isinstance(part, Value) for part in parts):
            return self.constant(np.array(parts, np.int64))
        pieces = [self.flat(self.cast(self.value(part), dtypes.INT64)) for part in parts]
        return self.concat(pieces, 0)

    def concat(self, parts: Sequence[Value], axis: int) -> Value:
        return parts[0] if len(parts) == 1 else self.Concat(*parts, axis=axis)

    def stack(self, parts: Sequence[Value], axis: int) -> Value:
        return self.concat([self.Unsqueeze(part, [axis]) for part in parts], axis)

    def split(self, x: Value, lengths: Sequence[int], axis: int) -> list[Value]:
        return self.node("Split", [x, list(lengths)], {"axis": axis}, len(lengths)).outputs

    def sizes(self, x: Value, start: int = 0, end: int | None = None) -> Value:
        """`x.shape[start:end]`"""
        return self.Shape(x, start=start or None, end=end)

    def size(self, x: Value, axis: int) -> Value:
        """`x.shape[axis]`"""
        return self.Gather(self.Shape(x), checked_axis(axis, x.rank))

    def positions(self, x: Value, axis: int) -> Value:
        """0, 1, 2... for each index along the axis."""
        return self.Range(0, self.size(x, axis), 1)

    def reshape(self, x: Value, *sizes: Value | int) -> Value:
        return self.Reshape(x, self.vector(*sizes))

    def trailing(self, x: Value, count: int) -> Value:
        """`x` with `count` more axes of size 1 at its end."""
        return self.Unsqueeze(x, list(range(x.rank, x.rank + count))) if count > 0 else x

    def move_axis(self, x: Value, source: int, destination: int) -> Value:
        perm = list(range(x.rank))
        perm.insert(checked_axis(destination, x.rank), perm.pop(checked_axis(source, x.rank)))
        return x if perm == sorted(perm) else self.Transpose(x, perm=perm)

    def channels_first(self, x: Value, layout: str) -> Value:
        return self.move_axis(x, -1, 1) if layout.endswith("C") else x

    def in_layout(self, x: Value, layout: str) -> Value:
        """Undoes `channels_first`."""
        return self.move_axis(x, 1, -1) if layout.endswith("C") else x

    def fill(self, shape: Value, number: float, dtype: int) -> Value:
        return self.ConstantOfShape(shape, value=np.array([number]).astype(dtypes.to_numpy(dtype)))
