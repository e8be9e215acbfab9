"""Measures how far rounding errors alone move the source's outputs."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import cached_property

import numpy as np

from mo.errors import ModelError
from mo.execution.arrays import Arrays
from mo.execution.runnable import Runnable
from mo.execution.runtime import RunError, Runtime
from mo.execution.trials import Trial
from mo.formats.loading import read_model
from mo.ir.inference import infer_graph
from mo.verification import noise
from mo.verification.baseline import Baseline
from mo.verification.comparison import Difference, Tolerance

_MOST_NOISY_RUNS = 12  # for each trial; a rare flip of a rounding takes several to show


class Conditioning:
    """`coarse` errors are those of float16, or of integer kernels in place of a quantized model's float ones."""

    def __init__(self, baseline: Baseline, runtime: Runtime, *, coarse: bool = False) -> None:
        self.tolerance = Tolerance(coarse=coarse)
        self._baseline, self._runtime = baseline, runtime
        self._again: dict[Trial, Arrays] = {}  # the source in onnxruntime, where a trial holds other outputs
        self._moved: defaultdict[tuple[Trial, str], Difference] = defaultdict(Difference)
        self._runs: Counter[Trial] = Counter()
        self._rng = np.random.default_rng(0)

    def explains(self, trial: Trial, output: str, difference: Difference, seconds: float | None) -> bool:
        """Whether rounding errors alone move the output about as far."""
        while self._baseline.load() is None:
            if difference.is_like(self._moved[trial, output]):
                return True
            if self._runs[trial] == _MOST_NOISY_RUNS:
                break
            self._measure(trial, seconds)
        return False

    def _measure(self, trial: Trial, seconds: float | None) -> None:
        def run_noisy(inputs: Arrays) -> Arrays:
            return self._runtime.run(self._noisy, noise.jittered_feed(inputs, self._rng), seconds)

        self._runs[trial] += 1
        try:
            if trial.expected and trial not in self._again:
                self._again[trial] = self._baseline.run(trial.feed, seconds)
            outputs = self._baseline.reference.run(run_noisy, trial.feed)
        except RunError:
            return  # no excuse, then
        exact = self._again.get(trial, trial.outputs)
        for name in outputs.keys() & exact.keys():
            moved = self.tolerance.compare(exact[name], outputs[name])
            self._moved[trial, name] = self._moved[trial, name].worst(moved)

    @cached_property
    def _noisy(self) -> Runnable:
        assert self._baseline.model
        graph = read_model(self._baseline.file)
        try:
            infer_graph(graph)
            values = noise.rounded_values(graph)
        except ModelError:
            values = {}  # only the part that a cut kept is sound; the inputs still get their errors
        return noise.jittered(self._baseline.model, values, self.tolerance.coarse)
