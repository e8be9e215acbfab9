"""The emitters, in files by family. Each takes a node and a net, and returns the ports of the node's outputs."""

from importlib import import_module
from pkgutil import iter_modules

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
