"""Sums and means over bags of a table's rows."""

from mo.formats.openvino.reading.scope import LAYERS, Scope
from mo.ir import Value, dtypes

_IS_MEAN = {"sum": False, "mean": True}


def _rows(build: Scope, table: Value, indices: Value, weights: Value | None) -> Value:
    rows = build.Gather(table, indices)
    return build.Mul(rows, build.trailing(weights, table.rank - 1)) if weights else rows


@LAYERS.of("EmbeddingBagPackedSum EmbeddingBagPacked")
def equal_bags(
    build: Scope, table: Value, indices: Value, weights: Value | None = None, *, reduction: str = "sum"
) -> Value:
    reduce = build.ReduceMean if _IS_MEAN[reduction] else build.ReduceSum
    return reduce(_rows(build, table, indices, weights), [1], keepdims=0)


@LAYERS.of("EmbeddingBagOffsetsSum EmbeddingBagOffsets")
def bags_by_offset(
    build: Scope,
    table: Value,
    indices: Value,
    offsets: Value,
    default: Value | None = None,
    weights: Value | None = None,
    *,
    reduction: str = "sum",
) -> Value:
    # An index's bag is the last that starts at or before it.
    starts = build.ScatterElements(
        build.fill(build.Add(build.Shape(indices), 1), 0, dtypes.INT64),
        offsets,
        build.fill(build.Shape(offsets), 1, dtypes.INT64),
        reduction="add",
    )
    bags = build.Sub(build.Slice(build.CumSum(starts, 0), [0], [-1]), 1)
    return numbered_bags(build, table, indices, bags, build.Shape(offsets), default, weights, reduction=reduction)


@LAYERS.of("EmbeddingSegmentsSum")
def numbered_bags(
    build: Scope,
    table: Value,
    indices: Value,
    bags: Value,
    count: Value,
    default: Value | None = None,
    weights: Value | None = None,
    *,
    reduction: str = "sum",
) -> Value:
    """An empty bag gives the row `default`, or zeros if that is -1 or left out."""

    def summed(terms: Value) -> Value:
        zeros = build.fill(build.vector(count, build.sizes(terms, 1)), 0, table.dtype)
        return build.scatter(zeros, build.trailing(bags, 1), terms, "add")

    y = summed(_rows(build, table, indices, weights))
    sizes = build.trailing(summed(build.fill(build.Shape(indices), 1, table.dtype)), table.rank - 1)
    y = build.Div(y, build.Max(sizes, 1)) if _IS_MEAN[reduction] else y
    if default is None or default.scalar == -1:
        return y
    return build.Where(
        build.And(build.Equal(sizes, 0), build.GreaterOrEqual(default, 0)), build.Gather(table, default), y
    )
