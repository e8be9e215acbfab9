"""Reads TensorFlow's frozen graphs and SavedModels, without TensorFlow.

Imports tf_common, the shared modules of formats, and below.
"""

from mo.formats.tensorflow.reader import read_tensorflow

__all__ = ["read_tensorflow"]
