"""Definitions in simpler operators, for those that no emitter takes and whose own `lower()` does not serve.

They are written with a Builder, so what they make is inferred, folded and optimized with the rest of the graph.
"""

from importlib import import_module
from pkgutil import iter_modules

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
