"""The options of a conversion. Each is a keyword of `convert_model` and a flag of `mo convert`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Options:
    # Rewriting
    opset: int | None = None
    skip: str | Sequence[str] = ()
    avoid: str | Sequence[str] = ()
    fold_limit: int | None = None
    freeze_defaults: bool = False
    extensions: str | Sequence[str | os.PathLike[str]] = ()

    # Model Optimizer's edits: each takes its flag's text, or Python values
    input: Any = None
    input_shape: Any = None
    output: Any = None
    batch: Any = None
    layout: Any = None
    source_layout: Any = None
    target_layout: Any = None
    mean_values: Any = None
    scale_values: Any = None
    scale: Any = None
    reverse_input_channels: bool = False
    compress_to_fp16: bool = False

    # Writing
    external_data: bool = False

    # Verifying
    verify: bool = True
    strict: bool = False
    verify_with: Any = None
    expect: Any = None
    rtol: float | None = None
    atol: float | None = None
    custom_ops_library: str | os.PathLike[str] | None = None


def names(option: str | Sequence[str]) -> list[str]:
    """A list option, which may also be one comma-separated string."""
    return [name.strip() for name in option.split(",") if name.strip()] if isinstance(option, str) else list(option)
