"""The inputs and outputs that the user supplies."""

from __future__ import annotations

import os
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from mo.errors import UsageError
from mo.execution.arrays import Arrays
from mo.formats.loading import PathLike
from mo.ir import Graph, Input, dtypes
from mo.options import Options


def supplied_runs(graph: Graph, options: Options) -> list[tuple[Arrays, Arrays | None]]:
    """Each feed that `verify_with` gives, with the outputs that `expect` gives for it."""
    feeds = [read_feed(item, graph, "--verify-with") for item in _items(options.verify_with)]
    if not (expected := [_read(item) for item in _items(options.expect)]):
        return [(feed, None) for feed in feeds]
    if not feeds and all(entry.default is not None for entry in graph.inputs):
        feeds = [{}]
    if len(feeds) != len(expected):
        raise UsageError("each --expect needs a --verify-with that holds the inputs it is for")
    return [(feed, _as_outputs(arrays, graph)) for feed, arrays in zip(feeds, expected, strict=True)]


def _items(option: Any) -> list[Any]:
    if option is None:
        return []
    return list(option) if isinstance(option, list | tuple) else [option]


def _read(source: PathLike | Mapping[str, Any]) -> Arrays:
    if isinstance(source, Mapping):
        return dict(source)
    path = os.fspath(source)
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as archive:
            return {name: np.asarray(array) for name, array in archive.items()}
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror or error}") from error
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise UsageError(f"{path} is not an .npz file of plain arrays: {error}") from error


def read_feed(source: PathLike | Mapping[str, Any], graph: Graph, flag: str) -> Arrays:
    """An .npz file or a mapping, checked against the graph's inputs. Errors name the flag and the file."""
    arrays, origin = _read(source), flag if isinstance(source, Mapping) else f"{flag}: {os.fspath(source)}"
    inputs = {entry.name: entry for entry in graph.inputs}
    if unknown := [name for name in arrays if name not in inputs]:
        raise UsageError(f"{origin} holds {unknown[0]!r}, but the model's inputs are {list(inputs)}")
    for name, entry in inputs.items():
        if name not in arrays and entry.default is None and not entry.declared.type.HasField("optional_type"):
            raise UsageError(f"{origin} lacks the input {name!r}")
    return {name: _as_input(given, inputs[name], origin) for name, given in arrays.items()}


def _as_input(given: Any, entry: Input, origin: str) -> Any:
    if not (dtype := entry.dtype):
        return given
    array, wanted, dims = np.asarray(given), dtypes.to_numpy(dtype), entry.shape
    fits = dims is None or (
        len(dims) == array.ndim and all(dim == n for dim, n in zip(dims, array.shape, strict=True) if type(dim) is int)
    )
    if not fits or not np.can_cast(array.dtype, wanted, "same_kind"):
        held = f"{array.dtype}{list(array.shape)}"
        raise UsageError(f"{origin} holds {held} for {entry.name!r}, which is {entry.value.info}")
    return array.astype(wanted, copy=False)


def _as_outputs(arrays: Arrays, graph: Graph) -> Arrays:
    """Arrays go by the outputs' names, or by their order, as `numpy.savez(path, *outputs)` keeps it."""
    names = graph.output_names
    if arrays and arrays.keys() <= set(names):
        return arrays
    for prefix in ("", "arr_"):
        if arrays.keys() == {f"{prefix}{at}" for at in range(len(names))}:
            return {name: arrays[f"{prefix}{at}"] for at, name in enumerate(names)}
    raise UsageError(f"--expect holds {list(arrays)}, but the model's outputs are {names}")
