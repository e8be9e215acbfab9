"""Finds a target by its name, and makes users' own from a TOML file or from Python."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mo.catalogue import Registry
from mo.errors import UsageError
from mo.ir import Node, dtypes
from mo.ir.op import refuse_misspelled
from mo.options import listed, suggestion
from mo.rewriting.limits import Limits
from mo.rewriting.target import ASSUMPTIONS, Target

_targets: Registry[Target] = Registry("mo.targets")
_TYPES = {name: dtype for dtype in dtypes.ALL for name in (dtypes.name(dtype), dtypes.to_numpy(dtype).name)}


def register(target: Target, module: str) -> None:
    _targets.add(target.name, target, module)


def all_targets() -> list[Target]:
    return list(_targets.all().values())


def find_target(given: str | os.PathLike[str]) -> Target:
    """By its name, or from a TOML file."""
    if (name := os.fspath(given)).lower().endswith(".toml"):
        return _from_file(Path(name))
    if (target := _targets.get(name)) is None:
        known = list(_targets.all())
        raise UsageError(f"there is no target {name!r}; give {listed(known)} or a .toml file{suggestion(name, known)}")
    return target


def define_target(name: str, *, refuse: Callable[[Node], str | None] | None = None, **keys: Any) -> None:
    """Add a target that `--target NAME` selects. It takes the keys of a target's file.

    `refuse(node)` gives the reason why a node lies outside it, or None. A rule with `needs=NAME` runs only for it.
    """
    register(_derived(name, keys, (refuse,) if refuse else ()), module="")


def _from_file(path: Path) -> Target:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        return _derived(path.stem, tomllib.loads(path.read_text("utf-8-sig")), ())
    except OSError as error:
        raise UsageError(f"cannot read the target {path}: {error.strerror}") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, UsageError) as error:
        raise UsageError(f"the target {path}: {error}") from error


def _derived(name: str, keys: dict[str, Any], refusals: tuple[Callable[[Node], str | None], ...]) -> Target:
    if unknown := min(keys.keys() - _KEYS.keys(), default=None):
        raise UsageError(
            f"there is no key {unknown!r}" + (suggestion(unknown, _KEYS) or f"; there are {', '.join(_KEYS)}")
        )
    for key, held in keys.items():
        expected, fits = _KEYS[key]
        if not fits(held):
            raise UsageError(f"{key} must be {expected}, not {held!r}")
    if (base := _targets.get(keys.get("base", "portable"))) is None:
        raise UsageError(f"there is no target {keys['base']!r} to start from; there are {listed(list(_targets.all()))}")
    for kind in (*keys.get("allow", ()), *keys.get("avoid", ())):
        refuse_misspelled(kind)
    old, allow = base.limits or Limits(), keys.get("allow")
    lacking = dtypes.ALL - _types(keys["allow_types"]) if "allow_types" in keys else frozenset()
    limits = Limits(
        old.allow if allow is None else frozenset(allow),
        old.avoid.union(keys.get("avoid", ())),
        old.avoid_types | lacking | _types(keys.get("avoid_types", ())),
        keys.get("max_rank", old.max_rank),
        old.refusals + refusals,
    )
    return replace(
        base,
        name=name,
        summary=keys.get("summary", f"{base.name}, with limits of its own"),
        opset=keys.get("opset", base.opset),
        wants=base.wants | {name},
        assumes=frozenset(_among(keys.get("assumes", base.assumes), ASSUMPTIONS, "assumption")),
        limits=limits,
    )


def _types(names: Sequence[str]) -> frozenset[int]:
    return frozenset(_TYPES[name] for name in _among(names, _TYPES, "element type"))


def _among(names: Sequence[str], known: Any, what: str) -> Sequence[str]:
    if wrong := [name for name in names if name not in known]:
        raise UsageError(f"there is no {what} {wrong[0]!r}{suggestion(wrong[0], known)}")
    return names


def _is_names(held: Any) -> bool:
    return isinstance(held, list | tuple | set | frozenset) and all(isinstance(item, str) for item in held)


_KEYS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    **dict.fromkeys(("base", "summary"), ("text", lambda held: isinstance(held, str))),
    **dict.fromkeys(("opset", "max_rank"), ("a whole number", lambda held: type(held) is int and held >= 0)),
    **dict.fromkeys(("allow", "avoid", "allow_types", "avoid_types", "assumes"), ("a list of names", _is_names)),
}
