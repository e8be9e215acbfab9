"""Names the files that people mistake for ONNX models."""

from __future__ import annotations

import re

HEAD_BYTES = 512  # enough to tell them all

_EXPORT = "export it to ONNX first"
_KERAS = "load it in Keras, and write a SavedModel with model.export(folder)"
LENGTH = rb"[\x80-\xff]{0,4}[\x00-\x7f]"
_FORMATS = {
    rb"\Z": "empty",
    rb"version https://git-lfs": "a Git LFS pointer; fetch the model with `git lfs pull`",
    rb"(?i)\s*<(!doctype html|html|head|body)": "an HTML page; perhaps its download failed",
    rb"PK\x03\x04.{26}[^/]*/(data\.pkl|data/|\.data/|\.format_version|version)": f"a PyTorch checkpoint; {_EXPORT}",
    rb"PK\x03\x04.{26}(metadata|config)\.json": f"a Keras model; {_KERAS}",
    rb"PK\x03\x04": "a zip archive; unpack it first",
    rb"\x1f\x8b|.{257}ustar": "a tar or gzip archive; unpack it first",
    rb"\x80[\x02-\x05]": f"a Python pickle, such as a PyTorch or Paddle checkpoint; {_EXPORT}",
    rb"\x89HDF": f"an HDF5 file, such as a Keras model; {_KERAS}",
    rb".{4}ORTM": "in onnxruntime's own format; convert the ONNX model that it was made from",
    rb"GGUF": "a GGUF file, which holds weights but no graph",
    rb'.{4}\x00{4}\{"': "a safetensors file, which holds weights but no graph",
    rb"node ?\{|saved_model_schema_version:": "a TensorFlow model as text; save it in the binary form",
    rb"[\t\n\r -~]+\Z": "text, and mo reads ONNX in its binary form",
}


def identify(head: bytes) -> str | None:
    """What a file that starts so is, in words that follow "it is"."""
    return next((what for pattern, what in _FORMATS.items() if re.match(pattern, head, re.DOTALL)), None)
