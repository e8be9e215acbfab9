"""Operators that run a body: If, Loop, Scan and SequenceMap."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from mo import symbolic
from mo.errors import ModelError
from mo.ir import (
    ABSENT,
    ArrayTensor,
    Form,
    Graph,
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
from mo.ir.inference import infer_body
from mo.ir.tensor import DeclinedError
from mo.ir.type_protos import declared_dims
from mo.ops.loop_bodies import ConstantRun, FixedPoint, Trips
from mo.ops.sequences import sequence_of
from mo.symbolic import Dim, require_equal, unknown_size


class _Passing(Op, register=False):
    """Passes values out of a body: tensors, from opset 13 on also sequences, and from 16 on optionals."""

    def encode(self, node: Node, opset: int) -> Form | None:
        since = {SequenceInfo: 13, OptionalInfo: 16}
        needed = max(since.get(type(value.info), 0) for value in (*node.inputs, *node.outputs))
        return None if opset < min(needed, node.opset) else super().encode(node, opset)


class If(_Passing):
    def taken(self, node: Node) -> Graph | None:
        """The branch that always runs, if the condition is known."""
        condition = node.inputs[0].scalar
        return None if condition is None else node["then_branch" if condition else "else_branch"]

    def infer(self, node: Node) -> Infos:
        then, otherwise = infer_body(node["then_branch"]), infer_body(node["else_branch"])
        if not len(then) == len(otherwise) >= len(node.outputs):
            raise ModelError("both branches must have as many outputs as the node")
        if (taken := self.taken(node)) is not None:
            return then if taken is node["then_branch"] else otherwise
        return [left if left is right else left.either(right) for left, right in zip(then, otherwise, strict=True)]


def _stacked(items: Sequence[Info], axis: int = 0) -> Info:
    arrays = [item.const.array() for item in items if item.const is not None]
    if len(arrays) < len(items) or len({array.shape for array in arrays}) != 1:
        raise DeclinedError
    return Info.constant(ArrayTensor(np.stack(arrays, checked_axis(axis, arrays[0].ndim + 1))))


class Loop(_Passing):
    def infer(self, node: Node) -> Infos:
        body = node["body"]
        if len(body.inputs) != max(len(node.inputs), 2) or len(body.outputs) < len(body.inputs) - 1:
            raise ModelError("its body must take a counter, then take and give a condition and each carried value")
        constants = None
        with suppress(DeclinedError):
            constants = self._run(node)
        counter, flag = self._control_shapes(body)

        def arrange(carried: list[Info]) -> list[Info]:
            if counter is None:
                return [Info(dtypes.INT64), *carried]
            return [Info.of_elements(dtypes.INT64, np.full(counter, unknown_size(), object)), *carried]

        repeated = FixedPoint(body, [Info(dtypes.BOOL, flag), *(value.info for value in node.inputs[2:])], arrange)
        trips = unknown_size() if (known := self.trips(node)) is None else known
        items = repeated.items()
        ends = body.declared_outputs[len(body.outputs) - len(items) :]
        scanned = [self._scanned(item, trips, declared_dims(end.type)) for item, end in zip(items, ends, strict=True)]
        return constants or repeated.carried(trips)[1:] + scanned

    def encode(self, node: Node, opset: int) -> Form | None:
        """The limit and the condition keep their places even if they are left out and nothing follows."""
        form = super().encode(node, opset)
        return form and Form(form.op_type, form.inputs + [ABSENT] * (2 - len(form.inputs)), form.attrs)

    def _control_shapes(self, body: Graph) -> list[tuple[int, ...] | None]:
        """A runtime passes the counter and the condition as scalars or as vectors of one, as the body declares."""
        declared = (entry.shape for entry in body.inputs[:2])
        return [None if dims is None else (1,) * len(dims) for dims in declared]

    def trips(self, node: Node) -> Dim | None:
        """The number of trips, if only its limit ends the loop."""
        body, limit, condition = node["body"], node.input(0), node.input(1)
        again = body.outputs[0]
        while passed := again.made_by("Identity"):
            again = passed.inputs[0]
        never_stops = again is body.inputs[1].value or again.scalar is True
        if limit and limit.dims and never_stops and (condition is None or condition.scalar is True):
            return symbolic.maximum(limit.dims[0], 0)
        return None

    def _scanned(self, item: Info, trips: Dim, declared: Sequence[object] | None) -> Info:
        if item.shape is None:
            return Info(item.dtype)
        if symbolic.surely_nonzero(trips) or not item.shape:
            return Info(item.dtype, [trips, *item.shape])
        # After no trips onnxruntime has seen no item: it goes by the declared shape, with 0 for each open size.
        if declared is None or len(declared) != len(item.shape):
            return Info(item.dtype)
        sizes = [dim if dim == said else unknown_size() for dim, said in zip(item.shape, declared, strict=True)]
        return Info(item.dtype, [trips, *sizes])

    def _run(self, node: Node) -> list[Info]:
        run, limit, condition = ConstantRun(node), node.input(0), node.input(1)
        if not run.affords(1):
            raise DeclinedError
        most, goes_on = limit.scalar if limit else np.inf, condition.scalar if condition else True
        if most is None or goes_on is None:
            raise DeclinedError
        counter, flag = (shape or () for shape in self._control_shapes(node["body"]))
        carried = [value.info for value in node.inputs[2:]]
        rows: list[list[Info]] = []
        while goes_on and len(rows) < most:
            controls = [np.full(counter, len(rows), np.int64), np.full(flag, True)]
            again, *outputs = run.trip([*(Info.constant(ArrayTensor(array)) for array in controls), *carried])
            carried = outputs[: len(carried)]
            rows.append(outputs[len(carried) :])
            goes_on = Value(info=again).scalar
            # Given no condition, the standard ignores the body's, but onnxruntime obeys it.
            if goes_on is None or not (goes_on or condition):
                raise DeclinedError
        if not rows and len(node.outputs) > len(carried):
            raise DeclinedError
        return carried + [_stacked(items) for items in zip(*rows, strict=True)]


class Scan(Op):
    """At opset 8 it takes the lengths first, and every operand has a batch axis. That form stays as it is."""

    def infer(self, node: Node) -> Infos:
        is_batched = node.opset < 9
        operands = [value.info for value in node.inputs[is_batched:]]
        if not 0 < node["num_scan_inputs"] <= len(operands):
            raise ModelError("num_scan_inputs must be from 1 to the number of inputs")
        if not is_batched:
            constants = None
            with suppress(DeclinedError):
                constants = self._run(node)
            infos = self._infer(node, operands)
            return constants or infos
        batch = operands[-1].shape[0] if operands[-1].shape else unknown_size()
        infos = self._infer(node, [Info(info.dtype, info.shape and info.shape[1:]) for info in operands])
        return [info if info.shape is None else Info(info.dtype, [batch, *info.shape]) for info in infos]

    def _each(self, node: Node, name: str, count: int) -> Sequence[int]:
        held: Sequence[int] = node.attrs.get(name) or (0,) * count
        if len(held) != count:
            raise ModelError(f"{name} must have {count} entries")
        return held

    def _infer(self, node: Node, operands: list[Info]) -> list[Info]:
        count = node["num_scan_inputs"]
        slices: list[Info] = []
        lengths: list[Dim] = []
        for info, axis in zip(operands[-count:], self._each(node, "scan_input_axes", count), strict=True):
            shape = None if info.shape is None else list(info.shape)
            if shape is not None:
                lengths.append(shape.pop(checked_axis(axis, len(shape))))
            slices.append(Info(info.dtype, shape))
        trips = lengths[0] if lengths else unknown_size()
        for length in lengths:
            trips = require_equal(trips, length, "the lengths of the scanned inputs")
        repeated = FixedPoint(node["body"], operands[:-count], lambda carried: carried + slices)
        infos, items = repeated.carried(trips), repeated.items()
        for item, axis in zip(items, self._each(node, "scan_output_axes", len(items)), strict=True):
            shape = None if item.shape is None else list(item.shape)
            if shape is not None:
                shape.insert(checked_axis(axis, len(shape) + 1), trips)
            infos.append(Info(item.dtype, shape))
        return infos

    def _run(self, node: Node) -> list[Info]:
        run, count = ConstantRun(node), node["num_scan_inputs"]
        axes, backwards = (self._each(node, f"scan_input_{name}", count) for name in ("axes", "directions"))
        if not run.affords(1) or any(value.const is None for value in node.inputs):
            raise DeclinedError
        scanned = list(zip(node.inputs[-count:], axes, backwards, strict=True))
        lengths: set[Any] = {value.shape[checked_axis(axis, value.rank)] for value, axis, _ in scanned}
        if len(lengths) > 1 or 0 in lengths or not run.affords(*lengths):
            raise DeclinedError
        arrays = [np.moveaxis(_array(value), axis, 0)[:: -1 if back else 1] for value, axis, back in scanned]
        carried = [value.info for value in node.inputs[:-count]]
        rows: list[list[Info]] = []
        for at in range(*lengths):
            outputs = run.trip(carried + [Info.constant(ArrayTensor(array[at, ...])) for array in arrays])
            carried = outputs[: len(carried)]
            rows.append(outputs[len(carried) :])
        axes, backwards = (self._each(node, f"scan_output_{name}", len(rows[0])) for name in ("axes", "directions"))
        columns = zip(zip(*rows, strict=True), axes, backwards, strict=True)
        return carried + [_stacked(items[:: -1 if back else 1], axis) for items, axis, back in columns]

    def encode(self, node: Node, opset: int) -> Form | None:
        return super().encode(node, opset) if (node.opset < 9) == (opset < 9) else None


def _array(value: Value) -> Any:
    if (array := value.array) is None:
        raise DeclinedError
    return array


class SequenceMap(Op):
    def infer(self, node: Node) -> Infos:
        length, trips = sequence_of(node.inputs[0]).length, Trips()

        def inputs() -> list[Info]:
            infos = [sequence_of(node.inputs[0]), *(value.info for value in node.inputs[1:])]
            return [info.any_item() if isinstance(info, SequenceInfo) else info.without_value() for info in infos]

        return [SequenceInfo(item.dtype, trips.steady(item.shape), length) for item in infer_body(node["body"], inputs)]
