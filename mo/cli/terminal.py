"""Text on a terminal. Everything passes through `printable`, so a name from a model cannot act as an escape."""

from __future__ import annotations

import io
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_LEVELS = {"error": "red", "warning": "yellow", "hint": "cyan"}
_LONGEST_MESSAGE = 2000
_WIDEST_COLUMN = 60  # a longer cell pushes only its own row out of line
_QUIET_SECONDS = 1.5
_ERASE_LINE = "\r\x1b[K"


class Styled(str):
    """Text that is shown in a style where the terminal has colours."""

    style = ""


def styled(text: str, style: str) -> Styled:
    result = Styled(text)
    result.style = style
    return result


def prepare() -> None:
    """Let no character be an error, whatever the locale, and let a stream that was closed swallow its text."""
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:  # or the next file to be opened would become that stream
        os.set_inheritable(spare, True)
    sys.stdout, sys.stderr = (stream or open(spare, "w", errors="ignore") for stream in (sys.stdout, sys.stderr))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _is_terminal(to_stderr: bool) -> bool:
    return (sys.stderr if to_stderr else sys.stdout).isatty() and os.environ.get("TERM") != "dumb"


def _render(part: str, to_stderr: bool = False) -> str:
    if isinstance(part, Styled) and part.style and _is_terminal(to_stderr) and not os.environ.get("NO_COLOR"):
        return f"\x1b[{_STYLES[part.style]}m{printable(part)}\x1b[0m"
    return printable(part)


def line(*parts: str) -> None:
    print(*map(_render, parts))


def one_line(message: str) -> str:
    text = " ".join(message.splitlines())
    return text if len(text) <= _LONGEST_MESSAGE else f"{text[: _LONGEST_MESSAGE // 2]} ... {text[-200:]}"


def tell(level: str, message: str) -> None:
    """An error, a warning or a hint, as one line on stderr."""
    label = _render(styled(f"{level}:", _LEVELS[level]), to_stderr=True)
    print("mo:", label, printable(one_line(message)), file=sys.stderr, flush=True)


def table(rows: Sequence[Sequence[str]], align: str) -> None:
    """`align` has a `<` or `>` for each column."""
    widths = [min(max(len(printable(cell)) for cell in column), _WIDEST_COLUMN) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = []
        for cell, width, side in zip(row, widths, align, strict=True):
            padding = " " * (width - len(printable(cell)))
            cells.append(_render(cell) + padding if side == "<" else padding + _render(cell))
        print("  ".join(cells).rstrip())


@contextmanager
def progress(stage: str) -> Iterator[Callable[[str], None]]:
    """Show the stage and the time on stderr once the work turns out slow. The value announces the next stage."""
    stages, done, start = [stage], threading.Event(), time.monotonic()

    def show() -> None:
        if done.wait(_QUIET_SECONDS):
            return
        while not done.is_set():
            text = f"{printable(stages[-1])[:60]} ... {time.monotonic() - start:.0f} s"
            print(_ERASE_LINE + text, end="", file=sys.stderr, flush=True)
            done.wait(0.2)
        print(_ERASE_LINE, end="", file=sys.stderr, flush=True)

    if not _is_terminal(to_stderr=True):
        yield stages.append
        return
    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield stages.append
    finally:
        done.set()
        thread.join()
