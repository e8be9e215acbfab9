"""ONNX protos to graphs, and back. It lies below the operators, whose fallback evaluates protos.

Imports ir and below.
"""
