"""The programs that a result is made for.

Imports passes and below.
"""

from mo.targets.onnxruntime import ONNXRUNTIME
from mo.targets.portable import PORTABLE
from mo.targets.registry import all_targets, define_target, find_target, register

for _target in (PORTABLE, ONNXRUNTIME):
    register(_target, __name__)

__all__ = ["PORTABLE", "all_targets", "define_target", "find_target"]
