"""Crop: a box cut out of a tensor, in the forms that Paddle, Caffe and Model Optimizer know."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from mo import symbolic
from mo.axes import Axes, checked_axes, checked_axis
from mo.builder import Builder
from mo.errors import ModelError
from mo.info import Info
from mo.node import Node, Value
from mo.op import Arrays, Form, Infos, Op, Values
from mo.ops.common import as_int64, require_indices, vector_length
from mo.ops.slice import TO_END, Span, take
from mo.symbolic import Dim, require_at_least
from mo.tensor import Tensor


class Crop(Op):
    """The attributes tell the four forms apart.

    1. `shape` and optional `offsets` for every axis, as attributes or as inputs 1 and 2. Size -1 runs to the end.
    2. `axis` and `offset`, with a reference as input 1: each axis from `axis` on takes the reference's size.
       `offset` is one number for all, or one for each.
    3. The lists `axis`, `offset` and `dim`.
    4. The lists `axis`, `crop_begin` and `crop_end`, which say how much to drop on each side.
    """

    standard = False
    moves = (0,)
    always_evaluates = True

    def box(self, node: Node) -> dict[int, Span]:
        shape = node.inputs[0].shape
        axes = self._cropped_axes(node)
        if "crop_begin" in node.attrs or "crop_end" in node.attrs:
            starts, dropped = self._listed(node, "crop_begin", axes), self._listed(node, "crop_end", axes)
            for amount in dropped:
                require_at_least(amount, 0, "crop_end")
            lengths = [shape[axis] - start - end for axis, start, end in zip(axes, starts, dropped, strict=True)]
        elif "dim" in node.attrs:
            starts, lengths = self._listed(node, "offset", axes), self._listed(node, "dim", axes)
        elif "axis" in node.attrs:
            if len(node.inputs) < 2 or node.inputs[1].rank != len(shape):
                raise ModelError("it needs a reference of the same rank as the data")
            starts, lengths = self._listed(node, "offset", axes), [node.inputs[1].shape[axis] for axis in axes]
        else:
            starts, wanted = self._listed(node, "offsets", axes, 2), self._listed(node, "shape", axes, 1)
            if any(isinstance(size, int) and (size == 0 or size < -1) for size in wanted):
                raise ModelError(f"a size must be positive or -1, but the shape is {wanted}")
            lengths = [_length(*parts) for parts in zip(shape, starts, wanted, strict=True)]
        for axis, start, length in zip(axes, starts, lengths, strict=True):
            require_at_least(start, 0, f"the offset on axis {axis}")
            require_at_least(length, 0, f"the cropped size of axis {axis}")
            require_at_least(shape[axis], start + length, f"to hold the box, the size of axis {axis}")
        return {axis: Span(start, length, 1) for axis, start, length in zip(axes, starts, lengths, strict=True)}

    def _cropped_axes(self, node: Node) -> list[int]:
        rank, axis = node.inputs[0].rank, node.attrs.get("axis", 0)
        return list(range(checked_axis(axis, rank), rank)) if isinstance(axis, int) else checked_axes(axis, rank)

    def _listed(self, node: Node, name: str, axes: list[int], position: int | None = None) -> list[Dim]:
        """An attribute, or the input that overrides it, with one number for each cropped axis."""
        if position is not None and (given := node.input(position)):
            require_indices(given, name)
            numbers = given.dims or [symbolic.unknown_integer(-1, TO_END) for _ in range(vector_length(given))]
        else:
            held = node[name] if name in ("shape", "dim") else node.attrs.get(name, 0)
            numbers = list(held) if isinstance(held, tuple | list) else [held] * len(axes)
            if not all(isinstance(number, int) for number in numbers):
                raise ModelError(f"{name} must be integers, not {held}")
            numbers *= len(axes) if name == "offset" and len(numbers) == 1 else 1
        if len(numbers) != len(axes):
            raise ModelError(f"{name} has {len(numbers)} entries for {len(axes)} axes")
        return numbers

    def infer(self, node: Node) -> Infos:
        x, box = node.inputs[0], self.box(node)
        return Info(x.dtype, [box[axis].length if axis in box else dim for axis, dim in enumerate(x.shape)])

    def evaluate(self, node: Node, *inputs: Any) -> Arrays:
        return take(inputs[0], self.box(node))

    def axes(self, node: Node) -> Axes | None:
        if "axis" not in node.attrs:
            inputs = tuple(at for at in (1, 2) if node.input(at))
            return Axes(vectors=(*inputs, *(name for name in ("shape", "offsets") if name in node.attrs)))
        if isinstance(node["axis"], int):
            return None
        return Axes((0, 1) if node.input(1) else (0,), names="axis")

    def decode(self, form: Form, opset: int, constant: Callable[[Tensor], Value]) -> None:
        """ONNX's experimental Crop has `border` (left, top, right, bottom) and perhaps `scale` (height, width)."""
        if "border" in form.attrs:
            border, scale = form.attrs["border"], form.attrs.get("scale")
            if not isinstance(border, tuple) or len(border) != 4:
                raise ModelError("the border of a Crop must have four entries")
            left, top, right, bottom = border
            cut = (
                {"offset": (top, left), "dim": scale}
                if scale
                else {"crop_begin": (top, left), "crop_end": (bottom, right)}
            )
            form.attrs = {"axis": (2, 3), **cut}

    def lower(self, node: Node, build: Builder) -> Values:
        x, box = node.inputs[0], self.box(node)
        axes = list(box)
        offsets = node.input(2) if "axis" not in node.attrs else None
        starts = as_int64(build, offsets) if offsets else build.constant([span.start for span in box.values()])  # type: ignore[arg-type]
        if "crop_begin" in node.attrs or "crop_end" in node.attrs:
            return build.Slice(x, starts, [-end or TO_END for end in self._listed(node, "crop_end", axes)], axes)
        if "dim" in node.attrs:
            lengths = build.constant(self._listed(node, "dim", axes))  # type: ignore[arg-type]
        elif "axis" in node.attrs:
            lengths = build.Gather(build.Shape(node.inputs[1]), axes)
        else:
            lengths = as_int64(build, node.input(1) or build.constant(self._listed(node, "shape", axes)))  # type: ignore[arg-type]
            if (open_ended := build.Less(lengths, 0)).scalar is not False:
                return build.Slice(x, starts, build.Where(open_ended, TO_END, build.Add(starts, lengths)), axes)
        return build.Slice(x, starts, build.Add(starts, lengths), axes)


def _length(size: Dim, start: Dim, wanted: Dim) -> Dim:
    return symbolic.select(symbolic.at_least(wanted, 0), wanted, size - start)
