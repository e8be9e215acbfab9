"""Sequences and optionals, which carry what is known of the tensors in them."""

from __future__ import annotations

from typing import Any

import numpy as np

from mo import symbolic
from mo.errors import ModelError
from mo.ir import (
    SMALL,
    ArrayTensor,
    Form,
    Info,
    Infos,
    Node,
    Op,
    OptionalInfo,
    SequenceInfo,
    Value,
    checked_axis,
    dtypes,
)
from mo.ir.tensor import concatenate
from mo.ir.type_protos import read_type
from mo.ops.common import unknown_shape
from mo.ops.operands import element_type, one_size
from mo.symbolic import Dim, require_at_least, resolve

MOST_ITEMS = 256  # of a sequence that are followed one by one


def sequence_of(value: Value) -> SequenceInfo:
    info = value.info
    if isinstance(info, SequenceInfo):
        return info
    if info.dtype:
        raise ModelError("it takes a sequence, but is given a tensor")
    return SequenceInfo(dtypes.UNKNOWN, None)


def _index(position: Value | None, count: int, last: int) -> int | None:
    """A position among `count` items, from the front, if it is constant and at most `last`, which is the default."""
    numbers = [last] if position is None else position.ints
    if numbers is None or len(numbers) != 1:
        return None
    at = numbers[0] + count if numbers[0] < 0 else numbers[0]
    return at if 0 <= at <= last else None


class SequenceEmpty(Op):
    defaults = {"dtype": dtypes.FLOAT}

    def infer(self, node: Node) -> Infos:
        return SequenceInfo.of_items(element_type(node, "dtype"), [])


class SequenceConstruct(Op):
    def infer(self, node: Node) -> Infos:
        return SequenceInfo.of_items(node.inputs[0].dtype, [value.info for value in node.inputs])


class SequenceInsert(Op):
    def infer(self, node: Node) -> Infos:
        sequence, item = sequence_of(node.inputs[0]), node.inputs[1].info
        dtype, items = sequence.item_dtype or item.dtype, sequence.items
        if items is not None and len(items) < MOST_ITEMS:
            at = _index(node.input(2), len(items), len(items))
            if at is not None:
                return SequenceInfo.of_items(dtype, [*items[:at], item, *items[at:]])
        both: Any = sequence.either(SequenceInfo.of_items(dtype, [item]))
        return SequenceInfo(dtype, both.common, sequence.length + 1)


class SequenceErase(Op):
    def infer(self, node: Node) -> Infos:
        sequence = sequence_of(node.inputs[0])
        items = sequence.items
        if items is not None and (at := _index(node.input(1), len(items), len(items) - 1)) is not None:
            return SequenceInfo.of_items(sequence.item_dtype, items[:at] + items[at + 1 :])
        require_at_least(sequence.length, 1, "the sequence's length")
        return SequenceInfo(sequence.item_dtype, sequence.common, sequence.length - 1)


class SequenceAt(Op):
    def infer(self, node: Node) -> Infos:
        sequence = sequence_of(node.inputs[0])
        items = sequence.items
        if items is not None and (at := _index(node.inputs[1], len(items), len(items) - 1)) is not None:
            return items[at].resolved()
        if items is not None and node.inputs[1].ints:
            raise ModelError(f"the position is out of range for a sequence of {len(items)}")
        return sequence.any_item()


class SequenceLength(Op):
    def infer(self, node: Node) -> Infos:
        return Info.of_elements(dtypes.INT64, resolve(sequence_of(node.inputs[0]).length))


class SplitToSequence(Op):
    defaults = {"axis": 0, "keepdims": 1}

    def infer(self, node: Node) -> Infos:
        x, split = node.inputs[0], node.input(1)
        if x.info.shape is None or (split and split.info.shape is None):
            return SequenceInfo(x.dtype, None)
        if split and not split.rank and not node["keepdims"]:
            return SequenceInfo(x.dtype, None)  # onnxruntime then drops the axis, and the standard does not
        axis = checked_axis(node["axis"], x.rank)

        def shape(size: Any) -> list[Any]:
            return [*x.shape[:axis], *([size] if split or node["keepdims"] else []), *x.shape[axis + 1 :]]

        if (pieces := self.pieces(node)) is None:
            if split and split.rank:
                return SequenceInfo(x.dtype, shape(None), split.shape[0])
            step = one_size(split, "the size of a piece", 1) if split else 1
            even = symbolic.divide_exactly(x.shape[axis], step) is not None
            return SequenceInfo(x.dtype, shape(step if even else None), symbolic.ceil_div(x.shape[axis], step))
        items = [Info(x.dtype, shape(size)) for size in pieces]
        lengths: Any = pieces
        is_small = x.const is not None and x.const.size <= SMALL
        if is_small and all(isinstance(size, int) for size in pieces) and (array := x.array) is not None:
            parts = zip(np.split(array, np.cumsum(lengths, dtype=int), axis), pieces, strict=False)
            items = [Info.constant(ArrayTensor(part.reshape(shape(size)))) for part, size in parts]
        return SequenceInfo.of_items(x.dtype, items)

    def pieces(self, node: Node) -> list[Dim] | None:
        """Each piece's size along the axis, if their number is known and modest."""
        x, split = node.inputs[0], node.input(1)
        total = x.shape[node["axis"]]
        if split and split.rank:
            if (listed := split.dims) is None or len(listed) > MOST_ITEMS:
                return None
            for size in listed:
                require_at_least(size, 0, "the size of a piece")
            symbolic.require_equal(total, sum(listed), "the axis and the sum of the pieces")
            return [resolve(size) for size in listed]
        step = one_size(split, "the size of a piece", 1) if split else 1
        count = symbolic.ceil_div(total, step)
        if not isinstance(count, int) or count > MOST_ITEMS:
            return None
        return [step if at < count - 1 else total - at * step for at in range(count)]


class ConcatFromSequence(Op):
    defaults = {"new_axis": 0}

    def infer(self, node: Node) -> Infos:
        sequence, stacks = sequence_of(node.inputs[0]), node["new_axis"]
        require_at_least(sequence.length, 1, "the sequence's length")
        if sequence.common is None:
            return Info(sequence.item_dtype)
        common = list(sequence.common)
        axis = checked_axis(node["axis"], len(common) + stacks)
        if stacks:
            common.insert(axis, 1)
        items: Any = sequence.items or ()
        if (each := common[axis]) is not None:
            common[axis] = each * sequence.length
        elif items:
            common[axis] = sum(item.shape[axis] for item in items)
        if items and None not in common and all(item.const is not None and item.const.certain for item in items):
            parts = [item.const for item in items]
            if stacks:
                parts = [part.reshaped((*part.shape[:axis], 1, *part.shape[axis:])) for part in parts]
            if sequence.item_dtype != dtypes.STRING:
                return Info.constant(concatenate(parts, axis))
        fresh = unknown_shape(len(common))
        return Info(sequence.item_dtype, [fresh[at] if dim is None else resolve(dim) for at, dim in enumerate(common)])


class Optional(Op):
    def infer(self, node: Node) -> Infos:
        if content := node.input(0):
            return OptionalInfo(content.info, present=True)
        return OptionalInfo(read_type(node["type"].tp), present=False)


class _OptionalReader(Op, register=False):
    """From opset 18 on, it also takes a plain tensor or sequence, which counts as present."""

    def encode(self, node: Node, opset: int) -> Form | None:
        is_plain = not node.input(0) or node.inputs[0].dtype or isinstance(node.inputs[0].info, SequenceInfo)
        return None if opset < 18 <= node.opset and is_plain else super().encode(node, opset)


class OptionalHasElement(_OptionalReader):
    def infer(self, node: Node) -> Infos:
        if not node.input(0):
            return Info.of_elements(dtypes.BOOL, 0)
        info = node.inputs[0].info
        if info.dtype or isinstance(info, SequenceInfo):
            return Info.of_elements(dtypes.BOOL, 1)
        present = info.present if isinstance(info, OptionalInfo) else None
        return Info(dtypes.BOOL, ()) if present is None else Info.of_elements(dtypes.BOOL, int(present))


class OptionalGetElement(_OptionalReader):
    def infer(self, node: Node) -> Infos:
        info = node.inputs[0].info
        return info.content.resolved() if isinstance(info, OptionalInfo) else info
