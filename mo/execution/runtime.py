"""Runs models, each in its framework's worker."""

from __future__ import annotations

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from mo.errors import UsageError
from mo.execution.arrays import Arrays
from mo.execution.frameworks import ONNXRUNTIME, Framework, NativeModel
from mo.execution.runnable import Runnable
from mo.execution.worker import AbortedError, RunError, Worker

__all__ = ["AbortedError", "Loadable", "RunError", "Runtime"]

Loadable: TypeAlias = Runnable | NativeModel


class Runtime:
    """Each framework holds one model at a time. Creating this starts onnxruntime's process, without waiting."""

    def __init__(self, library: str | os.PathLike[str] | None = None) -> None:
        if library is not None and not Path(library).is_file():
            raise UsageError(f"the custom operator library {os.fspath(library)} does not exist")
        self._library = None if library is None else str(Path(library).resolve())
        self._workers: dict[Framework, Worker] = {}
        self._loaded: dict[Framework, Loadable] = {}
        self._lock = threading.Lock()  # `close` may come from another thread
        self._closed = False
        worker = self.start(ONNXRUNTIME)
        try:
            if self._library is not None:
                worker.call("check_library", self._library)
        except RunError as error:
            self.close()
            raise UsageError(f"cannot load the custom operator library: {error}") from error

    def __enter__(self) -> Runtime:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self, framework: Framework) -> Worker:
        """Importing a framework takes seconds, which an early call lets pass in the background."""
        with self._lock:
            if self._closed:
                raise AbortedError("it was stopped")
            if framework not in self._workers:
                self._workers[framework] = Worker(framework.module)
            return self._workers[framework]

    def load(self, model: Loadable) -> None:
        worker = self.start(model.framework)
        if model is not self._loaded.get(model.framework) or not worker.alive:
            self._loaded.pop(model.framework, None)
            worker.call("load", *model.arguments(self._library))
            self._loaded[model.framework] = model

    def unload(self) -> None:
        """Let go of the models' files."""
        while self._loaded:
            with suppress(AbortedError):  # which lets go of them as well
                self.start(self._loaded.popitem()[0]).call("unload")

    def run(self, model: Loadable, feed: Arrays, seconds: float | None = None) -> Arrays:
        self.load(model)
        outputs: Arrays = self.start(model.framework).call("run", feed, seconds=seconds)
        return outputs

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._workers.values():
                worker.close()
