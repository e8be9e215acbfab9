"""One class for each operator, in files by family: `from mo.ops import GatherElements`.

Imports protos and below.
"""

from importlib import import_module
from pkgutil import iter_modules

from mo.ir import Op
from mo.ir.op import registered_ops

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

_CLASSES = {type(op).__name__: type(op) for op in registered_ops().values() if not op.domain}
__all__ = sorted(_CLASSES)


def __getattr__(name: str) -> type[Op]:
    if name not in _CLASSES:
        raise AttributeError(f"module 'mo.ops' has no operator {name!r}")
    return _CLASSES[name]
