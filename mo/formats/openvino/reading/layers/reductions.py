"""Reductions, products and sorting."""

from mo.formats.indexing import distinct, edges_before
from mo.formats.openvino.reading.scope import LAYERS, DType, Scope
from mo.ir import Value, dtypes


def _reduction(name: str, kind: str) -> None:
    @LAYERS.of(name)
    def translate(build: Scope, x: Value, axes: Value, *, keep_dims: bool = False) -> Value:
        if axes.shape == (0,):
            return x
        if axes.const is None:
            build.prefer_opset(18)
        operand = (
            x if kind in ("ReduceMin", "ReduceMax") and x.dtype in (dtypes.INT8, dtypes.UINT8) else build.widened(x)
        )
        return build.cast(build.node(kind, [operand, build.vector(axes)], {"keepdims": keep_dims}).output, x.dtype)


for _kind in ("Sum", "Mean", "Prod", "Min", "Max", "L1", "L2"):
    _reduction(f"Reduce{_kind}", f"Reduce{_kind}")
_reduction("ReduceLogicalAnd", "ReduceMin")
_reduction("ReduceLogicalOr", "ReduceSum")  # the greatest of no elements would not be 0


@LAYERS.of("CumSum")
def running_sum(
    build: Scope, x: Value, axis: Value | None = None, *, exclusive: bool = False, reverse: bool = False
) -> Value:
    along = build.scalar(axis) if axis else build.constant(0)
    return build.cast(
        build.CumSum(build.widened(x), along, exclusive=exclusive or None, reverse=reverse or None), x.dtype
    )


@LAYERS.of("MatMul")
def matmul(build: Scope, x: Value, y: Value, *, transpose_a: bool = False, transpose_b: bool = False) -> Value:
    x = build.move_axis(x, -1, -2) if transpose_a and x.rank > 1 else x
    return build.MatMul(x, build.move_axis(y, -1, -2) if transpose_b and y.rank > 1 else y)


@LAYERS.of("Einsum")
def einsum(build: Scope, first: Value, *others: Value) -> Value:
    return build.Einsum(first, *others, equation=build.layer.attributes["equation"])  # in which case matters


@LAYERS.of("TopK")
def top_k(
    build: Scope, x: Value, k: Value, *, axis: int, mode: str, sort: str, index_element_type: DType = dtypes.INT32
) -> tuple[Value, Value]:
    count = build.Min(build.vector(k), build.size(x, axis))
    values, places = build.node("TopK", [x, count], {"axis": axis, "largest": {"max": 1, "min": 0}[mode]}, 2).outputs
    if sort == "index":
        places, order = build.node("TopK", [places, count], {"axis": axis, "largest": 0}, 2).outputs
        values = build.GatherElements(values, order, axis=axis)
    return values, build.cast(places, index_element_type)


@LAYERS.of("NonZero")
def non_zero(build: Scope, x: Value, *, output_type: DType = dtypes.INT64) -> Value:
    return build.cast(
        build.NonZero(build.widened(x) if x.dtype in dtypes.INTEGERS - {dtypes.UINT8} else x), output_type
    )


@LAYERS.of("Unique")
def unique(
    build: Scope,
    x: Value,
    axis: Value | None = None,
    *,
    sorted: bool = True,
    index_element_type: DType = dtypes.INT64,
    count_element_type: DType = dtypes.INT64,
) -> list[Value]:
    values, *places, counts = distinct(build, x, build.axis(axis, x.rank) if axis else None, is_sorted=sorted)
    return [values, *(build.cast(each, index_element_type) for each in places), build.cast(counts, count_element_type)]


@LAYERS.of("Bucketize")
def bucketize(
    build: Scope, x: Value, edges: Value, *, with_right_bound: bool = True, output_type: DType = dtypes.INT64
) -> Value:
    return edges_before(build, edges, x, output_type, or_equal=not with_right_bound)
