"""Finds inputs on which the source runs, and records what it gives."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count, cycle, islice
from time import monotonic
from typing import Any, TypeAlias

import numpy as np

from mo.execution.arrays import Arrays
from mo.execution.feeds import UNUSUAL, FeedMaker, Filling
from mo.execution.runtime import AbortedError, RunError
from mo.execution.sizes import SizeChooser, Sizes
from mo.ir import Graph
from mo.symbolic import Dim

Run: TypeAlias = Callable[[Arrays], Arrays]

_LARGEST_TENSOR = 1 << 29  # elements: 2 GB of float32
_LARGEST_GUESS = 1 << 24  # elements; a size that is only guessed is not worth a long run
_CHEAP = 1 << 24  # elements, of weights and results; up to this many in all, further runs cost next to nothing
_MOST_RUNS = 6  # three kinds of size, and three larger ones for other remainders
_FURTHER_RUNS = 2, 16  # for a large model and a small one, after something that the first runs missed
_PATIENCE = 20  # seconds spent on inputs that the source refuses
_MOST_ABORTS = 2  # each costs a new process, and loading the model again
_FIRST_SECONDS, _LATER_SECONDS = 12, 3  # for a run whose work is next to none, before and after one has been timed
_WEIGHTS_A_SECOND, _RESULTS_A_SECOND = 5e7, 2e6  # elements; a slow disk, and a slow core


@dataclass(eq=False)
class Trial:
    feed: Arrays
    outputs: Arrays
    sizes: dict[str, int] = field(default_factory=dict)
    expected: bool = False  # the outputs are the user's or another framework's, not the source's in onnxruntime

    @property
    def where(self) -> str:
        listed = [f"{name}={size}" for name, size in self.sizes.items()]
        return ", ".join(listed if len(listed) <= 6 else [*listed[:5], "..."])


class NoTrialError(Exception):
    """There is nothing to compare with. The message says why, and what to supply."""


class TrialSearch:
    """Keeps what it needs of a freshly inferred graph, which may then be rewritten.

    `assumes` are a target's assumptions about the inputs: "nonempty", and those that `FeedMaker` knows.
    """

    def __init__(self, graph: Graph, assumes: Collection[str] = ()) -> None:
        self._chooser, self._maker = SizeChooser(graph, "nonempty" in assumes), FeedMaker(graph, assumes)
        self._weights = sum(value.const.size for value in graph.constants() if value.const)
        self._first: Sizes = {}  # the first sizes that ran
        self._trials: list[Trial] = []
        self._tried: list[Sizes] = []
        self._refusals: list[str] = []
        self._wasted, self._aborts, self._slowest = 0.0, 0, 0.0
        self.seconds: float = _FIRST_SECONDS  # after which the run at hand is taken never to end

    def record(self, run: Run) -> list[Trial]:
        if obstacle := self._maker.obstacle():
            raise NoTrialError(obstacle)
        self._trials, self._tried, self._refusals, self._wasted, self._aborts = [], [], [], 0, 0
        for sizes, filling in self._plan():
            self._tried.append(sizes)
            if trial := self._attempt(run, sizes, self._maker.fillings_from(filling), len(self._trials)):
                self._trials.append(trial)
            if self._exhausted:
                break
        if not self._trials:
            raise NoTrialError(f"the source runs on none of the generated inputs ({self._refusals[0]})")
        return list(self._trials)

    def _plan(self) -> Iterator[tuple[Sizes, Filling]]:
        """Each step sees how the earlier ones went."""
        chooser = self._chooser
        yield (first := chooser.distinct()), Filling.NORMAL
        guessed, guesses = not self._trials, chooser.guesses()
        while not self._trials and (sizes := next(guesses, None)) is not None:
            if sizes not in self._tried and chooser.elements(sizes)[0] <= _LARGEST_GUESS:
                yield (first := sizes), Filling.NORMAL
        self._first, ran = first, bool(self._trials)
        smallest = chooser.smallest(first if guessed and ran else None)
        if ran and self._weights > _CHEAP // _MOST_RUNS and not chooser.decides_work():
            return  # as in speech synthesis, where even one token may take any time
        if smallest not in self._tried:
            yield smallest, Filling.LOUD
        if not ran:
            self._first = smallest
            return
        if emptied := chooser.with_empty_input(first):
            yield emptied, Filling.NORMAL
        spent = len(self._trials) * self._cost(first)
        for variant in range(1, _MOST_RUNS - len(self._trials) + 1):
            sizes = (chooser.doubled if guessed else chooser.grown)(first, variant)
            if (spent := spent + self._cost(sizes)) > _CHEAP:
                return
            yield sizes, Filling.LOUD if variant % 2 else Filling.NORMAL
        for sizes in chooser.flipping([first, *self._tried]):
            if sizes not in self._tried and self._cost(sizes) <= _CHEAP:
                yield sizes, Filling.NORMAL

    # After `record`, for what its runs missed

    def at_sizes_that_meet(self, run: Run, conditions: Collection[Dim]) -> Iterator[Trial]:
        """Each condition is to be 1. Those that sizes do not decide are left to chance."""
        return self._further(run, self._chooser.meeting(self._first, conditions), [Filling.NORMAL] * 2)

    def at_other_sizes(self, run: Run) -> Iterator[Trial]:
        return self._further(run, self._chooser.others(self._first), [Filling.NORMAL] * 2)

    def with_other_values(self, run: Run) -> Iterator[Trial]:
        least, most = _FURTHER_RUNS
        runs = min(max(int(most * _CHEAP // (1 + self._cost(self._first))), least), most)
        return self._further(run, [self._first], list(islice(cycle([*UNUSUAL, Filling.LOUD, Filling.NORMAL]), runs)))

    def _further(self, run: Run, choices: Iterable[Sizes], fillings: list[Filling]) -> Iterator[Trial]:
        turns = count(len(self._trials))
        largest = max(_LARGEST_GUESS, 2 * self._chooser.elements(self._first)[0])
        for sizes in (sizes for sizes in choices if self._chooser.elements(sizes)[0] <= largest):
            for filling in fillings:
                if self._exhausted:
                    return
                if trial := self._attempt(run, sizes, [filling], next(turns)):
                    yield trial

    # One run

    @property
    def _exhausted(self) -> bool:
        return self._wasted > _PATIENCE or self._aborts >= _MOST_ABORTS

    def _cost(self, sizes: Sizes) -> float:
        return self._weights + self._chooser.elements(sizes)[1]

    def _attempt(self, run: Run, sizes: Sizes, fillings: Iterable[Filling], turn: int) -> Trial | None:
        """The first filling that gives no NaN, or else the first that runs."""
        named, fallback = self._chooser.by_name(sizes), None
        largest, total = self._chooser.elements(sizes)
        if largest > _LARGEST_TENSOR:
            self._refusals.append(f"a tensor would have {largest:.3g} elements")
            return None
        spare = _LATER_SECONDS + 10 * self._slowest if self._trials else _FIRST_SECONDS
        self.seconds = spare + self._weights / _WEIGHTS_A_SECOND + total / _RESULTS_A_SECOND
        for filling in fillings:
            start, trial = monotonic(), Trial(self._maker.make(sizes, filling, turn), {}, named)
            try:
                trial.outputs = run(trial.feed)
            except RunError as error:
                self._refusals.append(f"at {trial.where}: {error}" if named else str(error))
                self._wasted += monotonic() - start
                self._aborts += isinstance(error, AbortedError)
                if self._exhausted:
                    break
            else:
                self._slowest = max(self._slowest, monotonic() - start)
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
