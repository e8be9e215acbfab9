"""ONNX files, read and written without holding their weights in memory."""
