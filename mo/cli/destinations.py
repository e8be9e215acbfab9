"""Where a command's results go."""

from __future__ import annotations

import os
from pathlib import Path

from mo.errors import UsageError

_MODEL_SUFFIXES = (".onnx", ".xml")


def destination(
    models: list[str], out: str | None, folder: str | None = None, name: str | None = None, suffix: str | None = None
) -> Path:
    if out is not None and folder is not None:
        raise UsageError("-o and --output-dir conflict: give one")
    if out is not None and out.lower().endswith(_MODEL_SUFFIXES):
        if name is not None:
            raise UsageError(f"--model-name conflicts with -o {out}, which names the file already")
        if suffix is not None and not out.lower().endswith(suffix):
            raise UsageError(f"--format conflicts with -o {out}: that format's files end in {suffix}")
        return Path(out)
    folder, source, suffix = out or folder, Path(os.path.abspath(models[0])), suffix or ".onnx"
    if name is not None:
        return Path(folder or "", name + suffix)
    name = source.name if os.path.isdir(source) else source.stem
    path = Path(folder, name + suffix) if folder else Path(f"{name}.optimized{suffix}")
    if os.path.realpath(path) in map(os.path.realpath, models):
        raise UsageError(f"the result would replace the model; if that is meant, say -o {path}")
    return path


def folder_destination(source: Path, out: str | None) -> Path:
    if out is not None and out.lower().endswith(_MODEL_SUFFIXES):
        model = min(source.rglob("*.onnx"))
        raise UsageError(f"{source} is a folder; give -o a folder too, or name the model in it, such as {model}")
    path = Path(out or f"{source.resolve().name}.optimized")
    if path.resolve().is_relative_to(source.resolve()) or source.resolve().is_relative_to(path.resolve()):
        raise UsageError(f"cannot write {path}: one of it and {source} lies within the other")
    return path


def report_destination(text: str) -> Path:
    """Checked before the work starts, which may take minutes."""
    if not text.lower().endswith((".html", ".htm")):
        raise UsageError(f"--report takes a file ending in .html, not {text!r}")
    path = Path(text)
    if path.is_dir():
        raise UsageError(f"cannot write {path}: it is a folder")
    nearest = next(folder for folder in path.absolute().parents if os.path.lexists(folder))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise UsageError(f"cannot write {path}: {nearest} is not a folder that may be written to")
    return path
