"""The translations, by family. Importing this package registers them.

Names in capitals are TensorFlow Lite's, but for LRN and the Fourier transforms. Imports tf_common, and below.
"""

from importlib import import_module
from pkgutil import iter_modules

for _family in iter_modules(__path__):
    import_module(f"{__name__}.{_family.name}")
