"""The model that says what is right: the source itself or, where onnxruntime cannot load that, its translation."""

from __future__ import annotations

import tempfile
from collections import Counter, defaultdict
from functools import cached_property
from pathlib import Path

import numpy as np

from mo.edits.reference import Reference
from mo.errors import ModelError
from mo.execution.arrays import Arrays
from mo.execution.runnable import Runnable
from mo.execution.runtime import RunError, Runtime
from mo.execution.trials import Trial
from mo.formats.loading import ONNX, ModelLike, format_of, read_model
from mo.formats.onnx.writer import write_onnx
from mo.ir.inference import infer_graph
from mo.rewriting.driver import lower_only
from mo.verification import noise
from mo.verification.comparison import Difference, Tolerance

_MOST_NOISY_RUNS = 12  # for each trial; a rare flip of a rounding takes several to show
_MARGIN = 4  # how many times the measured noise an error may be


class Baseline:
    """`scratch` is a folder that outlives this."""

    def __init__(self, source: ModelLike, reference: Reference, runtime: Runtime, scratch: Path) -> None:
        self.source, self.reference = source, reference
        self.caveat = ""  # how this falls short of the source itself
        self._runtime, self._scratch = runtime, scratch
        self._format = format_of(source)
        self._refusal: str | None = None  # why onnxruntime does not load the source
        self._file = source  # or its translation
        self._noise: defaultdict[tuple[Trial, str], Difference] = defaultdict(Difference)
        self._noisy_runs: Counter[Trial] = Counter()
        self._rng = np.random.default_rng(0)
        self.model: Runnable | None = None

    def _prepared(self, file: ModelLike) -> Runnable:
        self.reference.prepare((model := Runnable.of(file)).proto)
        return model

    def load_original(self) -> bool:
        """Touches no graph, so another thread may call it."""
        if self.model is None and self._refusal is None and self._format == ONNX:
            try:
                self._runtime.load(model := self._prepared(self.source))
                self.model = model
            except RunError as error:
                self._refusal = str(error)
        return self.model is not None

    def load(self) -> str | None:
        """Says why not, if onnxruntime loads neither the source nor its translation."""
        return None if self.load_original() else self._load_translation

    @cached_property
    def _load_translation(self) -> str | None:
        try:
            self._file = translate(self.source, self._scratch)
            self._runtime.load(model := self._prepared(self._file))
        except (ModelError, RunError) as error:
            advice = "; if it has custom operators, supply their kernels with --custom-ops-library"
            return f"onnxruntime cannot load the source ({self._refusal or error})" + advice * (self._format == ONNX)
        self.model = model
        why = (
            "onnxruntime cannot load the source itself"
            if self._format == ONNX
            else f"{self._format} itself was not consulted"
        )
        self.caveat = f"against the unoptimized translation: {why}"
        return None

    def is_valid(self) -> bool:
        """Whether the ONNX checker accepts it. If not, it cannot be asked to accept the result."""
        self.load()
        if self.model is None:
            return self._format == ONNX and self._prepared(self.source).objection() is None
        return self.model.objection() is None

    def run(self, feed: Arrays, seconds: float | None) -> Arrays:
        model = self.model
        assert model
        return self.reference.run(lambda inputs: self._runtime.run(model, inputs, seconds), feed)

    def explains(self, trial: Trial, output: str, difference: Difference, seconds: float | None) -> bool:
        """Whether rounding errors alone move the output about as far."""
        while self.load() is None:
            moved = self._noise[trial, output]
            close = difference.largest <= _MARGIN * moved.largest and difference.mean <= _MARGIN * moved.mean
            if close and moved.structural >= difference.structural:
                return True
            if self._noisy_runs[trial] == _MOST_NOISY_RUNS:
                break
            self._measure(trial, seconds)
        return False

    def _measure(self, trial: Trial, seconds: float | None) -> None:
        def run_noisy(inputs: Arrays) -> Arrays:
            return self._runtime.run(self._noisy, noise.jittered_feed(inputs, self._rng), seconds)

        self._noisy_runs[trial] += 1
        try:
            exact = self.run(trial.feed, seconds) if trial.expected else trial.outputs
            outputs = self.reference.run(run_noisy, trial.feed)
        except RunError:
            return  # no excuse, then
        for name, want in exact.items():
            self._noise[trial, name] = self._noise[trial, name].worst(Tolerance().compare(want, outputs[name]))

    @cached_property
    def _noisy(self) -> Runnable:
        assert self.model
        graph = read_model(self._file)
        try:
            infer_graph(graph)
            values = noise.rounded_values(graph)
        except ModelError:
            values = {}  # only the part that a cut kept is sound; the inputs still get their errors
        return noise.jittered(self.model, values)


def translate(source: ModelLike, scratch: Path) -> Path:
    """The model as standard ONNX, with no rewrite that writing it does not need."""
    lower_only(graph := read_model(source))
    write_onnx(graph, path := Path(tempfile.mkdtemp(dir=scratch), "translation.onnx"))
    return path
