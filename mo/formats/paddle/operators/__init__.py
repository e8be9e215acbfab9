"""The translations of Paddle's operators, by family. Importing this package registers them.

Imports its own format, and below.
"""

from importlib import import_module
from pkgutil import iter_modules

for _family in iter_modules(__path__):
    import_module(f"{__name__}.{_family.name}")
