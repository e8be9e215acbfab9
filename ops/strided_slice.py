"""StridedSlice: numpy's basic indexing, which ONNX lacks as one operator."""

from __future__ import annotations

from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from mo import symbolic
from mo.errors import ModelError
from mo.ir import Array, Arrays, Axes, Builder, Info, Infos, Node, Op, Value, Values, checked_axes, dtypes
from mo.ir.builder import Operand
from mo.ops.common import require_indices, vector_length
from mo.ops.slice import FAR, TO_END, TO_FRONT, span
from mo.symbolic import Dim

MASKS = ("begin_mask", "end_mask", "new_axis_mask", "shrink_axis_mask", "ellipsis_mask")


class Action(Enum):
    KEEP = "keep"
    SLICE = "slice"
    SHRINK = "shrink"
    INSERT = "insert"


class Item(NamedTuple):
    """One position of the numpy index that the node stands for."""

    action: Action
    entry: int = -1  # its place in begin, end and strides
    has_begin: bool = True
    has_end: bool = True


class StridedSlice(Op):
    """Inputs: data, begin, end and optional strides.

    With the attribute `axes`, the bounds belong to those axes. Otherwise they belong to the leading axes, as five
    0/1 lists modify them, the strongest first: `new_axis_mask`, `shrink_axis_mask` (takes index begin[i]),
    `ellipsis_mask`, then `begin_mask` and `end_mask`, where 1 means "use the bound".
    """

    standard = False
    defaults = dict.fromkeys(MASKS, ())
    moves = (0,)
    always_evaluates = True

    def items(self, node: Node) -> list[Item]:
        if len(node.inputs) not in (3, 4):
            raise ModelError("it takes data, begin, end and optional strides")
        rank, count = node.inputs[0].rank, vector_length(node.inputs[1])
        for bound, what in zip(node.inputs[1:], ("begin", "end", "strides"), strict=False):
            require_indices(bound, what)
            if bound.rank != 1 or vector_length(bound) != count:
                raise ModelError("begin, end and strides must be vectors of the same length")

        def mask(name: str, entry: int) -> bool:
            return bool(node[name][entry]) if entry < len(node[name]) else name in MASKS[:2]

        def item(entry: int) -> Item:
            if mask("new_axis_mask", entry):
                return Item(Action.INSERT)
            if mask("shrink_axis_mask", entry):
                return Item(Action.SHRINK, entry)
            if mask("ellipsis_mask", entry):
                return Item(Action.KEEP)
            return Item(Action.SLICE, entry, mask("begin_mask", entry), mask("end_mask", entry))

        items = [item(entry) for entry in range(count)]
        if "axes" in node.attrs:
            if len(node["axes"]) != count or any(one.entry < 0 for one in items):
                raise ModelError("`axes` needs one pair of bounds for each axis, and no new axis or ellipsis")
            listed = dict(zip(checked_axes(node["axes"], rank), items, strict=True))
            return [listed.get(axis, Item(Action.KEEP)) for axis in range(rank)]
        ellipses = [at for at, one in enumerate(items) if one.action is Action.KEEP]
        skipped = rank - sum(one.entry >= 0 for one in items)
        if len(ellipses) > 1:
            raise ModelError("there is more than one ellipsis")
        if skipped < 0:
            raise ModelError(f"the bounds index {rank - skipped} axes, but the data has {rank}")
        at = ellipses[0] if ellipses else count
        return items[:at] + [Item(Action.KEEP)] * skipped + items[at + 1 :]

    def _steps(self, node: Node) -> list[Dim] | None:
        return node.inputs[3].dims if node.input(3) else [1] * vector_length(node.inputs[1])

    def infer(self, node: Node) -> Infos:
        items, dims = self.items(node), iter(node.inputs[0].shape)
        begins, ends, steps = node.inputs[1].dims, node.inputs[2].dims, self._steps(node)
        if steps and any(item.action is Action.SLICE and steps[item.entry] == 0 for item in items):
            raise ModelError("a stride is 0")
        shape: list[Dim] = []
        for action, entry, has_begin, has_end in items:
            size = 1 if action is Action.INSERT else next(dims)
            if action is Action.SHRINK:
                if begins and isinstance(index := begins[entry], int):
                    symbolic.require_at_least(size, max(index + 1, -index), f"for index {index}, the size")
            elif action is not Action.SLICE:
                shape.append(size)
            elif begins and ends and steps and isinstance(step := steps[entry], int):
                begin = begins[entry] if has_begin else TO_FRONT if step > 0 else TO_END
                end = ends[entry] if has_end else TO_END if step > 0 else TO_FRONT
                shape.append(span(size, begin, end, step, lowest_start=-1).length)
            else:
                shape.append(symbolic.unknown_size())
        return Info(node.inputs[0].dtype, shape)

    def evaluate(self, node: Node, x: Array, begins: Array, ends: Array, *_: Any) -> Arrays:
        steps = self._steps(node) or []

        def index(item: Item) -> Any:
            action, entry, has_begin, has_end = item
            if action is Action.SLICE:
                return slice(begins[entry] if has_begin else None, ends[entry] if has_end else None, steps[entry])
            return begins[entry] if action is Action.SHRINK else slice(None) if action is Action.KEEP else None

        return np.asarray(x[(*map(index, self.items(node)), ...)])

    def axes(self, node: Node) -> Axes | None:
        """With an ellipsis or a change of rank, Transposes wait until the node is lowered."""
        items = self.items(node)
        entries = [item for item in items if item.entry >= 0]
        if any(item.action in (Action.INSERT, Action.SHRINK) for item in items) or any(node["ellipsis_mask"]):
            return None
        if "axes" in node.attrs or len(entries) < len(items):
            return Axes(names="axes", spelled={"axes": node.attrs.get("axes", tuple(range(len(entries))))})
        masks: dict[str | int, Any] = {
            "begin_mask": tuple(int(item.has_begin) for item in items),
            "end_mask": tuple(int(item.has_end) for item in items),
        }
        return Axes(vectors=(*range(1, len(node.inputs)), *masks), spelled=masks)

    def lower(self, node: Node, build: Builder) -> Values:
        x, items = node.inputs[0], self.items(node)
        existing = [item for item in items if item.action is not Action.INSERT]
        if sliced := {axis: item for axis, item in enumerate(existing) if item.action is Action.SLICE}:
            x = self._slice(node, sliced, build)
        for axis, item in reversed(list(enumerate(existing))):
            if item.action is Action.SHRINK:
                x = build.Gather(x, build.Gather(node.inputs[1], item.entry), axis=axis)
        remaining = [item for item in items if item.action is not Action.SHRINK]
        inserted = [axis for axis, item in enumerate(remaining) if item.action is Action.INSERT]
        return build.Unsqueeze(x, inserted) if inserted else x

    def _slice(self, node: Node, sliced: dict[int, Item], build: Builder) -> Value:
        x, axes, items = node.inputs[0], list(sliced), list(sliced.values())
        entries = [item.entry for item in items]

        def picked(vector: Value) -> Value:
            whole = entries == list(range(vector_length(vector)))
            return build.cast(vector if whole else build.Gather(vector, entries), dtypes.INT64)

        def where(condition: Value, then: Operand, otherwise: Operand) -> Value:
            if (decided := condition.scalar) is None:
                return build.Where(condition, then, otherwise)
            return build.value(then if decided else otherwise)

        def bound(vector: Value, given: list[bool], forwards: int, backwards: int) -> Value:
            default = where(is_forward, [forwards] * len(axes), [backwards] * len(axes))
            return where(build.constant(given, dtypes.BOOL), picked(vector), default)

        steps = picked(node.inputs[3]) if node.input(3) else build.constant([1] * len(axes))
        is_forward = build.Greater(steps, 0)
        starts = bound(node.inputs[1], [item.has_begin for item in items], 0, TO_END)
        ends = bound(node.inputs[2], [item.has_end for item in items], TO_END, TO_FRONT)
        if is_forward.scalar is not True and not _slice_agrees(x, axes, starts.ints, ends.ints, steps.ints):
            # Backwards, numpy takes nothing from before the front or towards the far end, where Slice takes some.
            size = build.Gather(build.Shape(x), axes)
            nothing = build.Or(build.Less(starts, build.Neg(size)), build.Greater(ends, FAR - 1))
            ends = where(build.And(nothing, build.Not(is_forward)), [FAR - 1] * len(axes), ends)
        return build.Slice(x, starts, ends, axes, None if steps.scalar == 1 else steps)


def _slice_agrees(
    x: Value, axes: list[int], starts: list[int] | None, ends: list[int] | None, steps: list[int] | None
) -> bool:
    """Whether Slice takes what numpy does. A start of -1 is safe: where it is outside, the axis is empty anyway."""
    if starts is None or ends is None or steps is None:
        return False
    return all(
        step > 0 or (end < FAR and (start >= -1 or symbolic.surely_at_least(x.shape[axis], -start)))
        for axis, start, end, step in zip(axes, starts, ends, steps, strict=True)
    )
