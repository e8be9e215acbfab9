"""Fills a model's inputs with values that suit the way it uses them."""

from __future__ import annotations

import math
from collections.abc import Collection
from enum import Enum, auto
from typing import Any

import numpy as np

from mo.execution.arrays import Arrays
from mo.execution.input_uses import InputUses, Mask, uses_of
from mo.execution.sizes import Sizes
from mo.ir import Array, Graph, Info, OptionalInfo, OtherInfo, SequenceInfo, dtypes
from mo.symbolic import Evaluator

_FEW = 4  # elements; an input this small is a setting, such as a speed or a length, rather than data
_LARGEST_OVERRIDE = 1 << 16  # elements; a larger initializer is a weight, which need not be loaded for this
_CLOSED = -1e4  # in a mask that is added to scores; float16 holds it


class Filling(Enum):
    # From what reveals the most to what the most models accept
    LOUD = auto()  # large enough to reach the bounds of a Clip or the flat ends of an activation
    NORMAL = auto()
    POSITIVE = auto()
    ONES = auto()  # for integers; floats stay positive
    ZEROS = auto()

    # For a branch or an output that those leave idle
    PIXELS = auto()
    HUGE = auto()
    NEGATIVE = auto()
    WHOLE = auto()  # few different numbers, so that some are equal
    BLANK = auto()


USUAL = (Filling.LOUD, Filling.NORMAL, Filling.POSITIVE, Filling.ONES, Filling.ZEROS)
UNUSUAL = tuple(filling for filling in Filling if filling not in USUAL)
_SPREADS = {Filling.LOUD: 4, Filling.NORMAL: 1, Filling.HUGE: 1000}


class FeedMaker:
    """Keeps what it needs of a freshly inferred graph, which may then be rewritten.

    Of a target's assumptions, it heeds "unpadded" (masks are open) and "padded-right" (they close only a row's end).
    """

    def __init__(self, graph: Graph, assumes: Collection[str] = ()) -> None:
        self._inputs = [uses_of(entry) for entry in graph.inputs]
        self._assumes = {"unpadded", "padded-right"}.intersection(assumes)

    def obstacle(self) -> str | None:
        """Why no feed can be made."""
        for uses in self._inputs:
            info = uses.info.content if isinstance(uses.info, OptionalInfo) else uses.info
            dtype = info.item_dtype if isinstance(info, SequenceInfo) else info.dtype
            if uses.default is None and (isinstance(info, OtherInfo) or not dtype):
                return f"values cannot be generated for the input {uses.name!r}, which is a {uses.info}"
        return None

    def fillings_from(self, first: Filling) -> tuple[Filling, ...]:
        """This one, and the gentler ones that would make a difference."""
        only_floats = all(uses.info.dtype in dtypes.FLOATS and uses.info.shape is not None for uses in self._inputs)
        return USUAL[USUAL.index(first) : USUAL.index(Filling.ONES) if only_floats else None]

    def make(self, sizes: Sizes, filling: Filling, turn: int) -> Arrays:
        """The same for the same arguments. Odd turns also override the initializers that allow it."""
        draw, feed = _Draw(Evaluator(sizes), filling, turn, self._assumes), {}
        for uses in self._inputs:
            if uses.default is None:
                feed[uses.name] = draw.value(uses, uses.info)
            elif turn % 2 and uses.default.dtype in dtypes.FLOATS and uses.default.size <= _LARGEST_OVERRIDE:
                default = uses.default.array()
                feed[uses.name] = np.asarray(default * draw.rng.uniform(0.5, 1, default.shape), default.dtype)
        return feed


class _Draw:
    def __init__(self, size_of: Evaluator, filling: Filling, turn: int, assumes: Collection[str]) -> None:
        self.size_of, self.filling, self.turn, self.assumes = size_of, filling, turn, assumes
        self.rng = np.random.default_rng(turn)
        self.settings = 0  # drawn so far

    def value(self, uses: InputUses, info: Info) -> Any:
        if isinstance(info, OptionalInfo):
            return self.value(uses, info.content)
        if isinstance(info, SequenceInfo):
            item = Info(info.item_dtype, None if info.common is None else [dim or 2 for dim in info.common])
            return [self.value(uses, item) for _ in range(2)]
        if info.shape is None:  # even the rank is a guess
            shape = (2, 3, 4, 5)[: 1 + (self.turn + self.filling.value) % 4]
        else:
            shape = tuple(max(int(self.size_of(dim)), 0) for dim in info.shape)
        return np.asarray(self._elements(uses, info.dtype, shape), dtypes.to_numpy(info.dtype))

    def _elements(self, uses: InputUses, dtype: int, shape: tuple[int, ...]) -> Array:
        if dtype == dtypes.STRING:
            return self.rng.choice(np.array(["a", "b", "The cat", "1"], object), shape)
        is_whole = dtype in dtypes.INTEGERS
        # A mask of floats may also be one of weights, so it gets other numbers now and then.
        is_weights = not is_whole and self.filling is Filling.LOUD and not self.assumes
        if dtype == dtypes.BOOL or (uses.mask and not is_weights):
            flags = self._mask(shape)
            return np.where(flags, 0, _CLOSED) if uses.mask is Mask.ADDED else flags
        if is_whole and self.filling in (Filling.ONES, Filling.ZEROS, Filling.BLANK):
            return np.full(shape, self.filling is Filling.ONES)
        values = np.asarray(self._integers(uses, dtype, shape) if is_whole else self._floats(shape))
        return self._with_landmarks(values, uses.landmarks)

    def _choice(self, count: int) -> int:
        """A setting's options come in turn. Later rounds of the later settings are shuffled, to meet in other ways."""
        self.settings += 1
        return self.turn % count if self.settings == 1 or self.turn < count else int(self.rng.integers(count))

    def _mask(self, shape: tuple[int, ...]) -> Array:
        if math.prod(shape) == 1 and len(shape) < 2:  # a switch
            is_set = self.filling is Filling.ONES or (self.filling is not Filling.ZEROS and self._choice(2) == 0)
            return np.full(shape, is_set)
        if "unpadded" in self.assumes or self.filling is Filling.ONES or self.turn % 6 == 4:
            return np.ones(shape, bool)
        if self.filling in (Filling.ZEROS, Filling.BLANK) and not self.assumes:
            return np.zeros(shape, bool)
        mask = self.rng.random(shape) < 0.7
        mask.flat[-1:] = False
        mask[..., :1] = True  # attention over nothing at all has no meaning
        return np.flip(np.sort(mask), -1).copy() if "padded-right" in self.assumes else mask

    def _with_landmarks(self, values: Array, landmarks: list[float]) -> Array:
        if not landmarks or self.filling in (Filling.POSITIVE, Filling.ONES, Filling.ZEROS, Filling.BLANK):
            return values
        if _is_setting(values.shape):
            at = self._choice(len(landmarks) + 1)
            return np.full(values.shape, landmarks[at]) if at < len(landmarks) else values
        places = self.rng.permutation(values.size)[: (values.size + 2) // 4]
        values.flat[places] = np.resize(np.roll(landmarks, -self.turn), places.size)
        return values

    def _integers(self, uses: InputUses, dtype: int, shape: tuple[int, ...]) -> Array:
        low, high = dtypes.integer_range(dtype)
        if lengths := [int(length) for dim in uses.limits if (length := self.size_of(dim)) >= 1]:
            low, high = 0, min(high, min(lengths) - 1)
        elif uses.is_start:
            low, high = 0, self.turn % 2
        elif self.filling is Filling.PIXELS:
            low, high = 0, min(high, 255)
        elif self.filling is Filling.NEGATIVE and low < 0:
            low, high = -3, -1
        elif _is_setting(shape) or self.filling is Filling.POSITIVE:
            low, high = 1, 3
        elif dtypes.bits(dtype) > 8:
            low, high = max(low, -7 if self.filling in (Filling.LOUD, Filling.HUGE) else 0), 7
        return self.rng.integers(low, high, shape, endpoint=True)

    def _floats(self, shape: tuple[int, ...]) -> Array:
        match self.filling:
            case Filling.LOUD | Filling.NORMAL | Filling.HUGE:
                values = self.rng.standard_normal(shape, np.float32 if math.prod(shape) > 1 << 12 else np.float64)
                if math.prod(shape) <= _FEW:
                    values = values + np.copysign(0.5, values)  # a setting may be a divisor
                return np.asarray(values * _SPREADS[self.filling])
            case Filling.PIXELS:
                return self.rng.uniform(0, 255, shape)
            case Filling.NEGATIVE:
                return self.rng.uniform(-4, -0.1, shape)
            case Filling.WHOLE:
                return self.rng.integers(-1, 3, shape).astype(float)
            case Filling.BLANK:
                return np.zeros(shape)
            case _:
                return self.rng.uniform(0.1, 1, shape)


def _is_setting(shape: tuple[int, ...]) -> bool:
    return math.prod(shape) <= (_FEW if len(shape) < 2 else 1)
