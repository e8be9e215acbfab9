"""Output is made in a hidden folder beside its destination, and moved there only when it is whole."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import onnx

from mo.errors import Error, UsageError
from mo.formats.onnx.writer import data_path


@contextmanager
def staged(destination: Path, sources: Sequence[Path] = ()) -> Iterator[Path]:
    """A path to write to. Leaving the block without an exception puts the file, and its data file, in place.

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
            draft = Path(folder, destination.name)
            yield draft
            _put_in_place(draft, destination, needed, durably=in_place)
    except OSError as error:
        reason = f"{error.filename} is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise Error(f"cannot write {destination}: {reason or error}") from error


def _entry(path: Path) -> Path:
    """What renaming onto the path replaces: a link, and not its target."""
    return path.parent.resolve() / path.name


def _is_among(path: Path, files: Sequence[Path]) -> bool:
    return path.exists() and any(file.exists() and path.samefile(file) for file in files)


def _put_in_place(draft: Path, destination: Path, needed: Sequence[Path], *, durably: bool) -> None:
    """Wherever this is cut short, the destination is a whole model: the old one or the new."""
    data, final_data = data_path(draft), data_path(destination)
    spare = _unused_name(destination)
    interim = _repointed(draft, spare.name) if data.exists() and os.path.lexists(final_data) else None
    for file in filter(Path.exists, (draft, data, interim or draft)):
        if durably:  # the only other copy is about to go, so this one must outlast a power cut
            with file.open("rb+") as opened:
                os.fsync(opened.fileno())
        if destination.exists():
            shutil.copymode(destination, file)
    if interim is None:
        if data.exists():
            os.replace(data, final_data)
        os.replace(draft, destination)
        return
    # The old model may need the old data, and two files cannot be swapped at once. So the new model first arrives
    # with its data under a spare name, and stays so if the proper name is not to be had.
    os.replace(data, spare)
    os.replace(interim, destination)
    if _is_among(final_data, needed) or final_data.is_dir():
        return
    try:
        os.link(spare, data)
    except OSError:  # a file system without hard links
        return
    os.replace(data, final_data)
    os.replace(draft, destination)
    spare.unlink()


def _unused_name(destination: Path) -> Path:
    candidates = (destination.with_name(f"{destination.name}.{number}.data") for number in count(1))
    return next(path for path in candidates if not os.path.lexists(path))


def _repointed(draft: Path, location: str) -> Path:
    """A copy of the model that looks for its data at `location`."""
    model = onnx.ModelProto.FromString(draft.read_bytes())
    for tensor in model.graph.initializer:
        for entry in tensor.external_data:
            if entry.key == "location":
                entry.value = location
    copy = draft.with_name(draft.name + ".interim")
    copy.write_bytes(model.SerializeToString())
    return copy
