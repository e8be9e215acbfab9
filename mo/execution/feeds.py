"""Fills a model's inputs with values that suit the way it uses them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np

from mo.execution.arrays import Arrays
from mo.execution.sizes import Sizes, is_mask
from mo.ir import Array, Graph, Info, Input, Node, OptionalInfo, OtherInfo, SequenceInfo, Tensor, Value, dtypes
from mo.symbolic import Dim, Evaluator

_FEW = 4  # elements; an input this small is a setting, such as a speed or a length, rather than data
_MOST_FOLLOWED = 200  # values followed from one input, which keeps a model with many inputs linear
_LARGEST_OVERRIDE = 1 << 16  # elements; a larger initializer is a weight, which need not be loaded for this


class Filling(Enum):
    """From what reveals the most to what the most models accept."""

    LOUD = auto()  # large enough to reach the bounds of a Clip or the flat ends of an activation
    NORMAL = auto()
    POSITIVE = auto()
    ONES = auto()  # for integers; floats stay positive
    ZEROS = auto()


@dataclass(frozen=True)
class _Slot:
    """What is known of one input."""

    name: str
    info: Info
    default: Tensor | None
    limits: list[Dim]  # what it must stay below, such as the length of an axis that it indexes
    landmarks: list[Any]  # the constants that it is compared with
    is_start: bool  # of a slice, which is empty unless it starts low


class FeedMaker:
    """Keeps what it needs of a freshly inferred graph, which may then be rewritten."""

    def __init__(self, graph: Graph) -> None:
        self._slots = [_slot(entry) for entry in graph.inputs]

    def obstacle(self) -> str | None:
        """Why no feed can be made."""
        for slot in self._slots:
            info = slot.info.content if isinstance(slot.info, OptionalInfo) else slot.info
            dtype = info.item_dtype if isinstance(info, SequenceInfo) else info.dtype
            if slot.default is None and (isinstance(info, OtherInfo) or not dtype):
                return f"values cannot be generated for the input {slot.name!r}, which is a {slot.info}"
        return None

    def fillings_from(self, first: Filling) -> list[Filling]:
        """This one, and the gentler ones that would make a difference."""
        only_floats = all(slot.info.dtype in dtypes.FLOATS and slot.info.shape is not None for slot in self._slots)
        last = Filling.POSITIVE if only_floats else Filling.ZEROS
        return [filling for filling in Filling if first.value <= filling.value <= last.value]

    def make(self, sizes: Sizes, filling: Filling, turn: int) -> Arrays:
        """The same for the same arguments. Odd turns also override the initializers that allow it."""
        draw, feed = _Draw(Evaluator(sizes), filling, turn), {}
        for slot in self._slots:
            if slot.default is None:
                feed[slot.name] = draw.value(slot, slot.info)
            elif turn % 2 and slot.default.dtype in dtypes.FLOATS and slot.default.size <= _LARGEST_OVERRIDE:
                default = slot.default.array()
                feed[slot.name] = np.asarray(default * draw.rng.uniform(0.5, 1, default.shape), default.dtype)
        return feed


def _slot(entry: Input) -> _Slot:
    limits: list[Dim] = []
    landmarks: list[Any] = []
    is_start = False
    if entry.value.dtype not in dtypes.INTEGERS:
        return _Slot(entry.declared.name, entry.value.info, entry.default, limits, landmarks, is_start)
    for node, position in _readers(entry.value):
        shape = node.inputs[0].info.shape
        if node.kind in ("Gather", "GatherElements", "ScatterElements") and position == 1 and shape:
            limits.append(shape[node["axis"]])
        elif node.kind in ("GatherND", "ScatterND") and position == 1 and shape:
            depth = (node.inputs[1].info.shape or (1,))[-1]
            limits += shape[node.attrs.get("batch_dims", 0) :][: depth if isinstance(depth, int) else None]
        elif node.kind == "Loop" and position == 0:
            limits.append(_FEW)  # a few trips
        elif node.kind == "Equal":
            landmarks += node.inputs[1 - position].ints or ()
        elif node.kind in ("Slice", "StridedSlice") and position == 1:
            is_start = True
    return _Slot(entry.declared.name, entry.value.info, entry.default, limits, list(dict.fromkeys(landmarks)), is_start)


def _readers(start: Value) -> Iterator[tuple[Node, int]]:
    """The uses of the value's elements, through the operators that only move or cast them."""
    reached = [start]
    for value in reached:
        for node, position in value.uses:
            yield node, position
            moves = node.op.moves
            moved = isinstance(moves, slice) or position in moves or node.kind in ("Cast", "Identity")
            if moved and len(reached) < _MOST_FOLLOWED:
                reached += (output for output in node.outputs if output not in reached)


class _Draw:
    def __init__(self, size_of: Evaluator, filling: Filling, turn: int) -> None:
        self.size_of = size_of
        self.filling = filling
        self.turn = turn
        self.rng = np.random.default_rng(turn)

    def value(self, slot: _Slot, info: Info) -> Any:
        if isinstance(info, OptionalInfo):
            return self.value(slot, info.content)
        if isinstance(info, SequenceInfo):
            item = Info(info.item_dtype, None if info.common is None else [dim or 2 for dim in info.common])
            return [self.value(slot, item) for _ in range(2)]
        if info.shape is None:  # even the rank is a guess
            shape = (2, 3, 4, 5)[: 1 + (self.turn + self.filling.value) % 4]
        else:
            shape = tuple(max(int(self.size_of(dim)), 0) for dim in info.shape)
        if info.dtype == dtypes.STRING:
            values = self.rng.choice(np.array(["a", "b", "The cat", "1"], object), shape)
        elif info.dtype == dtypes.BOOL or (info.dtype in dtypes.INTEGERS and is_mask(slot.name)):
            values = self._mask(shape)
        elif info.dtype in dtypes.INTEGERS:
            values = self._integers(slot, info.dtype, shape)
        else:
            values = self._floats(shape)
        return np.asarray(values, dtypes.to_numpy(info.dtype))

    def _mask(self, shape: tuple[int, ...]) -> Array:
        if self.filling in (Filling.ONES, Filling.ZEROS):
            return np.full(shape, self.filling is Filling.ONES)
        if math.prod(shape) == 1 and len(shape) < 2:  # a switch
            return np.full(shape, self.turn % 2 == 0)
        mask = self.rng.random(shape) < 0.7
        mask[..., :1] = True  # attention over nothing at all has no meaning
        return mask

    def _integers(self, slot: _Slot, dtype: int, shape: tuple[int, ...]) -> Array:
        if self.filling in (Filling.ONES, Filling.ZEROS):
            return np.full(shape, self.filling is Filling.ONES)
        is_setting = len(shape) < 2 and math.prod(shape) <= _FEW
        if is_setting and self.turn % (len(slot.landmarks) + 1) < len(slot.landmarks):
            return np.full(shape, slot.landmarks[self.turn % (len(slot.landmarks) + 1)])
        low, high = dtypes.integer_range(dtype)
        if lengths := [int(length) for dim in slot.limits if (length := self.size_of(dim)) >= 1]:
            low, high = 0, min(high, min(lengths) - 1)
        elif slot.is_start:
            low, high = 0, self.turn % 2
        elif is_setting or self.filling is Filling.POSITIVE:
            low, high = 1, 3
        elif dtypes.bits(dtype) > 8:
            low, high = max(low, -7 if self.filling is Filling.LOUD else 0), 7
        return self.rng.integers(low, high, shape, endpoint=True)

    def _floats(self, shape: tuple[int, ...]) -> Array:
        if self.filling not in (Filling.LOUD, Filling.NORMAL):
            return self.rng.uniform(0.1, 1, shape)
        values = self.rng.standard_normal(shape, np.float32 if math.prod(shape) > 1 << 12 else np.float64)
        if math.prod(shape) <= _FEW:
            values = values + np.copysign(0.5, values)  # a setting may be a divisor
        return np.asarray(values * (4 if self.filling is Filling.LOUD else 1))
