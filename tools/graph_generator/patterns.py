"""The patterns that fuse into one operator, each with slips that must keep it from fusing."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from graph_generator.arithmetic import activation, operand
from graph_generator.draft import Draft, Tensor, move
from graph_generator.layers import dressed, multiplied
from graph_generator.shapes import reshaped, size_of


def about(g: Draft, number: float) -> Any:
    return g.mostly(float(number), number * 1.01, -float(number), number + 0.5)


def again(g: Draft, x: Tensor) -> Any:
    """The same value, as a pattern needs it; or a lookalike."""
    return g.partner(x) if g.chance(0.05) else x


def product(g: Draft, *factors: Any) -> Any:
    result, *rest = factors[0], *g.rng.sample(factors[1:], len(factors) - 1)
    for factor in rest:
        result = g.commuted("Mul", result, factor)
    return result


@move(2)
def gelu(g: Draft) -> Any:
    x = g.pick()
    if g.chance(0.5):
        curve = g.Erf(g.Div(x, about(g, math.sqrt(2))) if g.chance(0.5) else product(g, x, about(g, math.sqrt(0.5))))
    else:
        cube = g.Pow(x, g.mostly(3.0, 2.0)) if g.chance(0.5) else product(g, x, x, again(g, x))
        inner = g.commuted("Add", again(g, x), product(g, cube, about(g, 0.044715)))
        curve = g.Tanh(product(g, inner, about(g, math.sqrt(2 / math.pi))))
    return product(g, again(g, x), g.commuted("Add", curve, about(g, 1)), about(g, 0.5))


@move(2)
def gated_activations(g: Draft) -> Any:
    x = g.pick()
    way = g.choose("mish", "swish", "hard", "clipped", "clipped")
    if way == "mish":
        return product(g, again(g, x), g.Tanh(g.Softplus(x)))
    if way == "swish":
        return product(g, again(g, x), g.Sigmoid(product(g, x, g.choose(operand(g, x), 1.702)) if g.chance(0.5) else x))
    if way == "hard":
        return product(g, again(g, x), g.HardSigmoid(x, alpha=about(g, 1 / 6), beta=about(g, 0.5)))
    ramp = g.Clip(g.commuted("Add", x, about(g, 3)), g.mostly(0.0, -1.0, 1.0), about(g, 6))
    ramp = product(g, ramp, again(g, x)) if g.chance(0.5) else ramp
    return g.Div(ramp, about(g, 6)) if g.chance(0.5) else product(g, ramp, about(g, 1 / 6))


@move(2)
def leaky_activations(g: Draft) -> Any:
    x = g.pick(kinds="fi")
    slope, way = g.choose(operand(g, x), g.choose(0.1, 0.5, 1.5, -0.5)), g.choose("min", "relu", "where", "max")
    if way == "min":
        return g.commuted("Add", g.Relu(x), product(g, g.Min(again(g, x), g.mostly(0.0, 1.0)), slope))
    if way == "relu":
        return g.node(g.choose("Sub", "Add"), [g.Relu(x), product(g, g.Relu(g.Neg(again(g, x))), slope)])
    branches = [x, product(g, again(g, x), slope)][:: g.choose(1, 1, -1)]
    if way == "max":
        return g.node(g.mostly("Max", "Min"), branches)
    return g.Where(g.commuted(g.choose("Greater", "Less", "GreaterOrEqual"), x, g.mostly(0.0, 1.0)), *branches)


@move(4)
def spelled_out_normalization(g: Draft) -> Any:
    x = start = g.pick((2, 3, 3, 4), static=[g.choose(-1, -1, 1)])
    if widens := x.dtype == np.float16 and g.chance(0.7):
        x = g.Cast(x, to=TensorProto.FLOAT)
    axes = g.choose([x.rank - 1], [-1], [-1], [1], [-2, -1], list(range(2, x.rank)) or [0])

    def mean(y: Tensor) -> Any:
        return g.ReduceMean(y, g.mostly(axes, [0], [-1]), keepdims=g.mostly(1, 0))

    centered = g.Sub(*g.mostly((x, mean(x)), (mean(x), x))) if g.chance(0.7) else x
    square = g.Pow(centered, g.mostly(2.0, 4.0)) if g.chance(0.5) else g.Mul(centered, centered)
    epsilon = g.choose(1e-5, 1e-2, 0.5)
    spread = g.Sqrt(g.commuted("Add", mean(square), epsilon)) if g.chance(0.9) else g.Add(g.Sqrt(mean(square)), epsilon)
    centered = g.mostly(centered, x)
    y = g.Div(centered, spread) if g.chance(0.6) else product(g, centered, g.Reciprocal(spread))
    y = dressed(g, g.Cast(y, to=helper.np_dtype_to_tensor_dtype(start.dtype)) if widens else y)
    return multiplied(g, y, g.static_size()) if g.chance(0.3) else y


@move()
def group_normalization(g: Draft) -> Any:
    x = g.pick((3, 4), static=[1])
    groups = g.choose(1, 2, 2, x.shape[1], 3)
    scale, bias = (g.mostly(g.constant(np.full(groups, n, x.dtype)), g.weight([groups], x)) for n in (1, 0))
    y = g.Reshape(g.InstanceNormalization(g.Reshape(x, [0, groups, -1]), scale, bias), g.Shape(x))
    shape = [x.shape[1], *[1] * (x.rank - 2)]
    return g.Add(g.Mul(y, g.weight(shape, x)), g.weight(shape, x)) if g.chance(0.6) else dressed(g, y)


@move(1.5)
def spelled_out_softmax(g: Draft) -> Any:
    x = g.pick()
    axis = g.axis(x.rank)
    if g.chance(0.2):
        return g.Log(g.Softmax(g.Tanh(x), axis=axis))
    shifted = g.Sub(x, g.ReduceMax(again(g, x), [g.mostly(axis, 0)], keepdims=g.mostly(1, 0)))
    total = g.ReduceSum(exponentials := g.Exp(shifted), [g.mostly(axis, 0)], keepdims=g.mostly(1, 0))
    return g.Div(exponentials, total) if g.chance(0.5) else g.Sub(shifted, g.Log(total))


@move(1.5)
def block_shuffles(g: Draft) -> Any:
    x = g.pick((4,), static=[1])
    n, c, h, w = (size_of(g, x, axis) for axis in range(4))
    if g.chance(0.5):
        x, c = g.Concat(x, g.Neg(x), g.Abs(x), g.Tanh(x), axis=1), x.shape[1]
        six, perm = g.choose(([n, 2, 2, c, h, w], [0, 3, 4, 1, 5, 2]), ([n, c, 2, 2, h, w], [0, 1, 4, 2, 5, 3]))
        four = [n, c, g.Mul(h, 2), g.Mul(w, 2)]
    else:
        h, w = g.Div(h, 2), g.Div(w, 2)
        six, perm = [n, c, h, 2, w, 2], g.choose([0, 3, 5, 1, 2, 4], [0, 1, 3, 5, 2, 4], [0, 5, 3, 1, 2, 4])
        four = [n, g.Mul(c, 4), h, w]
    return reshaped(g, g.Transpose(reshaped(g, x, six), perm=g.mostly(perm, [0, 1, 4, 3, 5, 2])), four)


def rotated(g: Draft, x: Tensor, length: Any, width: int) -> Any:
    """x is [batch, heads, length, width]."""
    half = g.mostly(width // 2, 1)
    angles = g.new_input([*g.choose([], [1, 1], ["N", 1]), length, width // 2], x.dtype)
    first, second = g.Slice(x, [0], [half], [-1]), g.Slice(x, [half], [g.choose(width, 2**63 - 1)], [-1])
    if g.chance(0.3):
        cos, sin = g.Cos(angles), g.Sin(angles)
        left, right = g.Sub(product(g, first, cos), product(g, second, sin)), product(g, first, g.mostly(sin, cos))
        return g.Concat(left, g.node(g.mostly("Add", "Sub"), [right, product(g, second, cos)]), axis=-1)
    angles = g.Concat(angles, again(g, angles), axis=-1)
    turned = g.Concat(*g.mostly((g.Neg(second), first), (second, g.Neg(first)), (second, first)), axis=-1)
    return g.commuted("Add", product(g, x, g.Cos(angles)), product(g, turned, g.Sin(angles)))


@move(5)
def attention(g: Draft) -> Any:
    """Splitting of heads, rotation, a cache, grouped queries, scales and masks, each or not."""
    width, kv_heads, repeats = g.choose(2, 4), g.choose(1, 2), g.choose(1, 1, 2)
    x = g.new_input(["N", "M", 4])
    batch, length = size_of(g, x, 0), size_of(g, x, 1)

    def heads(count: int) -> Any:
        if g.chance(0.2):
            return g.new_input([g.mostly("N", 1), count, "M", width], x.dtype)
        projected = g.MatMul(g.Mul(x, 0.2), g.weight([4, count * width], x))
        return g.Transpose(reshaped(g, projected, [batch, length, g.choose(count, -1), width]), perm=[0, 2, 1, 3])

    def grouped(y: Tensor) -> Any:
        sizes, axis = [batch, kv_heads, size_of(g, y, 2), width], g.mostly(2, 1)
        target = g.Concat(*([n] if isinstance(n, int) else n for n in [*sizes[:axis], repeats, *sizes[axis:]]), axis=0)
        return reshaped(g, g.Expand(g.Unsqueeze(y, [axis]), target), [batch, kv_heads * repeats, *sizes[2:]])

    q, k, v, results = heads(kv_heads * repeats), heads(kv_heads), heads(kv_heads), []
    if g.chance(0.3):
        q, k = rotated(g, q, "M", width), rotated(g, k, "M", width)
    if cached := g.chance(0.35):
        pairs = [(g.new_input(["N", kv_heads, "K", width], x.dtype), new) for new in (k, v)]
        results = [k, v] = [g.Concat(*g.mostly(pair, pair[::-1]), axis=2) for pair in pairs]
    if repeats > 1:
        k, v = grouped(k), grouped(v)
    k = g.Transpose(k, perm=[0, 1, 3, 2])
    if g.chance(0.3):
        q, k = product(g, q, about(g, 0.7)), product(g, k, about(g, 0.7))
    scores = g.MatMul(q, k)
    if g.chance(0.6):
        scores = g.node(g.choose("Mul", "Div"), [scores, g.mostly(about(g, 2), operand(g, scores, positive=True))])
    if g.chance(0.6):
        shape = g.choose(["N", 1, 1, "M"], ["M", "M"], ["N", 1, "M", "M"], ["M"], [1, kv_heads * repeats, "M", "M"])
        shape[-1] = 1 if cached or g.chance(0.1) else "M"
        floor = np.array(g.choose(-1e4, np.finfo(x.dtype).min, -np.inf), x.dtype)
        way, keep = g.choose("bias", "mask", "mask", "where"), g.new_input(shape, np.bool_)
        mask = g.new_input(shape, x.dtype) if way == "bias" else g.Where(keep, np.zeros((), x.dtype), floor)
        scores = g.Where(keep, scores, floor) if way == "where" else g.commuted("Add", scores, mask)
    weights = g.Softmax(scores, axis=g.mostly(g.choose(-1, 3), 2))
    if g.chance(0.2):
        weights = g.Where(g.IsNaN(weights), np.zeros((), x.dtype), weights)
    y = g.MatMul(activation(g, weights) if g.chance(0.05) else weights, v)
    if g.chance(0.7):
        y = reshaped(g, g.Transpose(y, perm=g.mostly([0, 2, 1, 3], [0, 2, 3, 1])), [batch, length, -1])
    return [*(g.Identity(result) for result in results), y]


@move()
def rotary(g: Draft) -> Any:
    width, rest = g.choose(2, 4, 6), g.choose(0, 0, 2)
    x = g.new_input(["N", g.choose(1, 2), "M", width + rest])
    if not rest:
        return rotated(g, x, g.mostly("M", 1), width)
    front, back = g.Slice(x, [0], [width], [3]), g.Slice(again(g, x), [width], [width + rest], [3])
    return g.Concat(rotated(g, front, "M", width), back, axis=3)


@move(1.5)
def fused_operators(g: Draft) -> Any:
    """What an older target opset has to lower."""
    x = g.pick()
    if g.chance(0.2):
        x = g.new_input(["N", 2, "M", 4])
        memory = g.new_input(["N", g.choose(1, 2), g.choose("M", "K"), 4])
        x = product(g, x, about(g, 0.5)) if g.chance(0.5) else x
        return g.Attention(x, memory, g.partner(memory), **g.choose({}, {"is_causal": 1}, {"scale": 0.3}))
    kind = g.choose("Gelu", "Mish", "HardSwish", "HardSigmoid", "LeakyRelu", "Elu", "Celu", "Trilu", "Softsign")
    return g.node(kind, [x], **({"approximate": "tanh"} if kind == "Gelu" and g.chance(0.5) else {}))
