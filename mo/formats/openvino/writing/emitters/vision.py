"""Resampling images, and choosing among boxes."""

from __future__ import annotations

from mo.formats.openvino.writing import moves
from mo.formats.openvino.writing.layers import Port, Type
from mo.formats.openvino.writing.net import Net, Operand, require
from mo.formats.openvino.writing.tables import emitter
from mo.ir import Node, checked_axes, dtypes
from mo.ops.resize import SCALES, SIZES
from mo.symbolic import surely_at_least, surely_equal

_COORDINATES = "coordinate_transformation_mode"
_INTERPOLATIONS = {"nearest": "nearest", "linear": "linear_onnx", "cubic": "cubic"}
_TRANSFORMATIONS = ("half_pixel", "pytorch_half_pixel", "asymmetric", "tf_half_pixel_for_nn", "align_corners")
_STEP = 2.0**-23  # from a float32 of at most 1 to the next, at most
_ROUNDINGS = ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")


@emitter("Resize")
def resize(node: Node, net: Net) -> Port:
    """Interpolate"""
    x, sizes = node.inputs[0], node.input(SIZES)
    by_sizes = sizes is not None and sizes.info.shape != (0,)
    operand = node.inputs[SIZES if by_sizes else SCALES]
    coordinates = "half_pixel" if by_sizes and node[_COORDINATES] == "half_pixel_symmetric" else node[_COORDINATES]
    require(coordinates in _TRANSFORMATIONS, f"Interpolate has no {coordinates}")
    require(node["nearest_mode"] in _ROUNDINGS and node["mode"] in _INTERPOLATIONS, "Interpolate has no such mode")
    require(not by_sizes or node["keep_aspect_ratio_policy"] == "stretch", "it keeps the aspect ratio")
    axes = checked_axes(node.attrs.get("axes") or list(range(x.rank)), x.rank)
    if by_sizes:
        changed = [at for at, axis in enumerate(axes) if not surely_equal(x.shape[axis], node.output.shape[axis])]
    else:
        changed = [at for at in range(len(axes)) if operand.array is None or operand.array[at] != 1]
    if not changed:
        return net.port(x)
    mode = _INTERPOLATIONS[node["mode"]]
    if node["antialias"] or (node["exclude_outside"] and mode == "cubic"):
        mode = _pillow_mode(node, coordinates, [axes[at] for at in changed], by_sizes)
    # The CPU plugin resizes only the last three axes at most, and neither of the first two.
    resized = [axes[at] for at in changed]
    stays = min(resized) >= 2 or len(resized) > 3
    order = list(range(x.rank)) if stays else [*(axis for axis in range(x.rank) if axis not in resized), *resized]
    added = 0 if stays else max(2 + len(resized) - x.rank, 0)
    data, result = moves.transpose(net, x, order), Type.of(node.output.info).shape or ()
    for _ in range(added):
        data = moves.unsqueeze(net, data, 0)
    y = net.layer(
        "Interpolate",
        [data, moves.take(net, operand, changed), [order.index(axis) + added for axis in resized]],
        Type(x.dtype, (*[1] * added, *(result[axis] for axis in order))),
        mode=mode,
        shape_calculation_mode="sizes" if by_sizes else "scales",
        coordinate_transformation_mode=coordinates,
        nearest_mode=node["nearest_mode"],
        antialias=False,
        pads_begin=[0] * (x.rank + added),
        pads_end=[0] * (x.rank + added),
        cube_coeff=node["cubic_coeff_a"],
    )
    for _ in range(added):
        y = moves.squeeze(net, y, 0)
    return moves.transpose(net, y, [order.index(axis) for axis in range(x.rank)])


def _pillow_mode(node: Node, coordinates: str, axes: list[int], by_sizes: bool) -> str:
    """Pillow widens its filter where it shrinks, and leaves out what lies outside."""
    before, after = node.inputs[0].shape, node.output.shape
    enlarges = all(surely_at_least(after[axis], before[axis]) for axis in axes)
    require(by_sizes and coordinates == "half_pixel" and len(before) == 4 and len(axes) == 2, "it filters otherwise")
    require(
        node["exclude_outside"] and (node["antialias"] or enlarges) and node["mode"] != "nearest",
        "it filters otherwise",
    )
    return f"bi{node['mode']}_pillow"


@emitter("GridSample")
def grid_sample(node: Node, net: Net) -> Port:
    """GridSample"""
    require(node.output.rank == 4, "it is not over images")
    mode = node["mode"] if node["mode"] == "nearest" else f"bi{node['mode']}"
    corners, padding = bool(node["align_corners"]), node["padding_mode"]
    return net.layer("GridSample", node.inputs, node.output, align_corners=corners, mode=mode, padding_mode=padding)


@emitter("RoiAlign")
def roi_align(node: Node, net: Net) -> Port:
    """ROIAlign"""
    require(node.attrs.get("mode", "avg") == "avg", "OpenVINO takes the maximum in another way")
    return net.layer(
        "ROIAlign",
        node.inputs,
        node.output,
        pooled_h=node["output_height"],
        pooled_w=node["output_width"],
        sampling_ratio=node.attrs.get("sampling_ratio", 0),
        spatial_scale=node["spatial_scale"],
        mode="avg",
        aligned_mode="half_pixel_for_nn" if node[_COORDINATES] == "half_pixel" else "asymmetric",
    )


@emitter("NonMaxSuppression")
def suppression(node: Node, net: Net) -> Port:
    """NonMaxSuppression"""
    defaults: dict[int, Operand] = {2: 0, 3: 0.0, 4: float("-inf")}
    limits = [moves.scalar(net, node.input(at) or default) for at, default in defaults.items()]
    # OpenVINO also drops a box whose overlap equals the threshold.
    overlap = moves.elements(limits[1])
    limits[1] = net.binary("Add", limits[1], _STEP) if overlap is None else net.constant(overlap + _STEP, dtypes.FLOAT)
    return net.layers(
        "NonMaxSuppression",
        [*node.inputs[:2], *limits],
        [node.output, Type(dtypes.FLOAT, (-1, 3)), Type(dtypes.INT64, (1,))],
        box_encoding="center" if node.attrs.get("center_point_box") else "corner",
        sort_result_descending=False,
        output_type="i64",
    )[0]


@emitter("Col2Im")
def columns_to_image(node: Node, net: Net) -> Port:
    """Col2Im"""
    require(node.output.rank == 4, "it is not over images")
    steps = {name: node.attrs.get(name) or (1, 1) for name in ("strides", "dilations")}
    pads = node.attrs.get("pads") or (0,) * 4
    return net.layer("Col2Im", node.inputs, node.output, **steps, pads_begin=pads[:2], pads_end=pads[2:])
