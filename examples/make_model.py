"""Writes model.onnx, an image classifier with the clutter that exporters leave, and detector.onnx."""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

CLASSIFIER = """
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
CLASSIFIER_WEIGHTS = {
    "kernel": (8, 3, 3, 3),
    **dict.fromkeys(("gamma", "beta", "mean", "variance"), 8),
    "weight": (10, 8),
    "bias": 10,
}

DETECTOR = """
<ir_version: 8, opset_import: ["": 17]>
detector (float[1, 3, height, width] image) => (float[1, n, 4] boxes, float[1, 2, n] scores)
<int64[3] cells = {1, 6, -1}, int64[2] parts = {4, 2}, int64[1] last = {2}> {
    features = Conv<strides = [4, 4]>(image, kernel)
    listed = Reshape(features, cells)
    corners, logits = Split<axis = 1>(listed, parts)
    boxes = Transpose<perm = [0, 2, 1]>(corners)

    # What the whole image shows raises each class's scores.
    pooled = GlobalAveragePool(features)
    flat = Flatten(pooled)
    context = MatMul(flat, weight)
    column = Unsqueeze(context, last)
    raised = Add(logits, column)
    scores = Sigmoid(raised)
}
"""
DETECTOR_WEIGHTS = {"kernel": (6, 3, 4, 4), "weight": (6, 2)}


def write(text, weights, path):
    model, random = onnx.parser.parse_model(text), np.random.default_rng(0)
    for name, shape in weights.items():
        values = random.uniform(0.5 if name == "variance" else -1, 1, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    onnx.save(model, path)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    write(CLASSIFIER, CLASSIFIER_WEIGHTS, folder / "model.onnx")
    write(DETECTOR, DETECTOR_WEIGHTS, folder / "detector.onnx")
