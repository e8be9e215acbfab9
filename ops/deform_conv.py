"""DeformConv: a convolution each of whose taps samples the input at a learned offset."""

from __future__ import annotations

import numpy as np

from mo.errors import ModelError
from mo.ir import Builder, Info, Infos, Node, Value, Values, dtypes
from mo.ops.common import require_rank
from mo.ops.conv_pool import Window, windows
from mo.ops.fallback import EvaluatedByReference
from mo.symbolic import Dim, product, require_equal


class DeformConv(EvaluatedByReference):
    """Inputs: data, weights, offsets as (dy, dx) for each tap, then optionally a bias and a mask."""

    batched = (0, 2, 4)
    defaults = {"auto_pad": "NOTSET", "group": 1, "offset_group": 1}

    def infer(self, node: Node) -> Infos:
        x, weights, offsets = node.inputs[0], require_rank(node.inputs[1], 3, "the weights"), node.inputs[2]
        steps = windows(node, weights[2:])
        if offsets.rank != x.rank or min(node["group"], node["offset_group"]) < 1:
            raise ModelError("the offsets must have the input's rank, and there must be at least one group")
        require_equal(x.shape[1], weights[1] * node["group"], "the input's channels and those that the weights take")
        taps = node["offset_group"] * product(weights[2:])
        require_equal(offsets.shape[1], taps * len(steps), "the offsets' channels and the taps' coordinates")
        for size, count, (extent, stride, before, after) in zip(x.shape[2:], offsets.shape[2:], steps, strict=True):
            require_equal(count, (size + before + after - extent) // stride + 1, "the offsets' size and the output's")
        return Info(x.dtype, [x.shape[0], weights[0], *offsets.shape[2:]])

    def multiply_accumulates(self, node: Node) -> Dim:
        return product([*node.output.shape, *node.inputs[1].shape[1:]])

    def lower(self, node: Node, build: Builder) -> Values:
        """Sample every tap of every window, then convolve the samples with a 1x1 kernel."""
        x, weights, offsets = node.inputs[:3]
        match weights.shape:
            case (int(filters), int(depth), int(height), int(width)):
                taps, groups, channels = height * width, node["offset_group"], depth * node["group"]
            case _:
                return None

        def shaped(value: Value, *sizes: Value | list[int]) -> Value:
            return build.Reshape(value, build.Concat(*sizes, axis=0))

        batch, plane, cells = (
            build.Gather(build.Shape(v), axes) for v, axes in ((x, [0]), (x, [2, 3]), (offsets, [2, 3]))
        )
        images, count = build.Mul(batch, groups), build.ReduceProd(cells)
        shifts = build.Transpose(shaped(offsets, images, [taps, 2], count), perm=[0, 1, 3, 2])
        origins = _tap_positions(build, node, (height, width), windows(node, (height, width)), cells)
        points = build.Add(shifts, build.Cast(origins, to=x.dtype))
        samples = _sampled(build, shaped(x, images, [channels // groups], plane), points, plane)
        if mask := node.input(4):
            samples = build.Mul(samples, shaped(mask, images, [1, taps], count))
        columns = shaped(samples, batch, [channels * taps], cells)
        kernel = build.Reshape(weights, [filters, depth * taps, 1, 1])
        return build.Conv(columns, kernel, node.input(3), group=node["group"])


def _tap_positions(build: Builder, node: Node, kernel: tuple[int, int], steps: list[Window], cells: Value) -> Value:
    """[tap, window, 2]: the row and column that a plain convolution would read."""
    rows, columns = (build.Unsqueeze(build.Range(0, build.Gather(cells, axis), 1), [1]) for axis in (0, 1))
    down, across = build.Mul(rows, [steps[0].stride, 0]), build.Mul(columns, [0, steps[1].stride])
    corners = build.Reshape(build.Add(build.Unsqueeze(down, [1]), across), [-1, 2])
    taps = np.indices(kernel, np.int64).reshape(2, -1, 1).transpose(1, 2, 0) * (node.attrs.get("dilations") or 1)
    return build.Add(corners, taps - [step.before for step in steps])


def _sampled(build: Builder, images: Value, points: Value, plane: Value) -> Value:
    """[image, channel, tap, window]: bilinear samples at (row, column) points, with zeros outside."""
    one, size = build.constant(1, images.dtype), build.Cast(plane, to=images.dtype)
    if build.opset >= 16 and images.dtype != dtypes.FLOAT16:  # float16 cannot hold the normalized coordinates
        grid = build.Sub(build.Div(build.Add(build.Add(points, points), one), size), one)
        return build.GridSample(images, build.Gather(grid, [1, 0], axis=3))

    # A ring of zeros stands for all that is outside. Each point has two nearest rows and two nearest columns.
    pixels = build.Transpose(build.Pad(images, [0, 0, 1, 1] * 2), perm=[0, 2, 3, 1])
    points = build.Unsqueeze(points, [3])
    nearest = build.Add(build.Floor(points), build.constant([[0, 0], [0, 1], [1, 0], [1, 1]], images.dtype))
    shares = build.ReduceProd(build.Sub(one, build.Abs(build.Sub(points, nearest))), [4])
    places = build.Cast(build.Add(build.Max(build.Min(nearest, size), build.Neg(one)), one), to=dtypes.INT64)
    image = build.Reshape(build.Range(0, build.Gather(build.Shape(images), 0), 1), [0, 1, 1, 1, 1])
    corners = build.GatherND(pixels, build.Concat(build.Expand(image, build.Shape(shares)), places, axis=4))
    return build.Transpose(build.ReduceSum(build.Mul(corners, shares), [3], keepdims=0), perm=[0, 3, 1, 2])
