"""Crop: a box cut out of a tensor, in the forms that Paddle, Caffe and Model Optimizer know."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from mo import symbolic
from mo.errors import ModelError
from mo.ir import (
    Array,
    Arrays,
    Axes,
    Builder,
    Form,
    Info,
    Infos,
    Node,
    Op,
    Tensor,
    Value,
    Values,
    checked_axes,
    checked_axis,
    dtypes,
)
from mo.ops.common import require_indices
from mo.ops.slice import TO_END, Span, take
from mo.symbolic import Dim, require_at_least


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
        shape, axes = node.inputs[0].shape, self._cropped_axes(node)
        if _has_margins(node):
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
        if position is None or (given := node.input(position)) is None:
            return list(self._attribute(node, name, axes))
        require_indices(given, name)
        if given.rank != 1:
            raise ModelError(f"{name} must be a vector")
        if isinstance(count := given.shape[0], int):
            _require_one_each(name, count, axes)
        return given.dims or [symbolic.unknown_integer(-1, TO_END) for _ in axes]

    def _attribute(self, node: Node, name: str, axes: list[int]) -> list[int]:
        held = node[name] if name in ("shape", "dim") else node.attrs.get(name, 0)
        numbers = list(held) if isinstance(held, tuple | list) else [held] * len(axes)
        if not all(isinstance(number, int) for number in numbers):
            raise ModelError(f"{name} must be integers, not {held}")
        if name == "offset" and len(numbers) == 1:
            numbers *= len(axes)
        _require_one_each(name, len(numbers), axes)
        return numbers

    def infer(self, node: Node) -> Infos:
        x, box = node.inputs[0], self.box(node)
        return Info(x.dtype, [box[axis].length if axis in box else dim for axis, dim in enumerate(x.shape)])

    def evaluate(self, node: Node, x: Array, *_: Any) -> Arrays:
        return take(x, self.box(node))

    def axes(self, node: Node) -> Axes | None:
        if "axis" not in node.attrs:
            inputs = tuple(at for at in (1, 2) if node.input(at))
            return Axes(vectors=(*inputs, *(name for name in ("shape", "offsets") if name in node.attrs)))
        return Axes((0, 1) if node.input(1) else (0,), names="axis", spelled={"axis": self._cropped_axes(node)})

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
        x, axes = node.inputs[0], list(self.box(node))

        def vector(name: str, position: int | None = None) -> Value:
            if position is not None and (given := node.input(position)):
                return build.cast(given, dtypes.INT64)
            return build.constant(self._attribute(node, name, axes))

        if _has_margins(node):
            ends = [-dropped or TO_END for dropped in self._attribute(node, "crop_end", axes)]
            return build.Slice(x, vector("crop_begin"), ends, axes)
        if "dim" in node.attrs or "axis" in node.attrs:
            lengths = vector("dim") if "dim" in node.attrs else build.Gather(build.Shape(node.inputs[1]), axes)
            return build.Slice(x, vector("offset"), build.Add(vector("offset"), lengths), axes)
        starts, lengths = vector("offsets", 2), vector("shape", 1)
        stops = lengths if starts.scalar == 0 else build.Add(starts, lengths)
        if (open_ended := build.Less(lengths, 0)).scalar is not False:
            stops = build.Where(open_ended, TO_END, stops)
        return build.Slice(x, starts, stops, axes)


def _has_margins(node: Node) -> bool:
    return "crop_begin" in node.attrs or "crop_end" in node.attrs


def _require_one_each(name: str, count: int, axes: list[int]) -> None:
    if count != len(axes):
        raise ModelError(f"{name} has {count} entries for {len(axes)} axes")


def _length(size: Dim, start: Dim, wanted: Dim) -> Dim:
    if symbolic.is_opaque(wanted) and not symbolic.surely_at_least(wanted, 0):
        return symbolic.unknown_size()
    return symbolic.select(symbolic.at_least(wanted, 0), wanted, size - start)
