"""A process of its own for a framework, so that a native crash, an endless loop or a huge tensor costs only a run."""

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

_BOILERPLATE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |Non-zero status code returned | Status Message"
    r"|\S+\.(?:cc|cpp|h):\d+ (?:[^()]*\([^()]*\)(?: const)? (?:\[with [^\]]*\] )?)?"
)
_LONGEST_MESSAGE = 300  # characters; what follows is mostly a native stack trace

_early: dict[str, subprocess.Popen[bytes]] = {}  # by module; one that is never taken ends when its input closes


class RunError(Exception):
    """A framework did not load or run a model."""

    @property
    def missing_kernel(self) -> str | None:
        """The operator that onnxruntime has no kernel for, if that is why."""
        found = re.search(r"Could not find an implementation for (\w+)", str(self))
        return found[1] if found else None

    @property
    def too_new(self) -> bool:
        """Whether the model's format is newer than the installed onnxruntime."""
        return "Unsupported model IR version" in str(self)

    @property
    def unknown_operator(self) -> bool:
        return "is not a registered function/op" in str(self)


class AbortedError(RunError):
    """The process crashed, or took too long."""


class Worker:
    """Serves the class `Session` of a module, which only the process imports. Creating it does not wait for that."""

    def __init__(self, module: str) -> None:
        self._module = module
        self._lock = threading.Lock()  # `close` may come from another thread
        self._closed = False
        self._process = _early.pop(module) if module in _early else _start(module)

    @property
    def alive(self) -> bool:
        """If not, its session is lost, and the next call starts another process."""
        return self._process.poll() is None

    def call(self, method: str, *arguments: Any, seconds: float | None = None) -> Any:
        """The method `load` makes the session from these arguments, and `unload` drops it. Others are its own."""
        with self._lock:
            if not self.alive and not self._closed:
                self._stop()
                self._process = _start(self._module)
        process, start = self._process, monotonic()
        assert process.stdin and process.stdout
        try:
            pickle.dump((method, arguments, seconds), process.stdin, pickle.HIGHEST_PROTOCOL)
            process.stdin.flush()
            failure, result = pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:  # ValueError: the pipe was closed
            self._stop()
            if seconds is not None and monotonic() - start >= seconds:
                raise AbortedError(f"it did not finish in {seconds:.0f} s") from error
            raise AbortedError(f"its process ended with status {process.returncode}") from error
        if failure is not None:
            raise RunError(" ".join(_BOILERPLATE.sub("", failure).split())[:_LONGEST_MESSAGE].rstrip("."))
        return result

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._stop()

    def _stop(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):  # a request was left half written
                pipe.close()


def start_early(module: str) -> None:
    """Start the process of this module's next worker, which then does its imports while the caller does its own."""
    _early[module] = _start(module)


def _start(module: str) -> subprocess.Popen[bytes]:
    here = Path(__file__).absolute()
    environment = {
        **os.environ,
        "ORT_DISABLE_TELEMETRY": "1",
        "OPENBLAS_NUM_THREADS": "1",  # numpy only carries arrays there
        "PYTHONPATH": os.pathsep.join([*filter(None, sys.path), str(here.parents[2])]),  # the same packages, and mo
    }
    command = [sys.executable, str(here.with_name("worker_main.py")), module]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment)
