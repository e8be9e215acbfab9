"""Runs a result with onnxruntime's optimizer on, as users will. That refuses or miscomputes some valid models."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from mo.execution.arrays import Arrays
from mo.execution.runnable import Runnable
from mo.execution.runtime import RunError, Runtime
from mo.execution.trials import Trial
from mo.verification.baseline import Baseline
from mo.verification.comparison import Difference
from mo.verification.conditioning import Conditioning


class Lapse(NamedTuple):
    """What the optimizer does to one run."""

    trial: Trial
    output: str | None  # None if the model does not run
    difference: Difference


@dataclass
class DefaultSession:
    baseline: Baseline
    runtime: Runtime
    conditioning: Conditioning  # coarse, as the optimizer brings in integer kernels and drops roundings to float16
    unstable: Collection[str]  # outputs that say nothing by differing
    seconds: float | None

    def lapses(self, result: Runnable, plain: dict[Trial, Arrays]) -> tuple[list[Lapse], list[Lapse]]:
        """Against its `plain` outputs: those that the result alone has, and those that the source shares."""
        optimized = replace(result, optimized=True)
        if not (found := list(self._lapses(optimized, plain, self._run_result))):
            return [], []
        theirs = self._source_lapses({lapse.trial for lapse in found})
        shared = [lapse for lapse in found if any(_is_like(lapse, other) for other in theirs)]
        own = [lapse for lapse in found if not any(_is_like(lapse, other) for other in theirs)]
        return [lapse for lapse in own if not self._is_rounding(lapse)], shared

    def _source_lapses(self, trials: Collection[Trial]) -> list[Lapse]:
        if self.baseline.load() or (source := self.baseline.model) is None:
            return []
        outputs = {trial: trial.outputs for trial in trials}
        return list(self._lapses(replace(source, optimized=True), outputs, self._run_source))

    def _run_result(self, model: Runnable, feed: Arrays) -> Arrays:
        return self.runtime.run(model, model.accepted(feed), self.seconds)

    def _run_source(self, model: Runnable, feed: Arrays) -> Arrays:
        return self.baseline.run(feed, self.seconds, model)

    def _lapses(
        self, model: Runnable, plain: dict[Trial, Arrays], run: Callable[[Runnable, Arrays], Arrays]
    ) -> Iterator[Lapse]:
        for trial, outputs in plain.items():
            try:
                got = run(model, trial.feed)
            except RunError as error:
                yield Lapse(trial, None, Difference(1, 1, f"does not run: {error}", structural=True))
                continue
            for name in (
                name for name in outputs if name in got and name in trial.outputs and name not in self.unstable
            ):
                if (difference := self.conditioning.tolerance.compare(outputs[name], got[name])).complaint:
                    yield Lapse(trial, name, difference)

    def _is_rounding(self, lapse: Lapse) -> bool:
        trial, output, difference = lapse
        return output is not None and self.conditioning.explains(trial, output, difference, self.seconds)


def _is_like(lapse: Lapse, other: Lapse) -> bool:
    same_place = lapse.trial is other.trial and other.output in (None, lapse.output)
    return same_place and lapse.difference.is_like(other.difference)
