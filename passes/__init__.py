"""The rules, in files by family. Within a stage they are tried by their files' names, then by their lines.

Imports ops, rewriting and below.
"""

from importlib import import_module
from pkgutil import walk_packages

for _module in walk_packages(__path__, f"{__name__}."):
    import_module(_module.name)
