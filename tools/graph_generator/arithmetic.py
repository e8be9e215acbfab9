"""Elementwise arithmetic, casts, choices and reductions."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx import TensorProto, helper

from graph_generator.draft import Draft, Tensor, move

_UNARY = (
    "Relu",
    "Relu",
    "Neg",
    "Neg",
    "Abs",
    "Sigmoid",
    "Tanh",
    "Identity",
    "Dropout",
    "Erf",
    "Floor",
    "Sign",
    "Softplus",
)
_TYPES = (np.float32, np.float64, np.float16, np.int64, np.int32, np.int8, np.uint8, np.bool_)


def operand(g: Draft, x: Tensor, positive: bool = False) -> Tensor:
    """A constant that broadcasts against x, and now and then makes it larger."""
    if g.chance(0.4):
        number = g.choose(1, 1, 2, 0.5, 3, -1, -2, 1.001, *[0, 0] * (not positive))
        number = round(number) or int(positive) if x.dtype.kind != "f" else number
        return g.constant(np.full([1] * g.choose(0, 0, 0, 1, x.rank, x.rank + 1), number).astype(x.dtype))
    kept = {g.choose(1, 1, x.rank - 1, x.rank - 1, 0), g.mostly(None, 0, 1, 2)}
    shape = [size if size and axis in kept else 1 for axis, size in enumerate(x.shape)]
    while shape[:1] == [1] and g.chance(0.6):
        del shape[0]
    if shape and g.chance(0.05):
        shape[g.rng.randrange(len(shape))] = g.static_size()
    return g.weight(shape, x, positive)


def affine(g: Draft, x: Tensor) -> Any:
    kind = g.choose("Add", "Add", "Mul", "Mul", "Sub", "Div")
    constant = operand(g, x, positive=kind == "Div")
    return g.Div(x, constant) if kind == "Div" else g.commuted(kind, x, constant)


def activation(g: Draft, x: Tensor) -> Any:
    return g.node(g.choose(*_UNARY), [x])


def cast(g: Draft, x: Tensor, dtype: Any) -> Any:
    if x.dtype.kind == "f" and np.dtype(dtype).kind in "iu":  # C++ leaves a float out of range undefined
        x = g.Clip(x, 0.0 if np.dtype(dtype).kind == "u" else -100.0, 100.0)
    return g.Cast(x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


@move(5)
def constant_arithmetic(g: Draft) -> Any:
    x = g.pick(kinds="fi")
    for _ in range(g.choose(1, 1, 2, 3)):
        x = affine(g, x)
    return x


@move(3)
def unary(g: Draft) -> Any:
    return activation(g, g.pick(kinds="fi"))


@move(3)
def binary(g: Draft) -> Any:
    x = g.pick(kinds="fi")
    other = g.partner(x) if g.chance(0.7) else g.choose(x, *(t for t in g.pool if t.dtype == x.dtype))
    other = g.Neg(other) if g.chance(0.15) else other
    return g.commuted(g.choose("Add", "Add", "Sub", "Mul", "Max", "Min", "Sum", "Mean"), x, other)


@move()
def powers(g: Draft) -> Any:
    x = g.pick()
    if g.chance(0.4):
        return g.Pow(x, g.choose(1.0, 2.0, 3.0, 0.0))
    root = g.choose(g.Sqrt, g.Identity, g.Log)(g.Add(g.Abs(x), 2.0))
    inverse = g.choose(g.Reciprocal, lambda y: g.Div(1.0, y), lambda y: g.Pow(y, -1.0), lambda y: g.Div(2.0, y))(root)
    return g.commuted("Mul", g.partner(x), inverse)


@move(2)
def clips(g: Draft) -> Any:
    x = g.pick(kinds="fi")
    for _ in range(g.choose(1, 2, 2)):
        low, high = (g.choose(-3.0, -1.0, 0.0, 0.0, 1.0, 2.0, 6.0) for _ in range(2))
        kind = g.choose("Clip", "Clip", "Relu", "Max", "Min")
        bounds = {"Clip": g.choose([low, high], [low], [None, high]), "Relu": []}
        x = g.node(kind, [x, *(bounds[kind] if kind in bounds else [operand(g, x)])])
    return x


@move(2)
def casts(g: Draft) -> Any:
    x = start = g.any_tensor()
    for _ in range(g.choose(1, 1, 2)):
        x = cast(g, x, g.choose(*_TYPES))
        if g.chance(0.2):
            x = g.choose(g.Transpose, g.Flatten, g.Identity)(x)
    if x.dtype.kind != "f" or start.dtype.kind == "f":
        return g.CastLike(x, start) if g.opset >= 15 and g.chance(0.2) else cast(g, x, start.dtype)
    return x


def condition(g: Draft, x: Tensor) -> Any:
    kinds = ("Less", "Greater", "Equal", "LessOrEqual", "GreaterOrEqual")
    result = g.commuted(g.choose(*kinds), x, g.partner(x) if g.chance(0.3) else operand(g, x))
    for _ in range(g.choose(0, 0, 1, 2)):
        other = g.choose(result, g.constant(g.chance(0.5)), g.constant([g.chance(0.5)]))
        result = g.Not(result) if g.chance(0.6) else g.commuted(g.choose("And", "Or", "Xor"), result, other)
    return result


@move(2)
def choices(g: Draft) -> Any:
    x = g.pick(kinds="fi")
    test = condition(g, x) if g.chance(0.8) else g.constant(np.full(operand(g, x).shape, g.chance(0.5)))
    for _ in range(g.choose(1, 1, 2)):
        x = g.Where(test, *g.rng.sample([x, g.choose(x, operand(g, x), g.partner(x))], 2))
    return x


@move(2)
def reductions(g: Draft) -> Any:
    x = g.pick(kinds="fi")
    kind = g.choose("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL2")
    if g.chance(0.15):
        return g.ArgMax(x, axis=g.axis(x.rank), keepdims=g.choose(0, 1))
    axes, keep = g.axes(x.rank), g.choose(0, 1)
    reduced = g.node(kind, [x] if g.chance(0.1) else [x, axes], keepdims=keep)
    return g.node("Squeeze" if keep else "Unsqueeze", [reduced, axes]) if g.chance(0.3) else reduced


@move(2)
def along_an_axis(g: Draft) -> Any:
    x = g.pick()
    kind, axis = g.choose("Softmax", "Softmax", "LogSoftmax", "CumSum", "TopK", "LpNormalization"), g.axis(x.rank)
    if kind == "CumSum":
        return g.CumSum(x, np.int64(axis), reverse=g.choose(0, 1))
    if kind == "TopK":
        return g.TopK(x, [1], axis=axis, outputs=2)[0]
    return g.node(kind, [x], **g.mostly({"axis": axis}, {}))


@move(0.5)
def quantized(g: Draft) -> Any:
    x, scale, zero = g.pick(), np.float32(0.1), g.choose(np.uint8(128), np.int8(0))
    return g.DequantizeLinear(g.QuantizeLinear(x, scale, zero), scale, zero)


@move(0.5)
def constant_subgraph(g: Draft) -> Any:
    x = g.pick()
    integers = g.constant(g.arrays.integers(-9, 9, operand(g, x).shape))
    folded = g.node(g.choose("Div", "Mod", "Mul", "Min"), [integers, g.choose(2, -2, 3, -4)])
    return g.Add(x, g.Cast(g.Cast(folded, to=TensorProto.INT32), to=helper.np_dtype_to_tensor_dtype(x.dtype)))
