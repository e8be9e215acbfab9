"""The operators that an affine map commutes with, and what the map looks like on their other side."""

from __future__ import annotations

import math
from itertools import accumulate
from typing import Any, cast

import numpy as np

from mo.ir import Array, Node, Shape, Value, lanes_of
from mo.ops.common import replaced
from mo.ops.elementwise import Elementwise
from mo.ops.reshape import Reshaping
from mo.passes.linear.affine import MOST_COEFFICIENTS, Affine, at_rank
from mo.symbolic import product, surely_at_least, surely_equal, surely_nonzero

_RECTIFIERS = ("Relu", "LeakyRelu", "PRelu")
_MAXIMA = ("MaxPool", "GlobalMaxPool", "ReduceMax")
_MEANS = ("AveragePool", "GlobalAveragePool", "ReduceMean")
_SAMPLERS = ("Transpose", "Expand", "Slice", "Gather", "SpaceToDepth", "DepthToSpace")


def only_moves(node: Node) -> bool:
    """Whether no number is computed, so that none can overflow."""
    return bool(node.op.moves) or node.kind in ("Relu", *_MAXIMA)


def is_elementwise(node: Node) -> bool:
    return isinstance(node.op, Elementwise) or node.kind in ("Cast", "Clip")


def crossed(node: Node, affine: Affine, *, forward: bool) -> Affine | None:
    """The map on the first input that equals this one on the output, or with `forward` the reverse."""
    if len(node.outputs) > 1 or not node.inputs:
        return None
    near, far = (node.inputs[0], node.output) if forward else (node.output, node.inputs[0])
    if isinstance(node.op, Reshaping):
        return _reshaped(affine, near, far)
    if node.kind == "SpaceToDepth" and forward and affine.axes == {-3}:
        return affine.arranged(lambda array: array[channel_sources(node)])
    if not _commutes(node, affine):
        return None
    if not affine.axes:
        return affine
    passing = passing_axes(node)
    places = passing if forward else {after: before for before, after in passing.items()}
    if not affine.axes <= places.keys():
        return None
    # Axes of size 1 pad the coefficients to both ranks, so that those along which they vary can simply move.
    rank, varying = max(near.rank, far.rank), sorted(affine.axes)
    moved = affine.arranged(lambda array: np.moveaxis(at_rank(array, rank), varying, [places[at] for at in varying]))
    return moved if moved.fits(far) else None


def passing_axes(node: Node, position: int = 0) -> dict[int, int]:
    """For each axis of an input that passes through the node, the output's axis. Both count from the end."""
    lanes = ((lane.axis_from_end(node, position), lane.outputs[0]) for lane in lanes_of(node))
    return {before: after - node.output.rank for before, after in lanes if before is not None}


def channel_sources(space_to_depth: Node) -> Array:
    """For each channel of the output, the channel of the input that it is sampled from."""
    channels = cast(int, space_to_depth.inputs[0].shape[1])
    repeat = np.repeat if space_to_depth.attrs.get("mode") == "CRD" else np.tile
    return repeat(np.arange(channels), space_to_depth["blocksize"] ** 2)


def _commutes(node: Node, affine: Affine) -> bool:
    """Whether it would, if it were the same for all elements."""
    x, kind = node.inputs[0], node.kind
    if kind in (*_RECTIFIERS, *_MAXIMA) and not (affine.scale > 0).all():
        return False
    if kind == "Pad":
        fill = node.input(2)
        return node["mode"] != "constant" or (not affine.shifts and (fill is None or fill.scalar == 0))
    if kind == "Resize":
        return bool(node["coordinate_transformation_mode"] != "tf_crop_and_resize")
    if kind in (*_MAXIMA, *_MEANS):
        # Of no elements at all, the maximum is a fixed number and the mean may be 0.
        passing = passing_axes(node)
        filled = all(surely_nonzero(size) for axis, size in enumerate(x.shape, -x.rank) if axis not in passing)
        filled = filled and set(node.attrs.get("dilations", ())) <= {1}
        if kind in _MAXIMA:
            return filled
        return not affine.shifts or (filled and not _averages_padding(node))
    return kind in _SAMPLERS or (kind in _RECTIFIERS and not affine.shifts)


def _averages_padding(node: Node) -> bool:
    if not node.attrs.get("count_include_pad"):
        return False
    padded = any(node.attrs.get("pads", ())) or node["ceil_mode"] or node["auto_pad"].startswith("SAME")
    return bool(padded) or not all(map(surely_at_least, node.inputs[0].shape[2:], node["kernel_shape"]))


def _reshaped(affine: Affine, near: Value, far: Value) -> Affine | None:
    if not (axes := affine.axes):
        return affine
    if (blocks := matching_blocks(near.shape, min(axes) + near.rank, max(axes) + near.rank + 1, far.shape)) is None:
        return None
    old, new = (_static_part(value.shape, block) for value, block in zip((near, far), blocks, strict=True))
    return affine.arranged(lambda array: np.broadcast_to(array, old).reshape(new))


def _static_part(shape: Shape, block: slice) -> Any:
    return (*shape[block], *[1] * (len(shape) - block.stop))


def matching_blocks(before: Shape, start: int, stop: int, after: Shape) -> tuple[slice, slice] | None:
    """Runs of static axes that a reshape turns into one another, the first of which covers `start:stop`."""
    for old_stop in range(stop, len(before) + 1):
        inner = product(before[old_stop:])
        for new_stop in (at for at in range(1, len(after) + 1) if surely_equal(product(after[at:]), inner)):
            news = _static_sizes(after, new_stop)
            for size, old_start in _static_sizes(before, old_stop).items():
                if old_start <= start and size in news:
                    return slice(old_start, old_stop), slice(news[size], new_stop)
    return None


def _static_sizes(shape: Shape, stop: int) -> dict[int, int]:
    """For the static runs of axes that end at `stop`: the first axis, by the number of elements."""
    starts, size = {}, 1
    for start in reversed(range(stop)):
        if not isinstance(dim := shape[start], int) or not 0 < (size := size * dim) <= MOST_COEFFICIENTS:
            break
        starts[size] = start
    return starts


def divided(affine: Affine, parts: list[Value], axis: int) -> list[Affine] | None:
    """A map of a Concat's output or a Split's input, as a map of each part."""
    axis = axis % parts[0].rank - parts[0].rank
    if axis not in affine.axes:
        pieces = [affine] * len(parts)
    elif (lengths := _lengths(parts, axis)) is None:
        return None
    else:
        ranges = [range(stop - length, stop) for length, stop in zip(lengths, accumulate(lengths), strict=True)]
        pieces = [_part(affine, positions, axis) for positions in ranges]
    return pieces if all(piece.fits(part) for piece, part in zip(pieces, parts, strict=True)) else None


def _part(affine: Affine, positions: range, axis: int) -> Affine:
    return affine.arranged(lambda a: a.take(positions, axis) if a.ndim >= -axis and a.shape[axis] > 1 else a)


def joined(affines: list[Affine], parts: list[Value], axis: int) -> Affine | None:
    """The reverse of `divided`."""
    rank = parts[0].rank
    axis %= rank
    if axis - rank not in affines[0].axes and all(affines[0].same_as(other) for other in affines[1:]):
        return affines[0]
    if (lengths := _lengths(parts, axis)) is None:
        return None

    def join(arrays: list[Array]) -> Array | None:
        others: list[Any] = [replaced(at_rank(array, rank).shape, axis, 1) for array in arrays if array.ndim]
        shape = list(np.broadcast_shapes((1,) * rank, *others))
        shape[axis] = sum(lengths)
        if math.prod(shape) > MOST_COEFFICIENTS:
            return None
        whole = np.empty(shape)
        for array, length, stop in zip(arrays, lengths, accumulate(lengths), strict=True):
            whole[(*[slice(None)] * axis, slice(stop - length, stop))] = array
        return whole

    scale, shift = join([affine.scale for affine in affines]), join([affine.shift for affine in affines])
    return None if scale is None or shift is None else Affine(scale, shift)


def _lengths(parts: list[Value], axis: int) -> list[int] | None:
    lengths = [length for part in parts if isinstance(length := part.shape[axis], int) and length]
    return lengths if len(lengths) == len(parts) else None
