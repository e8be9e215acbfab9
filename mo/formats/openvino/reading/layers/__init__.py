"""The translations of OpenVINO's layers, by family. Importing this package registers them.

Imports its own format, and below.
"""

from importlib import import_module
from pkgutil import walk_packages

for _module in walk_packages(__path__, f"{__name__}."):
    import_module(_module.name)
