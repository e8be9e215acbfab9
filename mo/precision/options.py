"""What the user asks of the precision."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from mo.errors import UsageError
from mo.options import Options, names

FeedSource: TypeAlias = "Path | Mapping[str, Any]"

# For a scale to each channel, and for 4-bit blocks.
_LEAST_OPSETS = {"fp16": 0, "int8": 13, "int4": 21}


@dataclass(frozen=True)
class PrecisionOptions:
    mode: str
    calibration: list[FeedSource]
    max_error: float | None
    keep: list[str]
    half_interface: bool
    for_onnxruntime: bool = False  # its own operators may be used

    @property
    def least_opset(self) -> int:
        return _LEAST_OPSETS[self.mode]


def requested(options: Options) -> PrecisionOptions | None:
    """None if the precision is to stay."""
    mode, keep = options.precision, names(options.keep_precision)
    if options.fp16_io and mode != "fp16":
        raise UsageError("--fp16-io needs --precision fp16")
    if mode is None:
        given = {"calibrate": options.calibrate, "max-error": options.max_error, "keep-precision": keep or None}
        if flag := next((flag for flag, value in given.items() if value is not None), None):
            raise UsageError(f"--{flag} needs --precision")
        return None
    if mode not in _LEAST_OPSETS:
        raise UsageError(f"--precision must be fp16, int8 or int4, not {mode!r}")
    if options.compress_to_fp16:
        raise UsageError("--precision conflicts with --compress-to-fp16")
    return PrecisionOptions(mode, _feed_sources(options.calibrate), options.max_error, keep, options.fp16_io)


def _feed_sources(given: Any) -> list[FeedSource]:
    if given is None:
        return []
    if isinstance(given, str | os.PathLike):
        if not Path(given).is_dir():
            raise UsageError(f"--calibrate: {os.fspath(given)} is not a folder")
        if not (files := sorted(Path(given).glob("*.npz"))):
            raise UsageError(f"--calibrate: {os.fspath(given)} holds no .npz file")
        return list(files)
    if isinstance(given, list | tuple) and given and all(isinstance(x, str | os.PathLike | Mapping) for x in given):
        return [item if isinstance(item, Mapping) else Path(item) for item in given]
    raise UsageError("the option calibrate must be a folder, or a list of .npz files or of dicts of arrays")
