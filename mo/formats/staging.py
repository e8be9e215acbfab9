"""Output is made in a hidden folder beside its destination, and moved there only when it is whole."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from mo.errors import Error, UsageError

_PATIENCE = 10  # seconds; another conversion holds its lock for a few renames


@dataclass(frozen=True)
class Staging:
    """A draft, with the files beside it, on its way to its destination."""

    draft: Path
    destination: Path
    needed: Sequence[Path]  # the source model's files, unless that model is what is being replaced
    in_place: bool

    def companions(self) -> list[Path]:
        return sorted(file for file in self.draft.parent.iterdir() if file != self.draft)

    def is_needed(self, path: Path) -> bool:
        return _is_among(path, self.needed)

    def unused_name(self, pattern: str) -> Path:
        """A path beside the destination, named by its name and then `pattern` with a number in it."""
        paths = (
            self.destination.with_name(utf8_name(self.destination) + pattern.format(number)) for number in count(1)
        )
        return next(path for path in paths if not os.path.lexists(path))

    def prepare(self, file: Path) -> None:
        """Done once for each file, before any is moved."""
        if self.in_place:  # the only other copy is about to go, so this one must outlast a power cut
            with file.open("rb+") as opened:
                os.fsync(opened.fileno())
        if self.destination.exists():
            shutil.copymode(self.destination, file)

    def replace_files(self) -> None:
        """The main file never stands beside another model's companions, even if this is cut short.

        The old files first move to a folder, main file first, and that goes only when all new ones have arrived.
        """
        moves = {file: self.destination.with_name(file.name) for file in (*self.companions(), self.draft)}
        old = [final for final in reversed(moves.values()) if os.path.lexists(final)] if len(moves) > 1 else []
        if kept := next((final for final in old if self.is_needed(final) or final.is_dir()), None):
            raise UsageError(f"cannot write {kept}: it is a folder, or part of the source model")
        with ExitStack() as undo:
            if old:
                (aside := self.unused_name(".previous-{}")).mkdir()
                undo.callback(aside.rmdir)
            for file, place in [*((final, aside / final.name) for final in old), *moves.items()]:
                os.replace(file, place)
                undo.callback(os.replace, place, file)
            undo.pop_all()
        if old:
            shutil.rmtree(aside)


@contextmanager
def staged(
    destination: Path, sources: Sequence[Path] = (), put_in_place: Callable[[Staging], None] = Staging.replace_files
) -> Iterator[Path]:
    """A path to write to. Leaving the block without an exception puts it in place, with all that is beside it.

    `sources` are the source model's file and then its data. They are left alone, unless the destination is that model.
    """
    try:
        if destination.exists() and not destination.is_file():
            raise UsageError(f"cannot write {destination}: it exists, and is not a regular file")
        in_place = bool(sources) and _entry(destination) in (_entry(sources[0]), sources[0].resolve())
        needed = () if in_place else sources
        if _is_among(destination, needed[1:]):
            raise UsageError(f"cannot write {destination}: it holds weights of {sources[0]}")
        destination.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".mo-", dir=destination.parent) as folder:
            staging = Staging(Path(folder, destination.name), destination, needed, in_place)
            yield staging.draft
            for file in (staging.draft, *staging.companions()):
                staging.prepare(file)
            with _locked(destination) if staging.companions() else nullcontext():
                put_in_place(staging)
    except OSError as error:
        reason = f"{error.filename} is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise Error(f"cannot write {destination}: {reason or error}") from error


@contextmanager
def _locked(destination: Path) -> Iterator[None]:
    """Two conversions that moved their files at once could leave one's graph with the other's weights."""
    lock, deadline = destination.with_name(f".{destination.name}.lock"), time.monotonic() + _PATIENCE
    while True:
        try:
            lock.mkdir()
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise Error(f"another conversion is writing {destination}; if none is, remove {lock}") from None
            time.sleep(0.01)
    try:
        yield
    finally:
        lock.rmdir()


def utf8_name(path: Path) -> str:
    """Its name as a model can hold it, with each byte that is not UTF-8 spelled out."""
    return re.sub("[\ud800-\udfff]", lambda match: f"_{ord(match[0]) & 0xFF:02x}", path.name)


def _entry(path: Path) -> Path:
    """What renaming onto the path replaces: a link, and not its target."""
    return path.parent.resolve() / path.name


def _is_among(path: Path, files: Sequence[Path]) -> bool:
    return path.exists() and any(file.exists() and path.samefile(file) for file in files)
