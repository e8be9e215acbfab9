"""Judges results against one source."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from mo.errors import VerificationError
from mo.execution.arrays import Arrays
from mo.execution.frameworks import Framework, NativeModel
from mo.execution.runnable import Runnable
from mo.execution.runtime import AbortedError, RunError, Runtime
from mo.execution.trials import Trial
from mo.formats.loading import ONNX, ModelLike
from mo.ir import Graph
from mo.options import Options, listed
from mo.verification.baseline import Baseline
from mo.verification.branches import TAKEN
from mo.verification.candidate import Candidate
from mo.verification.comparison import Difference, Tolerance
from mo.verification.conditioning import Conditioning
from mo.verification.default_session import DefaultSession
from mo.verification.noise import is_quantized, random_outputs
from mo.verification.probing import Probe
from mo.verification.silence import silent_outputs
from mo.verification.source_runs import SUPPLY, SourceRuns
from mo.verification.verdict import OutputError, Status, Verdict

_WIDEST = 0.25  # a larger error never passes, however noisy the source


@dataclass
class Mismatch(Exception):
    detail: str
    trial: Trial | None = None
    output: str | None = None


class _NothingToCompare(Exception):
    pass


@dataclass
class _Findings:
    """Of one result."""

    got: dict[Trial, Arrays] = field(default_factory=dict)
    worst: dict[str, Difference] = field(default_factory=dict)  # by output
    unstable: set[str] = field(default_factory=set)  # outputs that rounding moves as far as they differ
    noisy: bool = False  # some output is beyond the tolerance, but no further than rounding moves it
    doubts: list[str] = field(default_factory=list)  # each stands in the way of a pass
    remarks: list[str] = field(default_factory=list)


class Verifier:
    """`graph` has the result's interface and is freshly inferred. It may be rewritten once this is built.

    `assumes` are the target's assumptions about inputs, which the generated ones then meet.
    """

    def __init__(
        self, baseline: Baseline, graph: Graph, options: Options, runtime: Runtime, assumes: Collection[str] = ()
    ) -> None:
        self.baseline, self.runtime = baseline, runtime
        self.tolerance = Tolerance(options.rtol, options.atol)
        self.mismatch: Mismatch | None = None  # behind the last verdict, if that was a failure
        self.ill_conditioned = False  # the last verdict was held back by that
        self._source, self._options, self._assumes = SourceRuns(baseline, graph, options, assumes), options, assumes
        self._inputs = [entry.declared.name for entry in graph.inputs]
        self._outputs = [end.name for end in graph.declared_outputs]
        self._random = random_outputs(graph)
        self._fine, self._coarse = Conditioning(baseline, runtime), Conditioning(baseline, runtime, coarse=True)
        self._across_frameworks = self._coarse if is_quantized(graph) else self._fine

    def start(self) -> None:
        self._source.start()

    def judge(self, result: ModelLike, graph: Graph | None = None) -> Verdict:
        """`graph` is the result as it was read, where mo has not just written it."""
        self.mismatch, found = None, _Findings()
        try:
            verdict = self._judge(self._candidate(result, graph), found)
        except _NothingToCompare as reason:
            verdict = Verdict(Status.UNVERIFIED, str(reason))
        except Mismatch as mismatch:
            self.mismatch, trial = mismatch, mismatch.trial
            where, sizes = (f"at {trial.where}, ", (trial.sizes,)) if trial and trial.sizes else ("", ())
            verdict = Verdict(Status.FAILED, where + mismatch.detail, sizes)
        self.runtime.unload()  # its files may now be replaced
        self.ill_conditioned = verdict.status is Status.UNVERIFIED and bool(found.unstable)
        outputs = {name: OutputError(worst.largest, worst.cosine) for name, worst in found.worst.items()}
        largest = max((output.error for output in outputs.values()), default=None)
        return replace(verdict, largest_error=largest, outputs=outputs)

    def largest_error(self, result: ModelLike) -> float | None:
        """Measures a lossy result on the inputs of the verdict. None if there are none."""
        if isinstance(trials := self._source.trials, str):
            return None
        try:
            (candidate := self._candidate(result)).load(self.runtime, self.baseline.scratch)
            got = {trial: candidate.run(self.runtime, trial.feed, self._source.seconds) for trial in trials}
        except RunError as error:
            raise VerificationError(f"the result does not run at its lower precision: {error}") from error
        self.runtime.unload()
        pairs = ((want, got[t][name]) for t in trials for name, want in t.outputs.items() if name != TAKEN)
        return max((self.tolerance.compare(*pair).largest for pair in pairs), default=0)

    def _candidate(self, result: ModelLike, graph: Graph | None = None) -> Candidate:
        def native(framework: Framework, path: Path) -> NativeModel:
            if graph is None:
                return NativeModel(framework, path, self._inputs, self._outputs, self._options)
            return NativeModel.of(framework, graph, self._options)

        return Candidate.of(result, self.baseline.scratch, native)

    def _judge(self, result: Candidate, found: _Findings) -> Verdict:
        trials = self._source.trials
        self._load(result)
        if isinstance(trials, str):
            raise _NothingToCompare(trials)
        found.got = {trial: self._run(result, trial) for trial in trials}
        same_kernels = isinstance(result.model, Runnable) and not self._source.are_native
        self._weigh(found.got, self._fine if same_kernels else self._across_frameworks, found)
        found.remarks += filter(None, [self._basis(found), result.remark])
        if self._assumes and not self._source.supplied:
            found.remarks.append(f"the inputs were {', '.join(sorted(self._assumes))}, as the target assumes")
        if isinstance(result.model, Runnable) and not result.remark:
            self._try_default_session(result.model, found)
        self._look_into_gaps(result, trials, found)
        sizes = tuple({tuple(trial.sizes.items()): trial.sizes for trial in trials if trial.sizes}.values())
        if found.doubts:
            return Verdict(Status.UNVERIFIED, found.doubts[0], sizes)
        largest = max((worst.largest for worst in found.worst.values()), default=0)
        error = f"largest error {largest:.2g}" + ", which rounding errors in the source give too" * found.noisy
        return Verdict(Status.PASSED, "; ".join([self._describe(trials), error, *found.remarks]), sizes)

    def _load(self, result: Candidate) -> None:
        objection = result.model.objection() if isinstance(result.model, Runnable) else None
        if objection and self.baseline.is_valid():
            raise Mismatch(f"the ONNX checker rejects the result: {objection}")
        try:
            result.load(self.runtime, self.baseline.scratch)
        except RunError as error:
            failure = Mismatch(f"{result.model.framework.name} cannot load the result: {error}")
            if not isinstance(result.model, Runnable) or (self.baseline.format != ONNX and not error.unknown_operator):
                raise failure from error
            if unloadable := self.baseline.load():
                raise _NothingToCompare(unloadable) from error
            source, kind, opset = self.baseline.model, error.missing_kernel, result.model.opset()
            if source and kind in source.operators() and source.opset() != opset:
                reason = f"onnxruntime cannot run the result, as it lacks this {kind} at opset {opset}"
                raise _NothingToCompare(f"{reason}; opset {source.opset()} has it") from error
            raise failure from error

    def _run(self, result: Candidate, trial: Trial) -> Arrays:
        try:
            got = result.run(self.runtime, trial.feed, self._source.seconds)
        except RunError as error:
            if isinstance(error, AbortedError) and any(self._random.values()):
                raise _NothingToCompare(f"the sizes of the outputs are random, and {error}; {SUPPLY}") from error
            raise Mismatch(f"the result does not run: {error}", trial) from error
        if missing := [name for name in self._outputs if name not in got]:
            raise Mismatch(f"the result has no output {missing[0]!r}")
        if (order := [name for name in got if name in self._outputs]) != list(dict.fromkeys(self._outputs)):
            raise Mismatch(f"the result's outputs are in the order {listed(order)}, not {listed(self._outputs)}")
        return got

    def _weigh(self, got: dict[Trial, Arrays], conditioning: Conditioning, found: _Findings) -> None:
        tolerance = replace(self.tolerance, coarse=conditioning.tolerance.coarse)
        differences = [
            (trial, name, tolerance.compare(trial.outputs[name], outputs[name]))
            for trial, outputs in got.items()
            for name in self._outputs
            if name in trial.outputs
        ]
        for _, name, difference in differences:
            found.worst[name] = difference.worst(found.worst.get(name, difference))
        for trial, name, difference in differences:
            if difference.complaint is None:
                continue
            if name in self._random and (self._random[name] or not difference.structural):
                advice = "supply inputs that turn the noise off with --verify-with"
                found.doubts.append(f"the output {name!r} is random; {advice}")
            elif tolerance.chosen or not conditioning.explains(trial, name, difference, self._source.seconds):
                raise Mismatch(f"the output {name!r} {difference.complaint}", trial, name)
            elif difference.largest > _WIDEST:
                found.unstable.add(name)
                found.doubts.append(
                    f"the source is ill-conditioned: rounding errors alone move its output {name!r} as far as the "
                    f"result differs; {SUPPLY}, or cut the unstable part off with --output"
                )
            else:
                found.noisy = True

    def _basis(self, found: _Findings) -> str:
        """What the result was compared with. A translated source's own framework has its say here."""
        name = self.baseline.format
        if self._source.has_expected:
            return "against the expected outputs"
        if self._source.are_native:
            return f"against {name} itself"
        if name == ONNX:
            why = "onnxruntime cannot load the source itself"
            return f"against the unoptimized translation: {why}" * self.baseline.is_translation
        if isinstance(own := self._source.in_framework, str):
            return f"against the unoptimized translation: {name} itself was not consulted, as {own}"
        theirs = _Findings()
        try:
            self._weigh({own[trial]: found.got[trial] for trial in own}, self._across_frameworks, theirs)
        except Mismatch as mismatch:
            found.worst = theirs.worst
            raise replace(mismatch, detail=f"{mismatch.detail} as in {name} itself") from mismatch
        largest = max(worst.largest for worst in theirs.worst.values())
        extent = "differs as far as rounding errors move the source" if theirs.doubts else "agrees"
        return f"against the unoptimized translation, and {name} itself {extent}, with an error of {largest:.2g}"

    def _try_default_session(self, result: Runnable, found: _Findings) -> None:
        if any(self._random.values()):
            return  # another draw may take any time
        unstable = found.unstable | self._random.keys()
        session = DefaultSession(self.baseline, self.runtime, self._coarse, unstable, self._source.seconds)
        own, shared = session.lapses(result, found.got)
        for trial, output, difference in own:
            subject = "the result" if output is None else f"the output {output!r}"
            raise Mismatch(f"with onnxruntime's optimizer on, {subject} {difference.complaint}", trial)
        if any(difference.structural or difference.mean > _WIDEST for *_, difference in shared):
            found.remarks.append("onnxruntime's optimizer breaks this model, as it does the source")

    def _look_into_gaps(self, result: Candidate, trials: list[Trial], found: _Findings) -> None:
        coverage = self._source.coverage
        gaps = coverage.gaps(trials)
        untaken, silent = gaps.branches, [name for name in gaps.outputs if not self._agrees_though_tiny(name, found)]
        if silent and not found.doubts:
            runs: list[Trial] | None = []
            if isinstance(result.model, Runnable) and self.baseline.load() is None:
                tools = self.runtime, coverage.flow, self.tolerance, self._source.seconds
                runs = Probe(self.baseline, result.model, *tools).agreeing_runs(trials[0], silent)
            if still := silent_outputs([trials[0], *runs], silent, Tolerance()) if runs else silent:
                differ = ", and the models differ where the tensors before it are given other values" * (runs is None)
                state = "is empty, NaN, constant or tiny in every run of the source"
                found.doubts.append(f"the output {still[0]!r} {state}{differ}; {SUPPLY}")
            found.remarks.append(f"{listed(silent)} never varied, so the models were compared in two parts")
            untaken = coverage.untaken([*trials, *(runs or ())])
        if untaken and not self._source.has_expected:
            never = f"no input took {untaken[0].description}" + f" or {len(untaken) - 1} more" * (len(untaken) > 1)
            # The user's own inputs say which branches matter.
            found.remarks.append(never) if self._source.supplied else found.doubts.append(f"{never}; {SUPPLY}")
        if gaps.axes and not self._source.supplied:
            name, axis = gaps.axes[0]
            size = trials[0].feed[name].shape[axis]
            found.doubts.append(f"axis {axis} of {name!r} is now dynamic, but the source ran only where it is {size}")

    def _agrees_though_tiny(self, name: str, found: _Findings) -> bool:
        tolerance = Tolerance(least_scale=0)
        runs = [(trial.outputs[name], got[name]) for trial, got in found.got.items() if name in trial.outputs]
        agree = not any(tolerance.compare(*pair).complaint for pair in runs)
        return agree and not silent_outputs(list(found.got), [name], tolerance)

    def _describe(self, trials: list[Trial]) -> str:
        kind = "supplied" if self._source.supplied else "generated"
        runs = f"{len(trials)} run{'s' * (len(trials) > 1)} on {kind} inputs"
        places = [f"({where})" for where in dict.fromkeys(trial.where for trial in trials) if where]
        more = f" and {len(places) - 3} more" if len(places) > 3 else ""
        return f"{runs} at {', '.join(places[:3])}{more}" if places else runs
