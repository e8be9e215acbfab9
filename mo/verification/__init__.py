"""Checks in onnxruntime that a result computes what its source does.

Imports edits, precision and below.
"""

from mo.execution.runtime import Runtime
from mo.verification.baseline import Baseline
from mo.verification.bisection import faulty_step
from mo.verification.compare_models import verify_models
from mo.verification.verifier import Verifier

__all__ = ["Baseline", "Runtime", "Verifier", "faulty_step", "verify_models"]
