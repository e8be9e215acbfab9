"""ONNX files, read and written without holding their weights in memory.

Imports the shared modules of formats, and below.
"""
