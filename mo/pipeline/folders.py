"""A folder of ONNX models with their configuration and vocabulary files, as optimum exports one."""

from __future__ import annotations

import shutil
from collections.abc import Iterable
from pathlib import Path

from mo.errors import ModelError
from mo.formats.loading import format_of, read_model
from mo.formats.staging import staged


def models_in(path: Path) -> list[Path]:
    """Relative to it. Nothing for a file, and for a folder that is itself one model."""
    if not path.is_dir():
        return []
    try:
        format_of(path)
    except ModelError:
        if models := [file for file in _files_in(path) if file.suffix.lower() == ".onnx"]:
            return models
        raise
    return []


def copy_other_files(source: Path, models: Iterable[Path], destination: Path) -> None:
    """All but the models and their weights, so that the new folder can take the old one's place."""
    converted = {file.resolve() for model in models for file in read_model(source / model).model.files}
    for file in _files_in(source):
        is_ours = file.suffix == ".data" and (destination / file).exists()  # a result's weights, by chance so named
        if (source / file).resolve() not in converted and not is_ours:
            with staged(destination / file) as draft:
                shutil.copyfile(source / file, draft)


def _files_in(folder: Path) -> list[Path]:
    files = sorted(file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    return [file for file in files if not any(part.startswith(".") for part in file.parts)]
