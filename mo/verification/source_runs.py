"""The runs of the source that every result is held against. They are made once."""

from __future__ import annotations

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from time import monotonic

import numpy as np

from mo.execution.arrays import Arrays
from mo.execution.runtime import Loadable, RunError
from mo.execution.supplied import supplied_runs
from mo.execution.trials import NoTrialError, Trial, TrialSearch, tensors_in
from mo.ir import Graph
from mo.options import Options
from mo.verification.baseline import Baseline
from mo.verification.comparison import Tolerance
from mo.verification.coverage import Coverage, finite_outputs
from mo.verification.findings import SUPPLY

_SPARE_SECONDS = 15  # for a run of another model, beyond ten times what all the source's took


class SourceRuns:
    """Keeps what it needs of a freshly inferred graph, which may then be rewritten."""

    def __init__(self, baseline: Baseline, graph: Graph, options: Options, assumes: Collection[str]) -> None:
        self.supplied = supplied_runs(graph, options)
        self.has_expected = any(outputs is not None for _, outputs in self.supplied)
        self.coverage = Coverage(graph, baseline.reference.freed, Tolerance())
        self.seconds: float | None = None if self.supplied else _SPARE_SECONDS  # generated inputs may never end a Loop
        self.are_native = False  # the translation did not run, so they are the framework's own
        self._baseline, self._search = baseline, TrialSearch(graph, assumes)
        self._recorded: Callable[[], list[Trial] | str | None] = lambda: None
        baseline.instrument = self.coverage.branches.traced

    def start(self) -> None:
        """Run the source in the background. Only its own file can be: translating it would race with the rules."""
        if not self.has_expected:
            pool = ThreadPoolExecutor(1)
            self._recorded = pool.submit(lambda: self._record() if self._baseline.load_original() else None).result
            pool.shutdown(wait=False)

    @cached_property
    def trials(self) -> list[Trial] | str:
        """Or why there are none."""
        if self.has_expected:
            return [Trial(feed, outputs or {}, expected=True) for feed, outputs in self.supplied]
        trials = self._recorded() or self._baseline.load() or self._record()
        if isinstance(trials, list) or isinstance(native := self._baseline.native, str):
            return trials
        if isinstance(own := self._record(native), str):
            return trials
        self.are_native = True
        return [Trial(trial.feed, trial.outputs, trial.sizes, expected=True) for trial in own]

    def _record(self, variant: Loadable | None = None) -> list[Trial] | str:
        run, start = partial(self._run, variant), monotonic()
        try:
            if self.supplied:
                return [Trial(feed, run(feed)) for feed, _ in self.supplied]
            return self.coverage.completed(self._search.record(run), self._search, run)
        except RunError as error:
            return f"the source does not run on the supplied inputs ({error})"
        except NoTrialError as error:
            return f"{error}; {SUPPLY}"
        finally:
            self.seconds = self.seconds and self.seconds + 10 * (monotonic() - start)

    def _run(self, variant: Loadable | None, feed: Arrays) -> Arrays:
        return self._baseline.run(feed, None if self.supplied else self._search.seconds, variant)

    @cached_property
    def in_framework(self) -> dict[Trial, Trial] | str:
        """A translated source's own run for each of the trials that it takes, or why there is none."""
        if isinstance(native := self._baseline.native, str):
            return native
        assert isinstance(self.trials, list)
        runs, refusal = {}, "the inputs are empty, or give NaN or infinity"
        # Frameworks do not define what those give.
        for trial in filter(_is_ordinary, self.trials):
            try:
                outputs = self._baseline.run(trial.feed, self.seconds, native)
            except RunError as error:
                refusal = f"it does not run on these inputs ({error})"
                continue
            if _is_ordinary(own := Trial(trial.feed, outputs, trial.sizes, expected=True)):
                runs[trial] = own
        return runs or refusal


def _is_ordinary(trial: Trial) -> bool:
    return finite_outputs(trial) == trial.outputs.keys() and all(map(np.size, tensors_in(trial.feed)))
