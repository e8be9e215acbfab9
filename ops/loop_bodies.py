"""What Loop and Scan share: inferring a body that runs again and again, and running it on constants."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import ContextVar

from mo import symbolic
from mo.errors import ModelError
from mo.ir import ABSENT, ArrayTensor, Graph, Info, Node, OptionalInfo, SequenceInfo
from mo.ir.inference import infer_body
from mo.ir.tensor import DeclinedError
from mo.ops.fallback import EvaluatedByReference, Fallback
from mo.symbolic import Dim, symbols_of, unknown_size

# The cost of running a body on constants counts elements, and each node as this many more.
_NODE_COST, _REFERENCE_NODE_COST = 1 << 10, 1 << 14
_BUDGET = 1 << 22


class Trips:
    """Tells the sizes that may differ from trip to trip, which are all that are created after it."""

    def __init__(self) -> None:
        (marker,) = unknown_size().symbols
        self._start = marker.serial

    def varies(self, dim: Dim | None) -> bool:
        return dim is None or any(symbol.serial > self._start for symbol in symbols_of(dim))

    def steady(self, dims: Sequence[Dim | None] | None) -> list[Dim | None] | None:
        """The sizes, with None for each that varies."""
        return None if dims is None else [None if self.varies(dim) else dim for dim in dims]

    def pattern(self, info: Info) -> object:
        """What holds on every trip, for comparing."""
        if isinstance(info, SequenceInfo):
            return info.item_dtype, self.steady(info.common), self.steady([info.length])
        return [self.pattern(info.content)] if isinstance(info, OptionalInfo) else (info.dtype, self.steady(info.shape))

    def renewed(self, info: Info) -> Info:
        """The type and shape on some other trip."""
        if isinstance(info, SequenceInfo):
            length = None if self.varies(info.length) else info.length
            return SequenceInfo(info.item_dtype, self.steady(info.common), length)
        if isinstance(info, OptionalInfo):
            return OptionalInfo(self.renewed(info.content))
        if info.shape is None:
            return info
        return Info(info.dtype, [unknown_size() if self.varies(dim) else dim for dim in info.shape])

    def widened(self, earlier: Info, info: Info) -> Info:
        """`info`, without the sizes that vary in `earlier`."""

        def opened(old: Sequence[Dim | None] | None, new: Sequence[Dim | None] | None) -> list[Dim | None] | None:
            if old is None or new is None or len(old) != len(new):
                return None
            return [None if self.varies(was) else dim for was, dim in zip(old, new, strict=True)]

        if isinstance(earlier, SequenceInfo) and isinstance(info, SequenceInfo) and info.length != 0:
            length = None if self.varies(earlier.length) else info.length
            return SequenceInfo(info.item_dtype, opened(earlier.common, info.common), length)
        if type(info) is not Info:
            return info
        shape = opened(earlier.shape, info.shape)
        return Info(info.dtype, None if shape is None else [unknown_size() if dim is None else dim for dim in shape])


_settled: ContextVar[dict[Graph, FixedPoint]] = ContextVar("settled")  # the loops within the one being inferred


class FixedPoint(Trips):
    """Widens what is known of the carried values until it holds on every trip, and leaves the body so inferred.

    `arrange` makes the body's inputs from the carried values, which are its first outputs.
    """

    def __init__(self, body: Graph, initial: Sequence[Info], arrange: Callable[[list[Info]], list[Info]]) -> None:
        super().__init__()
        self._initial = initial
        self._before: list[Info] = []
        self._always: list[Info] = []
        if len(body.outputs) < len(initial):
            raise ModelError("its body has too few outputs")

        def inputs() -> list[Info]:
            self._before = list(map(self.renewed, state))
            return arrange(self._before)

        # Each round of an outer loop infers the inner ones again. Starting those afresh would double the time.
        token = _settled.set(settled := _settled.get({}))
        state: list[Info] = list(initial)
        if earlier := settled.get(body):
            state = list(map(earlier.widened, earlier._always, initial))
        try:
            while True:
                self._after = infer_body(body, inputs)
                self._always = [old.either(new) for old, new in zip(state, self._after, strict=False)]
                if list(map(self.pattern, self._always)) == list(map(self.pattern, state)):
                    break
                state = self._always
                for scope in body.scopes():  # this round took the first trip's sizes for those of every trip
                    scope.positive.clear()
        finally:
            _settled.reset(token)
        settled[body] = self

    def carried(self, trips: Dim) -> list[Info]:
        """The carried values after so many trips."""
        return [self._final(at, trips) for at in range(len(self._initial))]

    def items(self) -> list[Info]:
        """The body's other outputs, on any trip."""
        return [self.renewed(info) for info in self._after[len(self._initial) :]]

    def _final(self, at: int, trips: Dim) -> Info:
        first, before, after = self._initial[at], self._before[at], self._after[at]
        final = self.renewed(after if symbolic.surely_nonzero(trips) else self._always[at])
        if isinstance(final, OptionalInfo) and not isinstance(after, OptionalInfo):
            return final.content

        def grown(start: Dim, old: Dim, new: Dim, otherwise: Dim) -> Dim:
            return otherwise if self.varies(new - old) else start + trips * (new - old)

        stages = (first, before, after, final)
        if lengths := [info.length for info in stages if isinstance(info, SequenceInfo)]:
            if isinstance(final, SequenceInfo) and len(lengths) == len(stages):
                return SequenceInfo(final.item_dtype, final.common, grown(*lengths))
        elif all(info.shape is not None and len(info.shape) == len(final.shape or ()) for info in stages):
            return Info(final.dtype, map(grown, *(info.shape or () for info in stages)))
        return final


def _is_known(info: Info) -> bool:
    if isinstance(info, SequenceInfo):
        return info.items is not None and all(map(_is_known, info.items))
    return info.const is not None


class ConstantRun:
    """Runs a node's body trip by trip, within a budget. The body must be inferred again afterwards."""

    def __init__(self, node: Node) -> None:
        self._body: Graph = node["body"]
        self._left = _BUDGET
        self._possible = all(value is ABSENT or _is_known(value.info) for value in node.dependencies()) and all(
            self._is_bounded(inner) for inner in self._body.walk()
        )

    @staticmethod
    def _is_bounded(node: Node) -> bool:
        """An inner loop, here or in a function, would multiply the budget."""
        return "body" not in node.attrs and not (isinstance(node.op, Fallback) and node.op.function(node))

    def affords(self, trips: int) -> bool:
        return self._possible and trips * _NODE_COST * (len(self._body) + 1) <= self._left

    def trip(self, inputs: list[Info]) -> list[Info]:
        """The body's outputs, all constant. Raises DeclinedError if they are not, or cost too much."""
        outputs = infer_body(self._body, inputs.copy)
        self._left -= _NODE_COST + sum(info.const.size for info in outputs if info.const)
        for node in self._body.walk():
            self._left -= _REFERENCE_NODE_COST if isinstance(node.op, EvaluatedByReference) else _NODE_COST
            self._left -= sum(value.const.size for value in (*node.inputs, *node.outputs) if value.const)
        if self._left < 0 or not all(map(_is_known, outputs)):
            raise DeclinedError
        return list(map(_computed, outputs))


def _computed(info: Info) -> Info:
    if isinstance(info, SequenceInfo):
        return SequenceInfo.of_items(info.item_dtype, map(_computed, info.items or ()))
    return info if info.const is None else Info.constant(ArrayTensor(info.const.array()))
