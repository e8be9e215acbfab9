"""Operators of the standard that OpenVINO has no layer for."""

from __future__ import annotations

import math
from functools import reduce

import numpy as np

from mo.formats.openvino.writing.tables import lowering
from mo.ir import Builder, Node, Value, Values, checked_axes, dtypes
from mo.ops.conv_pool import pads_to_same, windows
from mo.ops.slice import TO_FRONT


def _size(build: Builder, x: Value, axis: int) -> Value:
    return build.Gather(build.Shape(x), axis)


@lowering("Mean")
def mean(node: Node, build: Builder) -> Values:
    return build.Div(reduce(build.Add, node.inputs), build.constant(len(node.inputs), node.output.dtype))


@lowering("Dropout")
def dropout(node: Node, build: Builder) -> Values:
    x = node.inputs[0]
    if node.op.is_random(node):
        return None
    return [x, *(build.Expand(build.constant(1, mask.dtype), build.Shape(x)) for mask in node.outputs[1:])]


@lowering("ReduceSumSquare ReduceLogSum ReduceLogSumExp")
def composed_reduction(node: Node, build: Builder) -> Values:
    x, axes = node.inputs[0], node.input(1)
    if node.kind == "ReduceSumSquare":
        return build.ReduceSum(build.Mul(x, x), axes, **node.attrs)
    if x.dtype not in dtypes.FLOATS:
        return None
    if node.kind == "ReduceLogSum":
        return build.Log(build.ReduceSum(x, axes, **node.attrs))
    # The largest element is taken out first, so that nothing overflows. Clip makes an infinite one finite.
    shift = build.Clip(build.ReduceMax(x, axes, **{**node.attrs, "keepdims": 1}))
    total = build.Log(build.ReduceSum(build.Exp(build.Sub(x, shift)), axes, **node.attrs))
    return build.Add(total, shift if node["keepdims"] else build.Reshape(shift, build.Shape(total), allowzero=1))


@lowering("ArgMax ArgMin")
def last_extreme(node: Node, build: Builder) -> Values:
    x, axis = node.inputs[0], node["axis"]
    if not node["select_last_index"]:
        return None
    from_back = build.like(node, [build.Slice(x, [-1], [TO_FRONT], [axis], [-1])], select_last_index=None).output
    return build.Sub(build.Sub(_size(build, x, axis), 1), from_back)


@lowering("Hardmax")
def hardmax(node: Node, build: Builder) -> Values:
    x, axis = node.inputs[0], node["axis"]
    if node["flatten"]:
        return None
    first = build.ArgMax(x, axis=axis, keepdims=0)
    return build.OneHot(first, _size(build, x, axis), build.constant([0, 1], x.dtype), axis=axis)


@lowering("LpPool GlobalLpPool")
def norm_pool(node: Node, build: Builder) -> Values:
    x, power = node.inputs[0], node.attrs.get("p", 2)
    terms = build.Pow(build.Abs(x), build.constant(power, x.dtype))
    if node.kind == "GlobalLpPool":
        total = build.ReduceSum(terms, list(range(2, x.rank)))
    elif node["ceil_mode"]:
        return None  # a window that sticks out has a smaller divisor
    else:
        window = {name: held for name, held in node.attrs.items() if name != "p"}
        count = build.constant(math.prod(node["kernel_shape"]), x.dtype)
        total = build.Mul(build.AveragePool(terms, **window, count_include_pad=1), count)
    return build.Pow(total, build.constant(1 / power, x.dtype))


@lowering("AveragePool")
def average_with_pads(node: Node, build: Builder) -> Values:
    """The average without the pads, times the share of each window that is not padding."""
    x = node.inputs[0]
    if not node["count_include_pad"] or pads_to_same(node) or max(node.attrs.get("dilations") or [1]) > 1:
        return None
    y = pooled = build.like(node, count_include_pad=0).output
    for axis, (extent, stride, before, after) in enumerate(windows(node, node["kernel_shape"]), 2):
        size, starts = _size(build, x, axis), build.Mul(build.Range(0, _size(build, pooled, axis), 1), stride)
        ends, starts = build.Add(starts, extent - before), build.Sub(starts, before)
        inside = build.Sub(build.Min(ends, size), build.Max(starts, 0))
        padded = build.Sub(build.Min(ends, build.Add(size, after)), starts)
        share = build.Div(build.Cast(inside, to=x.dtype), build.Cast(padded, to=x.dtype))
        y = build.Mul(y, build.Reshape(share, [-1, *[1] * (x.rank - 1 - axis)]))
    return y


@lowering("MaxUnpool")
def unpool(node: Node, build: Builder) -> Values:
    x, indices = node.inputs[:2]
    if (target := node.input(2)) is None:
        count, pads = x.rank - 2, node.attrs.get("pads") or (0,) * (2 * x.rank - 4)
        strides = np.array([1, 1, *(node.attrs.get("strides") or (1,) * count)])
        extents = np.array([1, 1, *(np.array(node["kernel_shape"]) - pads[:count] - pads[count:])])
        target = build.Add(build.Mul(build.Shape(x), strides), extents - strides)
    zeros = build.Expand(build.constant(0, x.dtype), build.ReduceProd(target))
    return build.Reshape(build.ScatterElements(zeros, build.Reshape(indices, [-1]), build.Reshape(x, [-1])), target)


@lowering("Compress")
def compress(node: Node, build: Builder) -> Values:
    (x, condition), axis = node.inputs, node.attrs.get("axis")
    x = build.Reshape(x, [-1]) if axis is None else x
    within = build.Slice(condition, [0], build.Gather(build.Shape(x), [axis or 0]))
    return build.Gather(x, build.Squeeze(build.NonZero(within), [0]), axis=axis or 0)


@lowering("Unique")
def in_original_order(node: Node, build: Builder) -> Values:
    if node.attrs.get("sorted", 1):
        return None
    found, firsts, inverse, counts = build.node(node.op, node.inputs, {**node.attrs, "sorted": 1}, 4).outputs
    firsts, order = build.node("TopK", [firsts, build.Shape(firsts)], {"largest": 0}, 2).outputs
    ranks = build.node("TopK", [order, build.Shape(order)], {"largest": 0}, 2).outputs[1]
    found = build.Gather(found, order, axis=node.attrs.get("axis"))
    return [found, firsts, build.Gather(ranks, inverse), build.Gather(counts, order)]


@lowering("EyeLike")
def eye(node: Node, build: Builder) -> Values:
    rows, columns = (build.Range(0, _size(build, node.inputs[0], axis), 1) for axis in (0, 1))
    return build.Cast(build.Equal(build.Unsqueeze(build.Add(rows, node["k"]), [1]), columns), to=node.output.dtype)


@lowering("Pad")
def wrap(node: Node, build: Builder) -> Values:
    x, pads, given = node.inputs[0], node.inputs[1].ints, node.input(3)
    axes = given.ints if given else list(range(x.rank))
    if node["mode"] != "wrap" or pads is None or axes is None or min(pads, default=0) < 0:
        return None
    for axis, before, after in zip(checked_axes(axes, x.rank), pads, pads[len(axes) :], strict=False):
        if before or after:
            size = _size(build, x, axis)
            x = build.Gather(x, build.Mod(build.Range(-before, build.Add(size, after), 1), size), axis=axis)
    return x


@lowering("RandomNormal RandomNormalLike")
def normal(node: Node, build: Builder) -> Values:
    """The Box-Muller transform. One draw makes both halves, so that a seed does not make them equal."""
    sizes = build.Shape(node.inputs[0]) if node.inputs else build.constant(node["shape"], dtypes.INT64)
    drawn = build.RandomUniformLike(build.Expand(0.0, build.Concat([2], sizes, axis=0)), seed=node.attrs.get("seed"))
    radius = build.Sqrt(build.Mul(build.Log(build.Sub(1.0, build.Gather(drawn, 0))), -2.0))
    standard = build.Mul(radius, build.Cos(build.Mul(build.Gather(drawn, 1), 2 * math.pi)))
    y = build.Add(build.Mul(standard, float(node.attrs.get("scale", 1))), float(node.attrs.get("mean", 0)))
    return build.cast(y, node.output.dtype)


@lowering("DFT")
def transform_of_a_length(node: Node, build: Builder) -> Values:
    """The signal is padded or cut first."""
    x, length, given = node.inputs[0], node.input(1), node.input(2)
    if length is None or (axis := given.scalar if given else -2) is None:
        return None
    missing = build.Sub(build.cast(length, dtypes.INT64), _size(build, x, axis))
    pads = build.Mul(missing, np.eye(2 * x.rank, dtype=np.int64)[x.rank + axis % x.rank])
    return build.like(node, [build.Pad(x, pads), None, given]).outputs


@lowering("STFT")
def short_time_transform(node: Node, build: Builder) -> Values:
    """The frames are gathered, windowed and transformed."""
    x, step, window, given = node.inputs[0], node.inputs[1], node.input(2), node.input(3)
    if (length := given or (window and _size(build, window, 0))) is None:
        return None
    step, length = (build.Reshape(build.cast(value, dtypes.INT64), []) for value in (step, length))
    starts = build.Range(0, build.Add(build.Sub(_size(build, x, 1), length), 1), step)
    positions = build.Add(build.Unsqueeze(starts, [1]), build.Range(0, length, 1))
    frames = build.Gather(x if x.rank == 3 else build.Unsqueeze(x, [2]), positions, axis=1)
    frames = build.Mul(frames, build.Unsqueeze(window, [1])) if window else frames
    return build.DFT(frames, None, 2, onesided=node["onesided"])
