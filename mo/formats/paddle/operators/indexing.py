"""Gathers and scatters."""

from mo.errors import ModelError
from mo.formats.paddle.operators.binary import where
from mo.formats.paddle.operators.shapes import broadcast_together
from mo.formats.paddle.scope import Scope
from mo.formats.paddle.translation import translates
from mo.ir import Value, checked_axis, dtypes


@translates("gather", "X Index Axis|axis -> Out")
def gather(build: Scope, x: Value, index: Value, axis: int = 0) -> Value:
    return build.Gather(x, build.flat(index) if index.rank else index, axis=axis)


@translates("index_select", "X Index -> Out", axis="dim")
def index_select(build: Scope, x: Value, index: Value, *, axis: int = 0) -> Value:
    return build.Gather(x, build.flat(index), axis=axis)


@translates("gather_nd", "X Index -> Out")
def gather_nd(build: Scope, x: Value, index: Value) -> Value:
    return build.GatherND(x, build.cast(index, dtypes.INT64))


@translates("index_sample", "X Index -> Out")
@translates("take_along_axis", "Input Index -> Result", axis="Axis")
def take_along_axis(build: Scope, x: Value, index: Value, *, axis: int = 1) -> Value:
    return build.GatherElements(x, index, axis=axis)


@translates("embedding", "Ids W -> Out", legacy="lookup_table_v2")
def embedding(build: Scope, ids: Value, table: Value, *, padding_idx: int = -1) -> Value:
    if padding_idx != -1 and build.Gather(table, padding_idx).scalar != 0:
        table = build.Where(build.trailing(build.Equal(build.positions(table, 0), padding_idx), 1), 0, table)
    return build.Gather(table, ids)


@translates("", "Ids W -> Out", legacy="lookup_table")
def embedding_of_column(build: Scope, ids: Value, table: Value, *, padding_idx: int = -1) -> Value:
    return embedding(build, build.Squeeze(ids, [-1]), table, padding_idx=padding_idx)


@translates("multiplex", "X Ids -> Out")
def multiplex(build: Scope, choices: list[Value], ids: Value) -> Value:
    return build.GatherND(build.stack(choices, 1), build.cast(ids, dtypes.INT64), batch_dims=1)


@translates("masked_select", "X Mask -> Y")
def masked_select(build: Scope, x: Value, mask: Value) -> Value:
    x, mask = broadcast_together(build, [x, mask])
    return build.Compress(x, build.flat(mask))


@translates("nonzero", "Condition -> Out", legacy="where_index")
def nonzero(build: Scope, x: Value) -> Value:
    return build.Transpose(build.NonZero(x), perm=[1, 0])


@translates("scatter", "X Ids Updates -> Out")
def scatter(build: Scope, x: Value, index: Value, updates: Value, *, overwrite: bool = True) -> Value:
    rows = build.reshape(build.cast(index, dtypes.INT64), *[-1][: index.rank], 1)
    if overwrite:
        return build.ScatterND(x, rows, updates)
    cleared = build.ScatterND(x, rows, build.fill(build.Shape(updates), 0, x.dtype))
    return build.scatter(cleared, rows, updates, "add")


@translates("scatter_nd_add", "X Index Updates -> Out")
def scatter_nd_add(build: Scope, x: Value, index: Value, updates: Value) -> Value:
    return build.scatter(x, index, updates, "add")


@translates("put_along_axis", "Input Index Value -> Result", axis="Axis", reduce="Reduce", include_self="Include_self")
def put_along_axis(
    build: Scope, x: Value, index: Value, values: Value, *, axis: int, reduce: str = "assign", include_self: bool = True
) -> Value:
    reductions = {"assign": None, "add": "add", "mul": "mul", "multiply": "mul", "amax": "max", "amin": "min"}
    if reduce not in reductions:
        raise ModelError(f"reduce={reduce!r} is not supported")
    values = build.Slice(values, [0] * index.rank, build.Shape(index))  # Paddle allows spare ones
    if reduce in ("amax", "amin"):
        build.prefer_opset(18)
    if not include_self and reduce != "assign":  # start from what leaves the values as they are
        neutral = values if reduce in ("amax", "amin") else build.fill(build.Shape(index), reduce != "add", x.dtype)
        x = build.ScatterElements(x, index, neutral, axis=axis)
    return build.ScatterElements(x, index, values, axis=axis, reduction=reductions[reduce])


@translates("index_add", "X Index AddValue -> Out")
def index_add(build: Scope, x: Value, index: Value, values: Value, *, axis: int = 0) -> Value:
    places = build.Expand(build.trailing(index, x.rank - 1 - checked_axis(axis, x.rank)), build.Shape(values))
    return build.ScatterElements(x, places, values, axis=axis, reduction="add")


@translates("index_put", "x indices value -> out")
def index_put(build: Scope, x: Value, indices: list[Value], value: Value, *, accumulate: bool = False) -> Value:
    first = indices[0]
    if len(indices) == 1 and first.dtype == dtypes.BOOL and all(size == 1 for size in value.shape):
        value = build.scalar(value)
        return where(build, build.trailing(first, x.rank - first.rank), build.Add(x, value) if accumulate else value, x)
    columns = []
    for index in indices:
        if index.dtype == dtypes.BOOL:
            columns += [build.Gather(build.NonZero(index), axis) for axis in range(index.rank)]
        else:
            columns.append(build.cast(index, dtypes.INT64))
    places = build.stack(broadcast_together(build, columns), -1)
    updates = build.Expand(value, build.vector(build.sizes(places, 0, -1), build.sizes(x, len(columns))))
    return build.scatter(x, places, updates, "add" if accumulate else None)
