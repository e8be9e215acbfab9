"""The pieces that several flags share: lists, shapes, types and numbers, each as text or as a Python value."""

from __future__ import annotations

import re
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from mo.errors import UsageError
from mo.ir import Array, dtypes
from mo.ir.type_protos import DeclaredDim

MOST_AXES = 32

_CLOSERS = {"[": "]", "(": ")", "{": "}"}
_SHORT_TYPES = {
    **{f"f{bits}": f"float{bits}" for bits in (64, 32, 16)},
    **{f"i{bits}": f"int{bits}" for bits in (64, 32, 16, 8)},
    **{f"u{bits}": f"uint{bits}" for bits in (64, 32, 16, 8)},
    "boolean": "bool",
}
_TRUTHS = {"true": 1, "false": 0}


def split(text: str) -> list[str]:
    """The items of a list, whose commas are those outside all brackets."""
    items, awaited, start = [], [], 0
    for at, character in enumerate(text):
        if character in _CLOSERS:
            awaited.append(_CLOSERS[character])
        elif character in _CLOSERS.values():
            if not awaited or awaited.pop() != character:
                raise UsageError(f"{text!r} has a stray {character!r}")
        elif character == "," and not awaited:
            items.append(text[start:at].strip())
            start = at + 1
    if awaited:
        raise UsageError(f"{text!r} lacks a closing {awaited[-1]!r}")
    items.append(text[start:].strip())
    if "" in items:
        raise UsageError(f"{text!r} has an empty item")
    return items


def items_of(given: Any) -> list[Any]:
    """A list option's items. Each text may hold several, and anything but a list is one item."""
    groups = given if is_list(given) else [given]
    return [item for group in groups for item in (split(group) if isinstance(group, str) else [group])]


def pairs_of(given: Any) -> dict[str, Any]:
    """`a=b,c=d`, or a dictionary."""
    if isinstance(given, Mapping):
        return dict(given)
    pairs: dict[str, Any] = {}
    for item in items_of(given):
        key, _, held = (part.strip() for part in str(item).rpartition("="))
        if not key or not held or key in pairs:
            raise UsageError(f"{key!r} is given twice" if key in pairs else f"expected a pair like a=b, not {item!r}")
        pairs[key] = held
    return pairs


def name_pairs(given: Any) -> dict[str, str]:
    pairs = pairs_of(given)
    if wrong := [name for name in (*pairs, *pairs.values()) if not (name and isinstance(name, str))]:
        raise UsageError(f"{wrong[0]!r} is not a name")
    return pairs


def is_list(given: Any) -> bool:
    return isinstance(given, list | tuple)


def name_and_group(text: str) -> tuple[str, str]:
    """`a[1,2]` as "a" and "[1,2]". The group is empty unless the text ends in square or round brackets."""
    opener = {"]": "[", ")": "("}.get(text[-1:], "")
    start = text.rfind(opener) if opener else -1
    return (text, "") if start < 0 else (text[:start].strip(), text[start:])


def words(text: str) -> list[str]:
    """What one pair of brackets holds, parted by commas or, as older scripts have it, by spaces."""
    text = text.strip()
    inner = (text[1:-1] if text[:1] + text[-1:] in ("[]", "()") else text).strip()
    return [word.strip() for word in inner.removesuffix(",").split(",")] if "," in inner else inner.split()


def parse_dim(given: Any) -> DeclaredDim:
    """A size, a name, or None for a dynamic dimension."""
    text = str(given).strip()
    if given is None or (isinstance(given, str | Integral) and not isinstance(given, bool)):
        if text in ("?", "-1", "None"):
            return None
        if bounds := re.fullmatch(r"([0-9]{0,18})\.\.([0-9]{0,18})", text):
            if bounds[2] and int(bounds[1] or 0) > int(bounds[2]):
                raise UsageError(f"the range {text} is empty")
            return None
        if re.fullmatch(r"[0-9]{1,10}", text) and int(text) < 1 << 31:
            return int(text)
        if text.isidentifier():
            return text
    raise UsageError(f"{given!r} is not a dimension: expected a size below 2**31, a name, ?, -1 or a range like 1..10")


def parse_shape(given: Any) -> list[DeclaredDim]:
    dims = words(given) if isinstance(given, str) else given.tolist() if isinstance(given, np.ndarray) else given
    if not is_list(dims) or len(dims) > MOST_AXES:
        raise UsageError(f"{given!r} is not a shape: expected up to {MOST_AXES} dimensions, as in [1,3,?,?]")
    return [parse_dim(dim) for dim in dims]


def is_shape(given: Any) -> bool:
    """Whether a Python value is one shape rather than a list of things. Names alone could be either, and are not."""
    sizes = [dim is None or isinstance(dim, Integral) for dim in given] if is_list(given) else []
    return any(sizes)


def shape_text(dims: Any) -> str:
    return f"[{','.join('?' if dim is None else str(dim) for dim in dims)}]"


def ends_in_type(text: str) -> bool:
    """Braces that hold anything else are part of a name."""
    name = text[:-1].rpartition("{")[2].strip()
    return text.endswith("}") and (name.lower() in _SHORT_TYPES or name in _SHORT_TYPES.values())


def parse_type(given: Any) -> int:
    """Takes Model Optimizer's names and numpy's, and numpy's types."""
    name = given.strip() if isinstance(given, str) else np.dtype(given).name
    name = _SHORT_TYPES.get(name.lower(), name)
    if name not in _SHORT_TYPES.values():
        raise UsageError(f"{given!r} is not a type: expected one of {' '.join(_SHORT_TYPES)}")
    return dtypes.of(name)


def parse_numbers(given: Any) -> Array:
    """A number, a truth value, or a list of them, which may be nested."""
    try:
        array = np.asarray(_numbers(given.strip()) if isinstance(given, str) else given)
    except ValueError as error:
        raise UsageError(f"{given!r} is not a number or a list of numbers") from error
    if array.dtype.kind not in "biuf":
        raise UsageError(f"{given!r} is not a number or a list of numbers")
    return array


def _numbers(text: str) -> Any:
    if re.match(r"[\[(]\s*[\[(]", text):
        return [_numbers(row) for row in split(text[1:-1])]
    numbers = [_number(word) for word in words(text)]
    return numbers[0] if len(numbers) == 1 and text[0] not in "[(" else numbers


def _number(word: str) -> float:
    if word.lower() in _TRUTHS:
        return _TRUTHS[word.lower()]
    return int(word) if re.fullmatch(r"[-+]?[0-9]+", word) else float(word)
