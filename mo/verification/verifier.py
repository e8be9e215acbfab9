"""Judges results against one source."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from time import monotonic

import numpy as np

from mo.errors import VerificationError
from mo.execution.arrays import Arrays
from mo.execution.runnable import Runnable
from mo.execution.runtime import AbortedError, RunError, Runtime
from mo.execution.supplied import supplied_runs
from mo.execution.trials import NoTrialError, Trial, TrialSearch, tensors_in
from mo.formats.loading import ModelLike
from mo.ir import Graph
from mo.options import Options
from mo.verification.baseline import Baseline
from mo.verification.comparison import Difference, Tolerance
from mo.verification.noise import random_outputs
from mo.verification.verdict import Status, Verdict

_SECONDS = 60  # for one run on generated inputs, which may send a Loop on for ever
_WIDEST = 0.25  # a larger error never passes, however noisy the source
_SUPPLY = "supply real inputs with --verify-with"


@dataclass(frozen=True)
class Mismatch:
    detail: str
    trial: Trial | None = None
    output: str | None = None


class Verifier:
    """`graph` has the result's interface and is freshly inferred. It may be rewritten once this is built."""

    def __init__(self, baseline: Baseline, graph: Graph, options: Options, runtime: Runtime) -> None:
        self.baseline, self.runtime = baseline, runtime
        self.tolerance = Tolerance(options.rtol, options.atol)
        self.mismatch: Mismatch | None = None  # behind the last verdict, if that was a failure
        self._supplied = supplied_runs(graph, options)
        self._has_expected = any(outputs is not None for _, outputs in self._supplied)
        self._search = TrialSearch(graph)
        self._random = random_outputs(graph)
        self._seconds: float | None = None if self._supplied else _SECONDS
        self._recorded: Callable[[], list[Trial] | str | None] = lambda: None

    def start(self) -> None:
        """Run the source in the background. Only its own file can be: translating it would race with the rules."""
        if not self._has_expected:
            pool = ThreadPoolExecutor(1)
            self._recorded = pool.submit(lambda: self._record() if self.baseline.load_original() else None).result
            pool.shutdown(wait=False)

    @cached_property
    def _trials(self) -> list[Trial] | str:
        """Or why there are none."""
        if self._has_expected:
            return [Trial(feed, outputs or {}, expected=True) for feed, outputs in self._supplied]
        return self._recorded() or self.baseline.load() or self._record()

    def _record(self) -> list[Trial] | str:
        start = monotonic()
        try:
            trials = [Trial(feed, self._run_source(feed)) for feed, _ in self._supplied]
            return trials or self._search.record(self._run_source)
        except RunError as error:
            return f"the source does not run on the supplied inputs ({error})"
        except NoTrialError as error:
            return f"{error}; {_SUPPLY}"
        finally:
            self._seconds = self._seconds and self._seconds + 10 * (monotonic() - start)

    def _run_source(self, feed: Arrays) -> Arrays:
        return self.baseline.run(feed, self._seconds)

    def judge(self, result: ModelLike) -> Verdict:
        verdict = self._judge(Runnable.of(result))
        self.runtime.unload()  # its files may now be replaced
        return verdict

    def largest_error(self, result: ModelLike) -> float | None:
        """Measures a lossy result on the inputs of the verdict. None if there are none."""
        if isinstance(trials := self._trials, str):
            return None
        model, errors = Runnable.of(result), [0.0]
        try:
            for trial in trials:
                got = self.runtime.run(model, model.accepted(trial.feed), self._seconds)
                errors += (self.tolerance.compare(want, got[name]).largest for name, want in trial.outputs.items())
        except RunError as error:
            raise VerificationError(f"the result does not run at its lower precision: {error}") from error
        self.runtime.unload()
        return max(errors)

    def _judge(self, result: Runnable) -> Verdict:
        objection, trials = result.objection(), self._trials
        if objection and self.baseline.is_valid():
            return self._failed(Mismatch(f"the ONNX checker rejects the result: {objection}"))
        if isinstance(trials, str):
            return Verdict(Status.UNVERIFIED, trials)
        try:
            self.runtime.load(result)
        except RunError as error:
            if unloadable := self.baseline.load():
                return Verdict(Status.UNVERIFIED, unloadable)
            source, kind = self.baseline.model, error.missing_kernel
            if source and kind in source.operators() and source.opset() != result.opset():
                reason = f"onnxruntime cannot run the result, as it lacks this {kind} at opset {result.opset()}"
                return Verdict(Status.UNVERIFIED, f"{reason}; opset {source.opset()} has it")
            return self._failed(Mismatch(f"onnxruntime cannot load the result: {error}"))
        differences: list[tuple[Trial, str, Difference]] = []
        for trial in trials:
            try:
                got = self.runtime.run(result, result.accepted(trial.feed), self._seconds)
            except RunError as error:
                if isinstance(error, AbortedError) and any(self._random.values()):
                    return Verdict(Status.UNVERIFIED, f"the sizes of the outputs are random, and {error}; {_SUPPLY}")
                return self._failed(Mismatch(f"the result does not run: {error}", trial))
            for name, want in trial.outputs.items():
                if name not in got:
                    return self._failed(Mismatch(f"the result has no output {name!r}"))
                differences.append((trial, name, self.tolerance.compare(want, got[name])))
        return self._weigh(trials, differences)

    def _weigh(self, trials: list[Trial], differences: list[tuple[Trial, str, Difference]]) -> Verdict:
        doubt, note = None, ""
        for trial, name, difference in differences:
            if difference.complaint is None:
                continue
            if name in self._random and (self._random[name] or not difference.structural):
                doubt = f"the output {name!r} is random; supply inputs that turn the noise off with --verify-with"
            elif self.tolerance.chosen or not self.baseline.explains(trial, name, difference, self._seconds):
                return self._failed(Mismatch(f"the output {name!r} {difference.complaint}", trial, name), difference)
            elif difference.largest > _WIDEST:
                doubt = (
                    f"the source is ill-conditioned: rounding errors alone move its output {name!r} as far as the "
                    f"result differs; {_SUPPLY}, or cut the unstable part off with --output"
                )
            else:
                note = ", which rounding errors in the source give too"
        sizes = tuple({tuple(trial.sizes.items()): trial.sizes for trial in trials if trial.sizes}.values())
        if doubt is None and not any(map(_says_something, trials)):
            doubt = f"the source's outputs are empty or NaN in every run; {_SUPPLY}"
        if doubt is not None:
            return Verdict(Status.UNVERIFIED, doubt, sizes)
        largest = max((difference.largest for *_, difference in differences), default=0)
        detail = f"{self._describe(trials)}; largest error {largest:.2g}{note}"
        basis = "against the expected outputs" if self._has_expected else self.baseline.caveat
        return Verdict(Status.PASSED, f"{detail}; {basis}" if basis else detail, sizes, largest)

    def _describe(self, trials: list[Trial]) -> str:
        runs = f"{len(trials)} run{'s' * (len(trials) > 1)} on {'supplied' if self._supplied else 'generated'} inputs"
        places = [f"({where})" for where in dict.fromkeys(trial.where for trial in trials) if where]
        more = f" and {len(places) - 3} more" if len(places) > 3 else ""
        return f"{runs} at {', '.join(places[:3])}{more}" if places else runs

    def _failed(self, mismatch: Mismatch, difference: Difference | None = None) -> Verdict:
        self.mismatch, trial = mismatch, mismatch.trial
        largest = None if difference is None else difference.largest
        if trial is None or not trial.sizes:
            return Verdict(Status.FAILED, mismatch.detail, (), largest)
        return Verdict(Status.FAILED, f"at {trial.where}, {mismatch.detail}", (trial.sizes,), largest)


def _says_something(trial: Trial) -> bool:
    return any((~np.isnan(a)).any() if a.dtype.kind == "f" else a.size for a in tensors_in(trial.outputs))
