"""Compares two models around an output that no input brings to life, such as a detector's empty list.

Both are split at the last tensors that still vary, and on which they agree. That vouches for all that comes before.
What follows is then run on other values of those tensors, such as scores that are high enough.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mo.execution.arrays import Arrays
from mo.execution.runnable import Runnable
from mo.execution.runtime import RunError, Runtime
from mo.execution.trials import Trial
from mo.verification.baseline import Baseline
from mo.verification.comparison import Tolerance
from mo.verification.silence import Dataflow, silent_outputs, varies

_NEAREST = 150  # tensors that are held in memory together; enough for a detector's head
_SPREADS = (1, 30, 1000)


@dataclass
class Probe:
    baseline: Baseline
    result: Runnable
    runtime: Runtime
    flow: Dataflow
    tolerance: Tolerance
    seconds: float | None

    def agreeing_runs(self, trial: Trial, silent: list[str]) -> list[Trial] | None:
        """The source's runs from the split on. None if the result differs on one of them."""
        if not (split := self._split(trial, silent)):
            return []
        assert self.baseline.model
        source, result = (model.fed_with(split) for model in (self.baseline.model, self.result))
        runs: list[Trial] = []
        for values in _drawn_like(split):
            feed = {**trial.feed, **values}
            try:
                runs.append(Trial(feed, self.baseline.run(feed, self.seconds, source), trial.sizes))
            except RunError:
                continue
            if not silent_outputs([trial, *runs], silent, self.tolerance):
                break
        return runs if all(self._agrees(result, run, silent) for run in runs) else None

    def _split(self, trial: Trial, silent: list[str]) -> Arrays:
        """The tensors to split at, as they are in this trial."""
        if self.baseline.load() or not self.baseline.model:
            return {}
        shared = self.baseline.model.tensors() & self.result.tensors()
        if not (names := [name for name in self.flow.before(silent) if name in shared][:_NEAREST]):
            return {}
        # The outputs stay, as redoing the edits needs them.
        source = self.baseline.model.exposing(dict.fromkeys([*names, *self.baseline.model.outputs()]))
        try:
            want = self.baseline.run(trial.feed, self.seconds, source)
            got = self.runtime.run(self.result.exposing(names), self.result.accepted(trial.feed), self.seconds)
        except RunError:
            return {}
        live = (name for name in names if varies([want[name]], self.tolerance))
        sound = {name for name in live if not self.tolerance.compare(want[name], got[name]).complaint}
        return {name: want[name] for name in self.flow.before(silent, stops=sound) if name in sound}

    def _agrees(self, result: Runnable, run: Trial, names: list[str]) -> bool:
        try:
            got = self.runtime.run(result, result.accepted(run.feed), self.seconds)
        except RunError:
            return False
        return not any(self.tolerance.compare(run.outputs[name], got[name]).complaint for name in names)


def _drawn_like(arrays: Arrays) -> Iterator[Arrays]:
    """As probabilities, and then as ever larger scores."""
    rng = np.random.default_rng(0)
    yield {name: np.asarray(rng.random(like.shape), like.dtype) for name, like in arrays.items()}
    for spread in _SPREADS:
        yield {name: np.asarray(rng.normal(0, spread, like.shape), like.dtype) for name, like in arrays.items()}
