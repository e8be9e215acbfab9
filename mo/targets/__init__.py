"""The programs that a result is made for.

Imports passes and below.
"""

from mo.targets.portable import PORTABLE

__all__ = ["PORTABLE"]
