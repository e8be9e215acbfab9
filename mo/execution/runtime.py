"""onnxruntime, at arm's length: see `worker.py`."""

from __future__ import annotations

import os
import pickle
import re
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

from google.protobuf.message import EncodeError

from mo.errors import UsageError
from mo.execution.arrays import Arrays
from mo.execution.runnable import Runnable

_BOILERPLATE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |Non-zero status code returned | Status Message"
    r"|\S+\.(?:cc|cpp|h):\d+ (?:[^()]*\([^()]*\)(?: const)? (?:\[with [^\]]*\] )?)?"
)
_LONGEST_MESSAGE = 300


class RunError(Exception):
    """onnxruntime did not load or run a model."""

    @property
    def missing_kernel(self) -> str | None:
        """The operator that it has no kernel for, if that is why."""
        found = re.search(r"Could not find an implementation for (\w+)", str(self))
        return found[1] if found else None


class AbortedError(RunError):
    """The process crashed, or took too long."""


class Runtime:
    """One model at a time, with onnxruntime's optimizer off. Creating it starts the process, without waiting."""

    def __init__(self, library: str | os.PathLike[str] | None = None) -> None:
        if library is not None and not Path(library).is_file():
            raise UsageError(f"the custom operator library {os.fspath(library)} does not exist")
        self._library = None if library is None else str(Path(library).resolve())
        self._loaded: Runnable | None = None
        self._lock = threading.Lock()  # `close` may come from another thread
        self._closed = False
        self._process = self._start()
        try:
            if self._library is not None:
                self._call("check_library", self._library)
        except RunError as error:
            self.close()
            raise UsageError(f"cannot load the custom operator library: {error}") from error

    def __enter__(self) -> Runtime:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def load(self, model: Runnable) -> None:
        if model is not self._loaded or self._process.poll() is not None:
            self._loaded = None
            try:
                serialized = model.proto.SerializeToString()
            except (EncodeError, ValueError) as error:
                raise RunError("it holds more than 2 GB in memory") from error
            self._call("load", serialized, str(model.folder), self._library)
            self._loaded = model

    def unload(self) -> None:
        if self._loaded is not None:
            self._loaded = None
            with suppress(AbortedError):  # which lets go of the files as well
                self._call("unload")

    def run(self, model: Runnable, feed: Arrays, seconds: float | None = None) -> Arrays:
        self.load(model)
        start = monotonic()
        try:
            outputs: Arrays = self._call("run", feed, seconds)
        except AbortedError as error:
            if seconds is not None and monotonic() - start >= seconds:
                raise AbortedError(f"it did not finish in {seconds:.0f} s") from error
            raise
        return outputs

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._stop()

    def _call(self, method: str, *arguments: Any) -> Any:
        with self._lock:
            if self._process.poll() is not None and not self._closed:
                self._stop()
                self._process = self._start()
        process = self._process
        assert process.stdin and process.stdout
        try:
            pickle.dump((method, arguments), process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            failure, result = pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:  # ValueError: the pipe was closed
            self._loaded = None
            self._stop()
            raise AbortedError(f"onnxruntime's process ended with status {process.returncode}") from error
        if failure is not None:
            raise RunError(" ".join(_BOILERPLATE.sub("", failure).split())[:_LONGEST_MESSAGE].rstrip("."))
        return result

    @staticmethod
    def _start() -> subprocess.Popen[bytes]:
        environment = {
            **os.environ,
            "ORT_DISABLE_TELEMETRY": "1",
            "OPENBLAS_NUM_THREADS": "1",  # numpy only carries arrays there
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),  # the same packages as here
        }
        command = [sys.executable, str(Path(__file__).with_name("worker.py"))]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment)

    def _stop(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):  # a request was left half written
                pipe.close()
