"""Picks one of a model's signatures."""

from collections.abc import Mapping
from typing import TypeVar

from mo.errors import UsageError
from mo.options import listed

_T = TypeVar("_T")
_DEFAULT = "serving_default"


def chosen_signature(signatures: Mapping[str, _T], wanted: str | None) -> _T | None:
    """The one that the user names, else the default, else the only one. None if the model has none."""
    known = f"its signatures are {listed(sorted(signatures))}" if signatures else "it has none"
    if wanted is not None:
        if wanted not in signatures:
            raise UsageError(f"--signature: the model has no signature {wanted!r}; {known}")
        return signatures[wanted]
    if _DEFAULT not in signatures and len(signatures) > 1:
        raise UsageError(f"the model has no default signature, so choose one with --signature; {known}")
    return signatures.get(_DEFAULT, next(iter(signatures.values()), None))
