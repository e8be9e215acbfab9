"""Finds inputs on which the source runs, and records what it gives."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import numpy as np

from mo.execution.arrays import Arrays
from mo.execution.feeds import FeedMaker, Filling
from mo.execution.runtime import AbortedError, RunError
from mo.execution.sizes import SizeChooser, Sizes
from mo.ir import Graph

_LARGEST_TENSOR = 1 << 29  # elements: 2 GB of float32
_LARGEST_GUESS = 1 << 24  # elements; a size that is only guessed is not worth a long run
_CHEAP = 1 << 24  # elements, of weights and results; up to this many in all, further runs cost next to nothing
_MOST_RUNS = 6  # three kinds of size, and three larger ones for other remainders
_PATIENCE = 20  # seconds spent on inputs that the source refuses
_MOST_ABORTS = 2  # each costs a new process, and loading the model again


@dataclass(eq=False)
class Trial:
    feed: Arrays
    outputs: Arrays
    sizes: dict[str, int] = field(default_factory=dict)
    expected: bool = False  # the outputs are the user's, not the source's in onnxruntime

    @property
    def where(self) -> str:
        listed = [f"{name}={size}" for name, size in self.sizes.items()]
        return ", ".join(listed if len(listed) <= 6 else [*listed[:5], "..."])


class NoTrialError(Exception):
    """There is nothing to compare with. The message says why, and what to supply."""


class TrialSearch:
    """Keeps what it needs of a freshly inferred graph, which may then be rewritten."""

    def __init__(self, graph: Graph) -> None:
        self._chooser, self._maker = SizeChooser(graph), FeedMaker(graph)
        self._weights = sum(value.const.size for value in graph.constants() if value.const)
        self._trials: list[Trial] = []
        self._tried: list[Sizes] = []
        self._refusals: list[str] = []
        self._wasted, self._aborts = 0.0, 0

    def record(self, run: Callable[[Arrays], Arrays]) -> list[Trial]:
        if obstacle := self._maker.obstacle():
            raise NoTrialError(obstacle)
        for sizes, filling in self._plan():
            if self._wasted > _PATIENCE or self._aborts >= _MOST_ABORTS:
                break
            self._tried.append(sizes)
            if trial := self._attempt(run, sizes, filling):
                self._trials.append(trial)
        if not self._trials:
            raise NoTrialError(f"the source runs on none of the generated inputs ({self._refusals[0]})")
        return self._trials

    def _plan(self) -> Iterator[tuple[Sizes, Filling]]:
        """Each step sees how the earlier ones went."""
        chooser = self._chooser
        yield (first := chooser.distinct()), Filling.NORMAL
        guessed = not self._trials
        guesses = chooser.guesses()
        while not self._trials and (sizes := next(guesses, None)) is not None:
            if sizes not in self._tried and chooser.elements(sizes)[0] <= _LARGEST_GUESS:
                yield (first := sizes), Filling.NORMAL
        ran = bool(self._trials)
        smallest = chooser.smallest(first if guessed and ran else None)
        if ran and self._weights > _CHEAP // _MOST_RUNS and not chooser.decides_work():
            return  # as in speech synthesis, where even one token may take any time
        if smallest not in self._tried:
            yield smallest, Filling.LOUD
        if not ran:
            return
        if emptied := chooser.with_empty_input(first):
            yield emptied, Filling.NORMAL
        spent = len(self._trials) * (self._weights + chooser.elements(first)[1])
        for variant in range(1, _MOST_RUNS - len(self._trials) + 1):
            sizes = (chooser.doubled if guessed else chooser.grown)(first, variant)
            if (spent := spent + self._weights + chooser.elements(sizes)[1]) > _CHEAP:
                return
            yield sizes, Filling.LOUD if variant % 2 else Filling.NORMAL

    def _attempt(self, run: Callable[[Arrays], Arrays], sizes: Sizes, filling: Filling) -> Trial | None:
        """The first filling that gives no NaN, or else the first that runs."""
        named, fallback = self._chooser.by_name(sizes), None
        if (largest := self._chooser.elements(sizes)[0]) > _LARGEST_TENSOR:
            self._refusals.append(f"a tensor would have {largest:.3g} elements")
            return None
        for gentler in self._maker.fillings_from(filling):
            start = monotonic()
            trial = Trial(self._maker.make(sizes, gentler, len(self._trials)), {}, named)
            try:
                trial.outputs = run(trial.feed)
            except RunError as error:
                self._refusals.append(f"at {trial.where}: {error}" if named else str(error))
                self._wasted += monotonic() - start
                self._aborts += isinstance(error, AbortedError)
                if self._wasted > _PATIENCE or self._aborts >= _MOST_ABORTS:
                    break
            else:
                if not any(np.isnan(array).any() for array in tensors_in(trial.outputs) if array.dtype.kind == "f"):
                    return trial
                fallback = fallback or trial
        return fallback


def tensors_in(output: Any) -> Iterator[Any]:
    """Those of a run's outputs, or of one sequence or map among them."""
    if isinstance(output, dict | list):
        for item in output.values() if isinstance(output, dict) else output:
            yield from tensors_in(item)
    elif output is not None:
        yield np.asarray(output)
