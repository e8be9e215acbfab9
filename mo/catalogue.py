"""The operators, rules and translations that are known, and the fixed view of them that a conversion works with."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")

# What extensions have added to each registry. It is replaced and never changed, so holding it is a snapshot.
_extensions: Mapping[Registry[Any], Mapping[str, Any]] = {}
_held: ContextVar[Mapping[Registry[Any], Mapping[str, Any]]] = ContextVar("catalogue")
lock = threading.RLock()  # held while an extension loads, so that no conversion starts with half of it


class Registry(Generic[_T]):
    """Entries by name. The module `home` defines ours, and an extension's take their place whenever they come."""

    def __init__(self, home: str) -> None:
        self._home = home
        self._ours: dict[str, _T] = {}

    def add(self, name: str, entry: _T, module: str) -> None:
        """`module` is the one that defines the entry."""
        global _extensions
        if is_ours(module):
            self._ours[name] = entry
        else:
            with lock:
                _extensions = {**_extensions, self: {**_extensions.get(self, {}), name: entry}}

    def get(self, name: str) -> _T | None:
        return self._theirs().get(name) or self._ours.get(name) or self.all().get(name)

    def all(self) -> dict[str, _T]:
        import_module(self._home)
        return {**self._ours, **self._theirs()}

    def _theirs(self) -> Mapping[str, _T]:
        return _held.get(_extensions).get(self, {})


def is_ours(module: str) -> bool:
    return module.startswith("mo.")


@contextmanager
def fixed() -> Iterator[None]:
    """Within the block, this thread does not see what is registered after its start."""
    with lock:
        token = _held.set(_held.get(_extensions))
    try:
        yield
    finally:
        _held.reset(token)
