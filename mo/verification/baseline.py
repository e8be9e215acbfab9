"""The model that says what is right: the source itself or, where onnxruntime cannot load that, its translation."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from mo.edits.reference import Reference
from mo.errors import ModelError
from mo.execution.arrays import Arrays
from mo.execution.frameworks import FRAMEWORKS, NativeModel
from mo.execution.runnable import Runnable
from mo.execution.runtime import Loadable, RunError, Runtime
from mo.formats.loading import ONNX, ModelLike, format_of, read_model
from mo.options import Options
from mo.verification.translation import written_for_running


class Baseline:
    """`scratch` is a folder that outlives this. `options` are those that the source is read with."""

    def __init__(
        self, source: ModelLike, reference: Reference, runtime: Runtime, scratch: Path, options: Options | None = None
    ) -> None:
        self.source, self.reference, self.scratch = source, reference, scratch
        self.format = format_of(source)
        self.file = source  # or its translation
        self.model: Runnable | None = None  # once onnxruntime has loaded it
        self.instrument: Callable[[Runnable], Runnable] = lambda model: model  # may add outputs
        self._runtime, self._options = runtime, options or Options()
        self._refusal: str | None = None  # why onnxruntime does not load the source
        self._native: NativeModel | None = None
        self._framework = framework if (framework := FRAMEWORKS.get(self.format)) and framework.installed else None
        if self._framework:
            runtime.start(self._framework)

    @property
    def is_translation(self) -> bool:
        return self.file is not self.source

    def _prepared(self) -> Runnable:
        self.reference.prepare((model := Runnable.of(self.file)).proto)
        return model

    def _load(self) -> None:
        self._runtime.load(model := self.instrument(self._prepared()))
        self.model = model

    def load_original(self) -> bool:
        """Touches no graph, so another thread may call it."""
        if self.model is None and self._refusal is None and self.format == ONNX:
            try:
                self._load()
            except RunError as error:
                self._refusal = str(error)
        return self.model is not None

    def load(self) -> str | None:
        """Says why not, if onnxruntime loads neither the source nor its translation."""
        return None if self.load_original() else self._load_translation

    @cached_property
    def _load_translation(self) -> str | None:
        try:
            graph = read_model(self.source, self._options)
            self._native = NativeModel.of(self._framework, graph, self._options) if self._framework else None
            self.file = written_for_running(graph, self.scratch)
            self._load()
        except (ModelError, RunError) as error:
            if self.format != ONNX:
                return f"onnxruntime cannot load the unoptimized translation ({error})"
            advice = "if it has custom operators, supply their kernels with --custom-ops-library"
            return f"onnxruntime cannot load the source ({self._refusal}); {advice}"
        return None

    def is_valid(self) -> bool:
        """Whether the ONNX checker accepts it. If not, it cannot be asked to accept the result."""
        if self.format != ONNX:
            return True  # what a translation gets wrong is mo's fault
        unloadable = self.load()
        return (Runnable.of(self.source) if unloadable else self._prepared()).objection() is None

    @cached_property
    def native(self) -> NativeModel | str:
        """A translated source in its own framework, or why that cannot stand in for it."""
        if self._framework is None:
            return "it is not installed" if self.format in FRAMEWORKS else "mo has no way to run it"
        self.load()
        if self._native is None or not self.is_translation:
            return "the source could not be translated as it is"
        edited = self._prepared()
        inputs = {entry.name for entry in edited.proto.graph.input}
        if inputs != set(self._native.inputs) or not set(edited.outputs()) <= set(self._native.outputs):
            return "it cannot run a part of a model"
        try:
            self._runtime.load(self._native)
        except RunError as error:
            return f"it cannot load the model ({error})"
        return self._native

    def run(self, feed: Arrays, seconds: float | None, variant: Loadable | None = None) -> Arrays:
        """What the result must give for this feed. `variant` takes the model's place."""
        model = variant or self.model
        assert model
        return self.reference.run(lambda inputs: self._runtime.run(model, inputs, seconds), feed)
