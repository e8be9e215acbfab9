"""Forms that were measured to be faster in onnxruntime's CPU provider. They run only for a target that wants them.

Imports passes.common and what lies below the rules.
"""
