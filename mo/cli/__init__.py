"""The `mo` command. Nothing heavy is imported until the arguments have been understood.

Imports pipeline and below.
"""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Sequence

from mo.cli import terminal
from mo.cli.arguments import parse
from mo.errors import Error, VerificationError

_FAILED_VERIFICATION, _BAD_INPUT, _BUG = 1, 2, 3
_SIGNALLED = 128  # plus the signal's number, as shells report it
_CLOSED_PIPE = _SIGNALLED + 13


class _Terminated(BaseException):
    """SIGTERM or SIGHUP, raised so that it unwinds and cleans up as Ctrl-C does."""


def _terminate(number: int, _: object) -> None:
    raise _Terminated(number)


def run(words: Sequence[str], *, own_process: bool = False) -> int:
    """Carry out a command line, and return its exit status."""
    try:
        arguments = parse(words)
        if own_process:
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # starting its threads costs more than they save
            if arguments.command == "convert" and arguments.verify:
                _start_onnxruntime()
        from mo.cli import commands

        status = commands.run(arguments)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        raise
    except Exception as error:
        if "--debug" in words:
            import traceback

            for line in traceback.format_exc().splitlines():
                print(terminal.printable(line), file=sys.stderr)
        return _explain(error)


def _start_onnxruntime() -> None:
    from mo.execution.frameworks import ONNXRUNTIME
    from mo.execution.worker import start_early

    start_early(ONNXRUNTIME.module)


def _explain(error: Exception) -> int:
    if isinstance(error, Error):
        terminal.tell("error", str(error))
        return _FAILED_VERIFICATION if isinstance(error, VerificationError) else _BAD_INPUT
    from mo.pipeline.extensions import blame

    if culprit := blame(error):
        terminal.tell("error", culprit)
        return _BAD_INPUT
    if isinstance(error, OSError | MemoryError):  # the machine's trouble, such as a full disk behind stdout
        terminal.tell("error", str(error) or "out of memory")
        return _BAD_INPUT
    terminal.tell("error", f"{type(error).__name__}: {error}. This is a bug in mo; --debug shows where")
    return _BUG


def main() -> None:
    """The process. It is short and frees little, so collecting garbage and tearing down would only cost time."""
    gc.disable()
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):  # Windows has no SIGHUP
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, _terminate)
    terminal.prepare()
    try:
        status = run(sys.argv[1:], own_process=True)
    except KeyboardInterrupt:
        status = _SIGNALLED + signal.SIGINT
    except _Terminated as ending:
        status = _SIGNALLED + ending.args[0]
    except BrokenPipeError:
        status = _CLOSED_PIPE
    os._exit(status)
