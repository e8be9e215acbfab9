"""What serves an operator that has no class, or whose class leaves something to onnx.

Imports ops, protos and below.
"""

from mo.ops.fallback.evaluation import evaluate_by_reference
from mo.ops.fallback.operators import EvaluatedByReference, Fallback, fallback_for

__all__ = ["EvaluatedByReference", "Fallback", "evaluate_by_reference", "fallback_for"]
