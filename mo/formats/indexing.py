"""Ways to pick, reorder and divide elements that several frameworks have, and that take ONNX more than a plain node."""

import math
from collections.abc import Sequence

from mo.errors import ModelError
from mo.formats.translating import END, Translator, is_fixed
from mo.ir import Value, checked_axes, checked_axis, dtypes
from mo.symbolic import surely_at_least


def flipped(build: Translator, x: Value, axes: list[int]) -> Value:
    count = len(axes)
    return build.Slice(x, [-1] * count, [-END] * count, axes, [-1] * count) if axes else x


def flipped_sequences(build: Translator, x: Value, lengths: Value, time_axis: int, batch_axis: int) -> Value:
    """ReverseSequence along any two axes. ONNX wants them first, in either order."""
    time, batch = checked_axes([time_axis, batch_axis], x.rank)
    perm = sorted((time, batch)) + [axis for axis in range(x.rank) if axis not in (time, batch)]
    y = build.ReverseSequence(build.Transpose(x, perm=perm), lengths, time_axis=time > batch, batch_axis=batch > time)
    return build.Transpose(y, perm=[perm.index(axis) for axis in range(x.rank)])


def rolled(build: Translator, x: Value, shifts: Value, axes: Sequence[int]) -> Value:
    """`shifts` is an int64 vector, with an element for each of the axes or one for all."""
    for at, axis in enumerate(axes):
        shift = shifts if shifts.shape == (1,) else build.Gather(shifts, [at])
        size = build.Max(build.size(x, axis), 1)
        known = shift.scalar if shifts.graph is None else None  # one that comes from sizes may yet change
        # The remainder of a positive number takes the fewest nodes, and a single step needs none.
        if known in (-1, 0, 1):
            cut = build.Neg(shift)
        elif known is not None and known > 0:
            cut = build.Neg(build.Mod(shift, size))
        else:
            cut = build.Mod(build.Neg(shift), size)
        x = build.Concat(build.Slice(x, cut, [END], [axis]), build.Slice(x, [0], cut, [axis]), axis=axis)
    return x


def tiled(build: Translator, x: Value, repeats: Value, count: int) -> Value:
    """As in numpy, where the `count` repeats may be more or fewer than the axes."""
    if count > x.rank:
        x = build.Unsqueeze(x, list(range(count - x.rank)))
    return build.Tile(x, build.vector(*[1] * (x.rank - count), repeats))


def mirrored(build: Translator, x: Value, before: Value, after: Value) -> Value:
    """numpy's symmetric padding, which repeats the edge. The two int64 vectors have a width for each axis."""
    widths = build.vector(before, after)
    known = widths.ints if is_fixed(widths) else None
    if known and set(known) <= {0, 1}:
        return build.Pad(x, widths, mode="edge")
    for axis in range(x.rank):
        if known is None or any(known[axis :: x.rank]):
            low, high = build.Gather(before, axis), build.Gather(after, axis)
            size = build.size(x, axis)
            kept = build.Range(build.Max(build.Neg(low), 0), build.Add(size, build.Min(high, 0)), 1)  # below 0 crops
            front, last = build.Range(build.Sub(low, 1), -1, -1), build.Sub(size, 1)
            x = build.Gather(x, build.vector(front, kept, build.Range(last, build.Sub(last, high), -1)), axis=axis)
    return x


def _check_blocks(x: Value, blocks: Sequence[int]) -> None:
    if not 0 < len(blocks) < x.rank or min(blocks) < 1:
        raise ModelError(f"the blocks {blocks} do not suit {x.rank} axes")


def space_to_batch(build: Translator, x: Value, blocks: Sequence[int], before: Value, after: Value) -> Value:
    """Pads the axes after the first and cuts them into blocks. The place in a block is the new batch's outer part."""
    _check_blocks(x, blocks)
    count, unpadded = len(blocks), [0] * (x.rank - len(blocks) - 1)
    x = build.Pad(x, build.vector(0, before, *unpadded, 0, after, *unpadded))
    batch, rest = build.size(x, 0), build.sizes(x, count + 1)
    outer = [build.Div(build.size(x, axis), block) for axis, block in enumerate(blocks, 1)]
    x = build.reshape(x, batch, *(size for pair in zip(outer, blocks, strict=True) for size in pair), rest)
    order = [*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count, 2), *range(2 * count + 1, x.rank)]
    return build.reshape(build.Transpose(x, perm=order), build.Mul(batch, math.prod(blocks)), *outer, rest)


def batch_to_space(build: Translator, x: Value, blocks: Sequence[int], before: Value, after: Value) -> Value:
    """Undoes `space_to_batch`."""
    _check_blocks(x, blocks)
    count = len(blocks)
    batch, rest = build.Div(build.size(x, 0), math.prod(blocks)), build.sizes(x, count + 1)
    sizes = build.Mul(build.sizes(x, 1, count + 1), list(blocks))
    x = build.reshape(x, *blocks, batch, build.sizes(x, 1))
    order = [count, *(axis for k in range(count) for axis in (count + 1 + k, k)), *range(2 * count + 1, x.rank)]
    x = build.reshape(build.Transpose(x, perm=order), batch, sizes, rest)
    return build.Slice(x, before, build.Sub(sizes, after), list(range(1, count + 1)))


def without_minus_one(build: Translator, sizes: Value, meaning: Value | int) -> Value:
    if (dims := sizes.dims) is not None and all(surely_at_least(dim, 0) for dim in dims):
        return sizes
    return build.Where(build.Less(sizes, 0), meaning, sizes)


def split_with_rest(build: Translator, x: Value, lengths: Value, axis: int, count: int) -> list[Value]:
    """One of the `count` lengths may be -1, for the rest."""
    rest = build.Sub(build.size(x, axis), build.Add(build.ReduceSum(lengths), 1))
    return build.node("Split", [x, without_minus_one(build, lengths, rest)], {"axis": axis}, count).outputs


def gathered(build: Translator, x: Value, indices: Value, axis: int, paired: int) -> Value:
    """Gather, where the first `paired` axes of `x` and of the indices go together. `axis` counts from the front."""
    if not paired:
        return build.Gather(x, indices, axis=axis)
    if not 0 < paired <= min(axis, indices.rank):
        raise ModelError(f"it cannot pair {paired} leading axes")
    places = build.trailing(build.cast(indices, dtypes.INT64), 1)
    y = build.GatherND(build.move_axis(x, axis, paired), places, batch_dims=paired)
    picked, between = range(paired, indices.rank), range(indices.rank, indices.rank + axis - paired)
    return build.Transpose(y, perm=[*range(paired), *between, *picked, *range(between.stop, y.rank)])


def is_class(build: Translator, indices: Value, depth: Value, axis: int = -1) -> Value:
    """One-hot truth values along a new axis. Unlike in OneHot, a negative index marks no place."""
    classes = build.Range(0, build.cast(depth, indices.dtype), 1)
    if axis != -1:  # which needs no rank
        classes = build.trailing(classes, indices.rank - checked_axis(axis, indices.rank + 1))
    return build.Equal(build.Unsqueeze(indices, [axis]), classes)


def edges_before(build: Translator, edges: Value, x: Value, dtype: int, *, or_equal: bool) -> Value:
    """numpy's searchsorted. Edges of several axes have a row for each row of `x`."""
    edges = build.Unsqueeze(edges, [-2]) if edges.rank > 1 else edges
    edges, x = build.in_common_type(edges, x)
    passed = (build.LessOrEqual if or_equal else build.Less)(edges, build.Unsqueeze(x, [-1]))
    return build.ReduceSum(build.cast(passed, dtype), [-1], keepdims=0)


def distinct(build: Translator, x: Value, axis: int | None = None, *, is_sorted: bool) -> list[Value]:
    """The four outputs of Unique, also for the integer types that onnxruntime's lacks."""
    wide = build.cast(x, dtypes.INT64) if x.dtype in dtypes.INTEGERS - {dtypes.INT8} else x
    values, *numbers = build.node("Unique", [wide], {"axis": axis, "sorted": is_sorted}, 4).outputs
    return [build.cast(values, x.dtype), *numbers]


def numbered(build: Translator, x: Value) -> Value:
    """Each element's position in the flat tensor. A slice of this says where `written` is to write."""
    return build.reshape(build.Range(0, build.Size(x), 1), build.Shape(x))


def written(build: Translator, x: Value, places: Value, values: Value) -> Value:
    """`x` with the values, broadcast, at these positions of the flat tensor."""
    updates = build.flat(build.Expand(values, build.Shape(places)))
    return build.reshape(build.ScatterElements(build.flat(x), build.flat(places), updates), build.Shape(x))
