"""Reads OpenVINO's IR 10 and 11, without OpenVINO.

Imports the shared modules of formats, and below.
"""

from mo.formats.openvino.reading.reader import read_openvino

__all__ = ["read_openvino"]
