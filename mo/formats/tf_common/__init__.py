"""What the readers of TensorFlow and TensorFlow Lite share: one form of program, and the translations of its operators.

Imports the shared modules of formats, and below.
"""
