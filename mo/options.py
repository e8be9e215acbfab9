"""The options of a conversion. Each is a keyword of `convert_model` and a flag of `mo convert`."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, TypeAlias

from mo.errors import UsageError

# The edits that take a value, and are None when they are not asked for.
EDITING = (
    *("input", "input_shape", "output", "batch", "layout", "source_layout", "target_layout"),
    *("mean_values", "scale_values", "scale", "rename", "dim"),
)
_MOST_LISTED = 8

Paths: TypeAlias = "str | os.PathLike[str] | Sequence[str | os.PathLike[str]]"


@dataclass(frozen=True, kw_only=True)
class Options:
    # Reading
    saved_model_tags: str | Sequence[str] = ()
    signature: str | None = None

    # Rewriting
    target: str | os.PathLike[str] | None = None
    opset: int | None = None
    exact: bool = False
    only: str | Sequence[str] = ()
    skip: str | Sequence[str] = ()
    avoid: str | Sequence[str] = ()
    fold_limit: int | None = None
    freeze_defaults: bool = False
    extensions: Paths = ()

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

    # Other edits
    rename: Any = None
    dim: Any = None

    # Lowering the precision
    compress_to_fp16: bool = False
    precision: str | None = None
    calibrate: Any = None
    max_error: float | None = None
    keep_precision: str | Sequence[str] = ()
    fp16_io: bool = False

    # Explaining
    why: str | Sequence[str] = ()
    dump: str | os.PathLike[str] | None = None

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

    def __new__(cls, **keywords: Any) -> Options:
        known = [field.name for field in fields(cls)]
        if unknown := keywords.keys() - known:
            raise UsageError(f"there is no option {min(unknown)!r}{suggestion(min(unknown), known)}")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for field in fields(self):
            given = getattr(self, field.name)
            if field.type != "Any" and given is not field.default:
                expected, fits = _CHECKS[str(field.type)]
                if not fits(given):
                    raise UsageError(f"the option {field.name} must be {expected}, not {given!r}")


def _is_amount(given: Any, kind: type) -> bool:
    return not isinstance(given, bool) and isinstance(given, kind) and bool(given >= 0)  # type: ignore[operator]


def _is_list_of(given: Any, *kinds: type) -> bool:
    return isinstance(given, Collection) and all(isinstance(item, kinds) for item in given)


def _is_paths(given: Any) -> bool:
    return isinstance(given, os.PathLike) or _is_list_of(given, str, os.PathLike)


# By annotation. Options that take `Any` are checked by whatever parses them.
_CHECKS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "bool": ("True or False", lambda given: isinstance(given, bool)),
    "str | None": ("text", lambda given: isinstance(given, str)),
    "int | None": ("a whole number of 0 or more", lambda given: _is_amount(given, Integral)),
    "float | None": ("a number of 0 or more", lambda given: _is_amount(given, Real)),
    "str | Sequence[str]": ("a name or a list of names", lambda given: _is_list_of(given, str)),
    "str | os.PathLike[str] | None": ("a path", lambda given: isinstance(given, str | os.PathLike)),
    "Paths": ("a path or a list of paths", _is_paths),
}


def names_tensors(options: Options) -> bool:
    """Whether a flag may name a constant. The model must then be read `literal`ly, with equal constants apart."""
    return options.input is not None or options.output is not None


def asks_for_edits(options: Options) -> bool:
    return options.reverse_input_channels or any(getattr(options, flag) is not None for flag in EDITING)


def asks_for_precision(options: Options) -> bool:
    """By any of its options, since those that come without `precision` must be refused."""
    values = (options.precision, options.calibrate, options.max_error)
    return options.fp16_io or bool(options.keep_precision) or any(value is not None for value in values)


def flag_of(option: str) -> str:
    """As messages spell it."""
    return "--" + option.replace("_", "-")


def names(option: str | Sequence[str]) -> list[str]:
    """A list option, which may also be one comma-separated string."""
    return [name.strip() for name in option.split(",") if name.strip()] if isinstance(option, str) else list(option)


def suggestion(wrong: str, known: Iterable[str], likeness: float = 0.6) -> str:
    """The end of a sentence that lists the names near a misspelled one; empty if there are none."""
    import difflib

    by_lower = {name.lower(): name for name in known}
    near = [by_lower[name] for name in difflib.get_close_matches(wrong.lower(), by_lower, cutoff=likeness)]
    return f"; did you mean {' or '.join(map(repr, near))}?" if near else ""


def listed(items: Sequence[str]) -> str:
    """Names for a message: the first few, and a count of the rest."""
    rest = len(items) - _MOST_LISTED
    return ", ".join(map(repr, items[:_MOST_LISTED])) + (f" and {rest} more" if rest > 0 else "") or "none"
