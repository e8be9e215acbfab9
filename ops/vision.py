"""Sampling images at given places, and choosing among boxes."""

from __future__ import annotations

from collections.abc import Callable

from mo import symbolic
from mo.errors import ModelError
from mo.ir import Builder, Form, Info, Infos, Node, Tensor, Value, Values, checked_axes, dtypes
from mo.ops.common import require_rank, sizes, vector_length
from mo.ops.fallback import EvaluatedByReference
from mo.ops.operands import shape_of_rank
from mo.symbolic import require_equal

_COORDINATES = "coordinate_transformation_mode"


class GridSample(EvaluatedByReference):
    """Before opset 20 it took images only, and its modes were named for two dimensions."""

    batched = (0, 1)
    defaults = {"align_corners": 0, "mode": "linear", "padding_mode": "zeros"}

    def infer(self, node: Node) -> Infos:
        x, grid = node.inputs
        rank = len(require_rank(grid if x.info.shape is None else x, 3))
        (batch, channels, *_), (grids, *places, _) = shape_of_rank(x, rank), shape_of_rank(grid, rank, "the grid")
        return Info(x.dtype, [require_equal(batch, grids, "the batch sizes"), channels, *places])

    def decode(self, form: Form, opset: int, constant: Callable[[Tensor], Value]) -> None:
        if "mode" in form.attrs:
            form.attrs["mode"] = form.attrs["mode"].removeprefix("bi")

    def encode(self, node: Node, opset: int) -> Form | None:
        if opset >= 20:
            return super().encode(node, opset)
        if node.opset >= 20 and len(node.output.info.shape or ()) != 4:
            return None
        mode = node["mode"] if node["mode"] == "nearest" else f"bi{node['mode']}"
        return Form(self.name, node.inputs, {**node.attrs, "mode": mode})


class AffineGrid(EvaluatedByReference):
    defaults = {"align_corners": 0}

    def infer(self, node: Node) -> Infos:
        theta, size = node.inputs[0], sizes(node.inputs[1], "a size")
        if len(size) not in (4, 5):
            raise ModelError("the size must have 4 or 5 entries")
        return Info(theta.dtype, [size[0], *size[2:], len(size) - 2])

    def lower(self, node: Node, build: Builder) -> Values:
        """The shift, plus each axis's coordinates times its column. The standard's body fails on a batch of 1."""
        theta, size = node.inputs
        count = vector_length(size) - 2
        spread = build.Unsqueeze(theta, list(range(1, count + 1)))
        grid = build.Gather(spread, count, axis=count + 2)
        for axis in range(count):
            line = self._coordinates(node, build, build.Gather(size, 2 + axis))
            column = build.Gather(spread, count - 1 - axis, axis=count + 2)
            grid = build.Add(grid, build.Mul(build.Unsqueeze(line, list(range(1, count + 1 - axis))), column))
        return grid

    def _coordinates(self, node: Node, build: Builder, length: Value) -> Value:
        """From -1 to 1: the centres of the corner pixels, or else their outer edges."""
        dtype = node.inputs[0].dtype
        numerators = build.Range(build.Sub(1, length), length, 2)
        if not node["align_corners"]:
            return build.Div(build.Cast(numerators, to=dtype), build.Cast(length, to=dtype))
        single = build.Cast(build.Equal(length, 1), to=dtypes.INT64)  # onnxruntime puts a single pixel at 1
        span = build.Add(build.Sub(length, 1), single)
        return build.Div(build.Cast(build.Add(numerators, single), to=dtype), build.Cast(span, to=dtype))


class RoiAlign(EvaluatedByReference):
    """Opset 16 added the shift by half a pixel, and made it the default."""

    defaults = {_COORDINATES: "half_pixel", "output_height": 1, "output_width": 1, "spatial_scale": 1.0}

    def infer(self, node: Node) -> Infos:
        x, boxes, images = node.inputs
        count = require_equal(
            shape_of_rank(boxes, 2, "the boxes")[0],
            shape_of_rank(images, 1, "the batch indices")[0],
            "the numbers of boxes and of batch indices",
        )
        return Info(x.dtype, [count, shape_of_rank(x, 4)[1], node["output_height"], node["output_width"]])

    def decode(self, form: Form, opset: int, constant: Callable[[Tensor], Value]) -> None:
        if opset < 16:
            form.attrs.setdefault(_COORDINATES, "output_half_pixel")

    def encode(self, node: Node, opset: int) -> Form | None:
        if opset >= 16:
            return super().encode(node, opset)
        attrs = {name: held for name, held in node.attrs.items() if name != _COORDINATES}
        # Shifting the boxes would not do: the old form also widens those of less than a pixel.
        return Form(self.name, node.inputs, attrs) if node[_COORDINATES] == "output_half_pixel" else None


class MaxRoiPool(EvaluatedByReference):
    def infer(self, node: Node) -> Infos:
        x, boxes = node.inputs
        return Info(x.dtype, [shape_of_rank(boxes, 2, "the boxes")[0], shape_of_rank(x, 4)[1], *node["pooled_shape"]])


class NonMaxSuppression(EvaluatedByReference):
    most_elements = 1 << 11  # it compares each box with every other

    def infer(self, node: Node) -> Infos:
        return Info(dtypes.INT64, [symbolic.unknown_size(), 3])


class CenterCropPad(EvaluatedByReference):
    def infer(self, node: Node) -> Infos:
        x, wanted = node.inputs[0], sizes(node.inputs[1], "a size")
        axes = checked_axes(node.attrs.get("axes") or list(range(x.rank)), x.rank)
        if len(axes) != len(wanted):
            raise ModelError(f"it needs {len(axes)} sizes, but is given {len(wanted)}")
        changed = dict(zip(axes, wanted, strict=True))
        return Info(x.dtype, [changed.get(axis, size) for axis, size in enumerate(x.shape)])


class Col2Im(EvaluatedByReference):
    batched = (0,)

    def infer(self, node: Node) -> Infos:
        x, image, block = node.inputs[0], sizes(node.inputs[1], "a size"), sizes(node.inputs[2], "a block's size")
        batch, rows, _ = shape_of_rank(x, 3)
        symbolic.require_at_least(symbolic.product(block), 1, "the number of elements in a block")
        return Info(x.dtype, [batch, rows // symbolic.product(block), *image])


class ImageDecoder(EvaluatedByReference):
    defaults = {"pixel_format": "RGB"}

    def infer(self, node: Node) -> Infos:
        channels = 1 if node["pixel_format"] == "Grayscale" else 3
        return Info(dtypes.UINT8, [symbolic.unknown_size(), symbolic.unknown_size(), channels])
