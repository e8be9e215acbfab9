"""Layers that measure, reshape, join, split, repeat or pad."""

from mo.errors import ModelError
from mo.formats.indexing import mirrored, split_with_rest, tiled
from mo.formats.openvino.reading.layers.quantization import regrouped
from mo.formats.openvino.reading.scope import LAYERS, DType, Scope
from mo.ir import Value, dtypes
from mo.symbolic import surely_different


@LAYERS.of("ShapeOf")
def shape_of(build: Scope, x: Value, *, output_type: DType = dtypes.INT64) -> Value:
    return build.cast(build.Shape(x), output_type)


@LAYERS.of("Range")
def arange(build: Scope, start: Value, stop: Value, step: Value, *, output_type: DType | None = None) -> Value:
    dtype = build.stored_type(output_type or start.dtype)
    computed = dtype if dtype in (*dtypes.INDICES, dtypes.DOUBLE) else dtypes.FLOAT
    return build.cast(build.Range(*(build.scalar(build.cast(each, computed)) for each in (start, stop, step))), dtype)


@LAYERS.of("Eye")
def eye(
    build: Scope, rows: Value, columns: Value, shift: Value, batch: Value | None = None, *, output_type: DType
) -> Value:
    down, across = (build.Range(0, build.scalar(build.indices(count)), 1) for count in (rows, columns))
    matrix = build.cast(
        build.Equal(build.trailing(build.Add(down, build.indices(shift)), 1), across), build.stored_type(output_type)
    )
    return build.Expand(matrix, build.vector(batch, 1, 1)) if batch else matrix


@LAYERS.of("Reshape")
def reshape(build: Scope, x: Value, shape: Value, *, special_zero: bool) -> Value:
    sizes = shape.ints
    if sizes is not None and x.rank == 0 and shape.rank == 0:  # a scalar 1 asks for a scalar
        return x
    allowzero = not special_zero and (sizes is None or 0 in sizes)
    y = build.Reshape(x, build.vector(shape), allowzero=allowzero or None)
    return regrouped(build, x, y.info.shape) or y


@LAYERS.of("Squeeze")
def squeeze(build: Scope, x: Value, axes: Value | None = None, *, allow_axis_skip: bool = False) -> Value:
    if axes is None or axes.shape == (0,):
        return build.Squeeze(x)
    if axes.const is None:
        return build.Squeeze(x, build.vector(axes))
    chosen = sorted({axis for axis in build.axes(axes, x.rank) if not surely_different(x.shape[axis], 1)})
    if allow_axis_skip and any(x.shape[axis] != 1 for axis in chosen):
        raise ModelError("the rank of its result depends on a size that is not fixed")
    return build.Squeeze(x, chosen) if chosen else x


@LAYERS.of("Unsqueeze")
def unsqueeze(build: Scope, x: Value, axes: Value) -> Value:
    return build.Unsqueeze(x, build.vector(axes))


@LAYERS.of("Transpose")
def transpose(build: Scope, x: Value, order: Value) -> Value:
    return build.Transpose(x, perm=build.axes(order, x.rank) or None)


@LAYERS.of("Concat")
def concat(build: Scope, first: Value, *others: Value, axis: int) -> Value:
    return build.concat([first, *others], axis)


@LAYERS.of("Split")
def split(build: Scope, x: Value, axis: Value, *, num_splits: int) -> list[Value]:
    if num_splits != len(build.layer.outputs):
        raise ModelError(f"it has {len(build.layer.outputs)} outputs for {num_splits} parts")
    attributes = {"axis": build.axis(axis, x.rank), "num_outputs": num_splits}
    return build.node("Split", [x], attributes, num_splits).outputs


@LAYERS.of("VariadicSplit")
def split_by_lengths(build: Scope, x: Value, axis: Value, lengths: Value) -> list[Value]:
    return split_with_rest(build, x, build.vector(lengths), build.axis(axis, x.rank), len(build.layer.outputs))


@LAYERS.of("Broadcast")
def broadcast(build: Scope, x: Value, shape: Value, axes: Value | None = None, *, mode: str = "numpy") -> Value:
    if mode in ("explicit", "none") and axes:
        rank = build.length(shape)
        if added := sorted(set(range(rank)) - set(build.axes(axes, rank)[: x.rank])):
            x = build.Unsqueeze(x, added)
    elif mode not in ("numpy", "bidirectional"):
        raise ModelError(f"broadcasting as {mode!r} is not supported")
    return build.Expand(x, build.vector(shape))


@LAYERS.of("Tile")
def tile(build: Scope, x: Value, repeats: Value) -> Value:
    return tiled(build, x, repeats, build.length(repeats))


@LAYERS.of("Pad")
def pad(build: Scope, x: Value, before: Value, after: Value, value: Value | None = None, *, pad_mode: str) -> Value:
    if pad_mode == "symmetric":
        return mirrored(build, x, build.vector(before), build.vector(after))
    mode = {"constant": None, "edge": "edge", "reflect": "reflect"}[pad_mode]
    return build.Pad(x, build.vector(before, after), build.scalar(value) if value and not mode else None, mode=mode)
