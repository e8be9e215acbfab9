"""Loads users' operators, rules and Paddle translations, which register themselves when they are imported."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from mo import catalogue
from mo.errors import UsageError
from mo.options import names

ENTRY_POINT_GROUP = "mo.extensions"

_loaded: set[str] = set()  # files


def load_extensions(paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = ()) -> None:
    """Import these Python files and folders of them, and installed packages' entry points. Each loads once."""
    if isinstance(paths, str | os.PathLike):
        paths = names(paths) if isinstance(paths, str) else [paths]
    with catalogue.lock:
        _load_installed()
        _load_files([Path(path) for path in paths])


def _load_files(paths: list[Path]) -> None:
    for path in paths:
        files = sorted(path.glob("[!.]*.py")) if os.path.isdir(path) else [path]
        if not files or not all(os.path.isfile(file) and file.suffix == ".py" for file in files):
            raise UsageError(f"the extension {path} is neither a Python file nor a folder that holds some")
        for file in files:
            if str(file.resolve()) not in _loaded:
                _load(str(file), partial(_import_file, file.resolve()))


@cache
def _load_installed() -> None:
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        _load(f"{entry.name} ({entry.value})", entry.load)
        _loaded.add(str(sys.modules[entry.module].__file__))


def _import_file(path: Path) -> None:
    # The first part of a module's name is its rules' family; the second keeps it from hiding a real module.
    spec = spec_from_file_location(f"{path.stem}.mo_extension", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    _loaded.add(str(path))


def _load(name: str, importer: Callable[[], object]) -> None:
    try:
        importer()
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        where = f" at line {lines[0]}" if lines else ""
        raise UsageError(f"the extension {name} failed to load{where}: {type(error).__name__}: {error}") from error


def blame(error: Exception) -> str | None:
    """Words for an exception that came out of an extension's code; None for any other."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.filename in _loaded:
            where = f"in {frame.name}, line {frame.lineno}"
            return f"the extension {frame.filename} failed {where}: {type(error).__name__}: {error}"
    return None
