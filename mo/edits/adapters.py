"""The nodes between the model and its new interface: types, layouts and preprocessing."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from mo.edits.inputs import declare, redeclared
from mo.errors import UsageError
from mo.flags.layouts import Layouts
from mo.flags.syntax import shape_text
from mo.ir import Array, Graph, Input, Value, dtypes
from mo.ir.type_protos import declared_dims


@dataclass
class Adapter:
    """What happens to an input before the model sees it, in this order."""

    model_dtype: int
    labels: tuple[list[str], list[str]] | None = None  # the model's axes, and those that the result shows
    shown_dtype: int | None = None
    reversed_axis: int | None = None
    mean: Array | None = None  # shaped to broadcast, like `scale`
    scale: Array | None = None

    @property
    def is_idle(self) -> bool:
        return all(step is None for step in (self.labels, self.shown_dtype, self.reversed_axis, self.mean, self.scale))


def channel_axes(entry: Input, layouts: Layouts | None, count: int, batch_axis: int | None) -> list[int]:
    """The axes that may hold `count` channels."""
    name, dims = entry.name, entry.shape
    if dims is None:
        raise UsageError(f"the rank of {name!r} is unknown: give its shape with --input")
    if layouts is None:
        return [axis for axis, dim in enumerate(dims) if dim == count and axis != batch_axis]
    axis = layouts.source.axis("c", len(dims), name)
    return [] if axis is None or (isinstance(dims[axis], int) and dims[axis] != count) else [axis]


def channel_axis(entry: Input, layouts: Layouts | None, count: int, batch_axis: int | None) -> int:
    axes, name = channel_axes(entry, layouts, count, batch_axis), entry.name
    if len(axes) == 1:
        return axes[0]
    dims = entry.shape or []
    if layouts is None:
        problem = f"{len(axes)} axes" if axes else "no axis"
        raise UsageError(
            f"{name!r} is {shape_text(dims)}, with {problem} of size {count}: "
            f"expected one value for each channel, and --layout to say which axis holds the channels"
        )
    if (axis := layouts.source.axis("c", len(dims), name)) is None:
        raise UsageError(f"the layout {layouts.source.text!r} of {name!r} has no 'c' for the channels")
    raise UsageError(f"{name!r} has {dims[axis]} channels, but {count} values are given")


def per_channel(entry: Input, values: Array, layouts: Layouts | None, batch_axis: int | None) -> Array:
    """The values in the input's type, shaped to broadcast along its channels. One value serves them all."""
    name, dtype = entry.name, entry.dtype
    if dtype not in dtypes.FLOATS:
        taken_as = dtypes.name(dtype) if dtype else entry.value.info
        raise UsageError(f"the model takes {name!r} as {taken_as}, but only floats can be normalized")
    with np.errstate(over="ignore"):
        typed = values.astype(dtypes.to_numpy(dtype))
    if not np.isfinite(typed).all() or ((typed == 0) != (values == 0)).any():
        raise UsageError(f"{name!r} is {dtypes.name(dtype)}, which cannot hold {values.tolist()}")
    if values.size == 1:
        return typed.reshape(())
    axis = channel_axis(entry, layouts, values.size, batch_axis)
    return typed.reshape(-1, *[1] * (len(entry.shape or ()) - axis - 1))


def adapt_input(graph: Graph, entry: Input, adapter: Adapter) -> None:
    readers, dims, value = list(entry.value.uses), entry.shape, entry.value

    def then(kind: str, *operands: Array, **attrs: Any) -> Value:
        return graph.add(kind, [value, *map(graph.constant, operands)], attrs).output

    if adapter.labels is not None and dims is not None:
        inner, shown = adapter.labels
        value = then("Transpose", perm=tuple(map(shown.index, inner)))
        dims = [dims[inner.index(label)] for label in shown]
    if adapter.shown_dtype is not None:
        value = then("Cast", to=adapter.model_dtype)
    if adapter.reversed_axis is not None:
        value = then("Gather", np.array([2, 1, 0], np.int64), axis=adapter.reversed_axis)
    steps = {kind: operand for kind, operand in (("Sub", adapter.mean), ("Div", adapter.scale)) if operand is not None}
    if widened := steps and adapter.model_dtype == dtypes.BFLOAT16:  # onnxruntime has no arithmetic in that type
        value = then("Cast", to=dtypes.FLOAT)
    for kind, operand in steps.items():
        value = then(kind, operand.astype(np.float32) if widened else operand)
    if widened:
        value = then("Cast", to=adapter.model_dtype)
    for reader, port in readers:
        graph.set_input(reader, port, value)
    entry.default = None  # it was meant for the model's side of these nodes
    declare(entry, dims, adapter.shown_dtype)


def adapt_output(graph: Graph, position: int, labels: tuple[list[str], list[str]]) -> None:
    inner, shown = labels
    perm, declared = tuple(map(inner.index, shown)), graph.declared_outputs[position]
    graph.set_input(graph.sink, position, graph.add("Transpose", [graph.outputs[position]], {"perm": perm}).output)
    if declared.type.HasField("tensor_type"):
        dims = declared_dims(declared.type)
        permuted = [dims[axis] if dims and len(dims) == len(perm) else None for axis in perm]
        graph.declared_outputs[position] = redeclared(declared, declared.type.tensor_type.elem_type, permuted)


def cast_output(graph: Graph, position: int, dtype: int) -> None:
    declared = graph.declared_outputs[position]
    graph.set_input(graph.sink, position, graph.add("Cast", [graph.outputs[position]], {"to": dtype}).output)
    graph.declared_outputs[position] = redeclared(declared, dtype, declared_dims(declared.type))
