"""Judges results against one source."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from mo.errors import VerificationError
from mo.execution.arrays import Arrays
from mo.execution.chance import random_outputs
from mo.execution.frameworks import Framework, NativeModel
from mo.execution.runnable import Runnable
from mo.execution.runtime import AbortedError, RunError, Runtime
from mo.execution.trials import Trial
from mo.formats.loading import ONNX, ModelLike
from mo.ir import Graph
from mo.options import Options, listed
from mo.targets.kernels import runs_in_every_type
from mo.verification.baseline import Baseline
from mo.verification.branches import TAKEN
from mo.verification.candidate import Candidate
from mo.verification.comparison import Tolerance
from mo.verification.conditioning import Conditioning
from mo.verification.default_session import DefaultSession
from mo.verification.findings import SUPPLY, Findings, Mismatch, NothingToCompare
from mo.verification.gaps import look_into_gaps
from mo.verification.noise import is_quantized
from mo.verification.probing import Probe
from mo.verification.source_runs import SourceRuns
from mo.verification.verdict import OutputError, Status, Verdict
from mo.verification.weighing import WIDEST, Weighing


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
        self._inputs = [entry.name for entry in graph.inputs]
        self._outputs = graph.output_names
        self._random, self._has_warnings = random_outputs(graph), bool(graph.model.notes)
        self._fine, self._coarse = Conditioning(baseline, runtime), Conditioning(baseline, runtime, coarse=True)
        self._across_frameworks = self._coarse if is_quantized(graph) else self._fine

    def start(self) -> None:
        self._source.start()

    def judge(self, result: ModelLike, graph: Graph | None = None) -> Verdict:
        """`graph` is the result as it was read, where mo has not just written it."""
        self.mismatch, found = None, Findings({})
        try:
            verdict = self._judge(self._candidate(result, graph), found)
        except NothingToCompare as reason:
            verdict = Verdict(Status.UNVERIFIED, str(reason))
        except Mismatch as mismatch:
            self.mismatch, trial = mismatch, mismatch.trial
            where, sizes = (f"at {trial.where}, ", (trial.sizes,)) if trial and trial.sizes else ("", ())
            verdict = Verdict(Status.FAILED, where + mismatch.detail, sizes)
        self.runtime.unload()  # its files may now be replaced
        self.ill_conditioned = verdict.status is Status.UNVERIFIED and bool(found.unstable)
        outputs = {name: OutputError(worst.largest, worst.cosine) for name, worst in found.worst.items()}
        return replace(verdict, largest_error=found.largest_error if outputs else None, outputs=outputs)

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

    def _judge(self, result: Candidate, found: Findings) -> Verdict:
        trials = self._source.trials
        self._load(result)
        if isinstance(trials, str):
            raise NothingToCompare(trials)
        found.got = {trial: self._run(result, trial) for trial in trials}
        same_kernels = isinstance(result.model, Runnable) and not self._source.are_native
        self._weigh(found, self._fine if same_kernels else self._across_frameworks)
        found.remarks += filter(None, [self._basis(found), result.remark])
        if self._assumes and not self._source.supplied:
            found.remarks.append(f"the inputs met what the target assumes ({', '.join(sorted(self._assumes))})")
        if isinstance(result.model, Runnable) and not result.remark:
            self._try_default_session(result.model, found)
        look_into_gaps(self._source, self._probe(result, found), found)
        sizes = tuple({tuple(trial.sizes.items()): trial.sizes for trial in trials if trial.sizes}.values())
        if found.doubts:
            return Verdict(Status.UNVERIFIED, found.doubts[0], sizes)
        error = (
            f"largest error {found.largest_error:.2g}" + ", which rounding errors in the source give too" * found.noisy
        )
        return Verdict(Status.PASSED, "; ".join([self._describe(trials), error, *found.remarks]), sizes)

    def _load(self, result: Candidate) -> None:
        objection = result.model.objection() if isinstance(result.model, Runnable) else None
        if objection and self.baseline.is_valid():
            raise Mismatch(f"the ONNX checker rejects the result: {objection}")
        try:
            result.load(self.runtime, self.baseline.scratch)
        except RunError as error:
            failure = Mismatch(f"{result.model.framework.name} cannot load the result: {error}")
            if not isinstance(result.model, Runnable):
                raise failure from error
            if error.too_new:
                raise NothingToCompare(f"the installed onnxruntime is too old to load the result ({error})") from error
            kind, opset = error.missing_kernel, result.model.opset()
            outdated = kind and opset and runs_in_every_type(kind, opset)  # in a newer onnxruntime
            if self.baseline.format != ONNX and not (error.unknown_operator or outdated):
                raise failure from error
            if unloadable := self.baseline.load():
                raise NothingToCompare(unloadable) from error
            source = self.baseline.model
            if source and kind in source.operators() and source.opset() != opset:
                reason = f"onnxruntime cannot run the result, as it lacks this {kind} at opset {opset}"
                raise NothingToCompare(f"{reason}; opset {source.opset()} has it") from error
            raise failure from error

    def _run(self, result: Candidate, trial: Trial) -> Arrays:
        try:
            got = result.run(self.runtime, trial.feed, self._source.seconds)
        except RunError as error:
            if isinstance(error, AbortedError) and any(self._random.values()):
                raise NothingToCompare(f"the sizes of the outputs are random, and {error}; {SUPPLY}") from error
            raise Mismatch(f"the result does not run: {error}", trial) from error
        if missing := [name for name in self._outputs if name not in got]:
            raise Mismatch(f"the result has no output {missing[0]!r}")
        if (order := [name for name in got if name in self._outputs]) != list(dict.fromkeys(self._outputs)):
            raise Mismatch(f"the result's outputs are in the order {listed(order)}, not {listed(self._outputs)}")
        return got

    def _weigh(self, found: Findings, conditioning: Conditioning) -> None:
        tolerance = replace(self.tolerance, coarse=conditioning.tolerance.coarse)
        Weighing(self._outputs, self._random, tolerance, conditioning).weigh(found, self._source.seconds)

    def _basis(self, found: Findings) -> str:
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
        return f"against the unoptimized translation, and {self._opinion(own, found)}"

    def _opinion(self, own: dict[Trial, Trial], found: Findings) -> str:
        """That of a translated source's framework, whose runs these are."""
        name, theirs = self.baseline.format, Findings({own[t]: got for t, got in found.got.items() if t in own})
        try:
            self._weigh(theirs, self._across_frameworks)
        except Mismatch as mismatch:
            found.worst, detail = theirs.worst, f"{mismatch.detail} as in {name} itself"
            if not self._has_warnings:
                advice = "" if self._source.supplied else f"; if not all inputs make sense to the model, {SUPPLY}"
                raise replace(mismatch, detail=detail + advice) from mismatch
            found.doubts.append(f"{detail}, perhaps for the reason that the translation warns of; {SUPPLY}")
        extent = "differs as far as its own rounding may" if theirs.doubts else "agrees"
        return f"{name} itself {extent}, with an error of {theirs.largest_error:.2g}"

    def _try_default_session(self, result: Runnable, found: Findings) -> None:
        if any(self._random.values()):
            return  # another draw may take any time
        unstable = found.unstable | self._random.keys()
        session = DefaultSession(self.baseline, self.runtime, self._coarse, unstable, self._source.seconds)
        own, shared = session.lapses(result, found.got)
        for trial, output, difference in own:
            subject = "the result" if output is None else f"the output {output!r}"
            raise Mismatch(f"with onnxruntime's optimizer on, {subject} {difference.complaint}", trial)
        if any(difference.structural or difference.mean > WIDEST for *_, difference in shared):
            found.remarks.append("onnxruntime's optimizer breaks this model, as it does the source")

    def _probe(self, result: Candidate, found: Findings) -> Probe | None:
        if found.doubts or not isinstance(result.model, Runnable):
            return None
        flow, seconds = self._source.coverage.flow, self._source.seconds
        return Probe(self.baseline, result.model, self.runtime, flow, self.tolerance, seconds)

    def _describe(self, trials: list[Trial]) -> str:
        kind = "supplied" if self._source.supplied else "generated"
        runs = f"{len(trials)} run{'s' * (len(trials) > 1)} on {kind} inputs"
        places = [f"({where})" for where in dict.fromkeys(trial.where for trial in trials) if where]
        more = f" and {len(places) - 3} more" if len(places) > 3 else ""
        return f"{runs} at {', '.join(places[:3])}{more}" if places else runs
