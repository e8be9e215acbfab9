"""Slices, gathers and scatters."""

from collections.abc import Sequence

from mo.formats.indexing import flipped, flipped_sequences, gathered, is_class, numbered, rolled, written
from mo.formats.openvino.reading.scope import LAYERS, Scope
from mo.ir import Value, dtypes
from mo.symbolic import surely_at_least


@LAYERS.of("Slice")
def plain_slice(build: Scope, x: Value, start: Value, stop: Value, step: Value, axes: Value | None = None) -> Value:
    return build.Slice(x, build.vector(start), build.vector(stop), axes and build.vector(axes), build.vector(step))


@LAYERS.of("StridedSlice")
def strided_slice(
    build: Scope,
    x: Value,
    begin: Value,
    end: Value,
    strides: Value | None = None,
    *,
    begin_mask: Sequence[int] = (),
    end_mask: Sequence[int] = (),
    new_axis_mask: Sequence[int] = (),
    shrink_axis_mask: Sequence[int] = (),
    ellipsis_mask: Sequence[int] = (),
) -> Value:
    begin = build.vector(begin)
    if strides and not _are_at_least(strides, 0) and not _are_at_least(begin, -1):
        # Backwards from before the front, numpy takes nothing, and OpenVINO the first element.
        axes = _indexed_axes(build.length(begin), x.rank, new_axis_mask, ellipsis_mask)
        begin = build.Max(begin, build.Neg(build.Gather(build.Shape(x), axes)))
    return build.StridedSlice(
        x,
        begin,
        build.vector(end),
        strides and build.vector(strides),
        begin_mask=[int(not bit) for bit in begin_mask],  # ours marks the bounds that are used
        end_mask=[int(not bit) for bit in end_mask],
        new_axis_mask=new_axis_mask,
        shrink_axis_mask=shrink_axis_mask,
        ellipsis_mask=ellipsis_mask,
    )


def _are_at_least(vector: Value, least: int) -> bool:
    return vector.dims is not None and all(surely_at_least(dim, least) for dim in vector.dims)


def _indexed_axes(count: int, rank: int, new_axis_mask: Sequence[int], ellipsis_mask: Sequence[int]) -> list[int]:
    """The axis of each bound, or 0 for one that has none. Those behind an ellipsis count from the last."""
    indexing = [
        at for at in range(count) if not any(new_axis_mask[at : at + 1]) and not any(ellipsis_mask[at : at + 1])
    ]
    axes = {at: axis + (rank - len(indexing)) * any(ellipsis_mask[:at]) for axis, at in enumerate(indexing)}
    return [axes.get(at, 0) for at in range(count)]


@LAYERS.of("SliceScatter")
def store_slice(
    build: Scope, x: Value, updates: Value, start: Value, stop: Value, step: Value, axes: Value | None = None
) -> Value:
    return written(build, x, plain_slice(build, numbered(build, x), start, stop, step, axes), updates)


@LAYERS.of("Gather")
def gather(build: Scope, x: Value, indices: Value, axis: Value, *, batch_dims: int = 0) -> Value:
    along, paired = build.axis(axis, x.rank), batch_dims + indices.rank * (batch_dims < 0)
    indices = indices if indices.dtype in dtypes.INDICES else build.indices(indices)
    if build.layer.version < 8 or _are_in_range(indices, x, along):
        return gathered(build, x, indices, along, paired)
    # An index that is out of range gives zeros.
    size = build.cast(build.size(x, along), indices.dtype)
    clipped = build.Clip(indices, build.Neg(size), build.Sub(size, 1))
    is_inside = build.trailing(build.Equal(clipped, indices), x.rank - along - 1)
    if 0 < paired < along:
        is_inside = build.Unsqueeze(is_inside, list(range(paired, along)))
    return build.select(is_inside, gathered(build, x, clipped, along, paired), build.constant(0, x.dtype))


def _are_in_range(indices: Value, x: Value, axis: int) -> bool:
    """Nothing can be gathered from an empty axis, so its first and last elements are taken to exist."""
    size, known = x.shape[axis], indices.dims
    if known is None and (array := indices.array) is not None:
        known = [int(array.min()), int(array.max())]
    return known is not None and all(
        index in (0, -1, size - 1) or (surely_at_least(size, index + 1) and surely_at_least(size, -index))
        for index in known
    )


@LAYERS.of("GatherElements")
def gather_elements(build: Scope, x: Value, indices: Value, *, axis: int) -> Value:
    return build.GatherElements(x, indices, axis=axis)


@LAYERS.of("GatherND")
def gather_nd(build: Scope, x: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    y = build.GatherND(x, build.indices(indices), batch_dims=batch_dims or None)
    return build.merge_axes(y, 0, batch_dims) if build.layer.version < 8 and batch_dims > 1 else y


@LAYERS.of("ScatterUpdate")
def scatter(build: Scope, x: Value, indices: Value, updates: Value, axis: Value) -> Value:
    along = build.axis(axis, x.rank)
    named = range(along, along + indices.rank)
    updates = (
        build.Transpose(updates, perm=[*named, *range(along), *range(named.stop, updates.rank)]) if along else updates
    )
    y = build.ScatterND(build.move_axis(x, along, 0), build.trailing(build.indices(indices), 1), updates)
    return build.move_axis(y, 0, along)


_REDUCTIONS = {
    "none": None,
    "copy": None,
    "sum": "add",
    "sub": "add",
    "mean": "add",
    "prod": "mul",
    "min": "min",
    "max": "max",
}


def _reduction(build: Scope, name: str) -> str | None:
    if name in ("min", "max"):
        build.prefer_opset(18)
    return _REDUCTIONS[name]


@LAYERS.of("ScatterNDUpdate")
def scatter_nd(build: Scope, x: Value, indices: Value, updates: Value, *, reduction: str = "none") -> Value:
    updates = build.Neg(updates) if reduction == "sub" else updates
    updates = build.scalar(updates) if indices.shape == (x.rank,) else updates
    return build.scatter(x, indices, updates, _REDUCTIONS[reduction])


@LAYERS.of("ScatterElementsUpdate")
def scatter_elements(
    build: Scope,
    x: Value,
    indices: Value,
    updates: Value,
    axis: Value,
    *,
    reduction: str = "none",
    use_init_val: bool = True,
) -> Value:
    along, kind = build.axis(axis, x.rank), _reduction(build, reduction)

    def combined(start: Value, terms: Value) -> Value:
        if kind and not use_init_val:  # where there are terms, start from one of them or from a neutral number
            neutral = terms if kind in ("min", "max") else build.fill(build.Shape(terms), kind == "mul", x.dtype)
            start = build.ScatterElements(start, build.indices(indices), neutral, axis=along)
        return build.ScatterElements(start, build.indices(indices), terms, axis=along, reduction=kind)

    if reduction != "mean":
        return combined(x, updates)
    counts = combined(*(build.fill(build.Shape(each), 1, x.dtype) for each in (x, updates)))
    return (build.Div if x.dtype in dtypes.FLOATS else build.floor_divide)(combined(x, updates), counts)


@LAYERS.of("OneHot")
def one_hot(
    build: Scope,
    indices: Value,
    depth: Value,
    on: Value,
    off: Value,
    *,
    axis: int,
    negative_indices_mode: str = "ignore_negative",
) -> Value:
    indices, depth = build.indices(indices), build.scalar(build.indices(depth))
    if negative_indices_mode == "normalize":
        indices = build.Where(build.Less(indices, 0), build.Add(indices, depth), indices)
    return build.select(is_class(build, indices, depth, axis), on, off)


@LAYERS.of("Roll")
def roll(build: Scope, x: Value, shifts: Value, axes: Value) -> Value:
    return rolled(build, x, build.vector(shifts), build.axes(axes, x.rank))


@LAYERS.of("Reverse")
def reverse(build: Scope, x: Value, axes: Value, *, mode: str) -> Value:
    listed = build.integers(axes, "axes")
    return flipped(build, x, [axis for axis, bit in enumerate(listed) if bit] if mode == "mask" else listed)


@LAYERS.of("ReverseSequence")
def reverse_sequences(build: Scope, x: Value, lengths: Value, *, batch_axis: int = 0, seq_axis: int = 1) -> Value:
    return flipped_sequences(build, x, build.indices(lengths), seq_axis, batch_axis)
