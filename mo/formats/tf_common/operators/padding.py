"""Padding, and moving blocks between axes."""

import math

from mo.errors import ModelError
from mo.formats.tf_common.arguments import Scalar
from mo.formats.tf_common.scope import Scope
from mo.formats.tf_common.translation import translates
from mo.ir import Value, dtypes


def _sides(build: Scope, widths: Value) -> tuple[Value, Value]:
    """TensorFlow has a row for each axis, with the widths before and after."""
    widths = build.cast(widths, dtypes.INT64)
    return build.Gather(widths, 0, axis=1), build.Gather(widths, 1, axis=1)


@translates("Pad PadV2 PAD PADV2")
def pad(build: Scope, x: Value, widths: Value, fill: Scalar | None) -> Value:
    return build.pad(x, *_sides(build, widths), fill)


@translates("MirrorPad MIRROR_PAD")
def mirror(build: Scope, x: Value, widths: Value, *, mode: str) -> Value:
    before, after = _sides(build, widths)
    if mode == "REFLECT":
        return build.Pad(x, build.vector(before, after), mode="reflect")
    if widths.ints and max(widths.ints) <= 1:
        return build.Pad(x, build.vector(before, after), mode="edge")
    for axis in range(x.rank):  # SYMMETRIC repeats the edge, and ONNX has no such mode
        first, last = build.Gather(before, axis), build.Gather(after, axis)
        if first.scalar != 0 or last.scalar != 0:
            end = build.Sub(build.size(x, axis), 1)
            start, stop = build.Range(build.Sub(first, 1), -1, -1), build.Range(end, build.Sub(end, last), -1)
            x = build.Gather(x, build.vector(start, build.positions(x, axis), stop), axis=axis)
    return x


@translates("DepthToSpace DEPTH_TO_SPACE")
def depth_to_space(build: Scope, x: Value, *, block_size: int, data_format: str = "NHWC") -> Value:
    return build.in_layout(build.DepthToSpace(build.images(x, data_format), blocksize=block_size), data_format)


@translates("SpaceToDepth SPACE_TO_DEPTH")
def space_to_depth(build: Scope, x: Value, *, block_size: int, data_format: str = "NHWC") -> Value:
    return build.in_layout(build.SpaceToDepth(build.images(x, data_format), blocksize=block_size), data_format)


def _check_blocks(x: Value, blocks: list[int]) -> None:
    if not 0 < len(blocks) < x.rank or min(blocks) < 1:
        raise ModelError(f"the blocks {blocks} do not suit {x.rank} axes")


@translates("SpaceToBatch BatchToSpace")
def square_blocks(build: Scope, x: Value, widths: Value, *, block_size: int) -> Value:
    move = space_to_batch if build.operation.type == "SpaceToBatch" else batch_to_space
    return move(build, x, [block_size] * 2, widths)


@translates("SpaceToBatchND SPACE_TO_BATCH_ND")
def space_to_batch(build: Scope, x: Value, blocks: list[int], widths: Value) -> Value:
    """The place within a block becomes the outer part of the batch."""
    _check_blocks(x, blocks)
    count, (before, after) = len(blocks), _sides(build, widths)
    unpadded = [0] * (x.rank - count - 1)
    x = build.pad(x, build.vector(0, before, *unpadded), build.vector(0, after, *unpadded))
    batch, rest = build.size(x, 0), build.sizes(x, count + 1)
    outer = [build.Div(build.size(x, axis), block) for axis, block in enumerate(blocks, 1)]
    x = build.reshape(x, batch, *(size for pair in zip(outer, blocks, strict=True) for size in pair), rest)
    x = build.transposed(x, *range(2, 2 * count + 1, 2), 0, *range(1, 2 * count, 2), *range(2 * count + 1, x.rank))
    return build.reshape(x, build.Mul(batch, math.prod(blocks)), *outer, rest)


@translates("BatchToSpaceND BATCH_TO_SPACE_ND")
def batch_to_space(build: Scope, x: Value, blocks: list[int], crops: Value) -> Value:
    _check_blocks(x, blocks)
    count, (before, after) = len(blocks), _sides(build, crops)
    batch, rest = build.Div(build.size(x, 0), math.prod(blocks)), build.sizes(x, count + 1)
    sizes = build.Mul(build.sizes(x, 1, count + 1), blocks)
    x = build.reshape(x, *blocks, batch, build.sizes(x, 1))
    pairs = (axis for k in range(count) for axis in (count + 1 + k, k))
    x = build.reshape(build.transposed(x, count, *pairs, *range(2 * count + 1, x.rank)), batch, sizes, rest)
    return build.Slice(x, before, build.Sub(sizes, after), list(range(1, count + 1)))
