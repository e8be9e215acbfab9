"""A folder of ONNX models with their configuration and vocabulary files, as optimum exports one."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from mo.edits import share_dims
from mo.errors import ModelError
from mo.formats.loading import format_of, read_model
from mo.formats.staging import staged
from mo.options import Options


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


def options_by_model(source: Path, models: Iterable[Path], options: Options) -> dict[Path, Options]:
    """An encoder and its decoder name different sizes, so each takes those of `dim` that it has."""
    if options.dim is None:
        return dict.fromkeys(models, options)
    graphs = {model: read_model(source / model) for model in models}
    shares = share_dims(options.dim, list(graphs.values()))
    return {model: replace(options, dim=share) for model, share in zip(graphs, shares, strict=True)}


def copy_other_files(source: Path, results: Mapping[Path, Path], destination: Path) -> list[Path]:
    """All but the models and their weights. Returns the files that were left out, as a result has their name."""
    converted = {file.resolve() for model in results for file in read_model(source / model).model.files}
    written = {file.resolve() for result in results.values() for file in read_model(result).model.files}
    others = [file for file in _files_in(source) if (source / file).resolve() not in converted]
    clashing = [file for file in others if (destination / file).resolve() in written]
    for file in others:
        if file not in clashing:
            with staged(destination / file) as draft:
                shutil.copyfile(source / file, draft)
    return clashing


def _files_in(folder: Path) -> list[Path]:
    files = sorted(file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    return [file for file in files if not any(part.startswith(".") for part in file.parts)]
