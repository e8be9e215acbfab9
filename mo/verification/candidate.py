"""A result, in the form in which it can be run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import onnx

from mo.errors import ModelError
from mo.execution.arrays import Arrays
from mo.execution.frameworks import FRAMEWORKS, Framework, NativeModel
from mo.execution.runnable import Runnable
from mo.execution.runtime import Loadable, RunError, Runtime
from mo.formats.loading import ONNX, ModelLike, format_of, read_model
from mo.verification.translation import plugins_in, written_for_running


@dataclass
class Candidate:
    result: ModelLike
    model: Loadable
    remark: str = ""  # how it is run, unless that is in onnxruntime and as it is written

    @staticmethod
    def of(result: ModelLike, scratch: Path, native: Callable[[Framework, Path], NativeModel]) -> Candidate:
        """In its own framework where that is installed, and else as mo reads it back."""
        if isinstance(result, onnx.ModelProto) or (name := format_of(result)) == ONNX:
            return Candidate(result, Runnable.of(result))
        if (framework := FRAMEWORKS.get(name)) and framework.installed:
            return Candidate(result, native(framework, Path(result)), f"the result ran in {framework.name}")
        remark = f"the result was read back by mo and run in onnxruntime, as {name} is not installed"
        return Candidate(result, Runnable.of(written_for_running(read_model(result), scratch)), remark)

    def load(self, runtime: Runtime, scratch: Path) -> None:
        """A plugin's operator that has no kernel gives way to its lowering."""
        try:
            runtime.load(self.model)
        except RunError as error:
            if not error.unknown_operator or not (plugins := plugins_in(graph := read_model(self.result))):
                raise
            names = ", ".join(sorted(plugins))
            try:
                self.model = Runnable.of(written_for_running(graph, scratch))
            except ModelError as failure:
                raise RunError(f"{names} has no kernel, and {failure}") from failure
            self.remark = f"{names} ran as its lowering, for want of a kernel"
            runtime.load(self.model)

    def run(self, runtime: Runtime, feed: Arrays, seconds: float | None) -> Arrays:
        model = self.model
        return runtime.run(model, model.accepted(feed) if isinstance(model, Runnable) else feed, seconds)
