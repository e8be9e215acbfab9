"""Reads TensorFlow Lite models, without LiteRT or TensorFlow.

Imports tf_common, the shared modules of formats, and below.
"""

from mo.formats.tflite.reader import read_tflite

__all__ = ["read_tflite"]
