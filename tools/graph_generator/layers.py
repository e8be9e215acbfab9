"""Convolutions, products and pools, with what may or may not fold into them."""

from __future__ import annotations

from typing import Any

import numpy as np

from graph_generator.arithmetic import activation, affine
from graph_generator.draft import Draft, Tensor, move
from graph_generator.movement import padded, permutation


def batch_normalized(g: Draft, x: Tensor) -> Any:
    g.require(x.rank > 1 and x.shape[1])
    statistics = [g.weight([x.shape[1]], x, positive=at == 3) for at in range(4)]
    return g.BatchNormalization(x, *statistics, epsilon=g.choose(1e-5, 0.1))


def dressed(g: Draft, x: Tensor) -> Any:
    """Up to three of the things that stand before and after a layer."""
    for _ in range(g.choose(0, 0, 1, 1, 2, 3)):
        x = g.choose(affine, affine, affine, affine, batch_normalized if x.rank > 3 else affine, activation)(g, x)
    return x


def window(g: Draft, count: int, dilates: bool = True) -> dict[str, Any]:
    attributes: dict[str, Any] = {"kernel_shape": [g.choose(1, 1, 2, 3)] * count}
    if g.chance(0.3):
        attributes["strides"] = [g.choose(1, 2) for _ in range(count)]
    if g.chance(0.15):
        attributes["auto_pad"] = g.choose("SAME_UPPER", "SAME_LOWER", "VALID")
    elif g.chance(0.5):
        attributes["pads"] = [g.rng.randrange(attributes["kernel_shape"][0]) for _ in range(2 * count)]
    elif dilates and g.chance(0.2):
        attributes["dilations"] = [2] * count
    return attributes


def convolved(g: Draft, x: Tensor, attributes: dict[str, Any]) -> Any:
    g.require(channels := x.shape[1])
    groups = g.choose(1, 1, 1, channels, 2 - channels % 2)
    each, kind = g.choose(1, 2, 3), g.choose("Conv", "Conv", "Conv", "ConvTranspose")
    shape = [groups * each, channels // groups] if kind == "Conv" else [channels, each]
    operands = [x, g.weight(shape + attributes["kernel_shape"], x), g.weight([groups * each], x)]
    return g.node(kind, operands[: g.choose(2, 3)], group=groups, **attributes)


@move(6)
def convolutions(g: Draft) -> Any:
    x = dressed(g, g.pick((3, 4, 4, 4), static=[1]))
    if g.chance(0.3):
        x = padded(g, x, g.mostly(2, 0))
    attributes = window(g, x.rank - 2)
    count = g.choose(1, 1, 1, 2, 3)
    siblings = [convolved(g, x, g.mostly(attributes, window(g, x.rank - 2))) for _ in range(count)]
    siblings = [g.Relu(y) for y in siblings] if g.chance(0.2) else [dressed(g, y) for y in siblings]
    return g.Concat(*siblings, axis=1) if count > 1 and g.chance(0.4) else siblings


@move(2)
def pools(g: Draft) -> Any:
    x = dressed(g, g.pick((3, 4, 4)))
    if g.chance(0.5):
        x = padded(g, g.Relu(x) if g.chance(0.3) else x, 2)
    kind = g.choose("MaxPool", "MaxPool", "AveragePool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool")
    attributes = {} if kind.startswith("Global") else window(g, x.rank - 2, dilates=False)
    if attributes and g.chance(0.3):
        attributes["ceil_mode"] = 1
    if kind == "AveragePool":
        attributes["count_include_pad"] = g.choose(0, 1)
    return dressed(g, g.node(kind, [x], **attributes))


def multiplied(g: Draft, x: Tensor, columns: int) -> Any:
    g.require(x.rank and (inner := x.shape[-1]))
    if x.rank == 2 and g.chance(0.5):
        flip_a, flip_b = g.mostly(0, 1), g.choose(0, 1)
        weight = g.weight([columns, inner] if flip_b else [inner, columns], x)
        bias = [g.weight(g.choose([columns], [columns], [1, columns], [], [x.shape[0] or 1, 1]), x)] * g.choose(0, 1, 1)
        scales = g.choose({}, {}, {"alpha": 0.5}, {"alpha": 2.0, "beta": g.choose(0.0, -1.5)})
        return g.Gemm(g.Transpose(x) if flip_a else x, weight, *bias, transA=flip_a, transB=flip_b, **scales)
    y = g.MatMul(x, g.weight(g.mostly([inner, columns], [inner], [1, inner, columns], [2, inner, columns]), x))
    return g.commuted("Add", y, g.weight([columns], x)) if g.chance(0.5) else y


@move(6)
def products(g: Draft) -> Any:
    x, columns = dressed(g, g.pick((1, 2, 2, 3, 3, 4), static=[-1], kinds="fi")), g.static_size()
    if x.rank > 2 and g.chance(0.25):
        x = g.Flatten(g.Transpose(x, perm=permutation(g, x.rank)) if g.chance(0.5) else x, axis=g.choose(1, x.rank - 1))
    siblings = [multiplied(g, x, g.mostly(columns, 5)) for _ in range(g.choose(1, 1, 1, 2, 3))]
    if g.chance(0.15):
        return [multiplied(g, dressed(g, y), g.static_size()) for y in siblings]
    return [g.Tanh(y) for y in siblings] if g.chance(0.2) else [dressed(g, y) for y in siblings]


@move(2)
def products_of_two_values(g: Draft) -> Any:
    x = g.pick((2, 2, 3, 4))
    if g.chance(0.25):
        g.require(rows := x.shape[-2])
        return dressed(g, g.MatMul(g.weight([g.static_size(), rows], x), dressed(g, x)))
    swap = [*range(x.rank - 2), x.rank - 1, x.rank - 2]
    y = dressed(g, g.commuted("MatMul", dressed(g, x), g.Transpose(g.partner(x), perm=swap)))
    return g.commuted("Add", y, g.partner(y)) if g.chance(0.3) else y


@move(2)
def normalizations(g: Draft) -> Any:
    x = dressed(g, g.pick((2, 3, 4), static=[1, -1]))
    kind = g.choose("BatchNormalization", "InstanceNormalization", "LayerNormalization", "RMSNormalization", "PRelu")
    g.require(x.shape[1] and x.shape[-1])
    if kind == "BatchNormalization":
        return dressed(g, batch_normalized(g, x))
    weights = [g.weight([x.shape[1 if kind == "InstanceNormalization" else -1]], x) for _ in range(2)]
    count = {"InstanceNormalization": 2, "LayerNormalization": g.choose(1, 2)}.get(kind, 1)
    return dressed(g, g.node(kind, [x, *weights[:count]]))


@move(1.5)
def resizes(g: Draft) -> Any:
    x = g.pick((4,))
    factors = [g.choose(1, 2, 2, 0.5, 1.5) for _ in range(2)]
    scales = g.constant(np.float32(g.choose([1, 1, *factors], [1, *factors, 1])))
    mode = g.choose("nearest", "linear")
    if g.opset < 10:
        return g.Upsample(x, scales, mode=mode)
    way = g.choose("half_pixel", "asymmetric", "align_corners")
    return dressed(g, g.Resize(x, g.constant(np.float32([])), scales, mode=mode, coordinate_transformation_mode=way))


@move(3)
def parallel_layers(g: Draft) -> Any:
    """Siblings with the same operators after each, as the projections of attention have."""
    x, columns = g.pick((2, 3, 3, 4), static=[1, -1]), g.choose(2, 4, 6)
    tail = [g.choose("bias", "bias", "Relu", "heads", "scale") for _ in range(g.choose(1, 2, 3))]
    by_convolution, siblings = x.rank == 4 and g.chance(0.6), []
    for _ in range(g.choose(2, 3, 3)):
        if by_convolution:
            y = g.Conv(x, g.weight([columns, x.shape[1], 1, 1], x), strides=g.mostly([1, 1], [2, 1]))
        else:
            y = g.MatMul(x, g.weight([x.shape[-1], columns], x))
        for step in tail:
            if step == "heads":
                g.require(y.rank > 1)
                y = g.Transpose(
                    g.Reshape(y, [*[0] * (y.rank - 1), 2, -1]), perm=[0, y.rank - 1, *range(1, y.rank - 1), y.rank]
                )
            elif step == "Relu":
                y = g.node(g.mostly("Relu", "Tanh"), [y])
            else:
                y = g.node("Add" if step == "bias" else "Mul", [y, g.weight([y.shape[-1] or 1], x)])
        siblings.append(y)
    return siblings


@move(2)
def feed_forward(g: Draft) -> Any:
    x = y = g.pick((2, 3, 3), static=[-1])
    width = x.shape[-1]
    for columns in (*(g.static_size() for _ in range(g.choose(0, 1, 2, 3))), width):
        if x.rank == 3 and g.chance(0.4):  # as GPT-2 has it
            rows = g.Gemm(g.Reshape(y, [-1, y.shape[-1]]), g.weight([y.shape[-1], columns], x), g.weight([columns], x))
            y = g.Reshape(rows, g.Concat(g.Slice(g.Shape(x), [0], [2], [0]), [columns], axis=0))
        else:
            y = g.Add(g.MatMul(y, g.weight([y.shape[-1], columns], x)), g.weight([columns], x))
        y = g.choose(g.Tanh, g.Relu, g.Identity, lambda z: g.Softmax(z, axis=z.rank - 1))(y)
    return g.Transpose(y) if g.chance(0.2) else g.commuted("Add", y, x)


@move(0.5)
def recurrent(g: Draft) -> Any:
    x, kind = g.pick((3,), static=[-1]), g.choose("LSTM", "GRU")
    rows = {"LSTM": 8, "GRU": 6}[kind]
    shape = g.Concat([1], g.Gather(g.Shape(x), [1]), [2], axis=0)
    state = g.Expand(g.constant(np.full([1, 1, 2], g.mostly(0, 1), x.dtype)), shape)
    weights = g.weight([1, rows, x.shape[-1]], x), g.weight([1, rows, 2], x)
    return g.node(kind, [x, *weights, None, None, state], hidden_size=2)
