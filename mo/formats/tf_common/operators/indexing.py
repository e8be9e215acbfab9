"""Reading and writing elements at computed indices."""

import numpy as np

from mo.errors import ModelError
from mo.formats.indexing import gathered
from mo.formats.tf_common.arguments import Scalar, Vector
from mo.formats.tf_common.scope import Scope
from mo.formats.tf_common.translation import translates
from mo.ir import Value, checked_axis, dtypes


@translates("Gather GatherV2 ResourceGather GATHER", moves=True)
def gather(build: Scope, x: Value, indices: Value, axis: int = 0, *, batch_dims: int = 0) -> Value:
    if indices.dtype not in dtypes.INDICES:
        indices = build.cast(indices, dtypes.INT32)
    if not batch_dims:
        return build.Gather(x, indices, axis=axis) if axis else look_up(build, indices, x)
    shared = batch_dims + indices.rank if batch_dims < 0 else batch_dims
    axis = max(checked_axis(axis, x.rank), shared)  # ResourceGather has no axis but the one after the batch
    return gathered(build, x, indices, axis, shared)


@translates("EMBEDDING_LOOKUP", moves=True)
def look_up(build: Scope, ids: Value, table: Value) -> Value:
    """Of a quantized table, only the rows that are read are dequantized."""
    stored = table.made_by("DequantizeLinear")
    if stored is None or stored.inputs[0].const is None or stored.inputs[0].dtype not in dtypes.INTEGERS:
        return build.Gather(table, ids)
    codes, scale, zero = stored.inputs
    rows = build.Gather(codes, ids)
    if scale.rank == 0:
        return build.DequantizeLinear(rows, scale, zero)
    if stored["axis"] or zero.scalar != 0:
        return build.Gather(table, ids)
    return build.Mul(build.cast(rows, dtypes.FLOAT), build.Gather(build.trailing(scale, table.rank - 1), ids))


@translates("GatherNd ResourceGatherNd GATHER_ND", moves=True)
def gather_nd(build: Scope, x: Value, indices: Value) -> Value:
    return build.GatherND(x, build.cast(indices, dtypes.INT64))


@translates("Where WHERE")
def true_places(build: Scope, x: Value) -> Value:
    return build.transposed(build.NonZero(x), 1, 0)


def _scatter(name: str, reduction: str | None) -> None:
    @translates(name)
    def translate(build: Scope, x: Value, indices: Value, updates: Value) -> Value:
        return build.scatter(x, indices, updates, reduction)


_scatter("TensorScatterUpdate", None)
_scatter("TensorScatterAdd", "add")
_scatter("TensorScatterMax", "max")
_scatter("TensorScatterMin", "min")


@translates("TensorScatterSub")
def scatter_subtracting(build: Scope, x: Value, indices: Value, updates: Value) -> Value:
    return build.scatter(x, indices, build.Neg(updates), "add")


@translates("ScatterNd SCATTER_ND")
def scatter_into_zeros(build: Scope, indices: Value, updates: Value, shape: Vector) -> Value:
    return build.scatter(build.fill(shape, 0, updates.dtype), indices, updates, "add")


@translates("SparseToDense SPARSE_TO_DENSE")
def sparse_to_dense(build: Scope, indices: Value, shape: Vector, values: Value, default: Scalar) -> Value:
    indices = build.trailing(indices, 2 - indices.rank)
    updates = build.Expand(values, build.sizes(indices, 0, 1))
    return build.scatter(build.Expand(default, shape), indices, updates, None)


def _start_of(reduction: str, dtype: int) -> float:
    """What a segment without elements holds."""
    if reduction in ("add", "mul"):
        return float(reduction == "mul")
    kind = dtypes.to_numpy(dtype)
    limits = np.iinfo(kind) if dtype in dtypes.INTEGERS else np.finfo(kind)
    return limits.min if reduction == "max" else limits.max


def _segments(build: Scope, x: Value, ids: Value, count: Value, reduction: str) -> Value:
    """A negative id drops its row, here into one more segment that is then cut off."""
    count = build.vector(count)
    start = build.fill(
        build.vector(build.Add(count, 1), build.sizes(x, ids.rank)), _start_of(reduction, x.dtype), x.dtype
    )
    return build.Slice(build.scatter(start, build.Unsqueeze(build.Max(ids, -1), [-1]), x, reduction), [0], count)


def _sorted_segments(build: Scope, x: Value, ids: Value, reduction: str) -> Value:
    """There are as many as the last id needs, and an empty one holds 0, or 1 as a product."""
    count = build.Add(build.ReduceMax(build.vector(-1, ids)), 1)
    if reduction in ("add", "mul"):
        return _segments(build, x, ids, count, reduction)
    ones = build.trailing(build.fill(build.Shape(ids), 1, x.dtype), x.rank - 1)
    sizes = _segments(build, ones, ids, count, "add")
    if reduction == "mean":
        return build.Div(_segments(build, x, ids, count, "add"), build.Max(sizes, 1))
    return build.Where(build.Equal(sizes, 0), 0, _segments(build, x, ids, count, reduction))


def _unsorted(names: str, reduction: str) -> None:
    @translates(names)
    def translate(build: Scope, x: Value, ids: Value, count: Scalar) -> Value:
        return _segments(build, x, ids, count, reduction)


def _sorted(name: str, reduction: str) -> None:
    @translates(name)
    def translate(build: Scope, x: Value, ids: Value) -> Value:
        return _sorted_segments(build, x, ids, reduction)


def _sparse(name: str, reduction: str) -> None:
    @translates(name)
    def translate(build: Scope, table: Value, rows: Value, ids: Value) -> Value:
        return _sorted_segments(build, build.Gather(table, rows), ids, reduction)


for _name, _reduction in {"Sum": "add", "Prod": "mul", "Max": "max", "Min": "min"}.items():
    _unsorted(f"UnsortedSegment{_name} UNSORTED_SEGMENT_{_name.upper()}", _reduction)
    _sorted(f"Segment{_name}", _reduction)
_sorted("SEGMENT_SUM", "add")
_sorted("SegmentMean", "mean")
_sparse("SparseSegmentSum", "add")
_sparse("SparseSegmentMean", "mean")


@translates("Bincount DenseBincount")
def count_values(build: Scope, x: Value, size: Scalar, weights: Value, *, binary_output: bool = False) -> Value:
    """Empty weights mean ones, and values from `size` on are not counted."""
    if build.operation.type == "DenseBincount" and x.rank > 1:
        raise ModelError("counting each row alone is not supported")
    ids = build.flat(x)
    amounts = build.fill(build.Shape(ids), 1, weights.dtype) if 0 in weights.shape else build.flat(weights)
    counts = _segments(build, amounts, build.Min(ids, build.cast(size, x.dtype)), size, "add")
    return build.Min(counts, 1) if binary_output else counts


@translates("DynamicPartition")
def partition(build: Scope, x: Value, parts: Value) -> list[Value | None]:
    rows, parts = build.reshape(x, build.Size(parts), build.sizes(x, parts.rank)), build.flat(parts)
    wanted = build.operation.outputs
    return [
        build.Compress(rows, build.Equal(parts, k), axis=0) if k in wanted else None for k in range(max(wanted) + 1)
    ]


@translates("DynamicStitch ParallelDynamicStitch")
def stitch(build: Scope, *operands: Value) -> Value:
    indices, parts = operands[: len(operands) // 2], operands[len(operands) // 2 :]
    item = build.sizes(parts[0], indices[0].rank)
    rows = [build.reshape(x, build.Size(at), item) for at, x in zip(indices, parts, strict=True)]
    places = build.vector(*indices)
    zeros = build.fill(build.vector(build.Add(build.ReduceMax(build.vector(-1, places)), 1), item), 0, parts[0].dtype)
    return build.ScatterND(zeros, build.Unsqueeze(places, [1]), build.concat(rows, 0))
