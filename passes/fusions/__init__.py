"""Groups of nodes that one standard operator computes, where the target has it and onnxruntime runs it.

Imports passes.common and what lies below the rules.
"""
