"""Writes model.onnx: a small image classifier with the clutter that exporters leave."""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

TEXT = """
<ir_version: 8, opset_import: ["": 17]>
classifier (float[batch, 3, height, width] image) => (float[batch, 10] scores) {
    convolved = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(image, kernel)
    normalized = BatchNormalization(convolved, gamma, beta, mean, variance)
    features = Relu(normalized)
    pooled = GlobalAveragePool(features)

    # pooled.view(pooled.size(0), -1)
    sizes = Shape(pooled)
    zero = Constant<value = int64 {0}>()
    count = Gather(sizes, zero)
    axes = Constant<value = int64[1] {0}>()
    rows = Unsqueeze(count, axes)
    rest = Constant<value = int64[1] {-1}>()
    target = Concat<axis = 0>(rows, rest)
    flat = Reshape(pooled, target)

    kept = Dropout(flat)
    transposed = Transpose(weight)
    product = MatMul(kept, transposed)
    logits = Add(product, bias)
    scores = Softmax(logits)
}
"""
SHAPES = {"kernel": (8, 3, 3, 3), "gamma": 8, "beta": 8, "mean": 8, "variance": 8, "weight": (10, 8), "bias": 10}

if __name__ == "__main__":
    model, random = onnx.parser.parse_model(TEXT), np.random.default_rng(0)
    for name, shape in SHAPES.items():
        values = random.uniform(0.5 if name == "variance" else -1, 1, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    onnx.save(model, sys.argv[1] if len(sys.argv) > 1 else Path(__file__).with_name("model.onnx"))
