"""One class for each operator, in files by family: `from mo.ops import GatherElements`.

Imports protos and below.
"""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules

from mo.ir import Op

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")


def _classes(base: type[Op]) -> Iterator[type[Op]]:
    for each in base.__subclasses__():
        yield each
        yield from _classes(each)


# Ours, even where an extension has taken an operator's place.
_CLASSES = {
    each.__name__: each
    for each in _classes(Op)
    if each.__module__.startswith(__name__) and "kind" in vars(each) and not each.domain
}
__all__ = sorted(_CLASSES)


def __getattr__(name: str) -> type[Op]:
    if name not in _CLASSES:
        raise AttributeError(f"module 'mo.ops' has no operator {name!r}")
    return _CLASSES[name]
