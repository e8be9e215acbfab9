"""Layers that move blocks between space, channels and the batch."""

from collections.abc import Sequence
from typing import Any

from mo.formats.indexing import batch_to_space, space_to_batch
from mo.formats.openvino.reading.scope import LAYERS, Scope
from mo.ir import Value, checked_axis

_BLOCKS_FIRST = {"blocks_first": True, "depth_first": False}


def _space(build: Scope, x: Value) -> list[Value]:
    return [build.size(x, axis) for axis in range(2, x.rank)]


def _rearranged(
    build: Scope, x: Value, parts: Sequence[Value | int], order: Sequence[int], sizes: Sequence[Value | int]
) -> Value:
    """Splits the axes into `parts`, puts those in `order`, and joins them into `sizes`."""
    return build.reshape(build.Transpose(build.reshape(x, *parts), perm=list(order)), *sizes)


def _interleaved(first: Sequence[Any], second: Sequence[Any]) -> list[Any]:
    return [item for pair in zip(first, second, strict=True) for item in pair]


@LAYERS.of("DepthToSpace")
def depth_to_space(build: Scope, x: Value, *, mode: str, block_size: int = 1) -> Value:
    if x.rank == 4:
        return build.DepthToSpace(x, blocksize=block_size, mode="DCR" if _BLOCKS_FIRST[mode] else "CRD")
    count, space, batch = x.rank - 2, _space(build, x), build.size(x, 0)
    depth, blocks = build.Div(build.size(x, 1), block_size**count), [block_size] * count
    channel, block = (count + 1, 1) if _BLOCKS_FIRST[mode] else (1, 2)
    channels: list[Value | int] = [*blocks, depth] if _BLOCKS_FIRST[mode] else [depth, *blocks]
    parts = [batch, *channels, *space]
    order = [0, channel, *_interleaved(range(count + 2, 2 * count + 2), range(block, block + count))]
    return _rearranged(build, x, parts, order, [batch, depth, *(build.Mul(size, block_size) for size in space)])


@LAYERS.of("SpaceToDepth")
def space_to_depth(build: Scope, x: Value, *, mode: str, block_size: int = 1) -> Value:
    if _BLOCKS_FIRST[mode] and x.rank == 4:
        return build.SpaceToDepth(x, blocksize=block_size)
    count, batch, depth = x.rank - 2, build.size(x, 0), build.size(x, 1)
    space = [build.Div(size, block_size) for size in _space(build, x)]
    blocks = range(3, 2 * count + 2, 2)
    order = [0, *([*blocks, 1] if _BLOCKS_FIRST[mode] else [1, *blocks]), *range(2, 2 * count + 2, 2)]
    parts = [batch, depth, *_interleaved(space, [block_size] * count)]
    return _rearranged(build, x, parts, order, [batch, build.Mul(depth, block_size**count), *space])


@LAYERS.of("ShuffleChannels")
def shuffle_channels(build: Scope, x: Value, *, axis: int = 1, group: int = 1) -> Value:
    axis = checked_axis(axis, x.rank)
    sizes = [build.size(x, at) for at in range(x.rank)]
    parts: list[Value | int] = [*sizes[:axis], group, build.Div(sizes[axis], group), *sizes[axis + 1 :]]
    return _rearranged(build, x, parts, [*range(axis), axis + 1, axis, *range(axis + 2, x.rank + 1)], sizes)


@LAYERS.of("SpaceToBatch BatchToSpace")
def move_blocks(build: Scope, x: Value, block: Value, before: Value, after: Value) -> Value:
    """Each operand has an element for the batch too, which changes nothing."""
    move = space_to_batch if build.layer.kind == "spacetobatch" else batch_to_space
    widths = (build.Gather(build.vector(side), list(range(1, x.rank))) for side in (before, after))
    return move(build, x, build.integers(block, "block shape")[1:], *widths)
